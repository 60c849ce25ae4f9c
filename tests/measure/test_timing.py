"""The sampler, against a clock that only the call advances."""

import pytest

from benchgrid.backends.base import Call
from benchgrid.measure import timing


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


def test_warm_up_is_not_averaged_in(clock):
    falling = [0.004 * 0.9**index for index in range(13)]
    samples = timing.sample(Call(clock.taking(*falling, 0.001), "eager"), 0.06)
    assert samples.per_call_s == pytest.approx([0.001] * len(samples.per_call_s))


def test_warm_up_lasts_while_each_call_faults_in_new_memory(clock, monkeypatch):
    monkeypatch.setattr(timing, "resident_bytes", lambda: min(clock.now, 0.14) / 0.02 * 2**22)
    samples = timing.sample(Call(clock.taking(*[0.02] * 7, 0.017), "eager"), 0.06)
    assert samples.per_call_s == pytest.approx([0.017] * len(samples.per_call_s))


def test_short_calls_are_batched(clock):
    samples = timing.sample(Call(clock.taking(1e-6), "eager"), 0.06)
    assert samples.calls_per_sample >= 999
    assert samples.per_call_s[0] == pytest.approx(1e-6)


def test_a_steady_call_stops_early_and_a_noisy_one_spends_the_budget(clock):
    steady = timing.sample(Call(clock.taking(0.002), "eager"), 1)
    noisy = timing.sample(Call(clock.taking(*[0.002, 0.003, 0.004] * 999), "eager"), 1)
    assert steady.sampling_s < 0.6 < 0.99 < noisy.sampling_s < 1.01


def test_set_up_and_restoring_are_untimed(clock):
    call = Call(clock.taking(1e-4), "eager", setup=clock.taking(0.01), restore=clock.taking(0.02))
    samples = timing.sample(call, 0.5, most_calls=3)
    assert samples.calls_per_sample == 3
    assert samples.per_call_s == pytest.approx([1e-4] * len(samples.per_call_s))


def test_a_slow_call_is_still_warmed_up_and_sampled_twice(clock):
    samples = timing.sample(Call(clock.taking(9, 2), "eager"), 0.06)
    assert samples.per_call_s == [2, 2]
