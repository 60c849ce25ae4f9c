"""Who races when, and what is kept: the real loop and store, on simulated times."""

import dataclasses
import itertools
from collections import Counter

import pytest

from benchgrid.model.cells import Status
from benchgrid.model.outcomes import Failure
from benchgrid.tournament.policies import find_the_fastest, order_the_field
from benchgrid.tournament.store import Store
from tests.tournament.simulation import AUTO, Program, Simulation, contest_of, raced

pytestmark = pytest.mark.quick


def noisy(call_s, sd):
    return Program(call_s, lambda rng: rng.lognormvariate(0, sd))


def rules(**changes):
    return dataclasses.replace(AUTO, **changes)


def counts(race):
    return Counter(key for one in race.rounds for key in one.outcomes)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def test_even_a_hopeless_rival_gets_three_rounds_however_short_the_time():
    race, _ = raced({"a": Program(), "b": Program(), "c": Program(0.1)}, rules(time_limit_s=0))
    assert counts(race) == {"a": 3, "b": 3, "c": 3}


@pytest.mark.parametrize(("rounds", "verdict"), [(1, "one round"), (2, "too noisy"), (3, "winner")])
def test_nobody_is_beaten_on_fewer_than_three_rounds(rounds, verdict):
    race, _ = raced({"a": Program(), "b": Program(0.1)}, rules(rounds=rounds))
    assert (len(race.rounds), race.field.standings().verdict) == (rounds, verdict)


def test_a_race_goes_on_until_its_margin_is_sharp_and_without_those_that_are_beaten():
    race, _ = raced({"a": noisy(1e-3, 0.1), "b": noisy(4e-3, 0.1), "c": Program(0.1)})
    assert race.field.standings().gaps["b"].estimate.is_sharp(0.1)
    assert counts(race)["c"] == 3 < counts(race)["a"] == counts(race)["b"]


def test_a_report_needs_the_order_of_those_behind_too():
    field = {"a": Program(1e-4), "b": Program(), "c": noisy(2e-3, 0.05), "d": noisy(2.3e-3, 0.05)}
    short, whole = (raced(field, policy=one)[0] for one in (find_the_fastest, order_the_field))
    assert short.field.gap("d", "c").standing == "undecided"
    assert whole.field.gap("d", "c").standing == "beaten"


def test_times_agree_with_ratios_though_entrants_have_unlike_rounds():
    race, _ = raced({"a": noisy(1e-3, 0.1), "b": noisy(1.1e-3, 0.1), "c": noisy(9e-3, 0.1)})
    times = race.field.times
    assert len(set(counts(race).values())) > 1
    for one, other in itertools.permutations(times, 2):
        found = race.field.gap(one, other).estimate
        assert found.low <= found.ratio == times[one] / times[other] <= found.high


def test_the_time_limit_is_kept_and_can_only_lead_to_too_noisy():
    for seed in range(10):
        twins = {"a": noisy(1e-3, 0.3), "b": noisy(1e-3, 0.3)}
        race, seconds = raced(twins, rules(resolution=0.01, time_limit_s=10), seed=seed)
        assert (race.field.standings().verdict, 8 < seconds < 10.5) == ("too noisy", True)


def test_verdicts_come_before_margins():
    programs = {
        ("open", "a"): noisy(1e-3, 0.05),
        ("open", "b"): noisy(1.15e-3, 0.05),
        ("plain", "a"): noisy(1e-3, 0.3),
        ("plain", "b"): noisy(0.1, 0.3),
    }
    simulation = Simulation(lambda its, one: programs[its.key, one.key], rules(time_limit_s=14))
    contests = [contest_of("ab", key) for key in ("plain", "open")]
    plain, contested = simulation.tournament.run(contests, find_the_fastest)
    assert contested.field.standings().verdict == plain.field.standings().verdict == "winner"
    assert not plain.field.standings().gaps["b"].estimate.is_sharp(0.1)


def test_rounds_that_load_tilted_do_not_count():
    tilts = itertools.cycle([False, True])

    def programs(_, entrant):
        is_tilted = entrant.key == "threads" and next(tilts)
        call_s = 1e-3 if entrant.key == "lone" else 3e-3 if is_tilted else 0.5e-3
        return Program(call_s, is_tilted=lambda rng: is_tilted)

    contest = contest_of(["lone", "threads"])
    [race] = Simulation(programs).tournament.run([contest], find_the_fastest)
    found = race.field.standings()
    assert (found.verdict, found.fastest) == ("winner", "threads")
    assert found.gaps["lone"].estimate.ratio == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("rounds", [None, 3])
def test_a_verdict_that_load_cost_says_so_and_is_reached_by_the_next_run(store, rounds):
    limits = rules(rounds=rounds, time_limit_s=5)
    busy = {"lone": Program(), "threads": Program(3e-3, is_tilted=lambda rng: True)}
    found = raced(busy, limits, store=store)[0].field.standings()
    assert (found.verdict, found.lost_to_load) == ("too noisy", True)
    idle = {"lone": Program(), "threads": Program(0.5e-3)}
    found = raced(idle, limits, store=store)[0].field.standings()
    assert (found.verdict, found.fastest, found.lost_to_load) == ("winner", "threads", False)
    assert raced(idle, limits, store=store)[0].added == 0


def test_only_a_longer_limit_reopens_a_race_that_ran_out_of_time(store):
    twins = {"a": noisy(1e-3, 0.15), "b": noisy(1e-3, 0.15)}
    first, _ = raced(twins, rules(time_limit_s=0), store=store)
    assert first.field.standings().verdict == "too noisy"
    assert raced(twins, rules(time_limit_s=0), store=store)[0].added == 0
    later, _ = raced(twins, rules(time_limit_s=100), store=store, seed=1)
    assert (later.rounds[:3], later.field.standings().verdict) == (first.rounds, "tie")


def test_a_newcomer_that_fails_costs_its_rivals_nothing_and_one_that_runs_races_them_anew(store):
    field, fixed = {"a": Program(), "b": Program(2e-3)}, rules(rounds=3)
    first, _ = raced(field, fixed, store=store)
    second, _ = raced({**field, "c": Failure(Status.CRASHED, "no")}, fixed, store=store)
    assert (second.rounds[:3], counts(second)) == (first.rounds, {"a": 3, "b": 3, "c": 1})
    third, _ = raced({**field, "d": Program()}, fixed, store=store)
    assert counts(third) == {"a": 3, "b": 3, "d": 3}
    assert third.rounds[0].series != first.rounds[0].series


def test_a_number_of_rounds_counts_only_those_of_the_whole_field(store):
    field = {"a": noisy(1e-3, 0.1), "b": noisy(1e-3, 0.1), "c": Program(0.1)}
    assert counts(raced(field, store=store)[0])["a"] > 4
    race, _ = raced(field, rules(rounds=4), store=store)
    assert (race.added, [len(one.outcomes) for one in race.counted_rounds]) == (1, [3] * 4)


def test_details_do_not_take_the_time_that_a_verdict_needs():
    close = {"a": noisy(1e-3, 0.05), "b": noisy(1.08e-3, 0.05)}
    behind = {name: noisy(0.02, 0.1) for name in "cdefgh"}
    for seed in range(5):
        race, _ = raced(close | behind, rules(time_limit_s=40), seed=seed, policy=order_the_field)
        assert race.field.standings().verdict in ("winner", "tie")
