"""What the conformance test's narrow float32 networks miss in Chainer, MXNet and MinPy."""

from pathlib import Path

import pytest

from benchgrid.model.cells import Case, Status
from tests.networks.test_conformance import PLUGIN as TINY
from tests.networks.test_conformance import tiny

AWKWARD = Path(__file__).with_name("awkward_plugin.py")
WIDE = [
    Case("wide", {"body": body, "batch": 2}, phase)
    for body in [
        "lrn then pool",
        "pool then lrn",
        "pool then dense",
        "inception",
        "part of a block",
    ]
    for phase in ["forward", "train_step"]
]


def failures(bench, backend, cases, **options):
    outcomes = bench.measure(backend, cases, plugin_files=[TINY, AWKWARD], threads=1, **options)
    return {str(c): o.reason for c, o in zip(cases, outcomes) if o.status is not Status.OK}


@pytest.mark.parametrize("backend", ["chainer-ideep", "mxnet", "minpy"])
def test_layers_agree_in_blocked_layouts(bench, backend):
    assert failures(bench, backend, WIDE) == {}


@pytest.mark.parametrize("backend", ["chainer", "mxnet"])
def test_networks_train_in_float64(bench, backend):
    cases = [tiny(kind, "train_step") for kind in ["lrn", "batch_norm", "lstm", "encoder_decoder"]]
    assert failures(bench, backend, cases, dtype="float64") == {}


def test_the_lstm_that_chainer_gives_to_cudnn_agrees(bench):
    cases = [
        tiny("lstm", "train_step"),
        *(tiny("encoder_decoder", phase) for phase in ["train_step", "translate"]),
    ]
    assert failures(bench, "chainer-fused", cases, recipe="chainer.yaml") == {}
