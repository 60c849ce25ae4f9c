"""The sizes at which costs are measured. They depend on the limits alone, so rounds agree."""

from __future__ import annotations

import numbers
from typing import Sequence

import numpy as np

# JAX and TensorFlow compile each shape anew, so a point takes time however small its product.
MOST_POINTS = 2500
# Under this many multiply-adds every product is short, and compiling would be most of the work.
_SHORT_PRODUCT = 2**28
_HELD_OUT_POINTS = 12
# Samples at each point.
REPEATS = 5


def ladder(limit: int) -> list[int]:
    """Round sizes, where kernels are at their best, and their neighbours, where they are not."""
    powers = [2**k for k in range(int(limit).bit_length())]
    anchors = [*powers, *(power * 3 // 4 for power in powers if power >= 32)]
    sizes = {anchor + step for anchor in anchors for step in (-1, 0, 1)} | {limit}
    return sorted(size for size in sizes if 1 <= size <= limit)


def check_limits(max_batch: int, max_hidden: int, max_classes: int) -> None:
    check_whole(max_batch=max_batch, max_hidden=max_hidden, max_classes=max_classes)
    if max_classes < max_hidden:
        raise ValueError(
            f"max_classes is {max_classes}, but must be at least max_hidden, {max_hidden}."
        )


def check_whole(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, numbers.Integral) or int(value) < 1:
            raise ValueError(f"{name} is {value!r}, but must be a whole number from 1 up.")


def measured_ladders(limits: Sequence[int]) -> list[list[int]]:
    """The whole ladders if their product is small, or else powers of two or four and the limit."""
    whole = [ladder(limit) for limit in limits]
    if np.prod([len(sizes) for sizes in whole]) <= MOST_POINTS:
        return whole
    kept = {4**k for k in range(32)}
    if limits[0] * limits[1] * limits[2] >= _SHORT_PRODUCT:
        kept |= {2**k for k in range(5, 64)}
    return [[size for size in sizes if size in kept or size == sizes[-1]] for sizes in whole]


def held_out_points(limits: Sequence[int]) -> list[list[int]]:
    """Points of the whole ladders that thinning left out, along every axis that it thinned."""
    measured = measured_ladders(limits)
    left_out = [sorted(set(ladder(limit)) - set(kept)) for limit, kept in zip(limits, measured)]
    if not any(left_out):
        return []
    rng = np.random.RandomState(0)
    axes = [rng.choice(out or kept, _HELD_OUT_POINTS) for out, kept in zip(left_out, measured)]
    return np.unique(np.transpose(axes), axis=0).tolist()


def shrinking_shapes(rows: int, columns: int) -> list[tuple[int, int]]:
    """Shapes from 1 x 1 up, for a cost that depends on the number of entries.

    The largest double, to find where each cache overflows. The rest lie further apart.
    """
    shapes = [(rows, columns)]
    while shapes[-1] != (1, 1):
        if columns == 1 or (rows > 1 and len(shapes) % 2):
            rows = (rows + 1) // 2
        else:
            columns = (columns + 1) // 2
        shapes.append((rows, columns))
    kept = [
        shape
        for index, shape in enumerate(shapes)
        if shape[0] * shape[1] > 2**16 or index % 4 == 0 or shape == (1, 1)
    ]
    return kept[::-1]
