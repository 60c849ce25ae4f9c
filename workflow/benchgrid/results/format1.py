"""The raw files of results format 1, as an offline host of that release leaves them."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from benchgrid.measure.machine import Machine
from benchgrid.model.cells import Status
from benchgrid.model.contests import Contest, Entrant, Task
from benchgrid.model.files import digest, read_json
from benchgrid.model.format2 import upgraded_outcome
from benchgrid.model.locations import RAW, WORK
from benchgrid.model.outcomes import Failure, Outcome, Round
from benchgrid.model.records import converter
from benchgrid.results.gather import Rows
from benchgrid.results.tables import Tables, migrated


def gather(run: Path) -> Tables | None:
    """None unless `run` has a schedule of that format."""
    schedule = read_json(run / WORK / "schedule.json")
    if not isinstance(schedule, dict) or schedule.get("format") != 1:
        return None
    plan, run_id = schedule["plan"], schedule["site"]["run_id"]
    rows, machines = Rows(plan["descriptions"]), {}
    met = map(read_json, sorted((run / RAW).glob("*/machine.json")))
    others = [Machine(**one) for one in met if one and schedule["site"]["on_cluster"]]
    for lane in schedule["lanes"]:
        probed = Machine(**schedule["probed"][lane["device"][:3]])
        its_machines = {one.name: one for one in [probed, *others]}
        machines.update(its_machines)
        for task in converter.structure(plan["cases"], list[Task]):
            _add_cell(rows, run, plan, lane, task, list(its_machines.values()))
    with_peaks = (
        (machine, list(map(read_json, sorted((run / RAW / name).glob(f"peaks.*.{run_id}.json")))))
        for name, machine in machines.items()
    )
    summary = rows.summary()
    hardware = rows.machines(with_peaks, plan["config"], plan["version"]).assign(run_id=run_id)
    samples = rows.samples(summary).assign(heat=None)
    return migrated({"summary": summary, "samples": samples, "machines": hardware}, 1)


def _add_cell(
    rows: Rows, run: Path, plan: Any, lane: Any, task: Task, machines: list[Machine]
) -> None:
    environment = plan["environments"][lane["environment"]]
    entrant = Entrant(environment["name"], lane["device"], "only")
    software = {"backend": environment["backend"]["name"], "variables": environment["variables"]}
    software["recipe"] = (lane["installation"] or {}).get("resolved_recipe")
    words = (environment["name"], lane["device"], lane["dtype"])
    safe = ".".join(re.sub(r"[^A-Za-z0-9_]+", "-", word).strip("-") or "x" for word in words)
    found = []
    for machine in machines:
        threads = machine.threads_for(lane["threads"])
        folder = run / RAW / machine.name / f"{safe}.{threads}t.{digest(lane['key'])[:8]}"
        name = digest(lane["key"], task.key, environment["code"][task.kind], machine.name, threads)
        numbers = range(1, int(plan["config"]["rounds"]) + 1)
        rounds: list[Round] = []
        for record in filter(None, (read_json(folder / f"{name}.{n}.json") for n in numbers)):
            rounds.append(_round(record))
            if record["status"] != Status.OK:
                break
        found.append((Contest(task, lane["dtype"], threads, machine.name, (), ""), rounds))
    for contest, rounds in [one for one in found if one[1]] or found[:1]:
        status, reason = lane["refusal"] or (Status.CRASHED, "it has no result; run it again")
        failure = None if rounds else Outcome(Failure(Status(status), reason))
        rows.add(contest, entrant, software, rounds, failure)


def _round(record: dict[str, Any]) -> Round:
    versions = {key: record.get(key) for key in ("framework_version", "python", "numpy")}
    renamed = {
        "heats": {0: record["per_call_s"]} if "per_call_s" in record else {},
        "observed": {**versions, **record.get("observed", {})},
    }
    outcome = converter.structure(upgraded_outcome({**record, **renamed}), Outcome)
    return Round(0, record["round"], {"only": outcome}, record["started_at"], record["finished_at"])
