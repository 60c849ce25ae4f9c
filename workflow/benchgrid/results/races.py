"""The tables of a race of plain functions."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from benchgrid import __version__
from benchgrid.environments.interpreter import Places
from benchgrid.measure.machine import Machine
from benchgrid.model.records import Contest, Round, Rules
from benchgrid.plan.plan import ambient_variables
from benchgrid.results import verdicts
from benchgrid.results.gather import Rows
from benchgrid.results.tables import Tables, typed


def race_tables(
    contests: Sequence[Contest],
    rounds: Mapping[str, Sequence[Round]],
    rules: Rules,
    machine: Machine,
    settings: Mapping[str, Any],
) -> Tables:
    rows, ambient = Rows({contests[0].task.case.workload: "Plain functions."}), ambient_variables()
    software = {
        "backend": verdicts.CALLABLES,
        "variables": ambient,
        "inherited": list(ambient),
        "recipe": Places(sorted({sys.base_prefix, sys.prefix}), sys.path).resolved_recipe(),
    }
    judged = [
        found
        for contest in contests
        for found in rows.add_contest(contest, rounds[contest.key], rules, lambda _: software)
    ]
    summary, its_verdicts = verdicts.judged(rows.summary(), judged)
    machines = rows.machines([(machine, [])], settings, __version__)
    return typed(Tables(summary, its_verdicts, rows.samples(summary), machines))
