"""What a backend's `network.py` defines, as `build(backend, network, weights, batch) -> Model`."""

from __future__ import annotations

import abc
from typing import Tuple

import numpy as np

from benchgrid.backends.base import Call
from benchgrid.model.errors import Unsupported
from benchgrid.namespace import Array
from benchgrid.workloads.network_layers import Weight

# Inputs and their targets.
Labelled = Tuple[np.ndarray, np.ndarray]


class Model(abc.ABC):
    """A Network in a framework's own layers, loss and optimiser, loaded with the given weights.

    `weights` maps each `Weight.name` to a float32 array, which must never be written to. A model
    serves one phase, whose method is called once. That method gets host arrays (float32 or int32,
    batch first, images NCHW), moves them to the device and to its preferred layout, and returns
    the Call to time. Compiling belongs in that Call's first run. No run computes the gradient of x.
    """

    # Whether Adam divides by sqrt(v) + epsilon before it corrects v's bias, or after, as published.
    adds_epsilon_first = False

    @abc.abstractmethod
    def parameter_count(self) -> int:
        """The entries that the framework's own model says that it trains."""

    @abc.abstractmethod
    def any_weight(self) -> Array:
        """One trained tensor as the framework holds it, which shows its device and dtype."""

    @abc.abstractmethod
    def weight(self, weight: Weight) -> np.ndarray:
        """Its present value, on the host in the canonical layout. A view will do."""

    def gradient(self, weight: Weight) -> np.ndarray | None:
        """Likewise its gradient in the last run, or None if a compiled step keeps no gradients.

        `backward` must keep them. A step with Adam that keeps none needs `first_moment`.
        """
        return None

    def first_moment(self, weight: Weight) -> np.ndarray:
        """Likewise Adam's running mean of its gradient."""
        raise NotImplementedError("a model with Adam must define gradient() or first_moment()")

    @abc.abstractmethod
    def restore(self) -> None:
        """Bring back the first weights and statistics, and zero the optimiser's state and count.

        Done between samples: work in place, wait for the device, and keep no spare copy on a GPU.
        """

    @abc.abstractmethod
    def forward(self, x: np.ndarray) -> Call:
        """A run returns the outputs, in inference mode."""

    @abc.abstractmethod
    def train_step(self, x: np.ndarray, y: np.ndarray) -> Call:
        """A run updates the weights, and returns the (loss, outputs) that it computed first."""

    def backward(self, x: np.ndarray, output_gradient: np.ndarray) -> Call:
        """The set-up is a forward pass in training mode. A run returns a list of the gradients.

        That list may have any order and layout, since `gradient` is what gives their values.
        """
        raise Unsupported("the framework cannot run a backward pass apart from its forward pass")

    def epoch(self, training: Labelled, held_out: Labelled | None) -> Call:
        """A run trains on each batch in order, in the framework's usual loop, from the host.

        It then classifies `held_out`, batch by batch, and returns Python floats: (the mean of the
        batches' losses, the accuracy or None). Both sets hold whole batches.
        """
        raise Unsupported("the framework has no training loop")

    def translate(self, x: np.ndarray) -> Call:
        """A run returns `network.translator`'s (batch, steps) greedy ids, and its last logits."""
        raise Unsupported("the framework has no encoder-decoder")
