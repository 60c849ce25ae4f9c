"""The real workflow, from a config to the tables and the report."""

import json
import os

import numpy as np
import pytest

from benchgrid.environments.build import build
from benchgrid.environments.interpreter import Places
from benchgrid.model.locations import ROOT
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
    run.output = run.snakemake(*WITH_CONDA, report=True, env=no_gpu)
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
    assert "broken is unavailable" in finished.output
    assert "cupy.yaml" not in finished.output


def test_garch_ran_on_the_users_prices(finished):
    squares = np.diff(np.log([100, 101.5, 99.5])) ** 2
    h = np.array([squares.mean(), 1e-5 + 0.09 * squares[0] + 0.89 * squares.mean()])
    rows = finished.table().query("workload == 'garch' and status == 'ok'")
    assert list(rows.value) == pytest.approx(
        [-(np.log(2 * np.pi * h.prod()) + (squares / h).sum()) / 2] * 2
    )
    assert set(rows.data) == {"user's returns"}


def test_rivals_share_their_heats_and_get_one_verdict(finished):
    heats = finished.table("samples").groupby(["workload", "round", "environment"]).heat.agg(set)
    for _, rivals in heats.groupby(["workload", "round"]):
        fewer, more = sorted(rivals, key=len)
        assert len(fewer & more) >= min(len(fewer), 2)
    verdicts, ok = finished.table("verdicts"), finished.table().query("status == 'ok'")
    assert list(verdicts.workload) == ["matmul", "garch"]
    assert (verdicts.paired.all(), set(verdicts.rounds)) == (True, {2})
    for verdict in verdicts.itertuples():
        fastest, other = ok[ok.workload == verdict.workload].sort_values("ratio").itertuples()
        assert (fastest.environment, fastest.ratio) == (verdict.fastest, 1)
        assert (other.ratio, verdict.verdict) == (verdict.margin, "too noisy")
        assert other.time_s / fastest.time_s == pytest.approx(other.ratio)


def test_every_rule_leaves_a_log_with_content(finished):
    logs = {
        log.name: log.read_text() for log in finished.folder.glob("results/logs/rules/**/*.log")
    }
    assert len(logs) == 6
    assert all(logs.values())
    assert "round 2: numpy on cpu" in logs["measure_on_cpu.1.log"]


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
    assert "contests settled" in finished.output
    assert "fastest" in finished.output
    assert f"Report: {report}" in finished.output
    assert "broken.yaml could not be built" in report.read_text()


def test_a_rerun_tries_the_failed_build_again_and_times_nothing_twice(finished):
    before = finished.table().median_s
    output = finished.snakemake(*WITH_CONDA, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    assert "Building broken.yaml" in output
    assert finished.table().median_s.equals(before)


def test_an_unchanged_rerun_does_nothing_and_a_forced_one_measures_again(run):
    run.configure(environments=["numpy", "cupy"], workloads={"matmul": {"n": [4]}, "garch": {}})
    run.snakemake(env={**os.environ, "PYTHONHASHSEED": "0"})
    summary = run.folder / "results/summary.parquet"
    before = run.raw_files(), summary.stat().st_mtime_ns
    for hash_seed in "12":  # the order of a set must not look like a change
        assert "Nothing to be done" in run.snakemake(
            env={**os.environ, "PYTHONHASHSEED": hash_seed}
        )
    assert (run.raw_files(), summary.stat().st_mtime_ns) == before
    assert run.measured_by("--forcerun", "schedule_jobs") == set()
    assert len(run.measured_by("--forcerun", "measure_on_cpu")) == 4


def test_environments_can_be_built_without_measuring(run):
    (run.folder / "broken.yaml").write_text("channels: [conda-forge]\ndependencies: ['python=[']\n")
    (run.folder / "bare.yaml").write_text("channels: [conda-forge]\ndependencies: [tzdata]\n")
    names = ["broken", "bare"]
    run.configure(
        environments=[{"name": n, "backend": "numpy", "conda": f"{n}.yaml"} for n in names]
    )
    prefix = run.folder / "envs"
    output = run.snakemake("--use-conda", "--conda-prefix", prefix, "--conda-create-envs-only")
    assert "broken.yaml could not be built" in output
    assert len(list(prefix.glob("*/conda-meta/tzdata-*"))) == 1
    assert not run.raw_files()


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
    assert "4 cells in 2 contests. To be measured: 2 of" in output
    assert "Timed job 1, on the CPU: matmul" in output
    assert "Environments to build: numpy, jax" in output
    assert "Estimated time" in output
    assert not (run.folder / "results").exists()
    assert not list(run.folder.glob("envs/*"))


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


def test_a_cuda_build_is_solved_on_a_machine_with_no_driver(tmp_path):
    recipe = tmp_path / "needs a driver.yaml"
    recipe.write_text("channels: [conda-forge]\ndependencies: [cuda-version=12.9, '__cuda>=12']\n")
    folder = build(recipe, tmp_path / "envs", tmp_path / "log")
    assert list(folder.glob("conda-meta/cuda-version-12.9-*"))
