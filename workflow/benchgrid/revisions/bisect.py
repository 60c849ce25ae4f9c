"""The search for the first commit that is slower, or wrong."""

from __future__ import annotations

import dataclasses
import logging
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from benchgrid.analysis.plain import terminal_text
from benchgrid.analysis.units import counted
from benchgrid.environments.repository import Revision
from benchgrid.model.errors import UserError
from benchgrid.model.records import Result
from benchgrid.revisions.arena import Arena
from benchgrid.revisions.evidence import Estimate, estimate
from benchgrid.revisions.races import Race, Subject

_DEFAULT_LIMIT_S = 60
# A wrong turn costs only time, since the last two commits are raced again. So a turn needs less.
_TURN_LEVEL, _TURN_ROUNDS, _MOST_SEARCHES = 0.3, 12, 3
# A commit that is shown to make less than this share of the slowdown is not its only cause.
_MOST_OF_IT = 0.8
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Finding:
    """Where one case crosses from good to bad."""

    subject: Subject
    last_good: Revision
    first_bad: Revision
    # Between those two. Each could not be judged, and so may be the true cause.
    skipped: Sequence[Revision]
    # Either how it fails, or its time over the last good commit's and the ends' ratio.
    failure: Result | None = None
    step: Estimate | None = None
    whole: Estimate | None = None
    is_confirmed: bool = True
    is_spread: bool = False
    # Whether the last good commit looks a little bad already.
    may_start_earlier: bool = True
    merged_by: Revision | None = None


@dataclass
class Outcome:
    ends: list[Race]
    # Those of them in which BAD is slower or fails.
    changed: list[Race]
    # The earliest last.
    findings: list[Finding] = field(default_factory=list)


