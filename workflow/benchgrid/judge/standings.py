"""Who leads a contest, by how much, and who must race again. All of it comes from shared heats."""

from __future__ import annotations

import dataclasses
import enum
import itertools
import math
import statistics
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Sequence, TypeVar

from benchgrid.judge.intervals import anytime_reach, fixed_reach, weighted_moments
from benchgrid.model.cells import Status
from benchgrid.model.records import Contest, Entrant, Result, Round, Rules

# Memory layout alone can make a steady difference of this size between copies of one program.
SMALLEST_RATIO = 1.02
FEWEST_ROUNDS, MOST_ROUNDS = 2, 100
# A rival this far behind is beaten by one round, if time is too short to give it a second.
OUTCLASSED = 2.5
_Key = TypeVar("_Key")


class Verdict(str, enum.Enum):
    WINNER = "winner"
    TIE = "tie"
    TOO_NOISY = "too noisy"
    ONE_ROUND = "one round"
    UNOPPOSED = "unopposed"


@dataclass(frozen=True)
class Gap:
    """A rival's time over the fastest entrant's. One round gives it no interval."""

    ratio: float
    low: float | None
    high: float | None
    beaten: bool
    # Whether it is shown to be no further behind than the resolution.
    close: bool


@dataclass(frozen=True)
class Standings(Generic[_Key]):
    fastest: _Key
    # By entrant, the runner-up first.
    gaps: dict[_Key, Gap]
    # Whether heats link every rival to the fastest.
    paired: bool
    # Those that only return a view, and so do not compete with rivals that copy.
    aside: dict[_Key, Gap] = field(default_factory=dict)

    @property
    def undecided(self) -> list[_Key]:
        return [key for key, gap in self.gaps.items() if not (gap.beaten or gap.close)]

    @property
    def verdict(self) -> Verdict:
        if not self.gaps:
            return Verdict.UNOPPOSED
        if any(gap.low is None and not gap.beaten for gap in self.gaps.values()):
            return Verdict.ONE_ROUND
        if all(gap.beaten for gap in self.gaps.values()):
            return Verdict.WINNER
        return Verdict.TOO_NOISY if self.undecided else Verdict.TIE


def latest_results(rounds: Sequence[Round]) -> dict[str, Result]:
    return {key: result for one in rounds for key, result in one.results.items()}


def survivors(contest: Contest, rounds: Sequence[Round]) -> list[Entrant]:
    """The starters that have not failed."""
    latest = latest_results(rounds)
    return [e for e in contest.starters if e.key not in latest or latest[e.key].status is Status.OK]


def untried(contest: Contest, rounds: Sequence[Round]) -> list[Entrant]:
    """The starters that are new to these rounds, or whose failure in them may have passed."""
    latest = latest_results(rounds)
    return [e for e in contest.starters if e.key not in latest or latest[e.key].passing]


def within_reach(contest: Contest, rounds: Sequence[Round], rules: Rules) -> list[Entrant]:
    """The survivors, but for those that one round has shown to be outclassed."""
    alive, latest = survivors(contest, rounds), latest_results(rounds)
    if rules.rounds or len(alive) < 3 or any(one.key not in latest for one in alive):
        return alive
    gaps = list(standings([one.key for one in alive], rounds, rules).gaps.items())
    # The runner-up stays in any case, so that the margin has an interval.
    out = {key for key, gap in gaps[1:] if gap.low is None and gap.ratio >= OUTCLASSED}
    return [entrant for entrant in alive if entrant.key not in out]


def _rounds_of(entrants: Sequence[Entrant], rounds: Sequence[Round]) -> list[Round]:
    return [one for one in rounds if all(entrant.key in one.results for entrant in entrants)]


def counted_rounds(contest: Contest, rounds: Sequence[Round], rules: Rules) -> list[Round]:
    """Those that the figures come from. A number of rounds is exact, whatever more is stored."""
    if not rules.rounds:
        return list(rounds)
    return _rounds_of(survivors(contest, rounds), rounds)[: rules.rounds]


def rounds_owed(contest: Contest, rounds: Sequence[Round], rules: Rules) -> int:
    """How many more those within reach must race, whatever the time."""
    field, least = survivors(contest, rounds), rules.rounds or FEWEST_ROUNDS
    if len(_rounds_of(field, rounds)) < least <= len(rounds):
        field = within_reach(contest, rounds, rules)
    return max(least - len(_rounds_of(field, rounds)), 0) if field else 0


