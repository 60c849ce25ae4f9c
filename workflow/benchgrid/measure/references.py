"""The inputs and the right answer of each case, which all its entrants share."""

from __future__ import annotations

import dataclasses
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

from benchgrid import plugins
from benchgrid.cells import Status
from benchgrid.files import changed_files, digest
from benchgrid.measure.processes import Process, Worker, attend
from benchgrid.measure.system import memory_limit, usable_cpus
from benchgrid.records import Launch, Result, Rules, Task, read_record, write_record

_MOST_SAVED_INPUT_BYTES = 4 * 2**30
# Rough needs of memory, which decide how many cases are computed side by side.
_BYTES_PER_ELEMENT, _SIDE_BY_SIDE_BYTES, _LARGEST_GROUP = 12, 3 * 2**30, 16


@dataclass(frozen=True)
class Reference:
    # The hash of a plugin's inputs.
    inputs: str
    expected: dict[str, Any]
    imported: dict[str, str]


@dataclass(frozen=True)
class Folders:
    references: Path
    # Saved inputs and compiled code, which only this race needs.
    inputs: Path
    logs: Path

    def files(self, task: Task) -> dict[str, str]:
        name = f"{task.key}.json"
        return {"reference": str(self.references / name), "inputs": str(self.inputs / name)}


def make_references(
    tasks: Sequence[Task], rules: Rules, folders: Folders, user_files: Sequence[str] = ()
) -> dict[str, Result]:
    """By task: an ok result with what the reference imported, or else every entrant's failure."""
    folders.inputs.mkdir(parents=True, exist_ok=True)
    room = min(_MOST_SAVED_INPUT_BYTES, shutil.disk_usage(folders.inputs).free // 4)
    stored = {}
    for task in tasks:
        found = read_record(Path(folders.files(task)["reference"]), Reference)
        if found and not changed_files(found.imported):
            stored[task.key] = found

    def order(task: Task) -> dict[str, Any]:
        known = stored[task.key].inputs if task.key in stored else None
        saved = folders.files(task)["inputs"]
        return {"do": "compute", "known": known, "saved": saved, "room_bytes": room}

    results = {task.key: refusal for task in tasks if (refusal := _too_large(task, rules))}
    fitting = [task for task in tasks if task.key not in results]
    for task, process in _in_workers(fitting, order, rules, folders.logs, user_files):
        if process.reply:
            stored[task.key] = Reference(**process.reply, imported=process.imported)
            write_record(Path(folders.files(task)["reference"]), stored[task.key])
        if process.failure:
            results[task.key] = _failed(process.failure, process.imported)
        else:
            results[task.key] = Result(Status.OK, imported=stored[task.key].imported)
    return results


def with_inputs_in_keys(
    tasks: Sequence[Task], rules: Rules, user_files: Sequence[str]
) -> list[Task]:
    """A plugin's `inputs` may read anything, so only making them shows whether they changed."""
    own = [task for task in tasks if plugins.is_plugin(task.source) and not _too_large(task, rules)]
    with tempfile.TemporaryDirectory() as logs:
        made = _in_workers(own, lambda _: {"do": "fingerprint"}, rules, Path(logs), user_files)
        # Inputs that cannot be made here are like none before them.
        found = {task.key: one.reply.get("inputs") or os.urandom(8).hex() for task, one in made}
    return [
        dataclasses.replace(task, key=digest(task.key, found[task.key]))
        if task.key in found
        else task
        for task in tasks
    ]


def _in_workers(
    tasks: Sequence[Task],
    order: Callable[[Task], dict[str, Any]],
    rules: Rules,
    logs: Path,
    user_files: Sequence[str],
) -> Iterator[tuple[Task, Process]]:
    cores = len(usable_cpus())
    service = "benchgrid.measure.reference_service:ReferenceService"
    # Idle BLAS threads would spin on the cores that another reference could use.
    launch = Launch(service, {}, cores, None, {"OPENBLAS_THREAD_TIMEOUT": "4"}, tuple(user_files))
    timeout_s = max(10 * rules.timeout_s, 60)  # NumPy in float64 can be far slower than a framework
    # A group lasts as long as its slowest, so the large ones go together.
    waiting = sorted(tasks, key=lambda task: -(task.work.elements or 0))
    if not waiting:
        return
    with Worker(launch, logs / f"references.{os.getpid()}.log", rules.memory_bytes) as worker:
        room, alone = min(_SIDE_BY_SIDE_BYTES, worker.memory_limit / 4), set()
        while waiting:
            count = int(room // (_BYTES_PER_ELEMENT * (waiting[0].work.elements or 1) + 2**26))
            count = 1 if waiting[0].key in alone else max(1, min(count, _LARGEST_GROUP))
            group, waiting = waiting[:count], waiting[count:]
            children = {
                worker.open(task, logs / "references" / f"{task.key}.log", timeout_s): task
                for task in group
            }
            orders = {
                child: {**order(task), "case": vars(task.case), "source": task.source}
                for child, task in children.items()
            }
            attend(orders, cores)
            for child, task in children.items():
                child.close()
                if (
                    len(group) > 1
                    and child.failure
                    and child.failure.status is Status.OUT_OF_MEMORY
                ):
                    alone.add(task.key)
                    waiting.insert(0, task)
                else:
                    yield task, child


def _too_large(task: Task, rules: Rules) -> Result | None:
    least = 8 * (task.work.elements or 0) if task.kind == "array" else 0
    if least <= 2**20 or least <= (limit := memory_limit(rules.memory_bytes)):
        return None
    reason = f"its arrays take {least / 2**30:,.1f} GiB, and {limit / 2**30:,.1f} GiB can be used"
    return _failed(Result(Status.OUT_OF_MEMORY, reason, passing=True), {})


def _failed(failure: Result, imported: dict[str, str]) -> Result:
    status = failure.status if failure.status is Status.OUT_OF_MEMORY else Status.CRASHED
    reason = f"the float64 reference failed: {failure.reason}"
    return Result(status, reason, failure.passing, imported=imported)
