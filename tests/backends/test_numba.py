from pathlib import Path

import pytest

from benchgrid.model.cells import Case, Status
from benchgrid.worker.system import usable_cpus

PLUGIN = Path(__file__).with_name("numba_plugin.py")


def test_a_plugins_own_code_is_compiled_and_stays_in_float32(bench):
    cases = [
        Case("attention", {"heads": 2, "n": 5}),
        Case("stencil", {"n": 260, "sweeps": 3}),
        Case("centre", {"n": 300}),
        Case("scalars", {"n": 6, "form": "loss"}),
        Case("einsum", {"n": 3}),
    ]
    *outcomes, einsum = bench.measure("numba", cases, plugin_files=[PLUGIN])
    assert [(one.reason, one.mode) for one in outcomes] == [(None, "jit")] * 4
    assert einsum.status is Status.UNSUPPORTED
    assert "einsum" in einsum.reason


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_threaded_kernels_run_in_one_forked_cell_after_another(bench, dtype):
    functions = ["tanh", "softplus", "replicated_softmax"] if dtype == "float64" else ["logistic"]
    cases = [Case("activation", {"function": f, "units": 1001, "batch": 67}) for f in functions]
    outcomes = bench.measure("numba", [*cases, Case("add", {"count": 3, "n": 257})], dtype=dtype)
    for outcome in outcomes:
        assert outcome.status is Status.OK, outcome.reason
        assert outcome.rel_error < (1e-14 if dtype == "float64" else 5e-7)
        assert outcome.observed["threads"] == min(2, len(usable_cpus()))


def test_plain_python_is_never_timed_as_numba(bench):
    variables = {"NUMBA_DISABLE_JIT": "1"}
    (outcome,) = bench.measure("numba", [Case("matmul", {"n": 3})], variables=variables)
    assert outcome.status is Status.UNAVAILABLE
    assert "NUMBA_DISABLE_JIT" in outcome.reason
