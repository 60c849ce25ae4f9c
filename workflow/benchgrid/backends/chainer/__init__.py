"""Chainer, on NumPy, on CuPy, or with Intel's iDeep."""

from __future__ import annotations

import functools
import os
from typing import Any, Callable, Sequence

import chainer
import numpy as np
from chainer.backends import cuda, intel64

from benchgrid.backends.base import Backend, Call
from benchgrid.backends.chainer.ideep import limit_batch_norm_threads
from benchgrid.backends.chainer.namespace import ChainerNamespace
from benchgrid.backends.cupy_device import AllocatedPeak, allow_tf32
from benchgrid.layout import steps_of
from benchgrid.model.cells import Target
from benchgrid.model.errors import Unavailable
from benchgrid.namespace import Array

# MXNet's default. Chainer's own, 8 MiB, rules out cuDNN's fast convolutions.
_CUDNN_WORKSPACE_BYTES = 2**30


class Chainer(Backend):
    dtypes: tuple[str, ...] = ("float32", "float64", "float16")
    has_complex = False
    uses_default_stream = True
    refusals = (TypeError, NotImplementedError)
    device: Any = chainer.get_device("@numpy")

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.xp = ChainerNamespace(lambda: self.device.xp)
        # As Chainer's guide to performance advises.
        chainer.global_config.type_check = False
        chainer.global_config.autotune = True
        # Whatever needs a gradient asks for it with force_backprop_mode.
        chainer.global_config.enable_backprop = False
        if target.device == "gpu":
            self.dtypes = (*self.dtypes, "tf32")
            os.environ["CUPY_TF32"] = str(int(target.dtype == "tf32"))

    def start(self) -> None:
        chainer.global_config.dtype = np.dtype(self.target.storage_dtype)
        if self.target.device == "gpu":
            self.device, self._peak = _open_gpu(), AllocatedPeak(cuda.cupy)
            if self.target.dtype == "tf32":
                if int(self.device.device.compute_capability) < 80:
                    raise Unavailable("this GPU has no TF32, which needs compute capability 8.0")
                allow_tf32(cuda.cupy)
            free_bytes = self.device.device.mem_info[0]
            cuda.set_max_workspace_size(min(_CUDNN_WORKSPACE_BYTES, free_bytes // 8))

    def version(self) -> str:
        return chainer.__version__

    def facts(self) -> dict[str, Any]:
        # On the CPU Chainer has no threads but those of its BLAS, which every cell records.
        if self.target.device == "cpu":
            return {}
        return {
            "tf32": self.target.dtype == "tf32",
            "cuda": str(cuda.cuda.runtime.runtimeGetVersion()),
            "cudnn": str(cuda.cuda.cudnn.getVersion()) if cuda.cudnn_enabled else None,
        }

    def fuses_lstm(self) -> bool:
        return self.target.device == "gpu" and cuda.cudnn_enabled

    def put(self, array: np.ndarray) -> Array:
        sent = self.send(self.cast(array))
        # Labels and indices stay bare, since a Variable cannot index another.
        return chainer.Variable(sent, requires_grad=False) if array.dtype.kind == "f" else sent

    def send(self, array: np.ndarray) -> Any:
        """The device's own array, outside any Variable."""
        return self.device.send(array)

    def fetch(self, array: Array) -> np.ndarray:
        return np.asarray(cuda.to_cpu(chainer.as_array(array)))

    def wait(self, result: Any) -> None:
        if self.target.device == "gpu":
            self.device.device.synchronize()

    def waiting(self, function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        if self.target.device == "cpu":
            return functools.partial(function, *arguments)
        return super().waiting(function, *arguments)

    def device_of(self, array: Array) -> str:
        return "gpu" if isinstance(chainer.as_array(array), cuda.ndarray) else "cpu"

    def steps_of(self, array: Array) -> Sequence[int]:
        if self.target.device == "gpu":
            return steps_of(chainer.as_array(array))
        return super().steps_of(array)

    def shares_memory(self, a: Array, b: Array) -> bool:
        if self.target.device == "gpu":
            return bool(cuda.cupy.may_share_memory(chainer.as_array(a), chainer.as_array(b)))
        return super().shares_memory(a, b)

    def prepare_backward(
        self, function: Callable[..., Any], inputs: Sequence[np.ndarray], gradient: np.ndarray
    ) -> Call:
        variables = [chainer.Variable(self.send(self.cast(array))) for array in inputs]
        upstream = self.put(gradient)
        with chainer.force_backprop_mode():
            output = function(self.xp, *variables)

        def clear() -> None:
            for variable in variables:
                variable.cleargrad()
            output.grad_var = upstream
            self.wait(output)

        def backward() -> list[Array]:
            output.backward()
            return [variable.grad_var for variable in variables]

        return Call(self.waiting(backward), self.mode, setup=clear)

    def reset_device_peak(self) -> None:
        self._peak.start()

    def device_peak_bytes(self) -> int | None:
        return self._peak.stop()


class ChainerIdeep(Chainer):
    """Chainer hands iDeep its layers, ReLU, sums and concatenations, and NumPy the rest."""

    # In any other dtype Chainer would quietly do without iDeep.
    dtypes = ("float32",)

    def __init__(self, target: Target) -> None:
        if not intel64.is_ideep_available():
            raise Unavailable("iDeep (the package ideep4py, version 2) does not import here")
        super().__init__(target)
        self.device = chainer.get_device("@intel64")
        chainer.global_config.use_ideep = "auto"
        limit_batch_norm_threads(target.threads)

    def send(self, array: np.ndarray) -> Any:
        # The device would lay the array out as a weight, not as data.
        if not intel64.inputs_all_ready([array]):
            return array
        return intel64.ideep.array(np.ascontiguousarray(array))


def _open_gpu() -> Any:
    if not cuda.available:
        raise Unavailable("Chainer needs CuPy to use a GPU, and CuPy does not import here")
    try:
        device = chainer.get_device("@cupy:0")
        device.use()
    except cuda.cuda.runtime.CUDARuntimeError as error:
        raise Unavailable(f"CuPy finds no GPU: {error}") from error
    try:
        (cuda.cupy.ones((2, 2), "float32") @ cuda.cupy.ones((2, 2), "float32")).get()
    except (RuntimeError, cuda.cuda.compiler.CompileException) as error:
        raise Unavailable(
            f"CuPy {cuda.cupy.__version__} cannot run on this GPU, and may be too old for it "
            f"(compute capability {device.device.compute_capability}): {error}"
        ) from error
    return device
