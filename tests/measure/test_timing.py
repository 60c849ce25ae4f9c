"""The sampler, against a clock that only the call advances."""

import pytest

from benchgrid.backends.base import Call
from benchgrid.measure import timing
from benchgrid.trials.base import Needs


class Clock:
    now = 0.0

    def perf_counter(self):
        return self.now

    process_time = perf_counter

    def taking(self, *seconds):
        """A call that takes each of these in turn, and then the last for ever."""
        left = list(seconds)

        def call():
            self.now += left.pop(0) if len(left) > 1 else left[0]

        return call


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(timing, "time", clock)
    monkeypatch.setattr(timing, "resident_bytes", lambda: 0)
    return clock


def sample(call, budget_s, pause=None, **needs):
    sampler = timing.Sampler(call, budget_s, Needs(**needs), [])
    return sampler.sample(lambda: timing.time_calls(call, 1), pause)


def test_warm_up_is_not_averaged_in(clock):
    falling = [0.004 * 0.9**index for index in range(13)]
    samples = sample(Call(clock.taking(*falling, 0.001), "eager"), 0.06)
    assert samples.per_call_s == pytest.approx([0.001] * len(samples.per_call_s))


def test_warm_up_lasts_while_each_call_faults_in_new_memory(clock, monkeypatch):
    monkeypatch.setattr(timing, "resident_bytes", lambda: min(clock.now, 0.14) / 0.02 * 2**22)
    samples = sample(Call(clock.taking(*[0.02] * 7, 0.017), "eager"), 0.06)
    assert samples.per_call_s == pytest.approx([0.017] * len(samples.per_call_s))


def test_short_calls_are_batched(clock):
    samples = sample(Call(clock.taking(1e-6), "eager"), 0.06)
    assert samples.calls_per_sample >= 999
    assert samples.per_call_s[0] == pytest.approx(1e-6)


def test_a_steady_call_stops_early_and_a_noisy_one_spends_the_budget(clock):
    steady = sample(Call(clock.taking(0.002), "eager"), 1)
    noisy = sample(Call(clock.taking(*[0.002, 0.003, 0.004] * 999), "eager"), 1)
    assert steady.sampling_s < 0.6 < 0.99 < noisy.sampling_s < 1.01


def test_set_up_and_restoring_are_untimed(clock):
    call = Call(clock.taking(1e-4), "eager", setup=clock.taking(0.01), restore=clock.taking(0.02))
    samples = sample(call, 0.5, most_calls=12)
    assert samples.calls_per_sample == 3
    assert samples.per_call_s == pytest.approx([1e-4] * len(samples.per_call_s))


def test_a_slow_call_is_still_warmed_up_and_sampled_twice(clock):
    samples = sample(Call(clock.taking(9, 2), "eager"), 0.06)
    assert samples.per_call_s == [2, 2]


@pytest.mark.parametrize("seconds", [1e-6, 4e-4, 0.3])
@pytest.mark.parametrize("most_calls", [1, 20])
def test_no_more_calls_than_allowed_follow_a_restore(clock, seconds, most_calls):
    runs, step = [0], clock.taking(seconds)

    def run():
        runs[-1] += 1
        step()

    sample(Call(run, "eager", restore=lambda: runs.append(0)), 0.06, most_calls=most_calls)
    assert max(runs) <= most_calls
    assert runs[-1] == 1  # the last call, which is checked


def test_samples_are_spread_over_turns_whose_cold_starts_and_pauses_do_not_count(clock):
    cold, turns = [], []

    def pause():
        turns.append(clock.now)
        clock.now += 5
        cold.append(0.01)

    def run():
        clock.now += cold.pop() if cold else (0.001, 0.0012)[len(turns) % 2]

    samples = sample(Call(run, "eager"), 0.1, pause)
    assert 2 <= len(turns) < timing.TURNS + 1
    assert max(samples.per_call_s) == pytest.approx(0.0012)


def test_a_long_call_samples_in_one_turn(clock):
    samples = sample(Call(clock.taking(0.03), "eager"), 0.06, pause=pytest.fail)
    assert samples.per_call_s == pytest.approx([0.03] * 3)
