"""What the contract test leaves out: all of `xp`, other dtypes, threads and a missing GPU."""

from pathlib import Path

import pytest

from benchgrid.model.cells import Case, Status
from benchgrid.worker.system import usable_cpus

PLUGINS = [Path(__file__).parent / "plugins" / "whole_namespace.py"]
MODES = {"jax": "jit", "tensorflow": "graph", "tensorflow-eager": "eager", "tensorflow-xla": "jit"}
MATMUL = Case("matmul", {"n": 9})


def failures(outcomes):
    return [(one.status, one.reason) for one in outcomes if one.status is not Status.OK]


@pytest.mark.parametrize("backend", MODES)
def test_the_whole_namespace_computes_in_float64(bench, backend):
    cases = [Case("whole_namespace", {"n": 7}, phase) for phase in ["forward", "gradients"]]
    threads = min(2, len(usable_cpus()))
    outcomes = bench.measure(backend, cases, dtype="float64", threads=threads, plugin_files=PLUGINS)
    assert failures(outcomes) == []
    assert outcomes[0].mode == MODES[backend]
    assert outcomes[0].observed["threads"] == threads


@pytest.mark.parametrize("backend", ["jax", "tensorflow"])
def test_bfloat16_is_really_bfloat16(bench, backend):
    outcomes = bench.measure(backend, [MATMUL], dtype="bfloat16", threads=1)
    assert failures(outcomes) == []
    assert outcomes[0].rel_error > 1e-3


@pytest.mark.parametrize("backend", ["jax", "tensorflow"])
def test_a_cpu_build_asked_for_the_gpu_is_unavailable(bench, backend):
    [outcome] = bench.measure(backend, [MATMUL], device="gpu", threads=1)
    assert outcome.status is Status.UNAVAILABLE
    assert "no GPU" in outcome.reason or "CPU-only build" in outcome.reason
