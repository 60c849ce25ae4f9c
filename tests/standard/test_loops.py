"""Loops and updates through the real engine, and how a row says the way that they ran."""

from pathlib import Path

import pytest

from benchgrid.model.cells import Case, Status
from tests.support import codes
from tests.workloads.tiny import kernel_cases

PLUGINS = [Path(__file__).with_name("loops_plugin.py")]
CASES = {
    **{form: Case("loops", {"n": 5, "form": form}) for form in ["nested", "until", "growing"]},
    "window": Case("loops", {"n": 5, "form": "window"}),
    "gradient": Case("loop_gradient", {"n": 5}, "backward"),
    "spent": Case("spent_input", {"n": 5}),
}
SLICING = {"growing": "eager", "window": "eager"}
MODES = {
    "numpy": dict.fromkeys(CASES.keys() - {"gradient"}, "eager"),
    "pytorch": dict.fromkeys(CASES, "eager"),
    "pytorch-compile": {"window": "jit"},
    "jax": {**dict.fromkeys(CASES, "jit"), **SLICING, "spent": "eager"},
    "tensorflow": dict.fromkeys(CASES, "graph"),
    "tensorflow-xla": {"nested": "jit", "until": "jit", **SLICING},
    "numba": {"nested": "jit", "until": "jit"},
    "chainer": {"growing": "eager"},
    "mxnet": {"growing": "eager"},
}


@pytest.mark.parametrize("backend", MODES)
def test_a_loop_is_right_and_its_mode_says_how_it_ran(bench, backend):
    names = sorted(MODES[backend])
    outcomes = bench.measure(backend, [CASES[name] for name in names], plugin_files=PLUGINS)
    assert {name: one.reason or one.mode for name, one in zip(names, outcomes)} == MODES[backend]
    if backend in ("jax", "tensorflow-xla"):
        assert all((one.mode == "eager") == ("fallback" in codes(one)) for one in outcomes)


def test_every_kernel_runs_as_a_tensorflow_graph(bench):
    cases = kernel_cases()
    outcomes = zip(cases, bench.measure("tensorflow", cases, threads=1, budget_s=0.001))
    assert {str(case): one.reason for case, one in outcomes if one.mode != "graph"} == {}


@pytest.mark.parametrize("backend", ["numpy", "pytorch"])
def test_an_operation_that_a_dtype_lacks_is_unsupported(bench, backend):
    case = Case("inverse", {"n": 3})
    [outcome] = bench.measure(backend, [case], dtype="float16", plugin_files=PLUGINS)
    assert outcome.status is Status.UNSUPPORTED
