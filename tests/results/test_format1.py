"""A real run of results format 1, but for the paths in its schedule, which were made neutral."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from benchgrid import cli
from benchgrid.results.runs import merge
from benchgrid.results.schema import CELL_COLUMNS
from benchgrid.results.tables import read_tables
from tests.support import Run

STORED = Path(__file__).with_name("format-1")


def assert_whole(tables):
    for name in ("summary", "samples", "machines"):
        then = pd.read_parquet(STORED / "results" / f"{name}.parquet")
        pd.testing.assert_frame_equal(getattr(tables, name)[then.columns], then)


@pytest.mark.quick
def test_its_tables_open_whole_and_are_judged_as_unpaired():
    tables = read_tables(STORED)
    assert_whole(tables)
    assert list(tables.verdicts.workload) == ["matmul", "matmul", "add"]
    assert not tables.verdicts.paired.any()
    assert set(tables.summary.family) == {"basics"}
    for _, rivals in tables.summary.query("status == 'ok'").groupby(["workload", "params"]):
        assert list(rivals.ratio) == pytest.approx(list(rivals.time_s / rivals.time_s.min()))
    means = tables.samples.groupby([*CELL_COLUMNS, "round"])["seconds"].mean().groupby(CELL_COLUMNS)
    times = tables.summary.dropna(subset="time_s").set_index(CELL_COLUMNS)["time_s"]
    assert dict(times) == pytest.approx(dict(means.mean()))
    assert list(tables.pairs.ratio) == list(tables.verdicts.margin.dropna())


@pytest.mark.quick
def test_its_raw_files_alone_give_the_same_tables(tmp_path):
    shutil.copytree(STORED, tmp_path / "host", ignore=shutil.ignore_patterns("*.parquet"))
    merge([tmp_path / "host"], tmp_path / "merged")
    assert_whole(read_tables(tmp_path / "merged"))


def test_every_command_opens_it(tmp_path, capsys):
    for command, made in [
        (["merge", STORED], "merged"),
        (["publish", STORED], "site"),
        (["figure", STORED, "matmul"], "figure.png"),
    ]:
        assert cli.main([*map(str, command), "--output", str(tmp_path / made)]) == 0
        assert (tmp_path / made).exists()
    (published,) = tmp_path.glob("site/runs/*")
    for other in (tmp_path / "merged", published):
        assert cli.main(["compare", str(STORED), str(other)]) == 0
        assert "numba" in capsys.readouterr().out
    assert len(read_tables(published).summary) == len(read_tables(STORED).summary)


def test_a_new_run_in_its_folder_destroys_nothing(tmp_path):
    run = Run(shutil.copytree(STORED, tmp_path / "run"))
    run.configure(workloads={"matmul": {"n": [8]}})
    assert "kept whole in results/format-1" in run.snakemake("--forceall")
    assert len(run.table()) == 1
    assert_whole(read_tables(run.folder / "results" / "format-1"))
    for file in STORED.glob("results/raw/**/*.*.json"):
        assert (run.folder / file.relative_to(STORED)).read_bytes() == file.read_bytes()
