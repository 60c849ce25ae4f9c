"""A network whose forward pass, or whole training step, is one CUDA graph."""

from __future__ import annotations

import functools

import numpy as np

from benchgrid.backends.base import Call
from benchgrid.backends.model import Labelled
from benchgrid.backends.pytorch.graph import PytorchGraph
from benchgrid.backends.pytorch.network import PytorchModel
from benchgrid.backends.replaying import NO_BACKWARD
from benchgrid.model.errors import Unsupported


class GraphModel(PytorchModel):
    backend: PytorchGraph

    def train_step(self, x: np.ndarray, y: np.ndarray) -> Call:
        for group in self.optimiser.param_groups:
            if "capturable" in group:  # Adam refuses to be recorded otherwise
                group["capturable"] = True
        step = functools.partial(self._step(), *self._put_batch(x, y))
        return Call(self.backend.replaying(step, undo=self.restore), self.mode)

    def backward(self, x: np.ndarray, output_gradient: np.ndarray) -> Call:
        raise Unsupported(NO_BACKWARD)

    def epoch(self, training: Labelled, held_out: Labelled | None) -> Call:
        raise Unsupported("an epoch moves its batches from the host, which a CUDA graph cannot")


build = GraphModel
