from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from benchgrid.model.cells import Status
from benchgrid.model.records import Result
from benchgrid.results.rounds import combine_rounds, estimate
from benchgrid.results.schema import SUMMARY
from benchgrid.results.tables import read_table, read_tables, write_tables

pytestmark = pytest.mark.quick


def test_the_interval_is_students_t_on_the_logs():
    found = estimate([1.0, 2.0, 4.0])
    reach = 2 ** (4.302653 / 3**0.5)
    assert [found[name] for name in ("ci_low_s", "median_s", "ci_high_s")] == pytest.approx(
        [2 / reach, 2, 2 * reach]
    )


def test_one_round_has_no_interval():
    assert estimate([3.0]) == {"median_s": 3.0}


@pytest.mark.parametrize("rounds", [2, 3, 5])
def test_intervals_cover_the_truth_at_their_level(rounds):
    runs = np.exp(np.random.RandomState(0).normal(0, 0.1, (4000, rounds)))
    covered = [one["ci_low_s"] < 1 < one["ci_high_s"] for one in map(estimate, runs.tolist())]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.012)


def test_a_failure_in_a_later_round_leaves_no_time():
    good = Result(Status.OK, heats={0: [1.0]}, first_call_s=2.0)
    row = combine_rounds([good, Result(Status.CRASHED, "killed")])
    assert row["status"] == "crashed"
    assert not {"median_s", "first_call_s"} & set(row)


def test_every_figure_of_a_cell_has_a_column():
    row = combine_rounds([Result(Status.OK, heats={0: [1.0]})])
    assert set(row) - set(SUMMARY.names) == {"elements"}


def test_a_summary_that_lacks_the_columns_of_a_gpu_opens(tmp_path):
    write_tables(tmp_path, read_tables(Path(__file__).with_name("format-1")))
    path = tmp_path / "results" / "summary.parquet"
    older = SUMMARY.names[: SUMMARY.names.index("gpu_clock_mhz")]
    pq.write_table(pq.read_table(path).select(older), path)
    summary = read_table(tmp_path, "summary")
    assert list(summary.columns) == SUMMARY.names
    assert summary["gpu_joules"].isna().all()
