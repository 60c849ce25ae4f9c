"""The real workflow, from a config to the tables and the report."""

import json
import os
import shutil

import numpy as np
import pytest

from benchgrid.environments.interpreter import Places
from benchgrid.locations import ROOT
from benchgrid.results.schema import FORMAT_KEY
from tests.support import CONDA_PREFIX, WITH_CONDA, Run, environment_folder, run_command


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("finished") / "my run")
    (run.folder / "broken.yaml").write_text("channels: [conda-forge]\ndependencies: ['python=[']\n")
    (run.folder / "my prices.csv").write_bytes(
        "\ufeffDate;Close\r\n".encode()
        + b"".join(
            f"{day}.1.2024;{price}\r\n".encode()
            for day, price in [(2, "100,0"), (3, "101,5"), (4, "99,5")]
        )
    )
    run.configure(
        environments=[
            "numpy",
            {
                "name": "own; $(folder)",
                "backend": "numpy",
                "conda": str(environment_folder("numpy-mkl.yaml")),
            },
            {"name": "broken", "backend": "numpy", "conda": "broken.yaml"},
            "cupy",
        ],
        devices=["cpu", "gpu"],
        rounds=2,
        data={"returns": "my prices.csv"},
        workloads={"matmul": {"n": [8, 10**6]}, "garch": {}},
    )
    no_gpu = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    run.rerun = lambda hash_seed: run.snakemake(
        *WITH_CONDA, report=True, env={**no_gpu, "PYTHONHASHSEED": hash_seed}
    )
    run.output = run.rerun("0")
    return run


def test_every_cell_has_a_row_and_only_ok_ones_have_times(finished):
    summary = finished.table()
    assert len(summary) == 4 * 2 * 3
    ok = summary.status == "ok"
    times = summary[["median_s", "ci_low_s", "ci_high_s", "first_call_s"]]
    assert ok.sum() == 4
    assert (times[ok] > 0).all(axis=None)
    assert times[~ok].isna().all(axis=None)
    assert summary.reason[~ok].notna().all()
    assert set(summary.status[summary.device == "gpu:0"]) == {"unavailable"}
    on_cpu = summary[summary.device == "cpu"].groupby("environment").status.agg(set)
    assert on_cpu["cupy"] == {"unsupported"}
    assert on_cpu["numpy"] == {"ok", "out_of_memory"}


def test_a_failed_build_costs_only_its_environment(finished):
    broken = finished.table().query("environment == 'broken' and device == 'cpu'")
    assert set(broken.status) == {"unavailable"}
    assert "broken.yaml could not be built" in broken.reason.iloc[0]
    assert "--forcerun schedule_jobs" in finished.output
    assert "cupy.yaml" not in finished.output


def test_garch_ran_on_the_users_prices(finished):
    squares = np.diff(np.log([100, 101.5, 99.5])) ** 2
    h = np.array([squares.mean(), 1e-5 + 0.09 * squares[0] + 0.89 * squares.mean()])
    rows = finished.table().query("workload == 'garch' and status == 'ok'")
    assert list(rows.value) == pytest.approx(
        [-(np.log(2 * np.pi * h.prod()) + (squares / h).sum()) / 2] * 2
    )
    assert set(rows.data) == {"user's returns"}


def test_rounds_interleave_and_no_two_timed_jobs_overlap(finished):
    jobs = finished.table("samples").groupby(["round", "environment"])
    jobs = jobs.agg(start=("started_at", "min"), end=("finished_at", "max")).sort_values("start")
    assert list(jobs.index.get_level_values("round")) == [1, 1, 2, 2]
    assert (jobs.start.to_numpy()[1:] >= jobs.end.to_numpy()[:-1]).all()


def test_hardware_and_versions_are_recorded(finished):
    (machine,) = finished.table("machines").itertuples()
    software = {one["environment"]: one for one in json.loads(machine.software)}
    assert software["numpy"]["framework_version"] == "2.5.4"
    assert software["own; $(folder)"]["blas"].startswith("mkl")
    assert json.loads(machine.peaks)[0]["flops_per_s"] > 0
    recipe = (finished.folder / "results/envs/numpy.cpu.yaml").read_text()
    assert "  - numpy=2.5.4=" in recipe
    assert "://" not in recipe
    for table in (finished.folder / "results").glob("*.parquet"):
        assert FORMAT_KEY in table.read_bytes()


def test_the_terminal_shows_progress_winners_and_the_report(finished):
    report = finished.folder / "reports" / "index.html"
    assert "round 2/2" in finished.output
    assert "fastest" in finished.output
    assert f"Report: {report}" in finished.output
    assert "broken.yaml could not be built" in report.read_text()


def test_an_unchanged_rerun_does_nothing(finished):
    outputs = [finished.folder / "results/summary.parquet", finished.folder / "reports/index.html"]
    before = finished.raw_files(), [path.stat().st_mtime_ns for path in outputs]
    for hash_seed in "123":  # the order of a set must not look like a change
        finished.rerun(hash_seed)
    assert (finished.raw_files(), [path.stat().st_mtime_ns for path in outputs]) == before


