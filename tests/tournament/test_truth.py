"""Error rates of the real loop, on simulated times whose truth is known."""

import dataclasses
import math
import statistics

import pytest

from tests.tournament.simulation import AUTO, Host, Program, raced

# Calls of 3 ms make a round of few samples, so that thousands can be simulated.
CALL_S = 3e-3
BRIEF = dataclasses.replace(AUTO, time_limit_s=15)


def two_speeds(gap, share=0.5):
    return lambda rng: rng.lognormvariate(0, 0.005) * (gap if rng.random() < share else 1)


def heavy_tail(rng):
    return math.exp(0.02 * rng.gauss() / max(math.sqrt(rng.expovariate(1)), 0.02))


def stalling(rng):
    return rng.lognormvariate(0, 0.02) * (rng.uniform(1.5, 3) if rng.random() < 0.08 else 1)


DRIFTING = Host(mood=lambda rng, now_s: 1.5 + math.sin(now_s) / 2)
TWINS = {
    "steady": (Program(CALL_S), Host()),
    **{
        f"two speeds {gap} apart": (Program(CALL_S, two_speeds(gap)), Host())
        for gap in (1.05, 1.35, 1.7, 3)
    },
    "a rare second speed": (Program(CALL_S, two_speeds(1.7, 0.2)), Host()),
    "heavy tails": (Program(CALL_S, heavy_tail), Host()),
    "drift": (Program(CALL_S), DRIFTING),
    "a host that stalls": (Program(CALL_S), Host(hiccup=stalling)),
    "rare slow calls": (Program(CALL_S, slow_every=37, slow_s=0.1), Host()),
}


def estimates(one, other, host=TWINS["steady"][1], rules=BRIEF, count=200):
    """Each race's verdict, and its estimate of the first one's time over the other's."""
    found = []
    for seed in range(count):
        race, _ = raced({"one": one, "other": other}, rules, host, seed)
        found.append((race.field.standings(), race.field.gap("one", "other").estimate))
    return found


@pytest.mark.parametrize("kind", TWINS)
def test_twins_seldom_get_a_winner_and_their_interval_holds_one(kind):
    program, host = TWINS[kind]
    found = estimates(program, program, host)
    assert statistics.fmean(its.verdict == "winner" for its, _ in found) <= 0.05
    assert statistics.fmean(its.low <= 1 <= its.high for _, its in found) >= 0.95


@pytest.mark.parametrize("kind", ["steady", "drift", "a host that stalls", "heavy tails"])
def test_a_real_gap_is_found_sharply_and_its_interval_holds_it(kind):
    program, host = TWINS[kind]
    found = estimates(dataclasses.replace(program, call_s=1.25 * CALL_S), program, host, AUTO, 100)
    assert sum((its.verdict, its.fastest) == ("winner", "other") for its, _ in found) >= 95
    assert sum(its.is_sharp(AUTO.resolution) for _, its in found) >= 95
    assert sum(its.low <= 1.25 <= its.high for _, its in found) >= 95


@pytest.mark.parametrize("host", [Host(), Host(hiccup=stalling)], ids=["quiet", "stalling"])
@pytest.mark.parametrize(
    ("call_s", "every", "slow_s"),
    [
        *[(1e-3, 10, 0.05), (1e-3, 100, 0.5), (1e-3, 2, 0.01), (1e-3, 50, 0.005)],
        *[(0.02, 5, 0.018), (0.1, 10, 1)],
    ],
)
def test_an_entrants_own_slow_calls_count_in_full(call_s, every, slow_s, host):
    uneven = Program(call_s, slow_every=every, slow_s=slow_s)
    # It is slower than the other's usual call, and faster than the other's mean.
    steady = Program(math.sqrt(call_s * uneven.mean_s))
    found, truth = estimates(uneven, steady, host, AUTO, 40), uneven.mean_s / steady.mean_s
    assert sum((its.verdict, its.fastest) == ("winner", "one") for its, _ in found) <= 1
    assert statistics.median(its.ratio for _, its in found) == pytest.approx(truth, rel=0.1)
    assert sum(its.low <= truth <= its.high for _, its in found) >= 36


def test_a_hosts_stalls_cost_far_less_time_than_they_would_by_plain_means(monkeypatch):
    rules = dataclasses.replace(AUTO, resolution=0.05, time_limit_s=600)
    twins, host = dict.fromkeys("ab", Program(CALL_S)), Host(hiccup=stalling)

    def seconds():
        return statistics.fmean(raced(twins, rules, host, seed)[1] for seed in range(20))

    usual_s = seconds()
    monkeypatch.setattr("benchgrid.stats.paired._FEWEST_FOR_MEDIANS", math.inf)
    assert usual_s < seconds() / 2


def test_the_least_gap_that_wins_follows_the_resolution_down():
    steady = {"luck": lambda rng: rng.lognormvariate(0, 0.001)}
    rivals = {"a": Program(**steady), "b": Program(1.015e-3, **steady)}
    for resolution, verdict in [(0.1, "tie"), (0.01, "winner")]:
        rules = dataclasses.replace(AUTO, resolution=resolution)
        race, _ = raced(rivals, rules, Host(hiccup=lambda rng: 1))
        assert race.field.standings().verdict == verdict
