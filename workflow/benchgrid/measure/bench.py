"""The two requests that a supervisor makes: a case's reference, and one round of a cell."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from benchgrid.backends.catalog import BackendSpec
from benchgrid.cells import Case, Status, Target
from benchgrid.files import check_disk, read_json, write_json
from benchgrid.measure.connection import Launch
from benchgrid.measure.supervisor import Outcome, Request, Supervisor
from benchgrid.measure.system import usable_cpus

# Rough needs of memory, which decide how many cases share a worker at once.
_PROCESS_BYTES, _CELL_BYTES_PER_ELEMENT, _REFERENCE_BYTES_PER_ELEMENT = 2**27, 8, 12


@dataclass(frozen=True)
class Task:
    """A case, with all that a worker needs in order to find it."""

    case: Case
    source: str
    kind: str
    reference: Path
    inputs: Path
    log: Path
    # The entries of its arrays, if they are known.
    elements: float | None = None

    def request(self, bytes_per_element: float, **more: Any) -> Request:
        content = {"case": vars(self.case), "source": self.source, "kind": self.kind, **more}
        content.update(reference=str(self.reference), inputs=str(self.inputs))
        needed = bytes_per_element * (self.elements or math.inf)
        return Request(content, self.log, _PROCESS_BYTES + needed)


def reference_launch(memory_bytes: int | None = None, user_files: Sequence[str] = ()) -> Launch:
    return Launch(
        "benchgrid.measure.reference_service:ReferenceService",
        {},
        len(usable_cpus()),
        # Idle BLAS threads would spin on the cores that another reference could use.
        variables={"OPENBLAS_THREAD_TIMEOUT": "4"},
        memory_bytes=memory_bytes,
        user_files=user_files,
    )


def cell_launch(
    backend: BackendSpec, target: Target, variables: Mapping[str, str | None], **options: Any
) -> Launch:
    return Launch(
        "benchgrid.measure.cell:CellService",
        {
            "source": backend.source,
            "class_name": backend.class_name,
            "target": dataclasses.asdict(target),
        },
        target.threads,
        variables={**backend.variables, **variables},
        **options,
    )


def make_references(
    supervisor: Supervisor, tasks: Sequence[Task], timeout_s: float, room_bytes: int = 0
) -> None:
    """Store each reference, or why there is none, and save up to `room_bytes` of slow inputs."""
    known = {task.reference for task in tasks if "expected" in (read_json(task.reference) or {})}
    due = [task for task in tasks if room_bytes or task.reference not in known]
    # A group lasts as long as its slowest, so the large ones go together.
    due.sort(key=lambda task: -(task.elements or 0))
    requests = [
        task.request(
            _REFERENCE_BYTES_PER_ELEMENT, compute=task.reference not in known, room_bytes=room_bytes
        )
        for task in due
    ]
    for position, outcome in supervisor.run_all(requests, timeout_s):
        task = due[position]
        if "expected" in outcome.values:
            write_json(task.reference, {"expected": outcome.values["expected"]})
        elif task.reference not in known:
            check_disk(task.reference.parent)
            fail_reference(task, outcome)


def fail_reference(task: Task, outcome: Outcome) -> None:
    status = outcome.status if outcome.status is Status.OUT_OF_MEMORY else Status.CRASHED
    reason = f"the float64 reference failed: {outcome.reason}"
    write_json(task.reference, {"status": status, "reason": reason})


def measure_rounds(
    supervisor: Supervisor, tasks: Sequence[Task], budget_s: float, timeout_s: float
) -> Iterator[tuple[int, Outcome]]:
    """One round of each: its position and outcome, as it finishes."""
    ready = {}
    for position, task in enumerate(tasks):
        reference = read_json(task.reference)
        if "expected" in reference:
            elements = task.elements or reference["expected"]["notes"].get("elements")
            ready[position] = dataclasses.replace(task, elements=elements)
        else:
            yield position, Outcome(Status(reference["status"]), reference["reason"])
    # A process keeps its GPU memory while it waits for its turn.
    on_cpu = supervisor.how.arguments["target"]["device"] == "cpu"
    bytes_per_element = _CELL_BYTES_PER_ELEMENT if on_cpu else math.inf
    requests = [task.request(bytes_per_element, budget_s=budget_s) for task in ready.values()]
    positions = list(ready)
    for number, outcome in supervisor.run_all(requests, timeout_s):
        if "observed" in outcome.values:
            supervisor.facts["observed"] = outcome.values["observed"]
        values = {**supervisor.facts, **outcome.values}
        yield positions[number], dataclasses.replace(outcome, values=values)
