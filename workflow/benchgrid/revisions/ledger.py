"""What `history` has measured of one case. No machine is in its name, so any can add to it."""

from __future__ import annotations

import logging
from dataclasses import dataclass, field

from benchgrid.model.cells import Status
from benchgrid.model.locations import RESULTS
from benchgrid.model.records import read_record, write_record
from benchgrid.revisions.evidence import MOST_ROUNDS, Evidence
from benchgrid.revisions.races import Subject

_FOLDER = RESULTS / "history"


@dataclass(frozen=True)
class Point:
    status: Status
    machine: str
    reason: str | None = None
    # A failure that the next run tries again.
    passing: bool = False
    # Each round's log ratio over the anchor.
    logs: list[float] = field(default_factory=list)
    median_s: float | None = None


@dataclass(frozen=True)
class Duel:
    """The two sides of a likely step, raced."""

    logs: list[float]
    # The races that shared one error rate with it, and whether its rounds were counted beforehand.
    rivals: int
    is_fixed: bool

    @property
    def may_go_on(self) -> bool:
        return not self.is_fixed and len(self.logs) < 2 * MOST_ROUNDS

    def evidence(self, sign: int = 1) -> Evidence:
        """Of the later commit's time over the earlier's or, with -1, the other way round."""
        return Evidence.of([sign * one for one in self.logs], self.rivals, self.is_fixed)


@dataclass
class Ledger:
    anchor: str = ""
    # By anchor and commit. Those of an earlier anchor are kept, in case it is chosen again.
    points: dict[str, dict[str, Point]] = field(default_factory=dict)
    # By "BEFORE AFTER THRESHOLD".
    duels: dict[str, Duel] = field(default_factory=dict)

    @property
    def current(self) -> dict[str, Point]:
        return self.points.setdefault(self.anchor, {})

    def anchor_at(self, commit: str) -> None:
        """The failures from before there was any anchor come along."""
        self.points[commit] = {**self.points.pop("", {}), **self.points.get(commit, {})}
        self.anchor = commit

    @classmethod
    def of(cls, subject: Subject) -> Ledger:
        path = _FOLDER / f"{subject.key}.json"
        stored = read_record(path, cls)
        if stored is None and path.exists():
            logging.getLogger(__name__).warning("%s is damaged, so it is measured again.", path)
        return stored or cls()

    def save(self, subject: Subject) -> None:
        write_record(_FOLDER / f"{subject.key}.json", self)
