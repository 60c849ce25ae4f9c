"""Who is fastest in a contest, by how much, and whether that is known."""

from __future__ import annotations

import enum
import functools
import math
import statistics
from dataclasses import dataclass, field
from typing import Callable, Collection, Generic, Mapping, Sequence, TypeVar

from benchgrid.model.outcomes import Round
from benchgrid.stats import sequence
from benchgrid.stats.paired import Pair
from benchgrid.stats.sequence import Estimate

# Memory layout alone can make a steady difference of this size between copies of one program.
_LAYOUT_GAP = 0.02
_Key = TypeVar("_Key")


class Verdict(str, enum.Enum):
    WINNER = "winner"
    TIE = "tie"
    TOO_NOISY = "too noisy"
    ONE_ROUND = "one round"
    UNOPPOSED = "unopposed"


class Standing(str, enum.Enum):
    """How a rival stands against a faster entrant."""

    BEATEN = "beaten"
    TIED = "tied"
    UNDECIDED = "undecided"


def least_winning_ratio(resolution: float) -> float:
    """At half the resolution, any interval that reaches no further gives a winner or a tie."""
    return 1 + min(_LAYOUT_GAP, resolution / 2)


def standing_of(behind: Estimate, resolution: float) -> Standing:
    if behind.low > 1 and behind.ratio >= least_winning_ratio(resolution):
        return Standing.BEATEN
    return Standing.TIED if behind.high <= 1 + resolution else Standing.UNDECIDED


@dataclass(frozen=True)
class Gap:
    """A rival's time over a faster entrant's."""

    estimate: Estimate
    standing: Standing
    # The rounds that count, and those that do not, since load tilted them.
    rounds: int
    tilted_rounds: int = 0
    # Whether heats link the two.
    paired: bool = False
    # Each round's log ratio, for those that met.
    logs: Sequence[float] = ()
    # The noise of a round's log ratio, if more rounds would narrow the interval.
    spread: float | None = None

    def rounds_to_decide(self, resolution: float) -> int:
        """A guess at how many more it needs to be beaten or tied, if they go as these have."""
        behind = math.log(self.estimate.ratio)
        return self._rounds_to_reach(max(behind, math.log1p(resolution) - behind))

    def rounds_to_sharpen(self, resolution: float) -> int:
        return self._rounds_to_reach(math.log1p(resolution))

    def _rounds_to_reach(self, wanted: float) -> int:
        return max(sequence.rounds_to_reach(wanted, self.spread or 0) - self.rounds, 1)


@dataclass(frozen=True)
class Standings(Generic[_Key]):
    fastest: _Key
    # By rival, the runner-up first.
    gaps: dict[_Key, Gap]
    # Those that only return a view, and so do not compete with rivals that copy.
    aside: dict[_Key, Gap] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        times: Mapping[_Key, float],
        gap: Callable[[_Key, _Key], Gap],
        views: Collection[_Key] = (),
    ) -> Standings[_Key]:
        """Among the entrants that have `times`. `gap(rival, base)` sets one against another."""
        order = sorted(times, key=times.__getitem__)
        fastest, *rivals = [key for key in order if key not in views] or order
        aside = {key: gap(key, fastest) for key in order if key != fastest and key not in rivals}
        return cls(fastest, {key: gap(key, fastest) for key in rivals}, aside)

    @property
    def undecided(self) -> list[_Key]:
        return [key for key, gap in self.gaps.items() if gap.standing is Standing.UNDECIDED]

    @property
    def unbeaten(self) -> list[_Key]:
        return [key for key, gap in self.gaps.items() if gap.standing is not Standing.BEATEN]

    @property
    def paired(self) -> bool:
        return all(gap.paired for gap in self.gaps.values())

    @property
    def lost_to_load(self) -> bool:
        """Whether a rival is undecided, and load kept some of its rounds from counting."""
        return any(self.gaps[key].tilted_rounds for key in self.undecided)

    @property
    def verdict(self) -> Verdict:
        if not self.gaps:
            return Verdict.UNOPPOSED
        if all(gap.rounds + gap.tilted_rounds == 1 for gap in self.gaps.values()):
            return Verdict.ONE_ROUND
        if self.undecided:
            return Verdict.TOO_NOISY
        return Verdict.TIE if self.unbeaten else Verdict.WINNER


class Field:
    """The entrants of one contest that have times, judged on the rounds that they shared."""

    def __init__(self, keys: Sequence[str], rounds: Sequence[Round], resolution: float) -> None:
        self._keys, self._rounds, self._resolution = keys, rounds, resolution
        self._views = {key for its in rounds for key, one in its.outcomes.items() if one.view}
        self._pair = functools.cache(lambda one, other: Pair(one, other, rounds))

    @functools.cached_property
    def times(self) -> dict[str, float]:
        """Each one's mean seconds a call: the leader's own, times its paired ratio to the leader.

        Entrants with unlike numbers of rounds met the machine in unlike moods, so their own means
        could contradict their ratio.
        """
        most_raced = max(self._keys, key=lambda key: len(self.round_means(key)))
        rivals = [key for key in self._keys if key not in self._views] or self._keys
        leader = min(rivals, key=self._ratios_over(most_raced).__getitem__)
        leader_s = statistics.fmean(self.round_means(leader))
        return {key: leader_s * ratio for key, ratio in self._ratios_over(leader).items()}

    def round_means(self, key: str) -> list[float]:
        """Its mean in each round that counts or, if none does, in each that was tilted."""
        outcomes = [its.outcomes[key] for its in self._rounds if key in its.outcomes]
        counted = [one for one in outcomes if one.turns and not one.tilted]
        return [one.mean_s for one in counted or outcomes if one.turns]

    def gap(self, rival: str, base: str) -> Gap:
        pair = self._pair(rival, base)
        estimate = pair.estimate().moved_to(self.times[rival] / self.times[base])
        standing = standing_of(estimate, self._resolution)
        counts = pair.rounds, pair.tilted_rounds
        return Gap(estimate, standing, *counts, pair.is_paired, pair.logs, pair.spread)

    def standings(self) -> Standings[str]:
        return Standings.of(self.times, self.gap, self._views)

    def _ratios_over(self, base: str) -> dict[str, float]:
        return {
            key: 1.0 if key == base else self._pair(key, base).estimate().ratio
            for key in self._keys
        }
