"""MinPy: NumPy's interface and a tape, over MXNet or, under another policy, over NumPy."""

from __future__ import annotations

import functools
from typing import Any, Callable, Sequence

import minpy
import minpy.context
import minpy.tape
import mxnet as mx
import numpy as np
from minpy.array import Number, wrap
from minpy.array_variants import ArrayType
from minpy.primitive import Primitive

from benchgrid.backends.base import Backend, Call
from benchgrid.backends.minpy import kernels
from benchgrid.backends.minpy.namespace import MinpyNamespace
from benchgrid.backends.mxnet.engine import OnMxnet, overlap
from benchgrid.model.cells import Target
from benchgrid.namespace import Array


class MinpyBackend(Backend):
    """What both policies share."""

    xp: MinpyNamespace
    has_complex = False
    refusals = (TypeError, NotImplementedError, mx.MXNetError)

    def version(self) -> str:
        from importlib.metadata import version  # MinPy has no __version__

        return version("minpy")

    def prepare_backward(
        self, function: Callable[..., Any], inputs: Sequence[np.ndarray], gradient: np.ndarray
    ) -> Call:
        arrays = [self.put(array) for array in inputs]
        upstream = self.put(gradient)
        self.wait([*arrays, upstream])
        record, backward = self.split_passes(lambda: function(self.xp, *arrays), arrays, upstream)
        return Call(self.waiting(backward), self.mode, setup=record)

    def split_passes(
        self, forward: Callable[[], Array], variables: Sequence[Array], upstream: Array
    ) -> tuple[Callable[[], None], Callable[[], list[Array]]]:
        """The forward pass, which must precede each backward pass, and the backward pass."""
        # A tape always starts from ones. This last step costs nothing, and starts from `upstream`.
        raw = upstream.get_data(self.xp.variant)
        inject = Primitive(lambda output: 0.0, self.xp.variant)
        inject.def_grad(lambda ans, output: lambda g: raw)
        pending: list[Callable[[], list[Array]]] = []

        def record() -> None:
            with minpy.tape.tape() as tape:
                tape.start_recording()
                for variable in variables:
                    variable.mark_for_bp(tape)
                output = forward()
                pending[:] = [functools.partial(tape.get_gradient, variables, inject(output))]
                tape.stop_recording()
            self.wait(output)

        return record, lambda: pending.pop()()


class Minpy(MinpyBackend, OnMxnet):
    # MinPy copies arrays into MXNet, and starts their gradients, in float32 alone.
    dtypes = ("float32",)

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        kernels.keep_in_mxnet()
        minpy.set_global_policy("prefer_mxnet")
        minpy.context.set_context(minpy.context.Context(target.device))
        self.xp = MinpyNamespace(kernels.MxnetKernels(), ArrayType.MXNET)

    def start(self) -> None:
        super().start()
        self.spare_team.hold()  # its steps take up to 3x as long beside spinning threads

    def put(self, array: np.ndarray) -> Array:
        host = self.cast(array)
        return wrap(mx.nd.array(host, self.context, host.dtype))

    def fetch(self, array: Array) -> np.ndarray:
        # MinPy's own asnumpy would keep the host copy, and return it again without a transfer.
        held = array.has_type(ArrayType.MXNET)
        return (array.get_data(ArrayType.MXNET) if held else array).asnumpy()

    def wait(self, result: Any) -> None:
        if isinstance(result, minpy.array.Array):
            result.wait_to_read()
        else:
            mx.nd.waitall()

    def shares_memory(self, a: Array, b: Array) -> bool:
        held = [one.get_data(ArrayType.MXNET) for one in (a, b) if one.has_type(ArrayType.MXNET)]
        return len(held) == 2 and overlap(*held)

    def device_of(self, array: Array) -> str:
        held = array.has_type(ArrayType.MXNET)
        return array.get_data(ArrayType.MXNET).context.device_type if held else "cpu"


class MinpyNumpy(MinpyBackend):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        minpy.set_global_policy("only_numpy")
        self.xp = MinpyNamespace(kernels.NumpyKernels(np), ArrayType.NUMPY)

    def put(self, array: np.ndarray) -> Array:
        return wrap(self.cast(array))

    def fetch(self, array: Array) -> np.ndarray:
        # Not asnumpy, whose copy would hide the array's layout, and whether it is a view.
        is_array = isinstance(array, minpy.array.Array)
        return np.asarray(array.get_data(ArrayType.NUMPY) if is_array else array.asnumpy())

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def with_scalars_as_arrays(*arrays: Array) -> Any:
            result = function(*arrays)
            if type(result) is Number:
                return self.as_array(result)
            return tuple(map(self.as_array, result)) if type(result) in (tuple, list) else result

        return with_scalars_as_arrays

    def as_array(self, value: Any) -> Array:
        """MinPy's scalars have no dtype: NumPy 1 widens them on meeting a Python number."""
        if type(value) is not Number:
            return value
        return self.put(np.asarray(value.val))
