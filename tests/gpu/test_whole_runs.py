"""A run and the self-test, on stand-ins for CuPy, the driver and nvidia-smi."""

import json
import os
import sys

import pytest

from benchgrid.model.locations import PACKAGE
from tests.gpu.test_doubles import DOUBLES
from tests.support import run_command


@pytest.fixture
def cupy(driver, two_gpus):
    return {"name": "cupy", "variables": {**driver, "PYTHONPATH": str(DOUBLES)}}


def test_a_gpu_gets_its_own_sizes_and_its_own_roof(run, cupy):
    run.configure(
        environments=["numpy", cupy],
        devices=["cpu", "gpu:1", "mps"],
        workloads={"matmul": {"n": 8}},
        gpu_workloads={"matmul": {"n": [8, 16]}},
    )
    run.snakemake(report=True)
    summary = run.table()
    timed = summary[summary.status == "ok"]
    assert sorted(zip(timed.device, timed.params)) == [
        ("cpu", '{"n": 8}'),
        ("gpu:1", '{"n": 16}'),
        ("gpu:1", '{"n": 8}'),
    ]
    assert "cpu" not in set(summary.device[summary.params == '{"n": 16}'])
    assert summary.reason[summary.device == "mps"].str.contains("Apple").all()
    assert list(timed.device_s.notna()) == list(timed.device != "cpu")
    (machine,) = run.table("machines").to_dict("records")
    (roof,) = json.loads(machine["gpu_peaks"])
    assert (roof["device"], roof["dtype"], roof["environment"]) == ("gpu:1", "float32", "cupy")
    assert min(roof["flops_per_s"], roof["bytes_per_s"]) > 0
    assert len(json.loads(machine["peaks"])) == 1
    page = (run.folder / "reports" / "index.html").read_text()
    assert "Without launch overhead" in page
    assert "with cupy" in page


def self_test(folder, environments, **variables):
    (folder / "mine.yaml").write_text(json.dumps({"environments": environments}))
    command = [sys.executable, "-m", "benchgrid", "doctor", "--configfile=mine.yaml", "--self-test"]
    variables = {**os.environ, "PYTHONPATH": str(PACKAGE.parent), **variables}
    printed = run_command([*command, "--conda-prefix=none"], False, cwd=folder, env=variables)
    assert sorted(os.listdir(folder)) == ["benchgrid-self-test.json", "mine.yaml"]
    return " ".join(printed.split()), json.loads((folder / "benchgrid-self-test.json").read_text())


def test_the_self_test_runs_each_path_and_catches_a_clock_that_disagrees(tmp_path, cupy):
    cupy["variables"]["CLOCK_RATE"] = "0.01"
    said, found = self_test(tmp_path, ["numpy", "jax", cupy], CUDA_VISIBLE_DEVICES="1")
    (fault,) = found["faults"]
    assert "by CUDA events" in fault
    assert "jax cannot run" in said
    assert "--use-conda builds it" in found["cannot_run"]["jax"]
    timed = {cell["case"] for cell in found["cells"] if cell["status"] == "ok"}
    assert {"garch steps=25 in float32", "matmul n=512 in float32, cold"} < timed
    assert {"matmul n=512 in float16", "contour_integral n=24 in float32"} < timed


def test_without_a_gpu_the_self_test_does_not_pass(tmp_path):
    said, found = self_test(tmp_path, ["cupy"], PATH=str(tmp_path))
    assert "Nothing was tested: nvidia-smi is not on PATH" in said
    assert found["machine"]["gpus"] == found["cells"] == []
