"""Chainer, MXNet and MinPy, whose namespaces are partly composed, beyond the built-in workloads."""

from pathlib import Path

import pytest

from benchgrid.model.cells import Case, Status
from benchgrid.worker.system import usable_cpus
from tests.backends.expressions_plugin import EXPRESSIONS

BACKENDS = ["chainer", "chainer-ideep", "mxnet", "minpy", "minpy-numpy"]
PLUGIN = Path(__file__).with_name("expressions_plugin.py")
TRAINING = Case("logistic_regression", {"batch": 5, "features": 4, "classes": 3}, "train_step")


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_function_and_its_gradient_agree_with_numpy_on_all_threads(bench, backend):
    cases = [Case("expressions", {"group": group}) for group in EXPRESSIONS]
    threads = min(2, len(usable_cpus()))
    outcomes = bench.measure(backend, cases, plugin_files=[PLUGIN], threads=threads)
    assert {str(c): o.reason for c, o in zip(cases, outcomes) if o.status is not Status.OK} == {}
    assert outcomes[-1].observed["threads"] == threads


@pytest.mark.parametrize("backend", ["chainer", "mxnet", "minpy-numpy"])
def test_float64_is_kept_throughout(bench, backend):
    cases = [TRAINING, Case("garch", {"steps": 9}), Case("force", {"units": 7, "steps": 5})]
    outcomes = bench.measure(backend, cases, dtype="float64", threads=1)
    assert [one.reason for one in outcomes if one.status is not Status.OK] == []


@pytest.mark.parametrize("backend", ["chainer-ideep", "minpy"])
def test_a_framework_that_has_only_float32_refuses_float64(bench, backend):
    (outcome,) = bench.measure(backend, [TRAINING], dtype="float64", threads=1)
    assert outcome.status is Status.UNSUPPORTED


def test_plain_chainer_is_not_passed_off_as_ideep(bench):
    (outcome,) = bench.measure("chainer-ideep", [TRAINING], recipe="chainer.yaml", threads=1)
    assert outcome.status is Status.UNAVAILABLE
    assert "iDeep" in outcome.reason


@pytest.mark.parametrize(
    ("backend", "missing"), [("chainer", "CuPy"), ("mxnet", "CUDA"), ("minpy", "CUDA")]
)
def test_a_cpu_build_does_not_stand_in_for_the_gpu(bench, backend, missing):
    (outcome,) = bench.measure(backend, [TRAINING], device="gpu", threads=1)
    assert outcome.status is Status.UNAVAILABLE
    assert missing in outcome.reason
