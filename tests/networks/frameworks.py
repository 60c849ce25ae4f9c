"""The backends that run networks, and what they must agree on."""

from benchgrid.model.cells import Case, Status

FRAMEWORKS = [
    "pytorch",
    "tensorflow",
    "jax",
    "chainer",
    "chainer-ideep",
    "mxnet",
    "minpy",
    "minpy-numpy",
]
_ON_IMAGES = {
    *("convnet", "resnet"),
    *("conv", "max_pool", "average_pool", "lrn", "batch_norm", "sum", "concat"),
}
PUBLISHED = [
    (Case("lstm", {"batch": 1, "steps": 50, "features": 128, "units": 64}), 49_408),
    (Case("lstm_stack", {"batch": 1}), 269_889),
    (Case("mnist_mlp", {"units": 100, "batch": 1}), 89_610),
    (Case("cifar_mlp", {"batch": 1}), 6_305_802),
    (Case("resnet", {"batch": 1}), 364_922),
    (Case("seq2seq", {"units": 1024, "layers": 3, "batch": 1, "vocab": 40_002}), 173_282_370),
    (Case("convnet", {"arch": "alexnet", "batch": 1}), 61_100_840),
    (Case("convnet", {"arch": "overfeat", "batch": 1}), 145_920_872),
    (Case("convnet", {"arch": "vgga", "batch": 1}), 132_863_336),
    (Case("convnet", {"arch": "googlenet", "batch": 1}), 6_998_552),
    (Case("convnet", {"arch": "googlenet", "batch": 1}, "train_step"), 13_378_280),
]


def lacks(backend, case, outcome):
    """Whether the cell is unsupported, and may be: MinPy's image layers exist only in MXNet."""
    is_on_images = case.params.get("kind", case.workload) in _ON_IMAGES
    return outcome.status is Status.UNSUPPORTED and backend == "minpy-numpy" and is_on_images


def failures(backend, cases, outcomes):
    return "\n".join(
        f"{case}: {outcome.status.value}: {outcome.reason}"
        for case, outcome in zip(cases, outcomes)
        if outcome.status is not Status.OK and not lacks(backend, case, outcome)
    )
