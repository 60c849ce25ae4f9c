"""Word counts, and the probability of the commonest words."""

from __future__ import annotations

from collections import Counter
from typing import Any, Mapping

import numpy as np

from benchgrid.softmax.ladder import check_whole

MOST_WORDS = 20_000_000


def zipf_counts(num_classes: int) -> np.ndarray:
    check_whole(num_classes=num_classes)
    if num_classes > MOST_WORDS:
        raise ValueError(f"{num_classes:,} words are more than the limit of {MOST_WORDS:,}.")
    return num_classes / np.arange(1, num_classes + 1)


def build_zipf_vocab(num_classes: int) -> Counter[int]:
    """The counts {k: V/k} of words k = 1..V, which those of natural text roughly follow."""
    return Counter(dict(enumerate(zipf_counts(num_classes).tolist(), 1)))


def cumulative_mass(counts: Mapping[Any, float] | np.ndarray) -> np.ndarray:
    """Entry i is the probability of the i commonest words, so there are V + 1 entries from 0."""
    values = np.array(list(counts.values()) if isinstance(counts, Mapping) else counts, float)
    if not values.size:
        raise ValueError("The vocabulary is empty. Give the count of each word.")
    if not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError("A word's count is negative or not finite. Counts start at 0.")
    if not values.any():
        raise ValueError("Every count is 0, so no word is commoner than another.")
    totals = np.concatenate([[0.0], np.cumsum(np.sort(values)[::-1])])
    if np.isinf(totals[-1]):
        raise ValueError("The counts are too large to add up. Scale them down.")
    return totals / totals[-1]
