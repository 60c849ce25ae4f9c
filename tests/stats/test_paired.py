"""The interval and the paired estimate, on invented rounds with known answers."""

import math

import numpy as np
import pytest
from scipy import optimize, stats

from benchgrid.model.outcomes import Outcome, Round
from benchgrid.stats import sequence
from benchgrid.stats.changes import Change, Gate
from benchgrid.stats.paired import Pair
from benchgrid.stats.sequence import Estimate
from benchgrid.stats.steps import suspects
from benchgrid.stats.verdicts import Field

pytestmark = pytest.mark.quick


def a_round(**turns):
    """Each entrant's seconds in each heat, as a list from heat 0 or as a dict."""
    heats = {
        key: dict(enumerate(its)) if isinstance(its, list) else its for key, its in turns.items()
    }
    outcomes = {
        key: Outcome(turns=its, heats={heat: [seconds] for heat, seconds in its.items()})
        for key, its in heats.items()
    }
    return Round(1, 1, outcomes, 0, 0)


@pytest.mark.parametrize("level", [0.3, 0.05, 0.0005])
def test_the_closed_form_is_lais(level):
    student = stats.t(2)
    a = optimize.brentq(lambda a: 2 * (student.sf(a) + a * student.pdf(a)) - level, 1, 1e4)
    b = (1 + a**2 / 2) ** 3 / 3
    for n in (3, 4, 50):
        assert sequence.reach(n, 1, level) == pytest.approx(math.sqrt((b * n) ** (1 / n) - 1))


def test_the_interval_holds_at_every_look_and_is_not_needlessly_wide():
    runs, counts = np.random.default_rng(0).normal(size=(20_000, 300)), np.arange(1, 301)
    means = runs.cumsum(axis=1) / counts
    spreads = np.sqrt((runs**2).cumsum(axis=1) / counts - means**2)[:, 2:]
    reaches = spreads * [sequence.reach(n, 1) for n in counts[2:]]
    assert 0.03 < (abs(means[:, 2:]) > reaches).any(axis=1).mean() <= 0.05


def test_the_rounds_that_are_needed_are_the_fewest_that_reach():
    count = sequence.rounds_to_reach(0.01, 0.02)
    assert sequence.reach(count, 0.02) <= 0.01 < sequence.reach(count - 1, 0.02)


def test_drift_that_rivals_feel_alike_leaves_their_ratio():
    moods = np.random.default_rng(0).uniform(1, 3, (3, 9))
    rounds = [a_round(a=list(mood), b=list(1.05 * mood)) for mood in moods]
    found = Field(["b", "a"], rounds, 0.1).standings()
    assert (found.verdict, found.fastest, found.paired) == ("winner", "a", True)
    assert found.gaps["b"].estimate.ratio == pytest.approx(1.05)


def test_slow_turns_count_if_they_come_back_and_a_single_large_one_widens_the_interval():
    def ratio(*slowest):
        usual = [1.0, 1.01, 0.99, 1.005, 0.995]
        rounds = [a_round(a=[1] * 10, b=[one] * 9 + [slow]) for one, slow in zip(usual, slowest)]
        return Pair("b", "a", rounds).estimate()

    assert ratio(1, 1.5, 1, 1, 1).ratio == pytest.approx(1, abs=0.002)
    assert ratio(1.2, 1.3, 1.2, 1.25, 1.3).ratio == pytest.approx(1.025, abs=0.002)
    assert ratio(1, 51, 1, 1, 1).high > 2


@pytest.mark.parametrize(
    ("ratios", "verdict"),
    [
        ([2, 2.1, 2], "winner"),
        ([1.01, 1.01, 1.01], "tie"),
        ([0.99, 1.01, 1.01], "tie"),
        ([0.8, 1.3, 1], "too noisy"),
        ([9, 9], "too noisy"),
        ([1, 1], "too noisy"),
        ([9], "one round"),
    ],
)
def test_known_verdicts(ratios, verdict):
    rounds = [a_round(a=[1], b=[ratio]) for ratio in ratios]
    assert Field(["a", "b"], rounds, 0.1).standings().verdict == verdict
    assert Field(["a"], rounds, 0.1).standings().verdict == "unopposed"


def test_groups_are_linked_through_their_anchor_and_loners_are_not_paired():
    # The machine was three times as slow for the second group.
    linked = Pair("b", "a", [a_round(anchor={0: 2, 1: 6}, a={0: 1}, b={1: 4.5})])
    assert (linked.estimate().ratio, linked.is_paired) == (pytest.approx(1.5), True)
    assert not Pair("b", "a", [a_round(a={0: 1}, b={1: 2})]).is_paired


@pytest.mark.parametrize(
    ("estimate", "gate"),
    [
        (Estimate(1.2, 1.1, 1.3), Gate.FAILED),
        (Estimate(1, 0.9, 1.14), Gate.PASSED),
        (Estimate(1, 0.8, 1.16), Gate.UNDECIDED),
        (Estimate(1.08, 1.03, 1.13), Gate.UNDECIDED),
        (Estimate(0.5), Gate.UNDECIDED),
    ],
)
def test_a_gate_passes_only_what_is_shown_to_be_under_its_limit_and_resolution(estimate, gate):
    assert Change(estimate, estimate, 0.1).gate(1.05) is gate


def test_the_suspects_include_every_step_even_of_one_commit():
    levels = np.log([1.0] * 20 + [1.1] * 20 + [1.5] + [1.1] * 10 + [0.9] * 13)
    rounds = levels[:, None] + np.random.default_rng(2).normal(0, 0.02, (64, 4))
    found = suspects(rounds.tolist(), 1.05)
    assert {20, 40, 41, 51} <= set(found)
    assert len(found) < 10
    assert suspects([[0.0]] * 5, 1.05) == suspects([[0.0]], 1.05) == []


def test_one_still_slower_round_does_not_rescue_a_rival_that_is_far_behind():
    rounds = [a_round(a=[1], b=[ratio]) for ratio in (2.8, 2.6, 7.9, 2.7, 2.8, 3, 3.2, 2.7, 2.8)]
    assert Field(["a", "b"], rounds, 0.1).standings().verdict == "winner"
