"""JAX, with every call compiled by jax.jit."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import re
from pathlib import Path
from typing import Any, Callable, ClassVar, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from benchgrid.backends.base import Backend, Call, launching
from benchgrid.backends.jax.namespace import EagerJaxNamespace, JaxNamespace
from benchgrid.backends.jax.transformer import NATIVES
from benchgrid.model.cells import Target
from benchgrid.model.errors import Unavailable, Unsupported, describe
from benchgrid.namespace import Array, Namespace

# JAX imports these at its first compilation, which every forked cell would repeat.
_IMPORTED_LATE = (
    "jax.experimental.multihost_utils",
    "jaxlib.mlir.dialects.builtin",
    "jaxlib.mlir.dialects.mhlo",
)
_NEEDS_VALUES = re.compile(r"Concretization|Tracer|NonConcrete|[Tt]raced|must (have|be) static")


class Jax(Backend):
    mode = "jit"
    natives: ClassVar = NATIVES
    dtypes: tuple[str, ...] = ("float32", "float64", "float16", "bfloat16")

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.xp: Namespace = JaxNamespace()
        # An array, and the bytes that it takes.
        self._ballast: tuple[Array, int] | None = None
        for name in _IMPORTED_LATE:
            with contextlib.suppress(ImportError):  # they differ between versions
                importlib.import_module(name)
        # Otherwise a request for float64 is silently computed in float32.
        jax.config.update("jax_enable_x64", target.dtype == "float64")
        # A cache on disk would take the compilation out of the first call.
        jax.config.update("jax_enable_compilation_cache", False)
        os.environ["PJRT_NPROC"] = str(target.threads)
        if target.device == "cpu":
            jax.config.update("jax_platforms", "cpu")
            # An installed CUDA plugin queries the driver, whichever platform is asked for.
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
            return
        self.dtypes = (*self.dtypes, "tf32")
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        if target.storage_dtype == "float32":
            # The default is TF32, on every card that has it.
            precision = "tensorfloat32" if target.dtype == "tf32" else "highest"
            jax.config.update("jax_default_matmul_precision", precision)

    def keep_compiled_in(self, folder: str) -> None:
        if self.target.device == "cpu":  # on a GPU each compilation has its own luck in tuning
            jax.config.update("jax_enable_compilation_cache", True)
            jax.config.update("jax_compilation_cache_dir", folder)
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

    def start(self) -> None:
        try:
            self.device = jax.devices(self.target.device)[0]
            # Starts the compiler too, which is no part of any one function's first call.
            probe = jax.jit(lambda x: x + x)(self.put(np.ones(1))).block_until_ready()
        except RuntimeError as error:
            if self.is_out_of_memory(error):
                raise
            raise Unavailable(
                f"JAX {self.version()} finds no {self.target.device.upper()} that this build "
                f"can run on: {describe(error)}"
            ) from error
        self._array_type = type(probe)
        if self.target.dtype == "tf32" and float(self.device.compute_capability) < 8:
            raise Unsupported("this GPU has no TF32, which needs compute capability 8.0")

    def version(self) -> str:
        return jax.__version__

    def facts(self) -> dict[str, Any]:
        # JAX has no call that reports its pool, but XLA names the pool's threads.
        names = [path.read_text().strip() for path in Path("/proc/self/task").glob("*/comm")]
        facts: dict[str, Any] = {"threads": names.count("tf_XLAEigen") or None}
        if self.target.device == "gpu":
            facts["tf32"] = jax.config.jax_default_matmul_precision == "tensorfloat32"
            facts.update(_cuda_versions())
        return facts

    def put(self, array: np.ndarray) -> Array:
        return jax.device_put(self.cast(array), self.device)

    def cast(self, array: np.ndarray) -> np.ndarray:
        dtype = self.target.dtype_for(array.dtype.kind)
        return self.in_c_order(array, dtype and jnp.dtype(dtype))

    def fetch(self, array: Array) -> np.ndarray:
        host = np.asarray(array)
        return host.astype(np.float32) if host.dtype == jnp.bfloat16 else host

    def wait(self, result: Any) -> None:
        jax.block_until_ready(result)

    def waiting(self, function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        array_type = self._array_type

        def call_and_wait() -> Any:
            result = function(*arguments)
            # Searching a tree for its arrays costs a third as much as a small call.
            if type(result) is array_type:
                return result.block_until_ready()
            return jax.block_until_ready(result)

        return launching(call_and_wait, functools.partial(function, *arguments))

    def device_of(self, array: Array) -> str:
        return next(iter(array.devices())).platform if isinstance(array, jax.Array) else "cpu"

    def shares_memory(self, a: Array, b: Array) -> bool:
        return isinstance(a, jax.Array) and a.unsafe_buffer_pointer() == b.unsafe_buffer_pointer()

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function if self.mode == "eager" else jax.jit(function)

    def reset(self) -> None:
        if self.mode == "eager":
            self.mode, self.xp = "jit", JaxNamespace()
        super().reset()

    def fall_back(self, error: Exception) -> str | None:
        if self.mode == "eager" or not _NEEDS_VALUES.search(f"{type(error).__name__} {error}"):
            return super().fall_back(error)
        self.mode, self.xp = "eager", EagerJaxNamespace()
        super().reset()
        return "it ran eagerly: jax.jit needs every shape and branch to be known in advance"

    def prepare_backward(
        self, function: Callable[..., Any], inputs: Sequence[np.ndarray], gradient: np.ndarray
    ) -> Call:
        arrays = [self.put(array) for array in inputs]
        run = self.pull_back(lambda each: function(self.xp, *each), arrays, (), self.put(gradient))
        return Call(run, self.mode)

    def pull_back(
        self, function: Callable[..., Array], x: Any, consts: Sequence[Any], gradient: Array
    ) -> Callable[[], Any]:
        """Runs `function(x, *consts)` now. The call that it returns gives the gradient of x."""
        # The pull-back is a tree of what the forward pass saved, and so can be an argument.
        forward = self.compile(lambda x, consts: jax.vjp(lambda x: function(x, *consts), x)[1])
        saved = forward(x, consts)
        self.wait((saved, gradient))
        # As a plain list, since taking that tree apart at every call is slow.
        leaves, tree = jax.tree.flatten(saved)
        apply = self.compile(lambda leaves, gradient: tree.unflatten(leaves)(gradient)[0])
        return self.waiting(apply, leaves, gradient)

    def reset_device_peak(self) -> None:
        """JAX cannot lower its peak, which autotuning has raised. So ballast fills the gap."""
        self._ballast, stats = None, self.device.memory_stats()
        if not stats:
            return
        gap = np.zeros(stats["peak_bytes_in_use"] - stats["bytes_in_use"], np.uint8)
        # A call needs at most the old peak again, and must still fit.
        if 2 * stats["peak_bytes_in_use"] < stats.get("bytes_limit", 0):
            ballast = jax.device_put(gap, self.device).block_until_ready()
            taken = self.device.memory_stats()["bytes_in_use"] - stats["bytes_in_use"]
            self._ballast = ballast, taken

    def device_peak_bytes(self) -> int | None:
        ballast, self._ballast = self._ballast, None
        return self.device.memory_stats()["peak_bytes_in_use"] - ballast[1] if ballast else None


def _cuda_versions() -> dict[str, str]:
    """Those of the libraries that are loaded, which JAX tells only through a private module."""
    versions = getattr(importlib.import_module("jax._src.lib"), "cuda_versions", None)
    if versions is None:
        return {}
    cuda, cudnn = versions.cuda_runtime_get_version(), versions.cudnn_get_version()
    return {
        "cuda": f"{cuda // 1000}.{cuda % 1000 // 10}",
        "cudnn": f"{cudnn // 10000}.{cudnn % 10000 // 100}.{cudnn % 100}",
    }
