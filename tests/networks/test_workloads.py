"""The built-in networks in every framework. benchmarks/seed_sweep.py covers the default grids."""

from pathlib import Path

import numpy as np
import pytest

from benchgrid.data import mnist
from benchgrid.model.cells import Case, Status
from benchgrid.workloads.networks.mnist_mlp import BUNDLED_FILE
from tests.networks.frameworks import FRAMEWORKS, failures

FASHION = Path("/usr/share/datasets/fashion-mnist")
SEQ2SEQ = {"units": 6, "layers": 2, "batch": 3, "vocab": 17}
CASES = [
    Case("lstm", {"batch": 3, "steps": 5, "features": 7, "units": 4}, "train_step"),
    Case("lstm_stack", {"batch": 2}),
    Case("cifar_mlp", {"batch": 2}, "train_step"),
    Case("seq2seq", SEQ2SEQ),
    Case("resnet", {"batch": 2}),
    Case("convnet", {"arch": "googlenet", "batch": 1}),
]


@pytest.fixture(scope="module")
def short_epoch(tmp_path_factory):
    """Four passes over the bundled digits, where the default epoch makes thirty."""
    file = tmp_path_factory.mktemp("digits") / "mnist.npz"
    with np.load(BUNDLED_FILE) as stored:
        np.savez(
            file, **{k: np.concatenate([v] * (4 if "train" in k else 1)) for k, v in stored.items()}
        )
    return Case("mnist_mlp", {"units": 100, "batch": 50}, "epoch", data={"mnist": str(file)})


@pytest.mark.parametrize("backend", FRAMEWORKS)
def test_every_network_is_right_and_the_digits_are_learnt(bench, backend, short_epoch):
    cases = [short_epoch, *CASES]
    outcomes = bench.measure(backend, cases, threads=1)
    failed = failures(backend, cases, outcomes)
    assert not failed, failed
    assert outcomes[0].details["accuracy"] >= 0.85
    assert outcomes[0].details["parameter_count"] == 89_610


def test_ideep_trains_batch_norm_on_several_threads(bench):
    [outcome] = bench.measure("chainer-ideep", [Case("resnet", {"batch": 8}, "train_step")])
    assert outcome.status is Status.OK, outcome.reason


def test_ideep_is_exact_enough_where_the_outputs_nearly_cancel(bench):
    [outcome] = bench.measure("chainer-ideep", [Case("lstm_stack", {"batch": 16}, seed=7)])
    assert outcome.status is Status.OK, outcome.reason


@pytest.mark.skipif(not FASHION.is_dir(), reason="needs Debian's dataset-fashion-mnist")
def test_an_epoch_runs_on_full_idx_files(bench, tmp_path):
    arrays = mnist.read(FASHION)
    assert (len(arrays["train_images"]), len(arrays["test_images"])) == (60_000, 10_000)
    np.savez(tmp_path / "mnist.npz", **arrays)
    case = Case(
        "mnist_mlp",
        {"units": 20, "batch": 500},
        "epoch",
        data={"mnist": str(tmp_path / "mnist.npz")},
    )
    [outcome] = bench.measure("pytorch", [case], threads=1)
    assert outcome.status is Status.OK, outcome.reason
    assert outcome.details["accuracy"] > 0.7
