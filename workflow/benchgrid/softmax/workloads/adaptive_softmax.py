"""A full or an adaptive softmax.

Its arrays alternate between a weight and a vector of indices: the head's weight and labels, then
for each tail its projection and rows, and its weight and labels. Those of a kind are so alike that
Numba can loop over them.
"""

from __future__ import annotations

from typing import Sequence

import numpy as np

from benchgrid.model.errors import UserError
from benchgrid.namespace import Array, Namespace
from benchgrid.softmax.candidates import TIMED_FACTOR, timed_ends
from benchgrid.softmax.model import tail_widths
from benchgrid.softmax.vocabulary import cumulative_mass, zipf_counts
from benchgrid.workloads.array import workload

RATE = 0.01

Arrays = Sequence[Array]


def loss(xp: Namespace, weights: Arrays, x: Array, indices: Arrays) -> Array:
    total = xp.cross_entropy(xp.matmul(x, weights[0]), indices[0])
    for i in range(1, len(weights), 2):
        narrow = xp.matmul(xp.take(x, indices[i], axis=0), weights[i])
        total = total + xp.cross_entropy(xp.matmul(narrow, weights[i + 1]), indices[i + 1])
    return total / x.shape[0]


def cross_entropy_by_hand(xp: Namespace, logits: Array, labels: Array, batch: int) -> Arrays:
    """The cross-entropy over `batch`, and its gradient, in place as far as can be."""
    chosen = xp.arange(labels.shape[0]) * logits.shape[1] + labels
    shifted = logits - xp.max(logits, axis=1, keepdims=True)
    picked = xp.reshape(shifted, (-1,))[chosen]
    gradient = xp.exp(shifted, shifted)
    totals = xp.sum(gradient, axis=1, keepdims=True)
    gradient *= (1 / batch) / totals
    xp.reshape(gradient, (-1,))[chosen] -= 1 / batch
    return (xp.sum(xp.log(totals)) - xp.sum(picked)) / batch, gradient


def loss_and_gradients_by_hand(xp: Namespace, weights: Arrays, x: Array, indices: Arrays) -> Arrays:
    total, error = cross_entropy_by_hand(xp, xp.matmul(x, weights[0]), indices[0], x.shape[0])
    gradients = [xp.matmul(xp.matrix_transpose(x), error)]
    for i in range(1, len(weights), 2):
        rows = xp.take(x, indices[i], axis=0)
        narrow = xp.matmul(rows, weights[i])
        logits = xp.matmul(narrow, weights[i + 1])
        own, error = cross_entropy_by_hand(xp, logits, indices[i + 1], x.shape[0])
        total = total + own
        narrow_error = xp.matmul(error, xp.matrix_transpose(weights[i + 1]))
        gradients.append(xp.matmul(xp.matrix_transpose(rows), narrow_error))
        gradients.append(xp.matmul(xp.matrix_transpose(narrow), error))
    return total, gradients


def descend(xp: Namespace, weight: Array, gradient: Array) -> Array:
    return weight - RATE * gradient


def zipf_labels(vocab: int, batch: int) -> np.ndarray:
    """The quantiles of Zipf's law, so that each tail gets its expected rows and not a draw's."""
    mass = cumulative_mass(zipf_counts(vocab))
    return np.searchsorted(mass, (np.arange(batch) + 0.5) / batch) - 1


def _layers(vocab: int, hidden: int, batch: int, tails: int) -> list[tuple[int, int, int]]:
    """The rows, inputs and outputs of each product. A tail that no label falls in has none."""
    try:
        ends = timed_ends(vocab, hidden, batch, tails)
    except ValueError as error:
        raise UserError(str(error)) from error
    mass = cumulative_mass(zipf_counts(vocab))
    rows = np.diff(np.floor(batch * mass[list(ends)] + 0.5)).astype(int).tolist()
    layers = [(batch, hidden, ends[0] + tails)]
    widths = tail_widths(hidden, TIMED_FACTOR, tails) if tails else []
    for count, width, words in zip(rows, widths, np.diff(ends).tolist()):
        layers += [(count, hidden, width), (count, width, words)] if count else []
    return layers


@workload(
    grid={
        "vocab": [512, 2048, 16384],
        "hidden": 64,
        "batch": 64,
        "tails": [0, 2],
        "phase": "train_step",
    },
    phases=["forward", "train_step"],
    minimum={"tails": 0},
)
class AdaptiveSoftmax:
    """The loss over a Zipf vocabulary: a full softmax (no tails), or a head and narrower tails."""

    def inputs(
        self, rng: np.random.RandomState, vocab: int, hidden: int, batch: int, tails: int
    ) -> list[Array]:
        ends = timed_ends(vocab, hidden, batch, tails)
        x, labels = rng.standard_normal((batch, hidden)), rng.permutation(zipf_labels(vocab, batch))
        clusters = np.searchsorted(ends, labels, side="right")
        indices = [np.where(clusters == 0, labels, ends[0] + clusters - 1)]
        for tail in np.unique(clusters[clusters > 0]):
            rows = np.flatnonzero(clusters == tail)
            indices += [rows, labels[rows] - ends[tail - 1]]
        arrays = [x]
        for (_, inputs, outputs), own in zip(_layers(vocab, hidden, batch, tails), indices):
            arrays += [rng.normal(0, (2 / inputs) ** 0.5, (inputs, outputs)), own]
        return arrays

    def run(self, xp: Namespace, x: Array, *arrays: Array) -> Array:
        return loss(xp, arrays[::2], x, arrays[1::2])

    def train_step(self, xp: Namespace, x: Array, *arrays: Array) -> Arrays:
        weights, indices = arrays[::2], arrays[1::2]
        if xp.has_autodiff:
            value, gradients = xp.value_and_grad(loss, weights, (x, indices))
        else:
            value, gradients = loss_and_gradients_by_hand(xp, weights, x, indices)
        return (value, *gradients, *(descend(xp, *pair) for pair in zip(weights, gradients)))

    def compared(self, outputs: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        count = len(outputs) // 2
        gradients, weights = outputs[1 : count + 1], outputs[count + 1 :]
        # One step moves a large weight by less than the tolerance, except along its gradient.
        along = [np.einsum("ij,ij->", *pair, dtype=float) for pair in zip(weights, gradients)]
        return {
            "the loss": outputs[0],
            **{f"gradient {index}": array for index, array in enumerate(gradients)},
            **{f"weight {index}": array for index, array in enumerate(weights)},
            "the step along the gradient": np.array([outputs[0], *along]),
        }

    def flops(self, phase: str, **axes: int) -> int:
        products = [2 * rows * inputs * outputs for rows, inputs, outputs in _layers(**axes)]
        # The input needs no gradient, but a tail's projection does.
        return sum(products) if phase == "forward" else 2 * sum(products) + sum(products[2::2])

    def elements(self, phase: str, **axes: int) -> int:
        weights = sum(inputs * outputs for _, inputs, outputs in _layers(**axes))
        return axes["batch"] * axes["hidden"] + (1 if phase == "forward" else 3) * weights
