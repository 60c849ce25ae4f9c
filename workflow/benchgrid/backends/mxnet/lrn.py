"""Local response normalisation as MXNet's operators, for Gluon and for MinPy."""

from __future__ import annotations

from typing import Any

from benchgrid import layers
from benchgrid.namespace import Array


def fused_lrn(F: Any, x: Array, layer: layers.Lrn) -> Array:
    """In float32 only. `F` is mx.nd or mx.sym."""
    # Its alpha multiplies the mean of the squares, not their sum.
    constants = {"alpha": layer.alpha * layer.size, "beta": layer.beta, "knorm": layer.k}
    return F.LRN(x, nsize=layer.size, **constants)


def composed_lrn(F: Any, x: Array, layer: layers.Lrn) -> Array:
    rows = F.reshape(F.square(x), shape=(0, 1, layer.shape_in[0], -1))
    window = {"kernel": (layer.size, 1), "pad": (layer.size // 2, 0), "stride": (1, 1)}
    sums = F.reshape_like(F.Pooling(rows, pool_type="sum", **window), x)
    return x * (layer.k + layer.alpha * sums) ** -layer.beta
