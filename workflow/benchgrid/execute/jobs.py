"""The two kinds of job that start workers: the references, and one round of one lane."""

from __future__ import annotations

import shutil
import sys
import time
from pathlib import Path
from typing import Iterator

from benchgrid.cells import Status, Target
from benchgrid.environments.interpreter import entering
from benchgrid.errors import UserError
from benchgrid.execute.locks import machine_to_ourselves
from benchgrid.files import check_disk, read_json, write_json
from benchgrid.locations import LOGS, RESULTS, Attempt
from benchgrid.measure import bench
from benchgrid.measure.connection import Launch
from benchgrid.measure.gpus import other_users, visible_gpus
from benchgrid.measure.machine import Machine, this_machine
from benchgrid.measure.supervisor import Outcome, Supervisor
from benchgrid.plan.plan import PlannedCase
from benchgrid.plan.raw import LaneFiles, machine_file
from benchgrid.plan.schedule import RAW_FORMAT_VERSION, Lane, Schedule
from benchgrid.plan.sources import file_digest

_MOST_SAVED_INPUT_BYTES = 4 * 2**30


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def announce(schedule: Schedule) -> None:
    unavailable = {
        (schedule.environment(lane).name, lane.refusal[1])
        for lane in schedule.lanes
        if lane.refusal
        and lane.refusal[0] is Status.UNAVAILABLE
        and not schedule.probed[lane.device_kind].refusal(lane.device, lane.threads)
    }
    for name, reason in sorted(unavailable):
        say(f"{name} is unavailable: {reason}")
    cells = {(job.lane, case) for job in schedule.jobs.values() for case in job.cases}
    total = len(schedule.lanes) * len(schedule.plan.cases)
    say(f"{total:,} cells; {len(cells):,} to measure, in {len(schedule.jobs):,} timed jobs")


