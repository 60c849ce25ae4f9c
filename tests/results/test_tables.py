import pandas as pd
import pyarrow.parquet as pq
import pytest

from benchgrid.results import tables
from benchgrid.results.schema import TABLES
from tests.report.pages import raced_tables

pytestmark = pytest.mark.quick


def test_long_tables_are_written_a_part_at_a_time_and_come_back_whole(tmp_path, monkeypatch):
    given = tables.typed(raced_tables())
    monkeypatch.setattr(tables, "ROWS_AT_ONCE", 7)
    tables.write_tables(tmp_path, given)

    found = tables.read_tables(tmp_path)
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(found, name), getattr(given, name))
    parts = pq.read_metadata(tmp_path / "results/samples.parquet").num_row_groups
    assert parts == -(-len(given.samples) // 7) > 1
