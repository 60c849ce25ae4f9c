"""The backends that run networks."""

from benchgrid.cells import Status

COMPLETE = ["pytorch", "tensorflow", "jax", "chainer", "chainer-ideep", "mxnet"]
FRAMEWORKS = [*COMPLETE, "minpy", "minpy-numpy"]
_EVERYWHERE = {
    *("mnist_mlp", "cifar_mlp", "resnet"),
    *("dense", "momentum", "conv", "average_pool", "batch_norm", "sum"),
}


def lacks(backend, case, outcome):
    """Whether the cell is unsupported, and may be: MinPy has only some layers and phases."""
    is_required = case.params.get("kind", case.workload) in _EVERYWHERE and case.phase != "backward"
    return outcome.status is Status.UNSUPPORTED and backend not in COMPLETE and not is_required
