"""Verdicts and the stopping rule, on invented rounds with known answers."""

import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from benchgrid.judge import standings as judge
from benchgrid.judge.intervals import anytime_reach, weighted_moments
from benchgrid.model.cells import Status
from benchgrid.model.records import Contest, Entrant, Launch, Result, Round, Rules

pytestmark = pytest.mark.quick
AUTO = Rules(None, 0.1, 1200, 0.06, 60)
FIXED = Rules(3, 0.1, 0, 0.06, 60)


def a_round(**turns):
    """Each entrant's seconds in each heat, as a list from heat 0 or as a dict."""
    heats = {
        key: dict(enumerate(its)) if isinstance(its, list) else its for key, its in turns.items()
    }
    results = {
        key: Result(Status.OK, heats={heat: [seconds] for heat, seconds in its.items()})
        for key, its in heats.items()
    }
    return Round(1, 1, results, 0, 0)


def contest_of(names):
    entrants = tuple(Entrant(name, "cpu", name, Launch("", {}, 1)) for name in names)
    return Contest(None, "float32", 1, "machine", entrants, "key")


def raced(times, draw, most_rounds=30):
    """The standings and rounds, where the engine's rule decides who goes on."""
    contest, rounds, field = contest_of(times), [], list(times)
    while field and len(rounds) < most_rounds:
        rounds.append(a_round(**{name: [times[name] * math.exp(draw())] for name in field}))
        if not judge.rounds_owed(contest, rounds, AUTO):
            field = [one.key for one in judge.contenders(contest, rounds, AUTO)]
    return judge.standings(list(times), rounds, AUTO), rounds


def test_drift_that_rivals_feel_alike_leaves_their_ratio():
    moods = np.random.default_rng(0).uniform(1, 3, (3, 9))
    rounds = [a_round(a=list(mood), b=list(1.05 * mood)) for mood in moods]
    found = judge.standings(["b", "a"], rounds, FIXED)
    assert (found.verdict, found.fastest, found.paired) == ("winner", "a", True)
    assert found.gaps["b"].ratio == pytest.approx(1.05)


def test_a_round_gives_the_median_of_its_heats_and_fixed_rounds_students_interval():
    ratios = [1.2, 1.3, 1.5]
    rounds = [a_round(a=[1, 1, 1], b=[ratio, 99, 0.5]) for ratio in ratios]
    gap = judge.standings(["a", "b"], rounds, FIXED).gaps["b"]
    expected = np.exp(stats.ttest_1samp(np.log(ratios), 0).confidence_interval())
    assert [gap.low, gap.high] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("ratios", "verdict"),
    [
        ([2, 2.1, 2], "winner"),
        ([1.01, 1.01, 1.01], "tie"),
        ([0.98, 1.02, 1.01], "tie"),
        ([0.8, 1.3, 1], "too noisy"),
        ([9], "one round"),
    ],
)
def test_known_verdicts(ratios, verdict):
    rounds = [a_round(a=[1], b=[ratio]) for ratio in ratios]
    assert judge.standings(["a", "b"], rounds, FIXED).verdict == verdict
    assert judge.standings(["a"], rounds, FIXED).verdict == "unopposed"


def test_groups_are_linked_through_their_anchor_and_loners_are_not_paired():
    # The machine was three times as slow for the second group.
    linked = a_round(anchor={0: 2, 1: 6}, a={0: 1}, b={1: 4.5})
    found = judge.standings(["anchor", "a", "b"], [linked], FIXED)
    assert (found.fastest, found.gaps["b"].ratio, found.paired) == ("a", pytest.approx(1.5), True)
    assert not judge.standings(["a", "b"], [a_round(a={0: 1}, b={1: 2})], FIXED).paired


def test_only_the_undecided_go_on():
    rng = np.random.default_rng(0)
    _, rounds = raced({"a": 1, "b": 1.03, "c": 5}, lambda: rng.normal(0, 0.03))
    counts = Counter(name for one in rounds for name in one.results)
    assert counts["c"] == 2 < counts["a"] == counts["b"]


def test_a_number_of_rounds_counts_only_those_of_the_whole_field():
    rounds = [*[a_round(a=[1], b=[1], c=[9])] * 2, *[a_round(a=[1], b=[1])] * 4]
    assert judge.rounds_owed(contest_of("abc"), rounds, FIXED) == 1
    assert len(judge.counted_rounds(contest_of("ab"), rounds, FIXED)) == 3


NOISES = {
    "quiet": lambda rng: rng.normal(0, 0.02),
    "usual": lambda rng: rng.normal(0, 0.05),
    "loud": lambda rng: rng.normal(0, 0.15),
    "wild": lambda rng: rng.normal(0, 0.3),
    "heavy tails": lambda rng: 0.04 * rng.standard_t(2),
    "two speeds": lambda rng: rng.normal(0, 0.02) + 0.3 * (rng.random() < 0.3),
}


@pytest.mark.parametrize("noise", NOISES)
def test_twins_seldom_get_a_winner_although_every_round_is_looked_at(noise):
    rng = np.random.default_rng(1)
    found = [raced({"a": 1, "b": 1}, lambda: NOISES[noise](rng))[0] for _ in range(600)]
    assert np.mean([one.verdict == "winner" for one in found]) <= 0.05


@pytest.mark.parametrize(("slowed", "loses"), [(1.1, 0.9), (1.25, 0.99)])
def test_a_slowed_copy_loses_and_is_seldom_called_a_tie(slowed, loses):
    rng = np.random.default_rng(2)
    found = [raced({"a": 1, "b": slowed}, lambda: rng.normal(0, 0.04))[0] for _ in range(400)]
    assert np.mean([one.verdict == "winner" and one.fastest == "a" for one in found]) >= loses


@pytest.mark.parametrize("sd", [0.02, 0.1, 0.2])
def test_the_interval_holds_after_all_rounds_at_once(sd):
    runs = np.random.default_rng(3).normal(0, sd, (1500, 40)).tolist()

    def ever_misses(run):
        moments = {n: weighted_moments(run[:n], [10] * n) for n in range(2, 41)}
        return any(abs(centre) > anytime_reach(n, its) for n, (centre, its) in moments.items())

    assert np.mean(list(map(ever_misses, runs))) <= 0.05


def test_a_rival_many_times_slower_is_beaten_however_its_two_rounds_differ():
    rounds = [a_round(a=[1], b=[7]), a_round(a=[1], b=[12])]
    assert judge.standings(["a", "b"], rounds, AUTO).verdict == "winner"


def test_one_round_beats_only_the_outclassed_and_only_beside_two_of_the_others():
    contest, first = contest_of("abcd"), a_round(a=[1], b=[5], c=[2.4], d=[9])
    assert [one.key for one in judge.within_reach(contest, [first], AUTO)] == ["a", "c"]
    assert judge.standings(list("abcd"), [first], AUTO).verdict == "one round"
    assert len(judge.within_reach(contest_of("abd"), [first], AUTO)) == 2
    rounds = [first, a_round(a=[1], c=[2.3])]
    found = judge.standings(list("abcd"), rounds, AUTO)
    assert (found.verdict, found.gaps["d"].low) == ("winner", None)
    assert judge.rounds_owed(contest, rounds, AUTO) == 0
    assert judge.rounds_owed(contest, rounds, FIXED) == 2
    assert judge.rounds_owed(contest, [first, a_round(a=[1], b=[5])], AUTO) == 1
