"""The layouts that Keras and JAX prefer: NHWC images, HWIO filters and (in, out) matrices."""

from __future__ import annotations

import numpy as np

from benchgrid.workloads.network_layers import Embedding, Weight


def examples(x: np.ndarray) -> np.ndarray:
    return x.transpose(0, 2, 3, 1) if x.ndim == 4 else x


def from_canonical(weight: Weight, array: np.ndarray) -> np.ndarray:
    return array.transpose(_axes(weight))


def to_canonical(weight: Weight, array: np.ndarray) -> np.ndarray:
    return array.transpose(np.argsort(_axes(weight)).tolist())


def _axes(weight: Weight) -> tuple[int, ...]:
    if isinstance(weight.layer, Embedding):
        return (0, 1)
    return {1: (0,), 2: (1, 0), 4: (2, 3, 1, 0)}[len(weight.shape)]
