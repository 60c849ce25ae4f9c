"""Losses and optimisers as data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Union


@dataclass(frozen=True)
class CrossEntropy:
    """Softmax cross-entropy of logits and integer labels: summed, then divided by the batch."""


@dataclass(frozen=True)
class MeanSquaredError:
    """The mean over all entries."""


@dataclass(frozen=True)
class Sgd:
    """v = momentum * v - rate * g; w = w + v."""

    rate: float = 0.01
    momentum: float = 0.0


@dataclass(frozen=True)
class Adam:
    """Every entry is updated at every step, an embedding's unused rows included."""

    rate: float = 0.001
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8


Loss = Union[CrossEntropy, MeanSquaredError]
Optimiser = Union[Sgd, Adam]
