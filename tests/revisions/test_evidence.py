"""The gate's own rule, looked at after every round of simulated suites."""

import math

import numpy as np
import pytest

from benchgrid.measure import heats
from benchgrid.model.cells import Status
from benchgrid.model.records import Result
from benchgrid.revisions.evidence import MOST_ROUNDS, Evidence, estimate
from benchgrid.revisions.races import Race
from benchgrid.stats.steps import suspects

CASES, LIMIT, SAME = 20, 1.05, 1.1
NOISES = {
    "normal": lambda rng, shape: rng.normal(0, 0.03, shape),
    "heavy tails": lambda rng, shape: 0.02 * rng.standard_t(2, shape),
    "wild rounds": lambda rng, shape: (
        rng.normal(0, 0.02, shape) + 0.6 * rng.choice([-1, 0, 1], shape, p=[0.05, 0.9, 0.05])
    ),
}


def decided(logs):
    for count in range(2, MOST_ROUNDS + 1):
        evidence = Evidence.of(logs[:count], CASES)
        if evidence.decides_gate(LIMIT, SAME):
            break
    return evidence


def suites(noise, ratios, count):
    rounds = NOISES[noise](np.random.default_rng(0), (count, len(ratios), MOST_ROUNDS))
    rounds += np.log(ratios)[:, None]
    return [[decided(case) for case in suite] for suite in rounds.tolist()]


@pytest.mark.parametrize("noise", NOISES)
def test_equal_suites_seldom_show_any_change_and_a_slower_case_fails(noise):
    equal = suites(noise, [1] * CASES, 150)
    assert np.mean([any(e.is_slower() or e.is_faster() for e in one) for one in equal]) <= 0.05
    assert np.mean([one.exceeds(LIMIT) for [one] in suites(noise, [1.15], 150)]) >= 0.9


@pytest.mark.parametrize("noise", NOISES)
def test_the_error_rate_holds_with_every_case_right_at_the_threshold(noise):
    found = suites(noise, [LIMIT] * CASES, 60)
    assert np.mean([any(e.exceeds(LIMIT) for e in one) for one in found]) <= 0.05


@pytest.mark.quick
def test_the_interval_holds_at_all_rounds_at_once_where_students_does_not():
    def ever_misses(logs, is_fixed):
        found = (estimate(logs[:count], is_fixed=is_fixed) for count in range(2, 21))
        return any(one.low > 1 or one.high < 1 for one in found)

    cases = np.random.default_rng(1).normal(0, 0.05, (300, 20)).tolist()
    assert np.mean([ever_misses(one, False) for one in cases]) <= 0.05
    assert np.mean([ever_misses(one, True) for one in cases[:100]]) > 0.15


@pytest.mark.quick
def test_too_few_rounds_show_nothing():
    for logs in ([1.0], [1.0, 1.001]):
        evidence = Evidence.of(logs, CASES)
        assert math.isnan(evidence.strict.low)
        assert not evidence.exceeds(LIMIT)
        assert not evidence.decides_gate(LIMIT, SAME)


@pytest.mark.quick
def test_on_a_crowded_cpu_the_interrupted_samples_do_not_count():
    old = {0: [1, 1, 4], 1: [1.5, 1.5], 2: [1, 1], 3: [1, 1]}
    new = {0: [0.7, 4], 1: [1.05, 4], 2: [4], 3: [4]}
    race = Race(None, [None, None])
    for warning in (None, heats._DISTURBED):
        race.add(
            {n: Result(Status.OK, heats=one, warning=warning) for n, one in enumerate([old, new])}
        )
    assert np.exp(race.logs()) == pytest.approx([3.07, 0.7], abs=0.01)


def test_the_suspects_include_every_step_even_of_one_commit():
    levels = np.log([1.0] * 20 + [1.1] * 20 + [1.5] + [1.1] * 10 + [0.9] * 13)
    rounds = levels[:, None] + np.random.default_rng(2).normal(0, 0.02, (64, 4))
    found = suspects(rounds.tolist(), LIMIT)
    assert {20, 40, 41, 51} <= set(found)
    assert len(found) < 10
    assert suspects([[0.0]] * 5, LIMIT) == suspects([[0.0]], LIMIT) == []
