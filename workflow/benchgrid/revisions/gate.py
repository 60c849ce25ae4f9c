"""Two revisions on every case, as the cells of a comparison."""

from __future__ import annotations

import math
from typing import Any

import pandas as pd

from benchgrid.analysis.compare import Change
from benchgrid.environments.repository import Revision
from benchgrid.model.cells import Status
from benchgrid.revisions.arena import Arena
from benchgrid.revisions.evidence import Estimate, Evidence
from benchgrid.revisions.races import Race

_DEFAULT_LIMIT_S = 90
_NONE = Estimate(math.nan, math.nan, math.nan)


def gate(arena: Arena, base: Revision, head: Revision, percent: float | None) -> pd.DataFrame:
    """With the columns of `analysis.compare.compare` that its text needs."""
    arena.require_build(base, "BASE")
    races = [Race(subject, [base, head]) for subject in arena.subjects]
    limit, same = None if percent is None else 1 + percent / 100, 1 + arena.rules.resolution

    def evidence(race: Race) -> Evidence:
        return Evidence(_NONE, _NONE) if race.failures else arena.evidence(race.logs(), len(races))

    arena.run(
        races,
        lambda race: evidence(race).decides_gate(limit, same),
        has_time=arena.time_limit(_DEFAULT_LIMIT_S, limit or same),
    )
    return pd.DataFrame([_cell(race, evidence(race), same) for race in races])


def _cell(race: Race, evidence: Evidence, same_within: float) -> dict[str, Any]:
    entrant, case = race.subject.entrant, race.subject.contest.task.case
    words = [f"{axis}={value}" for axis, value in case.params.items()]
    contender = entrant.environment + f" ({entrant.variant.name})" * bool(entrant.variant.name)
    cell = {
        **race.subject.columns,
        "case": ", ".join(words + [case.phase] * (case.phase != "forward")),
        "contender": contender + f" on {entrant.device}" * (entrant.device != "cpu"),
        "change": _change(race, evidence, same_within).value,
        **vars(evidence.usual),
        "least": evidence.strict.low,
    }
    for place, side in enumerate("ab"):
        failure = race.failures.get(place)
        cell[f"status_{side}"] = (failure.status if failure else Status.OK).value
        cell[f"reason_{side}"] = str(failure.reason) if failure else ""
        cell[f"median_s_{side}"] = race.median_s(place)
    return cell


def _change(race: Race, evidence: Evidence, same_within: float) -> Change:
    rules = {
        Change.NEITHER: not race.running,
        Change.BROKEN: 1 in race.failures,
        Change.FIXED: 0 in race.failures,
        Change.SLOWER: evidence.is_slower(),
        Change.FASTER: evidence.is_faster(),
        Change.SAME: evidence.is_within(same_within),
    }
    return next((change for change, holds in rules.items() if holds), Change.TOO_NOISY)
