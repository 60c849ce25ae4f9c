"""Stored rounds joined onto the plan, so that every cell has a row whatever became of it."""

from __future__ import annotations

import datetime
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchgrid.judge import standings
from benchgrid.judge.standings import Standings
from benchgrid.measure.machine import Machine
from benchgrid.model.cells import DTYPE_BYTES, Status
from benchgrid.model.files import digest, read_json
from benchgrid.model.records import Contest, Entrant, Result, Round, Rules
from benchgrid.plan.config import as_yaml
from benchgrid.plan.schedule import Schedule
from benchgrid.plan.store import Store
from benchgrid.results import verdicts
from benchgrid.results.rounds import combine_rounds
from benchgrid.results.schema import CONTEST_COLUMNS, MACHINES, ROW_COLUMNS, SUMMARY
from benchgrid.results.tables import Tables

_ROUND_COLUMNS = ["round", "calls", "started_at", "finished_at"]
_SELF_CHECKED = "the code was checked only against itself, so give it a `reference`"
_SOFTWARE = ["framework_version", "python", "numpy", "blas", "blas_kernel", "cuda", "cudnn"]


@dataclass
class Rows:
    """The tables in the making."""

    descriptions: Mapping[str, str]
    _cells: list[dict[str, Any]] = field(default_factory=list)
    # For each result: its row's number, the values of _ROUND_COLUMNS, its samples and their heats.
    _rounds: list[tuple[Any, ...]] = field(default_factory=list)
    _software: dict[str, dict[tuple[str, str], Any]] = field(default_factory=dict)
    _moments: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def add(
        self,
        contest: Contest,
        entrant: Entrant,
        software: Mapping[str, Any],
        rounds: Sequence[Round],
        failure: Result | None = None,
    ) -> int:
        """Returns the row's number. `software` has its backend, variables and any recipe."""
        case, work = contest.task.case, contest.task.work
        rounds = [one for one in rounds if entrant.key in one.results]
        results = [one.results[entrant.key] for one in rounds] + ([failure] if failure else [])
        names = (case.workload, json.dumps(case.params, sort_keys=True), case.phase)
        setting = (entrant.environment, entrant.device, contest.dtype, contest.threads)
        row: dict[str, Any] = dict(
            zip(ROW_COLUMNS, (*names, *setting, contest.machine)), **combine_rounds(results)
        )
        elements = row.pop("elements") if work.elements is None else work.elements
        row.update(
            backend=software["backend"],
            implementation=entrant.variant.name,
            data_files=work.files,
            family=work.family,
            description=self.descriptions[case.workload],
            data=work.data,
            flops=work.flops,
            bytes=work.bytes or (elements or 0) * DTYPE_BYTES.get(contest.dtype, 0) or None,
        )
        if row.get("view"):
            row.update(flops=None, bytes=None)  # or it would seem to move terabytes a second
        if row["status"] == Status.OK:
            row["samples_per_s"] = work.samples and work.samples / row["median_s"]
            for number, (one, result) in enumerate(zip(rounds, results), 1):
                heats = np.repeat(list(result.heats), list(map(len, result.heats.values())))
                values = (number, result.calls_per_sample, one.started_at, one.finished_at)
                self._rounds.append((len(self._cells), *values, np.array(result.samples), heats))
        self._cells.append(row)
        self._moments[contest.machine] += [t for r in rounds for t in (r.started_at, r.finished_at)]
        known = self._software.setdefault(contest.machine, {})
        if software.get("recipe") and not entrant.refusal:
            place = {
                "environment": entrant.environment,
                "device": entrant.device,
                "backend": software["backend"],
            }
            seen = known.setdefault(setting[:2], {**place, **dict.fromkeys(_SOFTWARE), **software})
            seen.update({key: seen[key] or results[-1].observed.get(key) for key in _SOFTWARE})
        return len(self._cells) - 1

    def add_contest(
        self,
        contest: Contest,
        stored: Sequence[Round],
        rules: Rules,
        software: Callable[[Entrant], Mapping[str, Any]],
    ) -> list[Standings[int]]:
        """A row for each entrant. Returns their standings by row, if any is ok."""
        counted = standings.counted_rounds(contest, stored, rules)
        latest, timed, ways = standings.latest_results(stored), {}, set()
        for entrant in contest.entrants:
            failure = entrant.refusal or _failure(latest.get(entrant.key), counted, entrant)
            row = self.add(contest, entrant, software(entrant), counted, failure)
            if failure is None:
                timed[entrant.key] = row
                ways.add(self._cells[row]["implementation"] or "portable")
        # Another implementation that agrees with it is a check.
        is_own = ways == {"portable"} or (contest.task.kind == "callable" and len(ways) == 1)
        if contest.task.checks_itself and is_own:
            for cell in (self._cells[row] for row in timed.values()):
                cell["warning"] = "; ".join(filter(None, [_SELF_CHECKED, cell["warning"]]))
        return [_by_row(timed, counted, rules)] if timed else []

    def summary(self) -> pd.DataFrame:
        summary = pd.DataFrame(self._cells, columns=SUMMARY.names)
        return summary.assign(implementation=verdicts.implementations(summary))

    def samples(self, summary: pd.DataFrame) -> pd.DataFrame:
        rounds = pd.DataFrame(self._rounds, columns=["row", *_ROUND_COLUMNS, "seconds", "heat"])
        counts = rounds["seconds"].map(len).to_numpy(dtype=int)
        of_round = np.repeat(np.arange(len(rounds)), counts)
        # As categories, since there can be millions of rows.
        keys = (
            summary[[*ROW_COLUMNS, "implementation"]]
            .astype("category")
            .astype({"threads": "int64"})
        )
        samples = keys.iloc[rounds["row"].to_numpy(dtype=int)[of_round]].reset_index(drop=True)
        for column in _ROUND_COLUMNS:
            samples[column] = rounds[column].to_numpy()[of_round]
        samples["sample"] = np.arange(len(of_round)) - (np.cumsum(counts) - counts)[of_round]
        samples["seconds"] = np.concatenate([np.empty(0), *rounds["seconds"]])
        samples["heat"] = np.concatenate([np.empty(0, int), *rounds["heat"]])
        return samples

    def machines(
        self, found: Iterable[tuple[Machine, list[Any]]], config: Mapping[str, Any], version: str
    ) -> pd.DataFrame:
        """`found` has each machine with its peaks. One that has no row here is left out."""
        rows = {}
        for machine, peaks in (one for one in found if one[0].name in self._software):
            moments = self._moments[machine.name]
            span = [min(moments), max(moments)] if moments else []
            dates = [datetime.datetime.fromtimestamp(round(end), datetime.UTC) for end in span]
            peaks = [one for one in peaks if one and "flops_per_s" in one]
            rows[machine.name] = {
                **vars(machine),
                "machine": machine.name,
                "gpus": json.dumps(machine.gpus),
                "peaks": json.dumps([one for one in peaks if "device" not in one]),
                "gpu_peaks": json.dumps([one for one in peaks if "device" in one]),
                "software": json.dumps(list(self._software[machine.name].values())),
                "config": as_yaml(config),
                "benchgrid_version": version,
                "run_id": digest(span[:1])[:12],
                **dict(zip(["measured_from", "measured_until"], (d.isoformat() for d in dates))),
            }
        return pd.DataFrame(list(rows.values()), columns=MACHINES.names)


