import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgrid.softmax import adaptive_split_cost, interpolate_matmul_cost, optimise_split
from benchgrid.softmax.candidates import candidate_ends
from benchgrid.softmax.vocabulary import cumulative_mass, zipf_counts
from tests.softmax.tables import rough_table, table_of

pytestmark = pytest.mark.quick


def cheapest(table, counts, all_ends, batch, hidden, factor):
    g, mass = interpolate_matmul_cost(table), cumulative_mass(counts)[1:]
    splits = (np.diff([0, *ends]) for ends in all_ends)
    return min(adaptive_split_cost(g, mass, split, batch, hidden, factor) for split in splits)


@given(
    counts=st.lists(st.integers(0, 1000), min_size=4, max_size=10).filter(any),
    tails=st.integers(1, 3),
    batch=st.integers(1, 15),
    seed=st.integers(0, 1000),
)
def test_the_exact_optimiser_equals_brute_force(counts, tails, batch, seed):
    table, counts = rough_table(seed, 17, 64, 64), np.array(counts)
    plan = optimise_split(table, counts, tails, 64, 2, batch)
    words = len(counts)
    every = [(*cuts, words) for cuts in itertools.combinations(range(1, words), tails)]
    assert plan.method == "exact"
    assert plan.cost == pytest.approx(cheapest(table, counts, every, batch, 64, 2))
    assert plan.cost == pytest.approx(
        cheapest(table, counts, [(*plan.cutoffs, words)], batch, 64, 2)
    )


@pytest.mark.parametrize(
    ("seed", "words", "tails", "exponent"),
    [(0, 5000, 2, 1), (1, 3000, 3, 1), (2, 2000, 4, 0.8), (3, 2500, 2, 1.3), (4, 4000, 1, 1)],
)
def test_coarse_to_fine_is_near_exact_and_neither_loses_to_a_candidate(
    seed, words, tails, exponent
):
    table, counts = rough_table(seed, 129, 256, words), zipf_counts(words) ** exponent
    exact, coarse = (
        optimise_split(table, counts, tails, 256, 2, 128, method=method)
        for method in ("exact", "coarse-to-fine")
    )
    assert exact.cost <= coarse.cost * (1 + 1e-9) <= 1.01 * exact.cost
    candidates = candidate_ends(cumulative_mass(counts), tails)
    some = candidates[:: 1 + len(candidates) // 300]
    assert coarse.cost <= cheapest(table, counts, some, 128, 256, 2) * (1 + 1e-9)


def test_a_large_vocabulary_is_labelled_as_not_exact():
    plan = optimise_split(table_of(65, 64, 5001), zipf_counts(5001), 2, 64, 2, 64)
    assert plan.method == "coarse-to-fine"
    assert plan.speed_up > 2


@pytest.mark.parametrize("batch", [1, 8, 64])
def test_a_table_that_just_covers_the_layer_is_enough(batch):
    plan = optimise_split(table_of(batch, 64, 100), zipf_counts(100), 2, 64, 2, batch)
    assert 0 < plan.cutoffs[0] < plan.cutoffs[1] < 100


@pytest.mark.parametrize(
    ("counts", "message"),
    [([], "empty"), ([3, -1, 2], "negative"), ([0, 0, 0], "Every count is 0"), ([2, 1], "3 words")],
)
def test_a_hopeless_vocabulary_is_explained(counts, message):
    with pytest.raises(ValueError, match=message):
        optimise_split(table_of(9, 64, 64), np.array(counts), 2, 64, 2, 8)
