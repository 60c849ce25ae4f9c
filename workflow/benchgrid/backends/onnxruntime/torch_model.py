"""A user's module, exported by torch.onnx. The export is part of the first call."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from pathlib import Path
from typing import Any, Iterator, Sequence

import numpy as np
import onnxruntime
import torch

from benchgrid.backends.base import Backend, Call
from benchgrid.backends.pytorch.user_module import UserModule
from benchgrid.model.errors import Unsupported, describe


class Runner:
    def __init__(self, backend: Backend, module: UserModule, inputs: Sequence[np.ndarray]) -> None:
        if module.learns:
            raise Unsupported("ONNX Runtime's inference sessions do not train")
        self.backend, self.module = backend, module.to(getattr(torch, backend.target.dtype))
        self._inputs = {
            f"x{n}": np.require(backend.put(x), None, "C") for n, x in enumerate(inputs)
        }
        self.call = Call(self._export_and_run, backend.mode)

    @contextlib.contextmanager
    def first_call(self) -> Iterator[None]:
        yield
        self.call = dataclasses.replace(self.call, run=self._run)

    def _export_and_run(self) -> Any:
        folder = Path(self.backend.compiled_folder())
        file, whole = folder / "model.onnx", folder / "exported"
        with self._unsupported("the export to ONNX failed"):
            if not whole.exists():
                tensors, names = map(torch.tensor, self._inputs.values()), list(self._inputs)
                torch.onnx.export(self.module, (*tensors,), file, input_names=names, verbose=False)
                whole.touch()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.backend.target.threads
        with self._unsupported("ONNX Runtime cannot run the export"):
            session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
            used = {one.name: self._inputs[one.name] for one in session.get_inputs()}
            self._run = functools.partial(session.run, None, used)
            return self._run()

    @contextlib.contextmanager
    def _unsupported(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # neither library has one base for its errors
            if isinstance(error, OSError) or self.backend.is_out_of_memory(error):
                raise
            cause = error
            while isinstance(cause.__cause__, Exception):  # the outer ones only give advice
                cause = cause.__cause__
            raise Unsupported(f"{what}: {describe(cause)}") from error