def make_references(schedule: Schedule) -> None:
    _check_sources(schedule)
    plan = schedule.plan
    needed = sorted({index for job in schedule.jobs.values() for index in job.cases})
    say(f"Computing inputs and float64 references for {len(needed):,} cases")
    # NumPy in float64 can be far slower than a framework.
    timeout_s = max(10 * plan.config["timeout_s"], 60)
    room = min(_MOST_SAVED_INPUT_BYTES, shutil.disk_usage(RESULTS).free // 4)
    with Supervisor(bench.reference_launch(plan.memory_bytes, plan.plugins)) as supervisor:
        tasks = []
        for planned in (plan.cases[index] for index in needed):
            log = LOGS / "references" / f"{schedule.reference_file(planned).stem}.log"
            task = _task(schedule, planned, log)
            least_bytes = 8 * (planned.work.elements or 0) if planned.kind == "array" else 0
            if least_bytes <= supervisor.memory_limit:
                tasks.append(task)
                continue
            reason = (
                f"its arrays take {least_bytes / 2**30:,.1f} GiB, "
                f"and {supervisor.memory_limit / 2**30:,.1f} GiB can be used"
            )
            bench.fail_reference(task, Outcome(Status.OUT_OF_MEMORY, reason))
        bench.make_references(supervisor, tasks, timeout_s, room)


def measure_job(schedule: Schedule, name: str) -> None:
    _check_sources(schedule)
    job, machine = schedule.jobs[name], this_machine()
    lane, config = schedule.lanes[job.lane], schedule.plan.config
    files = LaneFiles(schedule, lane, machine)
    write_json(machine_file(machine), vars(machine))
    label = f"round {job.round}/{config['rounds']}  {schedule.lane_name(lane, machine)}"
    # On a cluster, this node may be unlike the one that was probed.
    refusal = machine.refusal(lane.device, lane.threads)
    gpu = None if refusal or lane.device == "cpu" else visible_gpus()[int(lane.device[4:])]
    launch = _launch(schedule, lane, machine, gpu.uuid if gpu else "")

    with machine_to_ourselves(say), Supervisor(launch) as supervisor:
        warning = other_users(gpu) if gpu else None
        if warning:
            say(f"Warning: {warning}")
        cases = [schedule.plan.cases[index] for index in job.cases]
        due = [planned for planned in cases if not _settled(files, planned, job.round)]
        paths = [files.paths(planned)[job.round] for planned in due]
        outcomes: Iterator[tuple[int, Outcome]]
        if refusal:
            outcomes = enumerate([Outcome(Status.UNAVAILABLE, refusal)] * len(due))
        else:
            _measure_peaks(schedule, lane, machine)
            logs = [LOGS / "cells" / files.folder.name / f"{path.stem}.log" for path in paths]
            tasks = [_task(schedule, planned, log) for planned, log in zip(due, logs)]
            outcomes = bench.measure_rounds(
                supervisor, tasks, config["budget_s"], config["timeout_s"]
            )
        shown = None
        for done, (position, outcome) in enumerate(outcomes, len(cases) - len(due) + 1):
            if outcome.status is not Status.OK:
                check_disk(RESULTS)
            case, now = due[position].case, time.time()
            record = {
                "format": RAW_FORMAT_VERSION,
                "case": vars(case),
                "environment": schedule.environment(lane).name,
                "round": job.round,
                "status": outcome.status,
                "reason": outcome.reason,
                "started_at": now,
                "finished_at": now,
                **outcome.values,
                "warning": warning or outcome.values.get("warning"),
            }
            write_json(paths[position], record)
            if outcome.reason is None or outcome.reason != shown:
                say(f"{label}  [{done}/{len(cases)}]  {case}: {_brief(outcome)}")
            shown = outcome.reason


def _settled(files: LaneFiles, planned: PlannedCase, number: int) -> bool:
    """Whether this round is stored already, or an earlier one failed."""
    return any(
        record["status"] != Status.UNAVAILABLE if its == number else record["status"] != Status.OK
        for its, record in files.read(planned).items()
        if its <= number
    )


def _brief(outcome: Outcome) -> str:
    if outcome.status is not Status.OK:
        return f"{outcome.status.value} ({outcome.reason})"
    times = sorted(outcome.values["per_call_s"])
    return f"{times[len(times) // 2] * 1e3:.4g} ms"


def _task(schedule: Schedule, planned: PlannedCase, log: Path) -> bench.Task:
    inputs = Attempt(schedule.attempt).inputs / f"{planned.key}.json"
    reference = schedule.reference_file(planned)
    return bench.Task(
        planned.case, planned.source, planned.kind, reference, inputs, log, planned.work.elements
    )


def _launch(schedule: Schedule, lane: Lane, machine: Machine, gpu_uuid: str) -> Launch:
    environment, installation = schedule.environment(lane), lane.installation
    assert installation is not None
    variables = {"PYTHONPATH": schedule.site.pythonpath}
    if installation.folder:
        variables = entering(Path(installation.folder))
    return bench.cell_launch(
        environment.backend,
        Target(lane.device_kind, lane.dtype, machine.threads_for(lane.threads)),
        {**variables, **environment.variables, "CUDA_VISIBLE_DEVICES": gpu_uuid},
        python=installation.python,
        memory_bytes=schedule.plan.memory_bytes,
        user_files=schedule.plan.plugins,
    )


def _measure_peaks(schedule: Schedule, lane: Lane, machine: Machine) -> None:
    path = schedule.peaks_file(lane, machine)
    if lane.device != "cpu" or lane.dtype not in ("float32", "float64") or read_json(path):
        return
    request = {"dtype": lane.dtype, "threads": machine.threads_for(lane.threads)}
    launch = Launch("benchgrid.measure.peaks:PeaksService", {}, machine.threads_for(lane.threads))
    with Supervisor(launch) as supervisor:
        outcome = supervisor.run(request, 120, LOGS / f"{path.stem}.log")
    write_json(path, {**request, **outcome.values})


def _check_sources(schedule: Schedule) -> None:
    """Results are filed under the hashes taken at the start, so the code must not have moved on."""
    for name, planned_digest in schedule.plan.files.items():
        if not Path(name).is_file() or file_digest(Path(name)) != planned_digest:
            raise UserError(f"{name} changed during the run. Run the same command again.")
