"""Every backend, in its real environment, on the founding families' array workloads."""

import itertools

import pytest

from benchgrid.model.cells import Case, Status
from benchgrid.workloads.base import all_workloads
from benchgrid.workloads.families import FOUNDING
from tests.support import CPU_BACKENDS

WITHOUT_AUTODIFF = {"numpy", "numpy-mkl", "numba"}
NEEDED_SIZES = {"adaptive_softmax": {"vocab": [301], "hidden": [67], "batch": [21], "tails": [2]}}


def small_cases():
    """Odd, unequal sizes, so that a transposed or truncated result cannot pass."""
    for workload in all_workloads().values():
        if workload.kind == "array" and workload.family in FOUNDING:
            sizes = {axis: [size] for axis, size in zip(workload.axes, [13, 7, 5])}
            sizes.update(workload.choices, **NEEDED_SIZES.get(workload.name, {}))
            axes = [sizes[axis] for axis in workload.axes]
            for phase, *values in itertools.product(workload.phases, *axes):
                yield Case(workload.name, dict(zip(workload.axes, values)), phase)


@pytest.mark.parametrize("backend", CPU_BACKENDS)
def test_every_array_workload_agrees_with_the_reference(bench, backend):
    cases = list(small_cases())
    if backend == "pytorch-compile":  # each takes seconds to compile, and shares `xp` with pytorch
        cases = list({case.workload: case for case in cases}.values())
    cases.append(Case("garch", {"steps": 251}))
    outcomes = bench.measure(backend, cases)
    not_ok = {str(c): o for c, o in zip(cases, outcomes) if o.status is not Status.OK}
    if backend in WITHOUT_AUTODIFF:
        assert not_ok.pop("add count=13 n=7 backward").status is Status.UNSUPPORTED
    assert {case: (one.status, one.reason) for case, one in not_ok.items()} == {}
    assert outcomes[-1].value == pytest.approx(774.62, abs=0.01)
