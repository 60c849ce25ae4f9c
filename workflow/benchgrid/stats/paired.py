"""One entrant's mean time over another's, from the heats that they shared.

The ratio of the means is what a program pays, but every hiccup of the machine is in it. The median
over the heats is far steadier, but misses an entrant's own rare slow calls. So the median stands in
for the mean only for as long as the rounds show no difference between the two.
"""

from __future__ import annotations

import functools
import math
import statistics
from typing import NamedTuple, Sequence

from benchgrid.model.outcomes import Outcome, Round
from benchgrid.stats import sequence
from benchgrid.stats.sequence import LEVEL, Estimate

# A difference comes back from process to process once it is this many standard errors from none.
# It is low, since a false alarm only makes the interval wider.
_RECURRING_ERRORS = 2
# Fewer rounds could hardly show that it does.
_FEWEST_FOR_MEDIANS = 5
# A machine's hiccups do not put the mean this far over the median call in every process.
_UNEVEN = 1.2
# Nor do they take this share of the time, in this share of all processes.
_LEAST_SLOW_SHARE, _NEARLY_ALL = 0.02, 0.8
_Times = tuple[float, float]


class _Meeting(NamedTuple):
    """The seconds a call of both entrants in one round, reckoned in each of the two ways."""

    means: _Times
    medians: _Times
    is_paired: bool


class _Reading(NamedTuple):
    log_ratio: float
    spread: float
    # Each round's own log ratio.
    logs: list[float]


class Pair:
    """The time of the entrant with key `one` over that of `other`. Both have run some round."""

    def __init__(self, one: str, other: str, rounds: Sequence[Round]) -> None:
        shared = [its for its in rounds if _has_times(its, one) and _has_times(its, other)]
        counted = [
            its for its in shared if not (its.outcomes[one].tilted or its.outcomes[other].tilted)
        ]
        # The rounds that count, and those that do not, since load tilted them.
        self.rounds, self.tilted_rounds = len(counted), len(shared) - len(counted)
        self._has_slow_calls = any(
            _has_slow_calls([its.outcomes[key] for its in counted]) for key in (one, other)
        )
        self._meetings = [_meeting(its, one, other) for its in counted or shared]

    @property
    def is_paired(self) -> bool:
        """Whether heats linked the two in most rounds."""
        return 2 * sum(one.is_paired for one in self._meetings) > len(self._meetings)

    @property
    def logs(self) -> list[float]:
        """The log ratio of each round that counts or, if none does, of each that was tilted."""
        return self._reading.logs

    @property
    def spread(self) -> float:
        return self._reading.spread

    def estimate(self, level: float = LEVEL) -> Estimate:
        reach = sequence.reach(self.rounds, self._reading.spread, level)
        return Estimate.from_log(self._reading.log_ratio, reach)

    @functools.cached_property
    def _reading(self) -> _Reading:
        by_means = _ratio_of_totals([one.means for one in self._meetings])
        if self.rounds < _FEWEST_FOR_MEDIANS or self._has_slow_calls:
            return by_means
        by_medians = _ratio_of_totals([one.medians for one in self._meetings])
        excess = [mean - median for mean, median in zip(by_means.logs, by_medians.logs)]
        error = sequence.spread_of(excess) / math.sqrt(self.rounds - 1)
        if abs(statistics.fmean(excess)) > _RECURRING_ERRORS * error:
            return by_means
        # Its interval must hold the ratio of the means, with that one's standard error to spare.
        doubt = abs(by_means.log_ratio - by_medians.log_ratio) + error
        spread = max(by_medians.spread, doubt / sequence.reach(self.rounds, 1))
        return by_medians._replace(spread=spread) if spread < by_means.spread else by_means


def is_uneven(outcomes: Sequence[Outcome]) -> bool:
    """Whether slow calls make up much of one entrant's time, in every one of its processes."""
    return bool(outcomes) and all(one.mean_s > _UNEVEN * one.median_s for one in outcomes)


def _has_slow_calls(outcomes: Sequence[Outcome]) -> bool:
    """Whether single slow calls come back in nearly every process, which the machine's do not."""
    with_some = sum(one.slow_share > _LEAST_SLOW_SHARE for one in outcomes)
    return with_some >= _NEARLY_ALL * len(outcomes) or is_uneven(outcomes)


def _ratio_of_totals(rounds: Sequence[_Times]) -> _Reading:
    """The mean of the rounds' logs would understate a cost that only some processes pay.

    Their spread is taken about the ratio of the totals, so it grows where the two disagree.
    """
    ours, theirs = map(math.fsum, zip(*rounds))
    centre, logs = math.log(ours / theirs), [math.log(one / other) for one, other in rounds]
    return _Reading(
        centre, math.sqrt(statistics.fmean([(one - centre) ** 2 for one in logs])), logs
    )


def _has_times(its: Round, key: str) -> bool:
    return key in its.outcomes and bool(its.outcomes[key].turns)


def _meeting(its: Round, one: str, other: str) -> _Meeting:
    """In their own heats or, if they raced in separate groups, through one that was in both."""
    first, second = its.outcomes[one], its.outcomes[other]
    if direct := _in_shared_heats(first, second):
        return direct
    for anchor in its.outcomes.values():
        there, back = _in_shared_heats(first, anchor), _in_shared_heats(anchor, second)
        if there and back:
            means, medians = (
                _chained(there.means, back.means),
                _chained(there.medians, back.medians),
            )
            return _Meeting(means, medians, is_paired=True)
    apart = first.mean_s, second.mean_s
    return _Meeting(apart, apart, is_paired=False)


def _chained(there: _Times, back: _Times) -> _Times:
    return there[0], there[1] * back[1] / back[0]


def _in_shared_heats(first: Outcome, second: Outcome) -> _Meeting | None:
    heats = sorted(first.turns.keys() & second.turns.keys())
    if not heats:
        return None
    shared = [(first.turns[heat], second.turns[heat]) for heat in heats]
    half = math.exp(statistics.median(math.log(a / b) for a, b in shared) / 2)
    level = math.sqrt(statistics.median(a * b for a, b in shared))
    # One that has more turns may have its slow calls in any of them, so all in that span count.
    step = max((heats[-1] - heats[0]) / max(len(heats) - 1, 1), 1)
    start, end = heats[0] - step, heats[-1] + step
    ours, theirs = (
        statistics.fmean([seconds for heat, seconds in one.turns.items() if start < heat < end])
        for one in (first, second)
    )
    return _Meeting((ours, theirs), (level * half, level / half), is_paired=True)
