import re
from pathlib import Path

import pytest

from benchgrid import plugins
from benchgrid.model.cells import Case, Status
from benchgrid.model.contests import Rules
from benchgrid.worker.system import usable_cpus

PLUGIN = Path(__file__).with_name("faulty_backends.py")
SIDES = plugins.load(str(PLUGIN)).SIDES
EXPECTED = {
    "wrong value": (Status.WRONG, r"in 1 of 441 entries. The worst is \[3, 5\]"),
    "half precision": (Status.WRONG, "off the float64 reference"),
    "wrong shape": (Status.WRONG, "has shape"),
    "wrong dtype": (Status.WRONG, "dtype float64, not float32"),
    "no result": (Status.WRONG, "returned nothing"),
    "nan": (Status.WRONG, "NaN"),
    "changed input": (Status.WRONG, "changed input 0"),
    "drift": (Status.WRONG, "after the timing"),
    "segfault": (Status.CRASHED, "SIGSEGV"),
    "exit": (Status.CRASHED, "no result"),
    "exception": (Status.CRASHED, r"faulty_backends.py, line \d+: ValueError: planted"),
    "hang": (Status.TIMEOUT, "after 4 s"),
    "memory exhaustion": (Status.OUT_OF_MEMORY, "0.25 GiB"),
    "refused allocation": (Status.OUT_OF_MEMORY, "MemoryError"),
}


def matmul(n):
    return Case("matmul", {"n": n})


@pytest.fixture(scope="module", params=["faulty", "faulty-in-one-process"])
def outcomes(request, bench):
    """By side. Each fault has a healthy cell before it and after it."""
    sides = range(min(SIDES.values()) - 1, max(SIDES.values()) + 2)
    options = {"plugin_files": [PLUGIN], "timeout_s": 4, "memory_bytes": 2**28, "threads": 1}
    return dict(zip(sides, bench.measure(request.param, map(matmul, sides), **options)))


@pytest.mark.parametrize("fault", SIDES)
def test_a_fault_gets_its_status_and_no_time_and_spares_its_neighbours(outcomes, fault):
    side, (status, reason) = SIDES[fault], EXPECTED[fault]
    assert outcomes[side].status is status
    assert re.search(reason, outcomes[side].reason)
    assert (outcomes[side].samples, outcomes[side].first_call_s) == ([], None)
    assert outcomes[side - 1].status is outcomes[side + 1].status is Status.OK


@pytest.mark.parametrize("fault", ["segfault", "hang"])
def test_the_log_shows_where_the_cell_was(outcomes, fault):
    log = Path(re.search(r"log: (.*)\)", outcomes[SIDES[fault]].reason)[1])
    assert "faulty_backends.py" in log.read_text()


def test_a_framework_that_does_not_import_is_unavailable(bench):
    for outcome in bench.measure("absent", [matmul(4), matmul(6)], plugin_files=[PLUGIN]):
        assert outcome.status is Status.UNAVAILABLE
        assert "no_such_framework" in outcome.reason


def test_openblas_is_not_passed_off_as_mkl(bench):
    (outcome,) = bench.measure("numpy-mkl", [matmul(4)], recipe="numpy.yaml")
    assert outcome.status is Status.UNAVAILABLE
    assert "not linked to MKL" in outcome.reason


@pytest.mark.parametrize("threads", sorted({1, min(2, len(usable_cpus()))}))
def test_the_thread_count_reaches_the_library(bench, threads):
    (outcome,) = bench.measure("numpy", [matmul(4)], threads=threads)
    assert outcome.observed["threads"] == threads
    assert outcome.observed["blas"].startswith("openblas")
    assert outcome.observed["blas_kernel"]


@pytest.mark.parametrize("backend", ["numpy", "faulty-in-one-process"])
def test_peak_memory_is_the_cells_own_without_validation(bench, backend):
    large, small = bench.measure(
        backend, [matmul(1200), matmul(8)], plugin_files=[PLUGIN], threads=1
    )
    arrays = 3 * 4 * 1200**2
    # The float64 inputs alone would add more than the arrays take.
    assert 0.9 * arrays < large.peak_memory_bytes < 1.6 * arrays
    assert small.peak_memory_bytes < arrays / 8


@pytest.mark.parametrize("backend", ["faulty", "faulty-in-one-process"])
def test_a_rivals_fault_costs_only_its_own_result(bench, backend):
    entrants = [
        bench.entrant(name, plugin_files=[PLUGIN], threads=1) for name in (backend, "sound")
    ]
    cases = [matmul(SIDES[fault]) for fault in ("segfault", "exception", "drift")]
    for first, second in bench.race(entrants, cases, Rules(2, 0.1, 0, 0.005, 60)):
        assert first.outcomes[backend].status is not Status.OK
        assert [one.outcomes["sound"].status for one in (first, second)] == [Status.OK] * 2
        assert backend not in second.outcomes


def test_only_a_fault_that_may_pass_is_marked_for_another_try(outcomes):
    passing = {
        fault
        for fault, side in SIDES.items()
        if getattr(outcomes[side].failure, "retryable", False)
    }
    assert passing == {"memory exhaustion", "refused allocation"}
