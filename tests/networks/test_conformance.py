"""Every kind of layer, and every phase, in every backend's real environment."""

from pathlib import Path

import pytest

from benchgrid import plugins
from benchgrid.measure.references import make_references
from benchgrid.model.cells import Case
from benchgrid.model.contests import Rules
from benchgrid.worker.saved_arrays import load_arrays
from tests.networks.frameworks import FRAMEWORKS, failures
from tests.networks.tiny_networks import NETWORKS

PLUGIN = Path(__file__).with_name("tiny_networks.py")


def tiny(kind, phase):
    return Case("tiny", {"kind": kind, "batch": 5}, phase)


CASES = [
    *(tiny(kind, "train_step") for kind in NETWORKS),
    *(tiny(kind, "forward") for kind in ["batch_norm", "lrn", "lstm", "encoder_decoder"]),
    tiny("conv", "backward"),
    tiny("dense", "backward"),
    tiny("dense", "epoch"),
    tiny("adam", "epoch"),
    tiny("encoder_decoder", "translate"),
]


@pytest.mark.parametrize("backend", FRAMEWORKS)
def test_every_layer_kind_agrees_with_the_reference(bench, backend):
    outcomes = bench.measure(backend, CASES, plugin_files=[PLUGIN], threads=1)
    failed = failures(backend, CASES, outcomes)
    assert not failed, failed


@pytest.mark.parametrize("dtype", ["float64", "bfloat16"])
def test_the_checks_scale_with_the_dtype(bench, dtype):
    cases = [tiny(kind, "train_step") for kind in ["dense", "batch_norm", "encoder_decoder"]]
    outcomes = bench.measure("pytorch", cases, plugin_files=[PLUGIN], dtype=dtype, threads=1)
    failed = failures("pytorch", cases, outcomes)
    assert not failed, failed


def test_no_tiny_network_gets_the_loose_bound_of_a_deep_one(bench):
    plugins.load(str(PLUGIN))
    contests = bench.contests([bench.entrant("numpy", plugin_files=[PLUGIN])], CASES)
    make_references(contests, Rules(1, 0.1, 0, 0.005, 180), bench.folders)
    for contest in contests:
        _, reference = load_arrays(Path(bench.folders.files(contest)["reference"]))
        assert not any(reference["notes"].get("near_kink", []))
