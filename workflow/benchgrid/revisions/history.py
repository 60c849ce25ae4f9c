"""Each commit against a fixed anchor, and the steps between commits."""

from __future__ import annotations

import dataclasses
import datetime
import itertools
import logging
import math
from collections.abc import Iterator, Sequence
from typing import Any

from benchgrid.analysis.units import counted
from benchgrid.environments.repository import Revision
from benchgrid.model.cells import Status
from benchgrid.model.errors import UserError
from benchgrid.results.history import STEP_COLUMNS
from benchgrid.revisions.arena import Arena
from benchgrid.revisions.evidence import Evidence, estimate
from benchgrid.revisions.ledger import Duel, Ledger, Point
from benchgrid.revisions.races import Race, Subject
from benchgrid.stats.steps import suspects

# Commits that share their heats with the anchor, and are stored together.
_BATCH = 8
_ROUNDS, _DUEL_ROUNDS = 4, 25
_log = logging.getLogger(__name__)


class History:
    def __init__(self, arena: Arena, chosen: Sequence[Revision], percent: float) -> None:
        self._arena, self._chosen, self._least = arena, chosen, 1 + percent / 100
        self._ledgers = {subject: Ledger.of(subject) for subject in arena.subjects}
        self._line = self._whole_line()

    def use_anchor(self, anchor: Revision) -> None:
        self._arena.require_build(anchor, "--anchor")
        for subject, ledger in self._ledgers.items():
            ledger.anchor_at(anchor.commit)
            ledger.save(subject)

    def measure(self) -> int:
        """Returns how many commits were not known."""
        due = [
            one for one in self._chosen if any(_lacks(its, one) for its in self._ledgers.values())
        ]
        known = {commit for ledger in self._ledgers.values() for commit in ledger.current}
        for start in range(0, len(due), _BATCH):
            batch = due[start : start + _BATCH]
            _log.warning("Racing commits %d to %d of %d", start + 1, start + len(batch), len(due))
            self._race(batch, self._find_anchors(batch))
        return sum(one.commit not in known for one in due)

    def _find_anchors(self, batch: Sequence[Revision]) -> set[tuple[Subject, Revision]]:
        """A case's anchor is the oldest commit that can run it. Returns those that could not."""
        failed = set()
        for commit in batch:
            lacking = (
                s for s, one in self._ledgers.items() if not one.anchor and _lacks(one, commit)
            )
            races = [Race(subject, [commit]) for subject in lacking]
            if races:
                self._arena.round(races)
            for race in races:
                ledger = self._ledgers[race.subject]
                if race.failures:
                    ledger.current[commit.commit] = self._point(race, 0)
                    failed.add((race.subject, commit))
                else:
                    ledger.anchor_at(commit.commit)
                ledger.save(race.subject)
        return failed

    def _race(self, batch: Sequence[Revision], failed: set[tuple[Subject, Revision]]) -> None:
        races = []
        for subject, ledger in self._ledgers.items():
            due = [one for one in batch if _lacks(ledger, one) and (subject, one) not in failed]
            if ledger.anchor and due:
                anchor = self._anchor(ledger.anchor)
                races.append(Race(subject, [anchor, *(one for one in due if one != anchor)]))
        self._arena.run(races, lambda race: 0 in race.failures, _ROUNDS)
        for race in races:
            ledger, anchor = self._ledgers[race.subject], race.revisions[0]
            if 0 in race.failures:
                _log.warning(
                    "%s is left out, since its anchor %s fails: %s. --anchor chooses another.",
                    *(race.subject.name, anchor.short, race.failures[0].reason),
                )
                continue
            ledger.current.setdefault(anchor.commit, self._point(race, 0))
            for place, commit in enumerate(race.revisions):
                if _lacks(ledger, commit):
                    ledger.current[commit.commit] = self._point(race, place)
            ledger.save(race.subject)

    def _anchor(self, commit: str) -> Revision:
        try:
            return self._arena.repository.revision(commit)
        except UserError as error:
            raise UserError(
                f"The stored anchor {error} Or choose another, with --anchor."
            ) from None

    def _point(self, race: Race, place: int) -> Point:
        machine, failure = self._arena.machine.name, race.failures.get(place)
        if failure:
            return Point(failure.status, machine, failure.reason, failure.passing)
        return Point(Status.OK, machine, logs=race.logs(place), median_s=race.median_s(place))

    def confirm_steps(self) -> None:
        """A large suspect that fails may be one commit off, so its neighbours are tried too."""
        found = {
            s: suspects([p.logs for _, p in self._timed(s)], self._least) for s in self._ledgers
        }
        rivals = 3 * sum(map(len, found.values()))
        self._duel([(s, place) for s, places in found.items() for place in places], rivals)
        self._duel([(s, n) for s, places in found.items() for n in self._beside(s, places)], rivals)

    def _beside(self, subject: Subject, places: Sequence[int]) -> Iterator[int]:
        timed = self._timed(subject)
        levels = [estimate(point.logs).ratio for _, point in timed]
        for start, place, end in zip([0, *places], places, [*places[1:], len(timed)]):
            before, after = (
                math.prod(part) ** (1 / len(part))
                for part in (levels[start:place], levels[place:end])
            )
            is_large = abs(math.log(after / before)) >= math.log(self._least)
            if is_large and not self._step(subject, timed[place - 1][0], timed[place][0]):
                yield from (one for one in (place - 1, place + 1) if start < one < end)

    def _duel(self, places: Sequence[tuple[Subject, int]], rivals: int) -> None:
        """One that an earlier run left open goes on, since its interval holds at every round."""
        earlier: dict[Race, Duel] = {}
        for subject, place in dict.fromkeys(places):
            pair = [one for one, _ in self._timed(subject)[place - 1 : place + 1]]
            duel = self._ledgers[subject].duels.get(self._name(*pair))
            if duel is None or (self._is_open(duel) and duel.may_go_on):
                earlier[Race(subject, pair)] = duel or Duel(
                    [], rivals, bool(self._arena.rules.rounds)
                )
        if earlier:
            _log.warning("Racing the two sides of %s", counted(len(earlier), "likely step"))

        def so_far(race: Race) -> Duel:
            return dataclasses.replace(earlier[race], logs=[*earlier[race].logs, *race.logs()])

        # Each revision needs a worker, so only a few pairs go together.
        due = sorted(earlier, key=lambda race: race.revisions[1].commit)
        groups = [list(its) for _, its in itertools.groupby(due, lambda race: race.revisions)]
        for start in range(0, len(groups), _BATCH // 2):
            races = list(itertools.chain(*groups[start : start + _BATCH // 2]))
            self._arena.run(races, lambda race: self._is_decided(so_far(race)), _DUEL_ROUNDS)
            for race in (one for one in races if not one.failures):
                self._ledgers[race.subject].duels[self._name(*race.revisions)] = so_far(race)
                self._ledgers[race.subject].save(race.subject)

    def _is_decided(self, duel: Duel) -> bool:
        return all(duel.evidence(sign).decides_slowdown(self._least) for sign in (1, -1))

    def _is_open(self, duel: Duel) -> bool:
        """It measured as a step, but within its noise."""
        ways = (duel.evidence(sign) for sign in (1, -1))
        return any(one.usual.ratio >= self._least and not one.is_slower() for one in ways)

    def open_steps(self) -> list[tuple[Subject, Revision]]:
        return [
            (subject, after)
            for subject, ledger in self._ledgers.items()
            for (before, _), (after, _) in itertools.pairwise(self._timed(subject))
            if (duel := ledger.duels.get(self._name(before, after))) and self._is_open(duel)
        ]

    def _name(self, before: Revision, after: Revision) -> str:
        return f"{before.commit} {after.commit} {self._least:g}"

    def _step(self, subject: Subject, before: Revision, after: Revision) -> Evidence | None:
        duel = self._ledgers[subject].duels.get(self._name(before, after))
        is_step = duel and any(duel.evidence(sign).is_slower(self._least) for sign in (1, -1))
        return duel.evidence() if duel and is_step else None

    def _timed(self, subject: Subject) -> list[tuple[Revision, Point]]:
        points = self._ledgers[subject].current
        known = ((one, points[one.commit]) for one in self._line if one.commit in points)
        return [(one, point) for one, point in known if point.status is Status.OK]

    def _whole_line(self) -> list[Revision]:
        """The chosen commits, and those of earlier runs that lie on one line with them."""
        repository, tip = self._arena.repository, self._chosen[-1]
        stored = {c for one in self._ledgers.values() for its in one.points.values() for c in its}
        if not stored:
            return list(self._chosen)
        wanted = stored | {one.commit for one in self._chosen}
        for newest in [*repository.descendants(tip, sorted(stored))[:1], tip.commit]:
            line = [one for one in repository.line([newest]) if one.commit in wanted]
            if set(self._chosen) <= set(line):
                return line
        return list(self._chosen)

    def rows(self) -> Iterator[tuple[Subject, dict[str, Any]]]:
        measured = {commit for ledger in self._ledgers.values() for commit in ledger.current}
        line = [one for one in self._line if one.commit in measured]
        for subject, ledger in self._ledgers.items():
            before = None
            for position, commit in enumerate(line):
                point = ledger.current.get(commit.commit)
                if point is None:
                    continue
                row = {
                    **subject.columns,
                    **vars(point),
                    "status": point.status.value,
                    "commit": commit.commit,
                    "committed_at": datetime.datetime.fromtimestamp(
                        commit.committed_at, datetime.UTC
                    ),
                    "subject": commit.subject,
                    "position": position,
                    "anchor": ledger.anchor or None,
                    "rounds": len(point.logs),
                    "step": False,
                }
                if point.status is Status.OK:
                    found = estimate(point.logs, is_fixed=True)
                    ends = [1, 1] if commit.commit == ledger.anchor else [found.low, found.high]
                    row["ratio"] = found.ratio
                    row["ratio_low"], row["ratio_high"] = (
                        None if math.isnan(e) else e for e in ends
                    )
                    if before and (step := self._step(subject, before, commit)):
                        row.update(zip(STEP_COLUMNS, vars(step.usual).values()))
                        row.update(step=True, step_from=before.commit)
                    before = commit
                yield subject, row


def _lacks(ledger: Ledger, commit: Revision) -> bool:
    return commit.commit not in ledger.current or ledger.current[commit.commit].passing
