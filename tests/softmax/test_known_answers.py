"""The answers that tfmiss gives, with Zipf's law, g = b h c, hidden size 24 and factor 2."""

import itertools
import json

import numpy as np
import pytest

from benchgrid.softmax import (
    adaptive_split_cost,
    build_zipf_vocab,
    estimate_best_splits,
    interpolate_matmul_cost,
    measure_matmul_costs,
)
from benchgrid.softmax.candidates import candidate_ends
from benchgrid.softmax.ladder import ladder
from benchgrid.softmax.vocabulary import cumulative_mass
from tests.softmax.tables import product, table_of

pytestmark = pytest.mark.quick


def mass(words):
    return cumulative_mass(build_zipf_vocab(words))


def candidates(words, tails):
    return [tuple(np.diff([0, *ends])) for ends in candidate_ends(mass(words), tails)]


def test_ladders():
    assert ladder(25) == [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 25]
    assert ladder(32)[-8:] == [15, 16, 17, 23, 24, 25, 31, 32]
    assert len(ladder(2048)) ** 2 * len(ladder(65536)) == 221_728


def test_zipf_vocabulary():
    assert build_zipf_vocab(4) == {1: 4, 2: 2, 3: 4 / 3, 4: 1}


@pytest.mark.parametrize("device", ["cpu", "CPU:0"])
def test_a_measured_table_is_plain_json(device):
    table = measure_matmul_costs(5, 9, 17, repeats=1, device=device, dtype="float32")
    assert json.loads(json.dumps(table)) == table
    assert table["batch_sizes"] == [1, 2, 3, 4, 5]
    assert (table["hidden_sizes"][-1], table["class_sizes"][-1]) == (9, 17)
    assert len(table["cost_values"]) == 440
    assert min(table["cost_values"]) > 0


def test_fewer_classes_than_hidden_units_are_refused():
    with pytest.raises(ValueError, match="max_classes"):
        measure_matmul_costs(4, 16, 8)


def test_interpolation_is_exact_for_the_product():
    g = interpolate_matmul_cost(table_of(4, 8, 128))
    for sizes in itertools.product([1, 2.5, 4], [1, 6, 8], [1, 11, 100, 128]):
        assert g(*sizes) == pytest.approx(product(*sizes))
    assert g(0, -3, 0.5) == 1


@pytest.mark.parametrize("sizes", [(4, 9, 16), (5, 8, 16), (4, 8, 129), (4, 8, float("nan"))])
def test_a_query_beyond_the_table_is_refused(sizes):
    with pytest.raises(ValueError, match="outside the cost table"):
        interpolate_matmul_cost(table_of(4, 8, 128))(*sizes)


def test_candidates_and_their_costs():
    splits = candidates(120, 2)
    assert splits == [
        *[(14, 32, 74), (14, 40, 66), (14, 48, 58)],
        *[(22, 32, 66), (22, 40, 58), (30, 40, 50)],
    ]
    costs = [adaptive_split_cost(product, mass(120)[1:], split, 8, 24, 2) for split in splits]
    assert costs == [4752, 4816, 6032, 6224, 6288, 7760]
    assert adaptive_split_cost(product, mass(30)[1:], (2, 9, 19), 6, 24, 2) == 1976
    assert candidates(60, 1) == [(15, 45), (23, 37)]
    assert len(candidates(240, 4)) == 12


@pytest.mark.parametrize(
    ("split", "hidden", "message"), [((2, 9, 18), 24, "holds 29"), ((2, 9, 19), 8, "both be 8")]
)
def test_an_impossible_split_is_refused(split, hidden, message):
    with pytest.raises(ValueError, match=message):
        adaptive_split_cost(product, mass(30)[1:], split, 6, hidden, 2)


def test_best_splits():
    found = estimate_best_splits(table_of(8, 25, 120), build_zipf_vocab(120), 2, 24, 2)
    batch_sizes, head_sizes, speed_ups, splits = found
    assert batch_sizes == [1, 2, 3, 4, 5, 7, 8]
    assert head_sizes == [14, 22, 30]
    assert len(speed_ups) == len(splits) == 21
    assert splits[-3:] == [[14, 46], [22, 54], [30, 70]]
    assert speed_ups[-3:] == pytest.approx([23_040 / cost for cost in (4752, 6224, 7760)])


def test_beyond_the_table_the_dearest_split_stands_in_for_the_full_softmax():
    with pytest.warns(UserWarning, match="does not reach 120"):
        found = estimate_best_splits(table_of(8, 25, 110), build_zipf_vocab(120), 2, 24, 2)
    assert found[:2] == ([1, 2, 3, 4, 5, 7, 8], [14, 22, 30])
    assert found[3][-3:] == [[14, 46], [22, 54], [30, 70]]
    assert found[2][-3:] == pytest.approx([7760 / cost for cost in (4752, 6224, 7760)])


@pytest.mark.parametrize(("words", "tails"), [(120, 0), (10, 2)])
def test_no_candidate_is_an_error(words, tails):
    with pytest.raises(ValueError, match="tails"):
        estimate_best_splits(table_of(8, 25, 120), build_zipf_vocab(words), tails, 24, 2)
