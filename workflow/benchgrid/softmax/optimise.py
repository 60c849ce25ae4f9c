"""The cheapest cut points, chosen freely.

A cluster's cost depends only on where it starts and ends, so the best split is a shortest path.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping, Sequence

import numpy as np

from benchgrid.softmax.candidates import candidate_ends, first_cheapest
from benchgrid.softmax.cost_table import Table
from benchgrid.softmax.ladder import check_whole
from benchgrid.softmax.model import ProductModel, model_of, tail_widths
from benchgrid.softmax.vocabulary import cumulative_mass

EXACT, COARSE_TO_FINE = "exact", "coarse-to-fine"
MOST_WORDS_FOR_EXACT = 5000
# Positions on each of the coarse grid's scales, and on each side of a cut that is being refined.
_COARSE_POSITIONS, _FINE_POSITIONS = 400, 100
# Pairs of positions that are costed at once: few enough to stay in the cache.
_BLOCK = 2**15


@dataclass(frozen=True)
class SplitPlan:
    """A split of the words, numbered from the commonest, and what it is predicted to gain."""

    # As torch.nn.AdaptiveLogSoftmaxWithLoss takes them: where each tail starts.
    cutoffs: list[int]
    # The width of each tail's projection.
    widths: list[int]
    # In the unit of the cost table: milliseconds.
    cost: float
    full_cost: float
    # What the costs count: "train_step", "forward", or "matmul" for the forward products alone.
    phase: str
    # "exact" or "coarse-to-fine".
    method: str

    @property
    def speed_up(self) -> float:
        return self.full_cost / self.cost


def checked_widths(words: int, num_tails: int, hidden_size: int, factor: float) -> list[int]:
    check_whole(num_tails=num_tails)
    if num_tails >= words:
        raise ValueError(
            f"A head and {num_tails:,} tail{'s' * (num_tails > 1)} need at least "
            f"{num_tails + 1:,} words, but the vocabulary has {words:,}. "
            f"Use {'fewer tails' if words > 1 else 'more words'}."
        )
    return tail_widths(hidden_size, factor, num_tails)


def optimise_split(
    table: Table,
    counter: Mapping[Any, float] | np.ndarray,
    num_tails: int,
    hidden_size: int,
    factor: float,
    batch_size: int,
    *,
    phase: str | None = None,
    method: str | None = None,
) -> SplitPlan:
    """The cheapest split of the words in `counter`, or of an array of their counts.

    `phase` is by default the fullest that the table has the terms for. `method` is by default
    "exact" up to 5,000 words and "coarse-to-fine" above.
    """
    mass = cumulative_mass(counter)
    words = len(mass) - 1
    widths = checked_widths(words, num_tails, hidden_size, factor)
    model = model_of(table, phase, batch_size, hidden_size, widths)
    full_cost = float(model.full(words))
    method = method or (EXACT if words <= MOST_WORDS_FOR_EXACT else COARSE_TO_FINE)
    if method == EXACT:
        ends = _cheapest_among(model, mass, [np.arange(1, words)] * num_tails)
    elif method == COARSE_TO_FINE:
        ends = _coarse_to_fine(model, mass)
    else:
        raise ValueError(f'The method is {method!r}, but must be "{EXACT}" or "{COARSE_TO_FINE}".')
    cost = float(model.total(mass, ends))
    return SplitPlan(ends[:-1].tolist(), widths, cost, full_cost, model.phase, method)


def _cheapest_among(
    model: ProductModel, mass: np.ndarray, choices: Sequence[np.ndarray]
) -> np.ndarray:
    """The clusters' ends in the best split whose cut i is one of the ascending `choices[i]`."""
    words, tails = len(mass) - 1, len(choices)
    # Each cluster keeps at least one word.
    places = [own[(own > i) & (own <= words - tails + i)] for i, own in enumerate(choices)]
    places.append(np.array([words]))
    cheapest, came_from = model.head(places[0]), []
    for tail, (starts, ends) in enumerate(zip(places, places[1:])):
        reached, origins = np.full(len(ends), np.inf), np.zeros(len(ends), int)
        step = max(1, _BLOCK // len(starts))
        for block in (slice(first, first + step) for first in range(0, len(ends), step)):
            end = ends[block, None]
            start = starts[: max(1, int(np.searchsorted(starts, end[-1, 0])))]
            own = model.tail(
                tail, np.maximum(mass[end] - mass[start], 0), np.maximum(end - start, 1)
            )
            costs = np.where(start < end, cheapest[: len(start)] + own, np.inf)
            reached[block], origins[block] = costs.min(axis=1), costs.argmin(axis=1)
        cheapest = reached
        came_from.append(origins)
    index, path = 0, [words]
    for starts, origins in zip(places[-2::-1], came_from[::-1]):
        index = origins[index]
        path.append(starts[index])
    return np.array(path[::-1])


def _coarse_to_fine(model: ProductModel, mass: np.ndarray) -> np.ndarray:
    """Search a grid, then ever closer around the cuts. Each search includes the last one's best."""
    tails = len(model.widths)
    grid = _coarse_grid(model, mass)
    ends = _cheapest_among(model, mass, [grid] * tails)
    offsets = np.arange(-_FINE_POSITIONS, _FINE_POSITIONS + 1)
    # A grid is sparsest among rare words, so each cut has a reach of its own.
    places = np.searchsorted(grid, ends[:-1])
    reach = np.take(grid, places + 8, mode="clip") - np.take(grid, places - 8, mode="clip")
    strides = np.maximum(1, reach // _FINE_POSITIONS)
    while True:
        nearby = [np.union1d(cut + by * offsets, cut + offsets) for cut, by in zip(ends, strides)]
        refined = _cheapest_among(model, mass, nearby)
        if model.total(mass, refined) < model.total(mass, ends) * (1 - 1e-4):
            ends = refined  # still falling, so look as far again from there
        elif strides.max() > 1:
            ends, strides = refined, np.maximum(1, strides // 8)
        else:
            return refined


def _coarse_grid(model: ProductModel, mass: np.ndarray) -> np.ndarray:
    words, tails = len(mass) - 1, len(model.widths)
    ratios = np.geomspace(1, words, _COARSE_POSITIONS).round()
    # The last tail is cheapest just where it loses a row.
    rows = np.linspace(0, model.batch, min(model.batch, _COARSE_POSITIONS) + 1).round()
    scales = [
        np.arange(1, tails + 1),
        ratios,
        words - ratios[::4],
        np.linspace(1, words, _COARSE_POSITIONS),
        np.searchsorted(mass, np.linspace(0, 1, _COARSE_POSITIONS)),
        np.searchsorted(mass, 1 - rows / model.batch, side="right"),
    ]
    candidates = candidate_ends(mass, tails)
    if len(candidates):
        scales.append(candidates[first_cheapest(model.total(mass, candidates))])
    return np.unique(np.concatenate(scales).astype(np.int64))
