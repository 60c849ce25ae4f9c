"""The short list of splits that tfmiss considers, and the best of them."""

from __future__ import annotations

import functools
import warnings
from typing import Any, Mapping

import numpy as np

from benchgrid.softmax.cost_table import MatmulCost, Table
from benchgrid.softmax.ladder import check_whole
from benchgrid.softmax.model import ProductModel, tail_widths
from benchgrid.softmax.vocabulary import cumulative_mass, zipf_counts

# Each tail is this much larger than the cluster before it, and this much rarer.
_MARGIN = 1.1
# Of the workload adaptive_softmax.
TIMED_FACTOR = 4


def candidate_ends(mass: np.ndarray, num_tails: int) -> np.ndarray:
    """A row for each candidate, in ascending order: where each cluster ends. There may be none."""
    check_whole(num_tails=num_tails)
    words = len(mass) - 1
    j = np.arange(1, 1001)
    marks = j + (words - 1) * j * (j - 1) // 1998
    marks = marks[(marks > 0.01 * words) & (marks < 0.99 * words)]
    heads = np.unique((marks + num_tails) // 8 * 8 - num_tails)
    middles = np.unique(marks // 8 * 8)

    sizes = heads[heads > 0]
    ends = sizes[:, None]
    # The head's mass omits its first word, as it does in tfmiss.
    masses = mass[sizes] - mass[1]
    for tail in range(1, num_tails + 1):
        start, is_last = ends[:, -1:], tail == num_tails
        end = np.full_like(start, words) if is_last else np.minimum(start + middles, words)
        new_sizes, new_masses = end - start, mass[end] - mass[start]
        fits = (new_sizes > _MARGIN * sizes[:, None]) & (masses[:, None] > _MARGIN * new_masses)
        if not is_last:
            fits &= words - end > (num_tails - tail) * new_sizes  # room for the larger ones to come
        ends = np.column_stack([ends[np.nonzero(fits)[0]], end[fits]])
        sizes, masses = new_sizes[fits], new_masses[fits]
        if not len(ends):
            break
    return ends


def _some_candidate_ends(mass: np.ndarray, num_tails: int) -> np.ndarray:
    ends = candidate_ends(mass, num_tails)
    if not len(ends):
        raise ValueError(
            f"These {len(mass) - 1:,} words have no split into a head and {num_tails} tails in "
            "which each cluster is larger and rarer than the last. Use fewer tails, or more words."
        )
    return ends


def first_cheapest(costs: np.ndarray) -> int:
    """Costs that differ only by rounding are a tie."""
    return int(np.argmax(costs <= costs.min() * (1 + 1e-12)))


@functools.lru_cache(maxsize=256)
def timed_ends(vocab: int, hidden: int, batch: int, tails: int) -> tuple[int, ...]:
    """The split that every framework runs: the candidate with the fewest multiply-adds."""
    mass = cumulative_mass(zipf_counts(vocab))
    if not tails:
        return (vocab,)
    widths = tail_widths(hidden, TIMED_FACTOR, tails)
    ends = _some_candidate_ends(mass, tails)
    costs = ProductModel(lambda b, h, c: 1.0 * b * h * c, batch, hidden, widths).total(mass, ends)
    return tuple(ends[first_cheapest(costs)].tolist())


def estimate_best_splits(
    table: Table, counter: Mapping[Any, float], num_tails: int, hidden_size: int, factor: float
) -> tuple[list[int], list[int], list[float], list[list[int]]]:
    """The cheapest candidate, in products alone, for each batch size and size of head.

    Returns batch_sizes, head_sizes, speed_ups and best_splits. The last two are flat, with the
    head varying fastest, and a split is its cut points.
    """
    g, mass = MatmulCost(table), cumulative_mass(counter)
    ends = _some_candidate_ends(mass, num_tails)
    widths = tail_widths(hidden_size, factor, num_tails)
    measured = [int(size) for size in g.ladders[0]]
    batch_sizes = [size for size in measured if size < 8 or size % 8 == 0 or size == measured[-1]]
    head_sizes, starts = np.unique(ends[:, 0], return_index=True)
    full_is_known = g.covers(1, 1, len(counter))
    if not full_is_known:
        warnings.warn(
            f"The cost table does not reach {len(counter):,} classes, so each speed-up is over "
            "the dearest split for its batch size, not over the full softmax.",
            stacklevel=2,
        )
    speed_ups: list[float] = []
    best_splits: list[list[int]] = []
    for batch_size in batch_sizes:
        model = ProductModel(g, batch_size, hidden_size, widths)
        costs = model.total(mass, ends)
        best = [at + first_cheapest(own) for at, own in zip(starts, np.split(costs, starts[1:]))]
        baseline = model.full(len(counter)) if full_is_known else costs[best].max()
        speed_ups += (baseline / costs[best]).tolist()
        best_splits += ends[best, :-1].tolist()
    return batch_sizes, head_sizes.tolist(), speed_ups, best_splits
