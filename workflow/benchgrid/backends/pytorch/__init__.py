"""PyTorch, eager or through torch.compile."""

from __future__ import annotations

import functools
from typing import Any, Callable, Sequence

import numpy as np
import torch
from torch.nn import functional

from benchgrid.backends.base import Backend, Call
from benchgrid.cells import Target
from benchgrid.errors import Unavailable
from benchgrid.layout import span_of
from benchgrid.namespace import Array, Namespace


def _extreme(of_tensors: Callable[..., Array], clamp: Callable[..., Array]) -> Callable[..., Array]:
    """torch.maximum and torch.minimum take no Python numbers."""

    def extreme(a: Array, b: Array) -> Array:
        if not isinstance(a, torch.Tensor):
            return clamp(b, a)
        return of_tensors(a, b) if isinstance(b, torch.Tensor) else clamp(a, b)

    return extreme


class PytorchNamespace(Namespace):
    has_autodiff = True

    def __init__(self) -> None:
        super().__init__(
            torch,
            maximum=_extreme(torch.maximum, torch.clamp_min),
            minimum=_extreme(torch.minimum, torch.clamp_max),
            max=lambda x, axis=None, keepdims=False: x.amax(() if axis is None else axis, keepdims),
            min=lambda x, axis=None, keepdims=False: x.amin(() if axis is None else axis, keepdims),
            permute_dims=lambda x, axes: x.permute(axes),
            expand_dims=lambda x, axis=0: x.unsqueeze(axis),
            matrix_transpose=lambda x: x.mT,
            roll=lambda x, shift, axis=None: x.roll(shift, () if axis is None else axis),
            take=_take,
            sigmoid=torch.sigmoid,
            relu=torch.relu,
            softmax=torch.softmax,
            # The default threshold, above which it returns x, is too low for float64.
            softplus=functools.partial(functional.softplus, threshold=40),
            cross_entropy=_summed_cross_entropy,
        )

    def logaddexp(self, a: Array, b: Array) -> Array:
        like = a if isinstance(a, torch.Tensor) else b
        a, b = (x if isinstance(x, torch.Tensor) else like.new_full((), x) for x in (a, b))
        return torch.logaddexp(a, b)

    def add_n(self, arrays: Sequence[Array]) -> Array:
        if len(arrays) == 1:
            return arrays[0]
        return functools.reduce(torch.Tensor.add_, arrays[2:], arrays[0] + arrays[1])

    def value_and_grad(
        self, function: Callable[..., Array], x: Array, consts: Sequence[Array]
    ) -> tuple[Array, Array]:
        many = isinstance(x, tuple)
        leaves = tuple(one.detach().requires_grad_() for one in (x if many else [x]))
        value = function(self, leaves if many else leaves[0], *consts)
        gradients = torch.autograd.grad(value, leaves, materialize_grads=True)
        return value.detach(), gradients if many else gradients[0]


def _take(x: Array, indices: Array, axis: int = 0) -> Array:
    return x.index_select(axis, indices if indices.itemsize >= 4 else indices.long())


def _summed_cross_entropy(logits: Array, labels: Array) -> Array:
    return functional.cross_entropy(logits, labels.long(), reduction="sum")


class Pytorch(Backend):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.xp: Namespace = PytorchNamespace()
        self.on_gpu = target.device == "gpu"
        self.device = torch.device("cuda" if self.on_gpu else "cpu")
        self.dtype = getattr(torch, target.storage_dtype)
        self.dtypes = ("float32", "float64", "float16", "bfloat16", *["tf32"] * self.on_gpu)
        # One context for all cells: making it takes longer than most of them.
        self.survives_fork = not self.on_gpu

    def start(self) -> None:
        torch.set_num_threads(self.target.threads)
        if self.on_gpu:
            self._open_gpu()

    def _open_gpu(self) -> None:
        if not torch.cuda.is_available():
            built = torch.version.cuda or torch.version.hip
            cause = "finds no usable GPU or driver" if built else "was built without CUDA"
            raise Unavailable(f"PyTorch {torch.__version__} {cause}")
        major, minor = torch.cuda.get_device_capability()
        card = f"{torch.cuda.get_device_name()} (sm_{major}{minor})"
        if self.target.dtype == "tf32" and major < 8:
            raise Unavailable(f"the {card} has no TF32")
        if self.target.dtype == "bfloat16" and not torch.cuda.is_bf16_supported(False):
            raise Unavailable(f"the {card} has no bfloat16")
        # cuDNN uses TF32 unless it is told not to.
        for library in _float32_libraries():
            library.fp32_precision = "tf32" if self.target.dtype == "tf32" else "ieee"
        torch.backends.cudnn.benchmark = True
        try:
            torch.ones(1, device=self.device).add_(1).item()
        except RuntimeError as error:
            if "no kernel image" not in str(error):
                raise
            raise Unavailable(
                f"PyTorch {torch.__version__} has no code for the {card}, "
                f"only for {', '.join(torch.cuda.get_arch_list())}"
            ) from error

    def version(self) -> str:
        return str(torch.__version__)

    def facts(self) -> dict[str, Any]:
        facts = {"threads": torch.get_num_threads(), "tf32": False}
        if self.on_gpu:
            facts["tf32"] = any(one.fp32_precision == "tf32" for one in _float32_libraries())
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

    def waiting(self, function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        if self.on_gpu:
            return super().waiting(function, *arguments)
        return functools.partial(function, *arguments)

    def dtype_of(self, array: Array) -> str:
        return str(array.dtype).replace("torch.", "")

    def device_of(self, array: Array) -> str:
        return "gpu" if getattr(array, "is_cuda", False) else "cpu"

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
        torch.cuda.reset_peak_memory_stats()

    def device_peak_bytes(self) -> int | None:
        return int(torch.cuda.max_memory_allocated())


def _float32_libraries() -> list[Any]:
    return [torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn]


class _CompiledNamespace(PytorchNamespace):
    # The compiler unrolls a loop in full, so it is given a few steps at a time.
    UNROLLED_STEPS = 16

    def __init__(self) -> None:
        super().__init__()
        unrolled = torch.compile(super().scan, dynamic=False)

        def scan(step: Callable[..., Any], carry: Any, xs: Array, consts: Sequence[Array]) -> Any:
            parts = []
            for part in xs.split(self.UNROLLED_STEPS):
                carry, ys = unrolled(step, carry, part, consts)
                parts.append(ys)
            return carry, torch.cat(parts)

        vars(self)["scan"] = torch.compiler.disable(scan)

    def value_and_grad(
        self, function: Callable[..., Array], x: Array, consts: Sequence[Array]
    ) -> tuple[Array, Array]:
        # The compiler traces this form, but stops at torch.autograd.grad.
        gradient, value = torch.func.grad_and_value(lambda x: function(self, x, *consts))(x)
        return value, gradient


class PytorchCompile(Pytorch):
    mode = "jit"

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        from torch._inductor import config, cpp_builder, exc

        # A pool of compiling processes would still be starting up while calls are timed.
        config.compile_threads = 1
        if not self.on_gpu:
            try:
                cpp_builder.get_cpp_compiler()
            except exc.InvalidCxxCompiler as error:
                raise Unavailable("torch.compile needs a C++ compiler; install g++") from error
        self.xp = _CompiledNamespace()

    def start(self) -> None:
        super().start()
        # Where cells share a process, a function compiled too often would silently run eagerly.
        torch.compiler.reset()

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return torch.compile(function, dynamic=False)
