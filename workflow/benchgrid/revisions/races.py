"""One case in one environment, and the rounds in which some revisions have raced on it."""

from __future__ import annotations

import json
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from benchgrid.environments.repository import Revision
from benchgrid.model.cells import Status
from benchgrid.model.records import Contest, Entrant, Result
from benchgrid.workloads.implementations import PORTABLE

# A machine's speed does not wander further than this within a round.
_MOST_DRIFT = 2


@dataclass(frozen=True, eq=False)
class Subject:
    """What stays the same while the revision changes."""

    contest: Contest
    entrant: Entrant
    # A hash of what its ratios depend on, which the machine is not.
    key: str
    # As much as it takes to tell it from the others.
    name: str

    @property
    def columns(self) -> dict[str, Any]:
        case, entrant = self.contest.task.case, self.entrant
        return {
            "workload": case.workload,
            "params": json.dumps(case.params, sort_keys=True),
            "phase": case.phase,
            "environment": entrant.environment,
            "device": entrant.device,
            "dtype": self.contest.dtype,
            "threads": self.contest.threads,
            "implementation": entrant.variant.name or PORTABLE,
        }


@dataclass(eq=False)
class Race:
    """Revisions go by their places. The first that can run the case gives the right answer."""

    subject: Subject
    revisions: Sequence[Revision]
    # The results of those that have not failed.
    rounds: list[dict[int, Result]] = field(default_factory=list)
    failures: dict[int, Result] = field(default_factory=dict)

    @property
    def running(self) -> list[int]:
        return [place for place in range(len(self.revisions)) if place not in self.failures]

    def add(self, results: dict[int, Result]) -> None:
        self.failures.update({k: one for k, one in results.items() if one.status is not Status.OK})
        self.rounds.append({k: one for k, one in results.items() if one.status is Status.OK})

    def logs(self, place: int = 1, over: int = 0) -> list[float]:
        """A number for each round: the median log ratio in the heats that the two shared."""
        return [
            _log_ratio(one[place], one[over]) for one in self.rounds if place in one and over in one
        ]

    def median_s(self, place: int) -> float:
        if place in self.failures:
            return math.nan
        return statistics.median(one[place].median_s for one in self.rounds)


def is_disturbed(result: Result) -> bool:
    return "another process" in (result.warning or "")


def _log_ratio(first: Result, second: Result) -> float:
    if is_disturbed(first) or is_disturbed(second):
        ours, theirs = _uninterrupted(first), _uninterrupted(second)
        apart = min(first.samples) / min(second.samples)
    else:
        ours, theirs, apart = first.turns, second.turns, first.median_s / second.median_s
    shared = [ours[heat] / theirs[heat] for heat in ours if heat in theirs]
    return statistics.median(map(math.log, shared or [apart]))


def _uninterrupted(result: Result) -> dict[int, float]:
    """Each turn's best sample. On a crowded CPU most samples may include another program's time."""
    most = _MOST_DRIFT * min(result.samples)
    return {heat: min(turn) for heat, turn in result.heats.items() if min(turn) <= most}
