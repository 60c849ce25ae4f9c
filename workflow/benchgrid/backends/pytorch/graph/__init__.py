"""PyTorch, with each call replayed as a CUDA graph."""

from __future__ import annotations

from typing import Any, Callable

import torch

from benchgrid.backends.pytorch import Pytorch
from benchgrid.backends.replaying import Replaying
from benchgrid.model.cells import Target

# As PyTorch's own make_graphed_callables makes, so that libraries tune and allocate beforehand.
_WARM_UP_CALLS = 3


class PytorchGraph(Replaying, Pytorch):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        # A capture that fails leaves its stream current, so each cell needs a process of its own.
        self.survives_fork = True

    def record(self, call: Callable[[], Any]) -> tuple[Callable[[], Any], Any]:
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        self.wait(None)
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UP_CALLS):
                call()
        with self.recording(), torch.cuda.graph(graph, stream=stream):
            result = call()
        return graph.replay, result
