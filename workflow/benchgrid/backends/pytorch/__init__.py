"""PyTorch, eager or through torch.compile."""

from __future__ import annotations

import functools
import os
import shutil
from typing import Any, Callable, ClassVar, Sequence

import numpy as np
import torch

from benchgrid.backends.base import Backend, Call
from benchgrid.backends.cuda_driver import require_driver_for
from benchgrid.backends.pytorch.indexing import NEEDS_MENDING, mend_tensors
from benchgrid.backends.pytorch.namespace import CompiledNamespace, PytorchNamespace
from benchgrid.backends.pytorch.transformer import NATIVES
from benchgrid.layout import span_of
from benchgrid.model.cells import Target
from benchgrid.model.errors import Unavailable
from benchgrid.namespace import Array, Namespace

_FURTHER_DTYPES = {"cpu": ["float64"], "gpu": ["float64", "tf32"], "mps": []}
_FLOAT32_LIBRARIES = (torch.backends.cuda.matmul, torch.backends.cudnn)


class Pytorch(Backend):
    natives: ClassVar = NATIVES
    uses_default_stream = True

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.on_gpu = target.device == "gpu"
        self.device = torch.device("cuda" if self.on_gpu else target.device)
        self.xp: Namespace = PytorchNamespace(self.device)
        self._replaced: dict[str, Any] = {}
        self.dtype = getattr(torch, target.storage_dtype)
        self.dtypes = ("float32", "float16", "bfloat16", *_FURTHER_DTYPES[target.device])
        # One context for all cells: making it takes longer than most of them.
        self.survives_fork = target.device == "cpu"

    def start(self) -> None:
        torch.set_num_threads(self.target.threads)
        if self.on_gpu:
            self._open_gpu()
        elif self.target.device == "mps" and not torch.backends.mps.is_available():
            cause = (
                "needs a newer macOS" if torch.backends.mps.is_built() else "was built without it"
            )
            raise Unavailable(f"PyTorch {torch.__version__} cannot use Apple's GPU: it {cause}")

    def _open_gpu(self) -> None:
        if not torch.cuda.is_available():
            if torch.version.cuda:
                require_driver_for(f"PyTorch {torch.__version__}", torch.version.cuda)
            built = torch.version.cuda or torch.version.hip
            cause = "finds no usable GPU or driver" if built else "was built without CUDA"
            raise Unavailable(f"PyTorch {torch.__version__} {cause}")
        major, minor = torch.cuda.get_device_capability()
        card = f"{torch.cuda.get_device_name()} (sm_{major}{minor})"
        if self.target.dtype == "tf32" and major < 8:
            raise Unavailable(f"the {card} has no TF32")
        if self.target.dtype == "bfloat16" and not torch.cuda.is_bf16_supported(False):
            raise Unavailable(f"the {card} has no bfloat16")
        # cuDNN uses TF32 unless it is told not to. The newer switch, fp32_precision, would make
        # this one raise when torch.compile reads it.
        for library in _FLOAT32_LIBRARIES:
            library.allow_tf32 = self.target.dtype == "tf32"
        torch.backends.cudnn.benchmark = True
        try:
            # Loads cuBLAS too, which the first cell with a product would otherwise pay for.
            ones = torch.ones(2, 2, dtype=self.dtype, device=self.device)
            (ones @ ones).sum().item()
        except RuntimeError as error:
            if "no kernel image" not in str(error):
                raise
            raise Unavailable(
                f"PyTorch {torch.__version__} has no code for the {card}, "
                f"only for {', '.join(torch.cuda.get_arch_list())}"
            ) from error
        del ones
        # Cells share this process, and cuBLAS keeps tens of megabytes once any has used it.
        torch._C._cuda_clearCublasWorkspaces()
        self._others_bytes = torch.cuda.memory_allocated()

    def version(self) -> str:
        return str(torch.__version__)

    def facts(self) -> dict[str, Any]:
        facts = {"threads": torch.get_num_threads(), "tf32": False}
        if self.on_gpu:
            facts["tf32"] = any(one.allow_tf32 for one in _FLOAT32_LIBRARIES)
            facts["cuda"] = torch.version.cuda
            facts["cudnn"] = str(torch.backends.cudnn.version())
        return facts

    def put(self, array: np.ndarray) -> Array:
        # A copy into torch's own memory, which is aligned as its kernels like.
        if array.flags.c_contiguous or min(array.strides) < 0:
            tensor = self.on_host(array)
            return tensor.to(self.device, copy=True, memory_format=torch.contiguous_format)
        span, steps = span_of(array)
        return self.put(span).as_strided(array.shape, steps)

    def on_host(self, array: np.ndarray) -> Array:
        """A tensor that may share the array's memory, in the dtype that operations want."""
        # NumPy calls a reversed axis of length 1 contiguous, but PyTorch refuses its stride.
        is_reversed = any(stride < 0 for stride in array.strides)
        tensor = torch.as_tensor(array.copy() if is_reversed else np.require(array, None, "C"))
        dtype = self.target.dtype_for(array.dtype.kind)
        return tensor.to(getattr(torch, dtype)) if dtype else tensor

    def fetch(self, array: Array) -> np.ndarray:
        tensor = array.detach().cpu().resolve_conj().resolve_neg()
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()

    def steps_of(self, array: Array) -> Sequence[int]:
        return tuple(array.stride())

    def shares_memory(self, a: Array, b: Array) -> bool:
        storage = b.untyped_storage().data_ptr()
        return isinstance(a, torch.Tensor) and a.untyped_storage().data_ptr() == storage

    def wait(self, result: Any) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()
        elif self.target.device == "mps":
            torch.mps.synchronize()

    def waiting(self, function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        if self.target.device != "cpu":
            return super().waiting(function, *arguments)
        return functools.partial(function, *arguments)

    def dtype_of(self, array: Array) -> str:
        return str(array.dtype).replace("torch.", "")

    def device_of(self, array: Array) -> str:
        kind = array.device.type if isinstance(array, torch.Tensor) else "cpu"
        return "gpu" if kind == "cuda" else kind

    def reset(self) -> None:
        if self._replaced:
            self.xp = type(self.xp)(self.device)
        while self._replaced:
            setattr(torch.Tensor, *self._replaced.popitem())
        super().reset()

    def fall_back(self, error: Exception) -> str | None:
        if self._replaced or not NEEDS_MENDING.search(str(error)):
            return super().fall_back(error)
        self._replaced = mend_tensors(self.xp)
        return (
            "PyTorch has no negative steps, x.size or products of unlike dtypes, "
            "so indexing and products went through Python"
        )

    def prepare_backward(
        self, function: Callable[..., Any], inputs: Sequence[np.ndarray], gradient: np.ndarray
    ) -> Call:
        leaves = [self.put(array).requires_grad_() for array in inputs]
        forward = self.waiting(self.compile(functools.partial(function, self.xp)), *leaves)
        start, outputs = self.put(gradient), [None]

        def record() -> None:
            outputs[0] = forward()

        def pull_back() -> Any:
            return torch.autograd.grad(outputs[0], leaves, start)

        return Call(self.waiting(pull_back), self.mode, setup=record)

    def reset_device_peak(self) -> None:
        if self.on_gpu:
            torch.cuda.reset_peak_memory_stats()

    def device_peak_bytes(self) -> int | None:
        return torch.cuda.max_memory_allocated() - self._others_bytes if self.on_gpu else None


def _c_compilers() -> list[str]:
    return [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"]


class PytorchCompile(Pytorch):
    mode = "jit"

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        from torch._inductor import config, cpp_builder, cpu_vec_isa, exc

        # A pool of compiling processes would still be starting up while calls are timed.
        config.compile_threads = 1
        # Triton builds its launcher with the first of these.
        if self.on_gpu and not any(map(shutil.which, _c_compilers())):
            raise Unavailable("torch.compile needs a C compiler on a GPU; install gcc, or set CC")
        if target.device == "cpu":
            try:
                cpp_builder.get_cpp_compiler()
            except exc.InvalidCxxCompiler as error:
                raise Unavailable("torch.compile needs a C++ compiler; install g++") from error
            # It tries out the compiler for seconds, which is no part of any one first call.
            cpu_vec_isa.pick_vec_isa()
        self.xp = CompiledNamespace(self.device)

    def start(self) -> None:
        # Where cells share a process, a function compiled too often would silently run eagerly.
        torch.compiler.reset()
        super().start()

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function if self.mode == "eager" else torch.compile(function, dynamic=False)

    def reset(self) -> None:
        if self.mode == "eager":
            self.mode, self.xp = "jit", CompiledNamespace(self.device)
        # Or a step that is compiled too often would go on eagerly, without a word.
        torch._dynamo.config.fail_on_recompile_limit_hit = True
        super().reset()

    def fall_back(self, error: Exception) -> str | None:
        is_the_compilers = type(error).__module__.startswith(("torch._dynamo", "torch._inductor"))
        if self.mode == "eager" or not (is_the_compilers or NEEDS_MENDING.search(str(error))):
            return super().fall_back(error)
        self.mode, self.xp = "eager", PytorchNamespace(self.device)
        super().reset()
        return f"it ran eagerly: torch.compile gave up with {type(error).__name__}"
