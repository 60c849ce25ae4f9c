"""Rivals that were timed apart: those of results format 1, and those on separate nodes."""

import numpy as np
import pytest
from scipy import stats

from benchgrid.analysis.cases import annotate
from benchgrid.analysis.verdicts import named_verdicts
from benchgrid.stats.unpaired import contrast, holm, own_noise
from tests.report import synthetic
from tests.report.synthetic import cell, noisy_cell, summary

pytestmark = pytest.mark.quick


def judged(cells):
    rows, stored, _ = synthetic.judged(cells)
    return named_verdicts(annotate(rows), stored)


@pytest.mark.parametrize(
    ("cells", "outcome", "leaders"),
    [
        ([cell("a", 2), cell("b", 1)], "winner", ("b",)),
        ([cell("a", 1), cell("b", 1.01), cell("c", 3)], "tie", ("a", "b")),
        ([cell("a", 1, 0), cell("b", 1.01, 0)], "tie", ("a", "b")),
        ([cell("a", 1, 0.5), cell("b", 1.5, 0.5)], "too noisy", ("a", "b")),
        # Equal times are no tie while the noise could hide a large difference.
        ([cell("a", 1, 0.2), cell("b", 1.01, 0.2)], "too noisy", ("a", "b")),
        # Beating the runner-up is not enough.
        ([cell("a", 1), cell("b", 1.2), cell("c", 1.5, 0.6)], "too noisy", ("a", "c")),
        ([cell("a", 1, rounds=1), cell("b", 9, rounds=1)], "one round", ("a", "b")),
        # Two rounds neither beat nor tie, and nor do three of which load tilted one.
        ([cell("a", 1, rounds=2), cell("b", 9)], "too noisy", ("a", "b")),
        ([cell("a", 1, 0, rounds=2), cell("b", 1, 0, rounds=2)], "too noisy", ("a", "b")),
        ([cell("a", 1), cell("b", 9, counted_rounds=2)], "too noisy", ("a", "b")),
        ([cell("a", 9), cell("b", 1, status="wrong")], "unopposed", ("a",)),
        ([cell("a", status="crashed")], "no result", ()),
        ([cell("a", 2), cell("a", 1, device="gpu:0")], "winner", ("a on gpu:0",)),
    ],
)
def test_known_verdicts(cells, outcome, leaders):
    [verdict] = judged(cells).itertuples()
    assert (verdict.verdict, verdict.leaders) == (outcome, leaders)


def test_the_margin_is_over_the_runner_up():
    [verdict] = judged([cell("a", 8), cell("b", 2), cell("c", 3)]).itertuples()
    assert (verdict.runner_up, verdict.margin, verdict.time_s) == ("c", pytest.approx(1.5), 2)


@pytest.mark.parametrize("other", [{"machine": "other"}, {"dtype": "float64"}, {"threads": 1}])
def test_unlike_settings_never_compete(other):
    assert list(judged([cell("a", 1), cell("b", 2, **other)])["verdict"]) == ["unopposed"] * 2


@pytest.mark.parametrize("rounds", [3, 5])
@pytest.mark.parametrize("noises", [[0.1, 0.1], [0.03, 0.2], list(np.geomspace(0.02, 0.3, 8))])
def test_equal_contenders_seldom_get_a_winner(noises, rounds):
    rng = np.random.default_rng(1)
    cells = [
        noisy_cell(rng, f"copy{copy}", 1, noise, rounds, n=n)
        for n in range(1, 1201)
        for copy, noise in enumerate(noises)
    ]
    assert (judged(cells)["verdict"] == "winner").mean() <= 0.05


@pytest.mark.parametrize("rounds", [3, 5])
def test_a_few_noisy_cells_among_steady_ones_seldom_get_a_winner(rounds):
    rng = np.random.default_rng(5)
    cells = [
        noisy_cell(rng, name, 1, 0.02 if n % 5 else 0.25, rounds, n=n)
        for n in range(1, 3001)
        for name in "ab"
    ]
    won = (judged(cells)["verdict"] == "winner").to_numpy()
    assert won.mean() <= 0.05
    assert won[4::5].mean() <= 0.07  # of only 600


def test_rounds_that_agree_by_luck_are_judged_by_their_environments_usual_noise():
    lucky = [cell("a", 1, 0.002, n=1), cell("b", 1.05, 0.002, n=1)]
    usual = [cell(name, 1, 0.1, n=n) for n in range(2, 40) for name in "ab"]
    assert judged(lucky)["verdict"][0] == "winner"
    assert judged(lucky + usual)["verdict"][0] != "winner"


def test_a_copy_slowed_by_a_quarter_loses_in_five_rounds():
    rng = np.random.default_rng(2)
    cells = [
        noisy_cell(rng, name, time, 0.08, 5, n=n)
        for n in range(1, 1001)
        for name, time in [("plain", 1), ("slowed", 1.25)]
    ]
    assert np.mean([leaders == ("plain",) for leaders in judged(cells)["leaders"]]) >= 0.8


def test_tilted_rounds_do_not_narrow_an_interval():
    base, *rivals = (
        own_noise(summary([one]))
        for one in (cell(), cell(rounds=4), cell(rounds=9, counted_rounds=4))
    )
    plain, tilted = (np.ravel(contrast(rival, base).interval()) for rival in rivals)
    assert tilted == pytest.approx(plain)


def test_a_ratios_interval_covers_the_truth_at_its_level():
    rng = np.random.default_rng(4)
    slow, fast = (
        summary(noisy_cell(rng, "a", time, noise, 5) for _ in range(3000))
        for time, noise in [(3, 0.1), (1, 0.05)]
    )
    low, high = contrast(own_noise(slow), own_noise(fast)).interval()
    assert np.mean((low <= 3) & (high >= 3)) == pytest.approx(0.95, abs=0.015)


def test_the_contrast_is_welchs():
    found = contrast(
        *(own_noise(summary([one])) for one in (cell("a", 1.3, 0.2, 3), cell("b", 1, 0.05, 5)))
    )
    expected = stats.ttest_ind_from_stats(np.log(1.3), 0.2, 3, 0, 0.05, 5, equal_var=False)
    assert found.p_value[0] == pytest.approx(expected.pvalue)


def test_holm_steps_down_and_stops_at_the_first_failure():
    p_values = np.array([0.04, np.nan, 0.012, 0.016, 0.03])
    assert list(holm(p_values, 0.05)) == [False, False, True, True, False]