def test_a_bad_config_stops_the_run_with_one_message_before_any_build(run):
    run.configure(workloads={"matmul": {"n": [-1]}})
    output = run.snakemake("--use-conda", "--conda-prefix", run.folder / "envs", succeeds=False)
    assert output.count("suite.yaml: workloads.matmul.n holds -1") == 1
    assert "Traceback" not in output
    assert "Error" not in output
    assert not list(run.folder.glob("envs/*"))


def test_a_dry_run_forecasts_and_leaves_nothing(run):
    run.configure(environments=["numpy", "jax"], rounds=3, workloads={"matmul": {"n": [8, 16]}})
    output = run.snakemake("--dry-run", "--use-conda", "--conda-prefix", run.folder / "envs")
    assert "4 cells, of which 4 are to be measured, in 6 timed jobs" in output
    assert "Environments to build: numpy, jax" in output
    assert "Estimated time" in output
    assert not (run.folder / "results").exists()
    assert not list(run.folder.glob("envs/*"))


def test_only_what_a_change_touches_is_measured_again(tmp_path):
    checkout = tmp_path / "checkout"
    for part in ("workflow", "config", "envs", "profiles"):
        shutil.copytree(ROOT / part, checkout / part)
    shutil.copy(ROOT / "Snakefile", checkout)
    run, package = Run(tmp_path / "run", checkout), checkout / "workflow" / "benchgrid"
    shutil.copy(ROOT / "tests/measure/faulty_backends.py", run.folder)
    site = run.folder / "site"
    (site / "extra-1.0.dist-info").mkdir(parents=True)
    other = {"name": "other", "backend": "faulty", "variables": {"PYTHONPATH": "site"}}

    def configure(environments, sizes):
        workloads = {"matmul": {"n": sizes}, "gemm": {"m": 2, "k": 3, "n": 4}}
        run.configure(
            environments=environments, workloads=workloads, plugins=["faulty_backends.py"]
        )

    def cells(environment):
        return {
            (environment, "matmul", 4),
            (environment, "matmul", 6),
            (environment, "gemm", 2, 3, 4),
        }

    def edit(path):
        path.write_text(path.read_text() + "\nEDITED = True\n")

    configure(["numpy"], [4])
    assert run.measured_by() == cells("numpy") - {("numpy", "matmul", 6)}
    configure([other, "numpy"], [6, 4])
    assert run.measured_by() == cells("other") | {("numpy", "matmul", 6)}
    edit(package / "workloads" / "gemm.py")
    edit(package / "backends" / "jax" / "__init__.py")
    assert run.measured_by() == {("numpy", "gemm", 2, 3, 4), ("other", "gemm", 2, 3, 4)}
    edit(package / "backends" / "numpy.py")
    assert run.measured_by() == cells("numpy")
    (site / "extra-1.0.dist-info").rename(site / "extra-2.0.dist-info")
    assert run.measured_by() == cells("other")
    assert run.measured_by("--forceall") == cells("numpy") | cells("other")
    assert list(run.table().status) == ["ok"] * 6


def test_a_resolved_recipe_names_pip_packages_too():
    python = environment_folder("mxnet.yaml") / "bin" / "python"
    recipe = Places.of(str(python), {"PYTHONPATH": None}).resolved_recipe()
    assert "      - mxnet==1.9.1\n" in recipe
    assert "numpy==" not in recipe


def test_use_as_a_module(tmp_path):
    (tmp_path / "Snakefile").write_text(
        f"""
module benchgrid:
    snakefile: {str(ROOT / "workflow" / "Snakefile")!r}
    config: {{"environments": ["numpy"], "rounds": 1, "workloads": {{"matmul": {{"n": 8}}}}}}

use rule * from benchgrid as benchgrid_*

rule all:
    default_target: True
    input: "results/summary.parquet"
"""
    )
    run_command(["snakemake", "--cores", "2"], cwd=tmp_path)
    assert list(Run(tmp_path).table().query("device == 'cpu'").status) == ["ok"]


@pytest.mark.parametrize(
    ("example", "cells"), [("own_workloads", 30), ("own_backend", 12), ("two_numpy_versions", 18)]
)
def test_the_examples_run(tmp_path, example, cells):
    command = ["python", "-m", "benchgrid", "run", "results/summary.parquet", "--use-conda"]
    command += ["--configfile", f"examples/{example}.yaml", "--directory", tmp_path]
    command += ["--conda-prefix", CONDA_PREFIX, "--config", "rounds=1", "budget_s=0.005"]
    run_command(command, cwd=ROOT)
    summary = Run(tmp_path).table()
    assert list(summary.status) == ["ok"] * cells, set(summary.reason)
    assert summary.framework_version.nunique() == summary.environment.nunique()