def gather(schedule: Schedule, store: Store) -> Tables:
    plan, rules = schedule.plan, schedule.plan.rules
    rows, environments = Rows(plan.descriptions), {one.name: one for one in plan.environments}
    contests: list[Standings[int]] = []
    peaks_files: dict[str, dict[Path, None]] = defaultdict(dict)

    def software(entrant: Entrant) -> dict[str, Any]:
        environment = environments[entrant.environment]
        found = schedule.installations[environment.name].get(entrant.device[:3])
        return {
            "backend": environment.backend.name,
            "variables": environment.variables,
            "inherited": environment.inherited,
            **({"recipe": found.resolved_recipe} if found else {}),
        }

    for _, _, contest, stored in store.contests(schedule):
        peaks_files[contest.machine].update(dict.fromkeys(store.peaks_files(contest)))
        contests += rows.add_contest(contest, stored, rules, software)
    summary = rows.summary()
    summary, judged = verdicts.judged(summary, _across_nodes(summary, contests, rules))
    machines = [machine for node in schedule.nodes for machine in store.machines(schedule, node)]
    with_peaks = ((one, list(map(read_json, peaks_files[one.name]))) for one in machines)
    machine_rows = rows.machines(with_peaks, plan.config, plan.version)
    return Tables(summary, judged, rows.samples(summary), machine_rows)


def _failure(latest: Result | None, counted: Sequence[Round], entrant: Entrant) -> Result | None:
    if latest and latest.status is not Status.OK:
        return latest
    if not any(entrant.key in one.results for one in counted):
        return Result(Status.CRASHED, "it has no round of its current code; run it again")
    return None


def _by_row(timed: Mapping[str, int], rounds: Sequence[Round], rules: Rules) -> Standings[int]:
    found = standings.standings(list(timed), rounds, rules)
    gaps, aside = ({timed[k]: gap for k, gap in one.items()} for one in (found.gaps, found.aside))
    return Standings(timed[found.fastest], gaps, found.paired, aside)


def _across_nodes(summary: pd.DataFrame, races: verdicts.Judged, rules: Rules) -> verdicts.Judged:
    """A cluster's CPU and GPU nodes may be alike, and then one contest was raced in two jobs."""
    contest = summary.groupby(CONTEST_COLUMNS, sort=False).ngroup().to_numpy()
    parts = np.bincount([contest[one.fastest] for one in races], minlength=len(summary))
    if not (parts > 1).any():
        return races
    apart = verdicts.unpaired_standings(summary, rules.resolution)
    whole = [one for one in races if parts[contest[one.fastest]] == 1]
    return whole + [one for one in apart if parts[contest[one.fastest]] > 1]
