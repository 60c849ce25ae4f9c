"""ONNX Runtime on the CPU. It runs PyTorch modules, which it has PyTorch export."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import onnxruntime

from benchgrid.backends.base import Backend
from benchgrid.model.cells import Target
from benchgrid.model.errors import Unsupported
from benchgrid.namespace import Namespace


class Onnxruntime(Backend):
    mode = "graph"
    dtypes = ("float32", "float64", "float16")

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.xp = Namespace(np)

    def version(self) -> str:
        return str(onnxruntime.__version__)

    def facts(self) -> dict[str, Any]:
        return {"blas": None, "blas_kernel": None}  # it has kernels of its own

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        raise Unsupported("ONNX Runtime runs only a @torch_model")
