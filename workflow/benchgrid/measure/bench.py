"""The two requests that a supervisor makes: a case's reference, and one round of a cell."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, Sequence

from benchgrid.backends.catalog import BackendSpec
from benchgrid.cells import Case, Status, Target
from benchgrid.files import read_json, write_json
from benchgrid.measure.supervisor import Launch, Outcome, Supervisor
from benchgrid.measure.system import usable_cpus


@dataclass(frozen=True)
class Task:
    """A case, with all that a worker needs in order to find it."""

    case: Case
    source: str
    kind: str
    reference: Path
    inputs: Path

    def request(self) -> dict[str, Any]:
        return {
            **dataclasses.asdict(self),
            "reference": str(self.reference),
            "inputs": str(self.inputs),
        }


def reference_launch(memory_bytes: int | None = None, user_files: Sequence[str] = ()) -> Launch:
    return Launch(
        "benchgrid.measure.reference_service:ReferenceService",
        {},
        len(usable_cpus()),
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


def make_reference(
    supervisor: Supervisor, task: Task, timeout_s: float, log: Path, room_bytes: int = 0
) -> int:
    """Store the reference, or why there is none. Returns the bytes of inputs saved beside it."""
    known = "expected" in (read_json(task.reference) or {})
    if known and not room_bytes:
        return 0
    request = {**task.request(), "compute": not known, "room_bytes": room_bytes}
    outcome = supervisor.run(request, timeout_s, log)
    if "expected" in outcome.values:
        write_json(task.reference, {"expected": outcome.values["expected"]})
    elif not known:
        fail_reference(task, outcome)
    return int(outcome.values.get("saved_bytes", 0))


def fail_reference(task: Task, outcome: Outcome) -> None:
    status = outcome.status if outcome.status is Status.OUT_OF_MEMORY else Status.CRASHED
    reason = f"the float64 reference failed: {outcome.reason}"
    write_json(task.reference, {"status": status, "reason": reason})


def measure_round(
    supervisor: Supervisor, task: Task, budget_s: float, timeout_s: float, log: Path
) -> Outcome:
    reference = read_json(task.reference)
    if "expected" not in reference:
        return Outcome(Status(reference["status"]), reference["reason"])
    # Libraries and their settings are the same for all of a worker's cells, and slow to list.
    observe = "observed" not in supervisor.facts
    request = {**task.request(), "budget_s": budget_s, "observe": observe}
    outcome = supervisor.run(request, timeout_s, log)
    if "observed" in outcome.values:
        supervisor.facts["observed"] = outcome.values["observed"]
    return dataclasses.replace(outcome, values={**supervisor.facts, **outcome.values})
