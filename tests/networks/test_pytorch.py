"""What is particular to the PyTorch backend."""

from benchgrid.model.cells import Case, Status
from tests.networks.frameworks import failures
from tests.support import require_program


def test_compiled_loops_gradients_and_networks_agree_with_the_reference(bench):
    require_program("g++")
    cases = [
        Case("garch", {"steps": 32}),
        Case("logistic_regression", {"batch": 5, "features": 7, "classes": 3}, "train_step"),
        Case("mnist_mlp", {"units": 7, "batch": 3}, "train_step"),
    ]
    outcomes = bench.measure("pytorch-compile", cases, threads=1, timeout_s=600)
    failed = failures("pytorch-compile", cases, outcomes)
    assert not failed, failed
    assert {outcome.mode for outcome in outcomes} == {"jit"}


def test_a_build_without_cuda_is_unavailable_on_the_gpu(bench):
    [outcome] = bench.measure("pytorch", [Case("matmul", {"n": 4})], device="gpu")
    assert outcome.status is Status.UNAVAILABLE
    assert "built without CUDA" in outcome.reason
