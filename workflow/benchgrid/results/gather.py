"""Raw files joined onto the plan, so that every cell has a row whatever became of it."""

from __future__ import annotations

import datetime
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchgrid.cells import DTYPE_BYTES, Status
from benchgrid.errors import UserError
from benchgrid.files import atomically, read_json
from benchgrid.locations import RESULTS, SCHEDULE
from benchgrid.measure.machine import Machine
from benchgrid.plan.config import as_yaml
from benchgrid.plan.plan import PlannedCase
from benchgrid.plan.raw import Record, lane_files, missing_rounds
from benchgrid.plan.schedule import Lane, Schedule
from benchgrid.results.rounds import combine_rounds
from benchgrid.results.schema import MACHINES, ROW_COLUMNS, SUMMARY
from benchgrid.results.tables import Tables, write_tables

_ROUND_COLUMNS = ["round", "calls", "started_at", "finished_at"]


@dataclass
class Gathered:
    schedule: Schedule
    run: Path
    # False if a round that should have a file has none, so that the next run makes it.
    complete: bool = True
    files: list[str] = field(default_factory=list)
    _rows: dict[tuple[Any, ...], dict[str, Any]] = field(default_factory=dict)
    # For each stored round: its row's number, the values of _ROUND_COLUMNS, and its samples.
    _rounds: list[tuple[Any, ...]] = field(default_factory=list)
    _machines: dict[str, dict[str, Any]] = field(default_factory=dict)

    def add_lane(self, lane: Lane) -> None:
        plan, probed = self.schedule.plan, self.schedule.probed[lane.device_kind]
        stores = [] if lane.refusal else lane_files(self.schedule, lane, self.run)
        for planned in plan.cases:
            found = [(files, files.read(planned)) for files in stores]
            found = [(files, records) for files, records in found if records]
            missing = missing_rounds([records for _, records in found], int(plan.config["rounds"]))
            failure = lane.refusal
            if missing and not failure:
                self.complete = False
                failure = (Status.CRASHED, f"round {missing[0]} has no result; run it again")
            if failure:
                self._add(
                    lane, planned, probed, [{"status": failure[0].value, "reason": failure[1]}]
                )
                continue
            for files, records in found:
                self._add(lane, planned, files.machine, list(records.values()))
                self.files += [
                    str(path) for n, path in files.paths(planned).items() if n in records
                ]

    def _add(
        self, lane: Lane, planned: PlannedCase, machine: Machine, records: list[Record]
    ) -> None:
        case, work, environment = planned.case, planned.work, self.schedule.environment(lane)
        threads = machine.threads_for(lane.threads)
        params = json.dumps(case.params, sort_keys=True)
        cell = (case.workload, params, case.phase, environment.name, lane.device, lane.dtype)
        key = (*cell, threads, machine.name)
        if key in self._rows:
            return  # on this node, `all` is a count that was also asked for
        row = {**dict(zip(ROW_COLUMNS, key)), **combine_rounds(records)}
        elements = row.pop("elements") if work.elements is None else work.elements
        row.update(
            backend=environment.backend.name,
            description=self.schedule.plan.descriptions[case.workload],
            data=work.data,
            flops=work.flops,
            bytes=work.bytes or (elements or 0) * DTYPE_BYTES[lane.dtype] or None,
        )
        if row["status"] == Status.OK:
            row["samples_per_s"] = work.samples and work.samples / row["median_s"]
            for one in records:
                values = (
                    one["round"],
                    one["calls_per_sample"],
                    one["started_at"],
                    one["finished_at"],
                )
                self._rounds.append((len(self._rows), *values, np.array(one["per_call_s"])))
        self._rows[key] = row
        self._note_machine(lane, machine, records)

    def _note_machine(self, lane: Lane, machine: Machine, records: list[Record]) -> None:
        noted = self._machines.setdefault(
            machine.name, {"machine": machine, "peaks": {}, "software": {}, "span": []}
        )
        times = [one[end] for one in records for end in ("started_at", "finished_at") if end in one]
        if times:
            noted["span"] = [min([*times, *noted["span"]]), max([*times, *noted["span"]])]
        if lane.installation is None:
            return
        environment, last = self.schedule.environment(lane), records[-1]
        if lane.device == "cpu":
            noted["peaks"][lane.dtype, lane.threads] = lane
        software = noted["software"].setdefault(
            (environment.name, lane.device),
            {
                "environment": environment.name,
                "device": lane.device,
                "backend": environment.backend.name,
                **dict.fromkeys(["framework_version", "python", "numpy"]),
                **dict.fromkeys(["blas", "blas_kernel", "cuda", "cudnn"]),
                "variables": environment.variables,
                "recipe": lane.installation.resolved_recipe,
            },
        )
        seen = {**last, **last.get("observed", {})}
        software.update({name: seen.get(name) for name, old in software.items() if old is None})

    def tables(self) -> Tables:
        summary = pd.DataFrame(list(self._rows.values()), columns=SUMMARY.names)
        machines = [self._machine_row(**noted) for noted in self._machines.values()]
        return Tables(
            summary, self._samples(summary), pd.DataFrame(machines, columns=MACHINES.names)
        )

    def _samples(self, summary: pd.DataFrame) -> pd.DataFrame:
        rounds = pd.DataFrame(self._rounds, columns=["row", *_ROUND_COLUMNS, "seconds"])
        counts = rounds["seconds"].map(len).to_numpy(dtype=int)
        of_round = np.repeat(np.arange(len(rounds)), counts)
        # As categories, since there can be millions of rows.
        keys = summary[ROW_COLUMNS].astype("category").astype({"threads": "int64"})
        samples = keys.iloc[rounds["row"].to_numpy(dtype=int)[of_round]].reset_index(drop=True)
        for column in _ROUND_COLUMNS:
            samples[column] = rounds[column].to_numpy()[of_round]
        samples["sample"] = np.arange(len(of_round)) - (np.cumsum(counts) - counts)[of_round]
        samples["seconds"] = np.concatenate([np.empty(0), *rounds["seconds"]])
        return samples

    def _machine_row(
        self, machine: Machine, peaks: dict[Any, Lane], software: dict[Any, Any], span: list[float]
    ) -> dict[str, Any]:
        files = {self.run / self.schedule.peaks_file(lane, machine) for lane in peaks.values()}
        measured = [one for one in map(read_json, sorted(files)) if one and "flops_per_s" in one]
        dates = [datetime.datetime.fromtimestamp(round(end), datetime.UTC) for end in span]
        return {
            **vars(machine),
            "machine": machine.name,
            "gpus": json.dumps(machine.gpus),
            "peaks": json.dumps(measured),
            "software": json.dumps(list(software.values())),
            "config": as_yaml(self.schedule.plan.config),
            "benchgrid_version": self.schedule.plan.version,
            "run_id": self.schedule.site.run_id,
            **dict(zip(["measured_from", "measured_until"], [date.isoformat() for date in dates])),
        }

    def recipes(self) -> dict[str, str]:
        """A file name for each environment that was found, and its resolved recipe."""
        return {
            ".".join(self.schedule.lane_name(lane, self.schedule.probed["cpu"]).split(".")[:2]): (
                lane.installation.resolved_recipe
            )
            for lane in self.schedule.lanes
            if lane.installation
        }


def _gathered(schedule: Schedule, run: Path) -> Gathered:
    gathered = Gathered(schedule, run)
    for lane in schedule.lanes:
        gathered.add_lane(lane)
    return gathered


def gather(run: Path) -> Tables:
    """The tables of a run's raw results, which may have been measured on another host."""
    schedule = Schedule.read(run)
    if schedule is None:
        raise UserError(
            f"{run}: there is no {SCHEDULE} that this benchgrid can read. "
            "Name the folder that holds results/, and copy all of it."
        )
    return _gathered(schedule, run).tables()


def gather_and_write(schedule: Schedule) -> Gathered:
    gathered = _gathered(schedule, Path())
    tables = gathered.tables()
    if schedule.plan.offline_runs:
        from benchgrid.results.merge import merge_tables

        tables = merge_tables([tables, *(gather(Path(run)) for run in schedule.plan.offline_runs)])
    write_tables(Path(), tables)
    recipes = gathered.recipes()
    for stale in (RESULTS / "envs").glob("*.yaml"):
        stale.unlink()
    for name, recipe in recipes.items():
        with atomically(RESULTS / "envs" / f"{name}.yaml") as partial:
            partial.write_text(recipe, encoding="utf-8")
    return gathered
