"""A cost table: its checks, and the costs between its points. All times are in milliseconds."""

from __future__ import annotations

from typing import Any, Callable, Mapping

import numpy as np

Table = Mapping[str, Any]

LADDERS = ("batch_sizes", "hidden_sizes", "class_sizes")


class MatmulCost:
    """g(batch, hidden, classes), of numbers or of arrays that broadcast."""

    def __init__(self, table: Table) -> None:
        self.ladders = [_ascending(table, key) for key in LADDERS]
        shape = [len(sizes) for sizes in self.ladders]
        # Indexed by batch, hidden, classes.
        self.costs = times(table, "cost_values", int(np.prod(shape))).reshape(shape[::-1]).T

    def __call__(self, batch: Any, hidden: Any, classes: Any) -> Any:
        (b0, b1, along_batch), (h0, h1, along_hidden), (c0, c1, along_classes) = (
            _bracket(*axis) for axis in zip(LADDERS, self.ladders, (batch, hidden, classes))
        )
        if np.ndim(hidden) == 0:
            # The optimisers ask for millions of costs at one width.
            plane = along_hidden(self.costs[:, h0], self.costs[:, h1])
            corners = [plane[b, c] for c in (c0, c1) for b in (b0, b1)]
        else:
            corners = [
                along_hidden(self.costs[b, h0, c], self.costs[b, h1, c])
                for c in (c0, c1)
                for b in (b0, b1)
            ]
        cost = along_classes(along_batch(*corners[:2]), along_batch(*corners[2:]))
        return cost if np.ndim(cost) else float(cost)

    def covers(self, *sizes: int) -> bool:
        return all(size <= measured[-1] for size, measured in zip(sizes, self.ladders))


def interpolate_matmul_cost(table: Table) -> Callable[[Any, Any, Any], Any]:
    """g(batch, hidden, classes): the milliseconds of a product, trilinear in the table's points.

    Sizes below 1 count as 1. One beyond the table raises ValueError. Arrays broadcast.
    """
    return MatmulCost(table)


def interpolation_errors(table: Table) -> np.ndarray:
    """The relative error of g at each point that was measured but left out of the table."""
    if not table.get("held_out_sizes"):
        return np.empty(0)
    sizes = _numbers(table, "held_out_sizes", dimensions=2)
    if sizes.shape[1] != len(LADDERS):
        raise ValueError("The cost table's held_out_sizes must each be [batch, hidden, classes].")
    return np.abs(MatmulCost(table)(*sizes.T) / times(table, "held_out_values", len(sizes)) - 1)


def term_cost(table: Table, name: str) -> Callable[[Any], Any]:
    """The cost of one of the further terms, by the number of entries that it works on."""
    entries = _ascending(table, f"{name}_sizes")
    costs = times(table, f"{name}_values", len(entries))

    def cost(size: Any) -> Any:
        if np.max(size) > entries[-1]:
            raise _beyond(f"{name}_sizes", entries, np.max(size))
        return np.interp(size, entries, costs)

    return cost


def times(table: Table, key: str, count: int) -> np.ndarray:
    values = _numbers(table, key)
    if len(values) != count:
        raise ValueError(
            f"The cost table has {len(values):,} {key}, but its sizes call for {count:,}."
        )
    return values


def _ascending(table: Table, key: str) -> np.ndarray:
    sizes = _numbers(table, key)
    if (np.diff(sizes) <= 0).any():
        raise ValueError(f"The cost table's {key} must ascend.")
    return sizes


def _numbers(table: Table, key: str, dimensions: int = 1) -> np.ndarray:
    if key not in table:
        raise ValueError(f"The cost table has no {key}.")
    problem = ValueError(f"The cost table's {key} must be a list of positive numbers.")
    try:
        values = np.array(table[key], float)
    except (TypeError, ValueError):
        raise problem from None
    if values.ndim != dimensions or not values.size or not ((values > 0) & (values < np.inf)).all():
        raise problem
    return values


def _bracket(key: str, sizes: np.ndarray, asked: Any) -> tuple[Any, Any, Callable[..., Any]]:
    """The indices on either side of `asked`, and the function that blends their costs."""
    asked = np.maximum(asked, 1.0)
    outside = ~((asked >= sizes[0]) & (asked <= sizes[-1]))
    if outside.any():
        raise _beyond(key, sizes, np.max(np.extract(outside, asked)))
    low = np.searchsorted(sizes, asked, side="right") - 1
    past, gap = asked - sizes[low], np.append(np.diff(sizes), 1)[low]
    # Dividing last keeps whole-number costs exact, so that ties stay ties.
    return low, np.minimum(low + 1, len(sizes) - 1), lambda a, b: a + (b - a) * past / gap


def _beyond(key: str, sizes: np.ndarray, asked: float) -> ValueError:
    return ValueError(
        f"{asked:,.10g} is outside the cost table, whose {key} run from {sizes[0]:,.0f} to "
        f"{sizes[-1]:,.0f}. Measure a table that covers it."
    )