def contenders(contest: Contest, rounds: Sequence[Round], rules: Rules) -> list[Entrant]:
    """Those whose further rounds could change the verdict."""
    alive = {entrant.key: entrant for entrant in survivors(contest, rounds)}
    if rules.rounds or len(alive) < 2 or len(rounds) >= MOST_ROUNDS:
        return []
    found = standings(list(alive), rounds, rules)
    return [alive[key] for key in (found.fastest, *found.undecided)] if found.undecided else []


def standings(keys: Sequence[str], rounds: Sequence[Round], rules: Rules) -> Standings[str]:
    """The fastest is the one that is least behind any other."""
    pairs: dict[tuple[str, str], Pair] = {}
    for a, b in itertools.combinations(keys, 2):
        pairs[a, b] = pair = compared(a, b, rounds, rules)
        pairs[b, a] = pair._replace(log_ratio=-pair.log_ratio)
    views = {key for one in rounds for key, result in one.results.items() if result.view}
    everyone, keys = keys, [key for key in keys if key not in views] or keys
    fastest = min(
        keys, key=lambda a: max((pairs[a, b].log_ratio for b in keys if b != a), default=0)
    )
    behind = sorted((pairs[key, fastest].log_ratio, key) for key in keys if key != fastest)
    gaps = {key: gap_of(pairs[key, fastest], rules) for _, key in behind}
    if not rules.rounds and any(gap.low is not None for gap in gaps.values()):
        out = (key for key, gap in gaps.items() if gap.low is None and gap.ratio >= OUTCLASSED)
        gaps.update({key: dataclasses.replace(gaps[key], beaten=True) for key in out})
    aside = {key: gap_of(pairs[key, fastest], rules, 0) for key in everyone if key not in keys}
    return Standings(fastest, gaps, all(pairs[key, fastest].paired for key in gaps), aside)


def rounds_to_decide(contest: Contest, rounds: Sequence[Round], rules: Rules) -> dict[str, int]:
    """For each contender, a guess at how many more it needs, if they go as these have."""
    found = standings([entrant.key for entrant in survivors(contest, rounds)], rounds, rules)
    needed = {}
    for key in found.undecided:
        pair = compared(key, found.fastest, rounds, rules)
        enough = max(pair.log_ratio, math.log1p(rules.resolution) - pair.log_ratio)
        # Later rounds have more heats, so the noise of the first few says little.
        sd = min(max(pair.sd, 0.02), 0.04 * pair.rounds)
        counts = range(pair.rounds + 1, MOST_ROUNDS)
        total = next((n for n in counts if n > 1 and anytime_reach(n, sd) < enough), MOST_ROUNDS)
        needed[key] = total - pair.rounds
    return {found.fastest: max(needed.values(), default=1), **needed}


class Pair(NamedTuple):
    log_ratio: float
    reach: float | None
    paired: bool
    rounds: int
    sd: float = 0.0


def compared(a: str, b: str, rounds: Sequence[Round], rules: Rules) -> Pair:
    shared = [round_log_ratio(one, a, b) for one in rounds if a in one.results and b in one.results]
    logs, heats = [log for log, _ in shared], [count for _, count in shared]
    if len(logs) < 2:
        return Pair(sum(logs), None, all(heats), len(logs))
    if rules.rounds:
        return Pair(statistics.fmean(logs), fixed_reach(logs), all(heats), len(logs))
    centre, sd = weighted_moments(logs, [count or 1 for count in heats])
    return Pair(centre, anytime_reach(len(logs), sd), all(heats), len(logs), sd)


def gap_of(pair: Pair, rules: Rules, least: float = 1) -> Gap:
    ratio = max(math.exp(pair.log_ratio), least)  # near-equals can lead one another in a circle
    if pair.reach is None:
        return Gap(ratio, None, None, beaten=False, close=False)
    low, high = math.exp(pair.log_ratio - pair.reach), math.exp(pair.log_ratio + pair.reach)
    beaten = low > 1 and ratio >= SMALLEST_RATIO
    return Gap(ratio, low, max(high, ratio), beaten, close=high <= 1 + rules.resolution)


def round_log_ratio(one: Round, a: str, b: str) -> tuple[float, int]:
    """And the heats that link the two: their own, or else those that each shared with an anchor."""
    first, second = one.results[a], one.results[b]
    if direct := _in_shared_heats(first, second):
        return statistics.median(direct), len(direct)
    for anchor in one.results.values():
        there, back = _in_shared_heats(first, anchor), _in_shared_heats(anchor, second)
        if there and back:
            return statistics.median(there) + statistics.median(back), min(len(there), len(back))
    return math.log(first.median_s / second.median_s), 0


def _in_shared_heats(first: Result, second: Result) -> list[float]:
    ours, theirs = first.turns, second.turns
    return [math.log(seconds / theirs[heat]) for heat, seconds in ours.items() if heat in theirs]