class Bisection:
    def __init__(self, arena: Arena, percent: float) -> None:
        self._arena, self._least = arena, 1 + percent / 100

    def search(self, good: Revision, bad: Revision) -> Outcome:
        """The clearest change first. Then whatever was bad already before that commit."""
        self._arena.require_build(good, "GOOD")
        self._arena.require_build(bad, "BAD")
        outcome = Outcome(*self._race_ends(self._arena.subjects, good, bad))
        if all(0 in race.failures for race in outcome.ends):
            reason = terminal_text(str(outcome.ends[0].failures[0].reason))
            raise UserError(
                f"GOOD is {good.short}, which can run no case: {reason}. Choose another."
            )
        changed = outcome.changed
        while changed:
            clearest = max(changed, key=self._clearness)
            found = self._within_merge(self._find(clearest))
            outcome.findings.append(found)
            rest = [
                one.subject for one in changed if one is not clearest or found.may_start_earlier
            ]
            before = found.last_good
            if found.merged_by:
                before = self._arena.repository.path(good, found.merged_by)[-2]
            if before == good or not rest:
                break
            changed = self._race_ends(rest, good, before)[1]
        return outcome

    def _race_ends(
        self, subjects: Sequence[Subject], good: Revision, bad: Revision
    ) -> tuple[list[Race], list[Race]]:
        """All the races, and those in which `bad` is."""
        _log.warning(
            "Racing %s against %s on %s", bad.short, good.short, counted(len(subjects), "case")
        )
        arena, races = self._arena, [Race(subject, [good, bad]) for subject in subjects]

        def is_bad(race: Race) -> bool:
            if race.failures:
                return 0 not in race.failures
            return arena.evidence(race.logs(), len(races)).is_slower(self._least)

        arena.run(
            races,
            lambda race: arena.evidence(race.logs(), len(races)).decides_slowdown(self._least),
            has_time=arena.time_limit(_DEFAULT_LIMIT_S, self._least),
        )
        return races, list(filter(is_bad, races))

    def _clearness(self, race: Race) -> float:
        return math.inf if race.failures else self._arena.evidence(race.logs()).usual.low

    def _find(self, ends: Race) -> Finding:
        subject, (good, bad) = ends.subject, ends.revisions
        path = self._arena.repository.path(good, bad)
        _log.warning(
            "Searching %s, on %s", counted(len(path) - 1, "commit"), terminal_text(subject.name)
        )
        if ends.failures:
            failures = {bad: ends.failures[1]}
            low, high = _halve(path, 0, len(path) - 1, lambda one: self._fails(ends, one, failures))
            return Finding(
                subject, path[low], path[high], path[low + 1 : high], failures[path[high]]
            )
        low, high = 0, len(path) - 1
        for _ in range(_MOST_SEARCHES):
            low, high = _halve(path, low, high, lambda one: self._is_slow(ends, one))
            found, shares = self._confirm(ends, path[low], path[high], path[low + 1 : high])
            # Without a step here, two commits at one end's level show that a turn was wrong.
            if not found.is_confirmed and max(shares) < 0.25:
                low, high = high, len(path) - 1
            elif not found.is_confirmed and min(shares) > 0.75:
                low, high = 0, low
            else:
                break
        return found

    def _fails(self, ends: Race, commit: Revision, failures: dict[Revision, Result]) -> bool | None:
        """Only a failure like BAD's counts: a commit that crashes cannot show if it is wrong."""
        race = Race(ends.subject, [ends.revisions[0], commit])
        self._arena.round([race])
        failure = race.failures.get(1)
        if failure is None:
            return _said(commit, False, "good")
        if self._arena.build_failure(commit) or failure.status is not ends.failures[1].status:
            return _said(commit, None, f"skipped: {failure.reason}")
        failures[commit] = failure
        return _said(commit, True, failure.status.value)

    def _is_slow(self, ends: Race, commit: Revision) -> bool | None:
        """Whether it is nearer to BAD than to GOOD, in heats that all three share."""
        if reason := self._arena.build_failure(commit):
            return _said(commit, None, f"skipped: {reason}")
        race = Race(ends.subject, [*ends.revisions, commit])

        def leanings() -> list[float]:
            return [(a + b) / 2 for a, b in zip(race.logs(2, 0), race.logs(2, 1))]

        def is_decided(_: Race) -> bool:
            if race.failures:
                return True
            leaning = estimate(leanings(), _TURN_LEVEL)
            over_good, over_bad = (estimate(race.logs(2, end), _TURN_LEVEL) for end in (0, 1))
            is_between = over_good.low > 1 > over_bad.high
            return len(race.rounds) > 2 and (leaning.low > 1 or leaning.high < 1 or is_between)

        self._arena.run([race], is_decided, _TURN_ROUNDS)
        if race.failures:
            return _said(commit, None, f"skipped: {race.failures[max(race.failures)].reason}")
        is_slow, over_good = statistics.median(leanings()) > 0, estimate(race.logs(2, 0)).ratio
        return _said(
            commit, is_slow, f"{'slow' if is_slow else 'good'}, {over_good:.2f}× GOOD's time"
        )

    def _confirm(
        self, ends: Race, before: Revision, after: Revision, skipped: Sequence[Revision]
    ) -> tuple[Finding, list[float]]:
        """In new rounds, since those that chose the two are biased. And each one's share of it."""
        arena, whole = self._arena, self._arena.evidence(ends.logs()).usual
        if [before, after] == list(ends.revisions):
            return Finding(ends.subject, before, after, skipped, None, whole, whole), [0, 1]
        _log.warning("Racing %s against %s", after.short, before.short)
        race = Race(ends.subject, [*ends.revisions, before, after])
        least = min(self._least, math.sqrt(whole.ratio))

        def rest() -> Estimate:
            """What the other commits add, beyond a share that the code's layout can explain."""
            pairs = zip(race.logs(1, 0), race.logs(3, 2))
            return arena.evidence([_MOST_OF_IT * total - step for total, step in pairs]).usual

        def is_decided(_: Race) -> bool:
            if race.failures:
                return True
            is_plain = rest().ratio < 1 or rest().low > 1 or len(race.rounds) >= _TURN_ROUNDS
            return is_plain and arena.evidence(race.logs(3, 2)).decides_slowdown(least)

        arena.run([race], is_decided)
        if race.failures:
            place, failure = race.failures.popitem()
            raise UserError(
                f"{race.revisions[place].short} ran at first, and then failed: "
                f"{terminal_text(str(failure.reason))}. Make the case steady, or leave it out."
            )
        step = arena.evidence(race.logs(3, 2))
        found = Finding(ends.subject, before, after, skipped, None, step.usual, whole)
        shares = [statistics.median(race.logs(n)) / math.log(whole.ratio) for n in (2, 3)]
        is_raised = statistics.median(race.logs(2)) > math.log(self._least) / 2
        return dataclasses.replace(
            found,
            is_confirmed=step.is_slower(least),
            is_spread=rest().low > 1,
            may_start_earlier=is_raised,
        ), shares

    def _within_merge(self, found: Finding) -> Finding:
        """A merge is to blame only if the branch that it merged does not show the change itself."""
        merge, repository = found.first_bad, self._arena.repository
        if not found.is_confirmed or found.skipped:
            return found
        for parent in (one for one in merge.parents if one != found.last_good.commit):
            tip, fork = (
                repository.revision(parent),
                repository.merge_base(parent, found.last_good.commit),
            )
            if fork and fork != tip and (changed := self._race_ends([found.subject], fork, tip)[1]):
                if bool(changed[0].failures) != bool(found.failure) or self._arena.build_failure(
                    tip
                ):
                    continue
                inner = self._within_merge(self._find(changed[0]))
                if inner.is_confirmed:
                    is_spread = found.is_spread or inner.is_spread
                    return dataclasses.replace(
                        inner,
                        whole=found.whole,
                        is_spread=is_spread,
                        merged_by=merge,
                        may_start_earlier=found.may_start_earlier,
                    )
        return found


def _halve(
    path: Sequence[Revision], low: int, high: int, is_bad: Callable[[Revision], bool | None]
) -> tuple[int, int]:
    """The last good place and the first bad one. Any between them could not be judged."""
    skipped: set[int] = set()
    while left := [place for place in range(low + 1, high) if place not in skipped]:
        middle = left[len(left) // 2]
        verdict = is_bad(path[middle])
        if verdict is None:
            skipped.add(middle)
        else:
            low, high = (low, middle) if verdict else (middle, high)
    return low, high


def _said(commit: Revision, verdict: bool | None, words: str) -> bool | None:
    _log.warning("  %s  %s", commit.short, terminal_text(words))
    return verdict
