"""Rough sizes of jobs, for a dry run and for what is asked of a cluster. Never a result."""

from __future__ import annotations

from pathlib import Path
from typing import Iterable, Mapping

from benchgrid.environments.build import built_folder
from benchgrid.errors import Unavailable
from benchgrid.measure.machine import Machine
from benchgrid.plan.plan import Plan, PlannedCase
from benchgrid.plan.schedule import Schedule, Site
from benchgrid.plan.scheduling import make_schedule

_BUILD_S, _IMPORT_S, _GATHER_AND_REPORT_S = 45, 2, 20
_CALLS_PER_ROUND = 8
_FLOPS_PER_S_PER_THREAD, _ELEMENTS_PER_S = 2e10, 5e8
# Starting a cell and compiling it, averaged over frameworks.
_SET_UP_S = {"array": 0.15}
_OTHER_SET_UP_S = 0.8
_FRAMEWORK_BYTES = 3 * 2**30
# Float64 inputs, their copies on the device, temporaries, and the results being checked.
_BYTES_PER_ELEMENT = 48


def job_seconds(plan: Plan, cases: Iterable[PlannedCase], threads: int) -> float:
    def cell_seconds(planned: PlannedCase) -> float:
        call = (planned.work.flops or 0) / (_FLOPS_PER_S_PER_THREAD * threads)
        call += (planned.work.elements or 0) / _ELEMENTS_PER_S
        sampling = max(1.3 * plan.config["budget_s"], _CALLS_PER_ROUND * call)
        return min(
            _SET_UP_S.get(planned.kind, _OTHER_SET_UP_S) + sampling, plan.config["timeout_s"]
        )

    return _IMPORT_S + sum(map(cell_seconds, cases))


def job_bytes(plan: Plan, cases: Iterable[PlannedCase]) -> int:
    largest = max((planned.work.elements or 0 for planned in cases), default=0)
    return _FRAMEWORK_BYTES + (plan.memory_bytes or int(largest * _BYTES_PER_ELEMENT))


_NOT_BUILT = "not built, since this is a dry run"


def forecast(plan: Plan, site: Site, probed: Mapping[str, Machine]) -> str:
    """What a run would do, without building or measuring anything."""
    unbuilt: list[Path] = []

    def only_if_built(recipe: Path, conda_prefix: Path) -> Path:
        folder = built_folder(recipe, conda_prefix)
        if folder is None:
            unbuilt.append(recipe)
            raise Unavailable(_NOT_BUILT)
        return folder

    schedule = make_schedule("", plan, site, probed, only_if_built)
    work = [(job.lane, job.cases) for job in schedule.jobs.values()]
    for index, lane in enumerate(schedule.lanes):
        if lane.refusal and lane.refusal[1] == _NOT_BUILT:
            work += [(index, list(range(len(plan.cases))))] * int(plan.config["rounds"])
    cells = len({(lane, case) for lane, cases in work for case in cases})
    seconds: float = _GATHER_AND_REPORT_S + _BUILD_S * len(unbuilt)
    seconds += sum(_seconds(schedule, lane, cases) for lane, cases in work)
    return (
        f"{len(schedule.lanes) * len(plan.cases):,} cells, of which {cells:,} are to be measured, "
        f"in {len(work):,} timed jobs.\n"
        f"Environments to build: {', '.join(recipe.stem for recipe in unbuilt) or 'none'}.\n"
        f"Estimated time on this machine: about {_duration(seconds)} (a rough guess from sizes)."
    )


def _seconds(schedule: Schedule, lane_index: int, cases: list[int]) -> float:
    lane = schedule.lanes[lane_index]
    threads = schedule.probed[lane.device_kind].threads_for(lane.threads)
    return job_seconds(schedule.plan, (schedule.plan.cases[index] for index in cases), threads)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"
