"""Numba's kernels without a GPU: their values in the simulator, and their code from NVVM."""

import json
import os
import subprocess
from pathlib import Path

from benchgrid import launch
from benchgrid.model.cells import Case, Status
from benchgrid.workloads.activation import FUNCTIONS
from tests.support import environment_folder

RECIPE = "numba-gpu.yaml"
# Each passes the edge of a block, in every dimension, without filling the next.
CASES = [
    *(Case("activation", {"function": name, "units": 37, "batch": 9}) for name in FUNCTIONS),
    Case("add", {"count": 3, "n": 17}),
    Case("add", {"count": 67, "n": 3}),
    Case("gemm", {"m": 17, "k": 21, "n": 19}),
    Case("matmul", {"n": 3}),
    *(Case("transfer", {"bytes": 4008}, phase) for phase in ("to_device", "to_host")),
]


def on_numba(bench, cases, **variables):
    return bench.measure("numba", cases, device="gpu", recipe=RECIPE, variables=variables)


def test_the_kernels_are_right_in_the_simulator_and_get_no_time(bench):
    cases = [*CASES, Case("garch", {"steps": 5})]
    *outcomes, garch = on_numba(bench, cases, NUMBA_ENABLE_CUDASIM="1")
    for case, outcome in zip(CASES, outcomes):
        assert outcome.status is Status.UNAVAILABLE, (case, outcome.reason)
        assert "the values are right" in outcome.reason
        assert (outcome.samples, outcome.first_call_s) == ([], None)
    assert garch.status is Status.UNSUPPORTED


def test_without_a_gpu_numba_says_so(bench):
    (outcome,) = on_numba(bench, CASES[:1], CUDA_VISIBLE_DEVICES="")
    assert outcome.status is Status.UNAVAILABLE
    assert outcome.reason.startswith("Numba cannot use a GPU here: ")


def test_the_kernels_compile_and_stay_in_their_dtype():
    python = environment_folder(RECIPE) / "bin" / "python"
    printed = subprocess.check_output(
        [python, launch.__file__, "compile_kernels"],
        env={**os.environ, "PYTHONPATH": str(Path(__file__).parent)},
    )
    ptx = json.loads(printed)
    assert [name for name, code in ptx["float32"].items() if ".f64" in code] == []
    assert all(".f64" in code for code in ptx["float64"].values())
    assert "bar.sync" in ptx["float32"]["gemm"]
    assert "ld.shared" in ptx["float32"]["gemm"]
