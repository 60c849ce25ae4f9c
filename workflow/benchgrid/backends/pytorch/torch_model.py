"""A user's module in PyTorch, eager or compiled."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any, Iterator, Sequence

import numpy as np
import torch

from benchgrid.backends.base import Call
from benchgrid.backends.pytorch import Pytorch
from benchgrid.backends.pytorch.user_module import RATE, UserModule
from benchgrid.model.errors import Unsupported, describe


class Runner:
    def __init__(self, backend: Pytorch, module: UserModule, inputs: Sequence[np.ndarray]) -> None:
        self.backend, self.module = backend, module.to(backend.device, backend.dtype)
        tensors, compiled = list(map(backend.put, inputs)), backend.compile(module)
        if not module.learns:
            self.call = Call(backend.waiting(torch.no_grad()(compiled), *tensors), backend.mode)
            return
        optimiser = torch.optim.SGD(module.trained().values(), RATE)
        initial = {name: one.clone() for name, one in module.state_dict().items()}

        def step() -> Any:
            optimiser.zero_grad()
            (loss,) = compiled(*tensors)
            loss.backward()
            optimiser.step()
            return (loss.detach(),)

        def restore() -> None:
            module.load_state_dict(initial)
            backend.wait(None)

        self.call = Call(backend.waiting(step), backend.mode, restore=restore)

    @contextlib.contextmanager
    def first_call(self) -> Iterator[None]:
        if self.backend.mode == "eager":
            yield
            return
        from torch._dynamo.exc import TorchDynamoException
        from torch._dynamo.utils import counters

        counters.clear()
        try:
            yield
        except TorchDynamoException as error:
            if self.backend.is_out_of_memory(error):
                raise
            raise Unsupported(f"torch.compile failed: {describe(error)}") from error
        if counters["graph_break"] or not counters["stats"]["unique_graphs"]:
            self.call = dataclasses.replace(self.call, mode="jit+eager")
