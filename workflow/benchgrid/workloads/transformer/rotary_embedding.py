from __future__ import annotations

import numpy as np

from benchgrid.model.errors import UserError
from benchgrid.workloads.kit import (
    Array,
    Arrays,
    Namespace,
    Rng,
    workload,
)


def check_pairs(head_width: int) -> None:
    if head_width % 2:
        raise UserError(f"head_width is {head_width}, but entries turn in pairs. Make it even.")


def turns(places: Array, head_width: int) -> list[Array]:
    """The cosines and sines for the tokens at these places, which a model computes once."""
    angles = np.outer(places, 10000.0 ** (-np.arange(0, head_width, 2) / head_width))[:, None]
    return [np.cos(angles), np.sin(angles)]


def rotate(xp: Namespace, x: Array, cos: Array, sin: Array) -> Array:
    even, odd = x[:, :, 0::2], x[:, :, 1::2]
    return xp.reshape(xp.stack((even * cos - odd * sin, even * sin + odd * cos), axis=3), x.shape)


@workload(grid={"sequence": [16, 256, 4096], "heads": [16], "head_width": [64]})
class RotaryEmbedding:
    """Each pair of a head's entries turned by an angle that grows with the token's place."""

    def inputs(self, rng: Rng, sequence: int, heads: int, head_width: int) -> Arrays:
        x = rng.standard_normal((sequence, heads, head_width))
        return [x, *turns(np.arange(sequence), head_width)]

    def run(self, xp: Namespace, x: Array, cos: Array, sin: Array) -> Array:
        return rotate(xp, x, cos, sin)

    def flops(self, sequence: int, heads: int, head_width: int) -> int:
        check_pairs(head_width)
        return 3 * sequence * heads * head_width
