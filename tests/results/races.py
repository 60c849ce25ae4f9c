"""Races of invented times, through the real judge and gathering."""

import json

import pandas as pd

from benchgrid.model.cells import Case, Work
from benchgrid.model.contests import Contest, Entrant, Launch, Rules, Task, Variant
from benchgrid.model.outcomes import Outcome, Round
from benchgrid.results.entrants import CALLABLES
from benchgrid.results.gather import Rows
from benchgrid.results.tables import typed
from benchgrid.tournament.race import Race
from tests.report.synthetic import machine

TIME_LIMIT_S = 20


def outcome(*samples, **changes):
    """Three heats, each with these samples."""
    turns = dict.fromkeys(range(3), sum(samples) / len(samples))
    return Outcome(turns=turns, heats=dict.fromkeys(turns, samples), **changes)


def race(field, rules):
    """`field` has each name's rounds: an outcome, a time, or None where it was not in that one."""
    rounds = {}
    for name, its in field.items():
        for number, one in enumerate(its):
            # A round takes one second, and another passes before the next.
            shared = rounds.setdefault(number, Round(0, number, {}, 2 * number, 2 * number + 1))
            if one is not None:
                shared.outcomes[name] = one if isinstance(one, Outcome) else outcome(one)
    entrants = [Entrant("python", "cpu", n, Launch("", {}, 1), None, Variant(n)) for n in field]
    task = Task(Case("race", {}), "", "callable", Work(samples=10), "")
    return Race(Contest(task, "any", 1, "test-cpu", tuple(entrants), ""), rules, rounds.values())


def tables_of(*jobs, rounds=None, resolution=0.1):
    """One contest. Each job is a field, and those of separate jobs never met."""
    rows, rules = Rows({"race": ""}), Rules(rounds, resolution, TIME_LIMIT_S, 0, 0)
    for field in jobs:
        rows.add_race(race(field, rules), lambda _: {"backend": CALLABLES})
    config = {"rounds": rounds or "auto", "resolution": resolution, "time_limit_s": TIME_LIMIT_S}
    return typed(rows.tables(resolution, pd.DataFrame([machine(config=json.dumps(config))])))
