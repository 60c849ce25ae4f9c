"""Apache MXNet: imperative arrays on its asynchronous engine."""

from __future__ import annotations

from typing import Any, Callable, ClassVar, Sequence

import mxnet as mx
import numpy as np

from benchgrid.backends.base import Call
from benchgrid.backends.mxnet.engine import OnMxnet, overlap
from benchgrid.backends.mxnet.namespace import MxnetNamespace, MxnetTf32Namespace
from benchgrid.model.cells import Case, Target
from benchgrid.namespace import Array


def _add(backend: Mxnet, case: Case, inputs: Sequence[np.ndarray]) -> Call:
    """Only mx.nd has add_n, so its users would not hold mx.np arrays and convert each."""
    arrays = [backend.put(array).as_nd_ndarray() for array in inputs]
    backend.wait(arrays)
    return Call(backend.waiting(mx.nd.add_n, *arrays), "native")


class Mxnet(OnMxnet):
    refusals = (TypeError, NotImplementedError, mx.MXNetError)
    natives: ClassVar = {("add", "forward"): _add}

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        namespace = MxnetTf32Namespace if target.dtype == "tf32" else MxnetNamespace
        self.xp = namespace(self.spare_team)
        if target.device == "gpu":
            self.dtypes = (*self.dtypes, "float16", "tf32")

    def start(self) -> None:
        super().start()
        self.spare_team.dismiss()  # an earlier cell's

    def reset(self) -> None:
        self.context.__enter__()  # where new arrays are made
        super().reset()

    def version(self) -> str:
        return mx.__version__

    def put(self, array: np.ndarray) -> Array:
        host = self.cast(array)
        return mx.np.array(host, host.dtype, self.context)

    def fetch(self, array: Array) -> np.ndarray:
        return array.asnumpy()

    def wait(self, result: Any) -> None:
        if isinstance(result, mx.nd.NDArray):
            result.wait_to_read()
        else:
            mx.nd.waitall()

    def device_of(self, array: Array) -> str:
        return "gpu" if array.ctx.device_type == "gpu" else "cpu"

    def shares_memory(self, a: Array, b: Array) -> bool:
        return overlap(a, b)

    def prepare_backward(
        self, function: Callable[..., Any], inputs: Sequence[np.ndarray], gradient: np.ndarray
    ) -> Call:
        arrays = [self.put(array) for array in inputs]
        upstream = self.put(gradient)
        for array in arrays:
            array.attach_grad()
        gradients = [array.grad for array in arrays]
        with mx.autograd.record():
            output = function(self.xp, *arrays)
        self.wait([output, upstream])

        def backward() -> list[Array]:
            output.backward(upstream, retain_graph=True)
            return gradients

        def clear() -> None:
            for one in gradients:
                one[...] = 0
            self.wait(gradients)

        return Call(self.waiting(backward), self.mode, restore=clear)
