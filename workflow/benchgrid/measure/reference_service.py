"""One case's inputs and float64 reference, made in a worker like any cell."""

from __future__ import annotations

import importlib
import time
from pathlib import Path
from typing import Any, ClassVar

from benchgrid.backends.base import Backend
from benchgrid.cells import Case
from benchgrid.measure.inputs import save_inputs
from benchgrid.measure.turns import Pause
from benchgrid.workloads.base import find

# Inputs that take less than this are quicker to make again than to read.
_WORTH_SAVING_S = 0.003


class ReferenceService:
    forks = True
    facts: ClassVar[dict[str, Any]] = {}
    is_out_of_memory = staticmethod(Backend.is_out_of_memory)

    def preload(self, request: dict[str, Any]) -> None:
        importlib.import_module(f"benchgrid.reference.{request['kind']}")

    def handle(self, request: dict[str, Any], pause: Pause) -> dict[str, Any]:
        case = Case(**request["case"])
        workload = find(request["source"], case.workload)
        start = time.perf_counter()
        inputs = workload.inputs(case)
        slow = time.perf_counter() - start >= _WORTH_SAVING_S
        if slow:
            save_inputs(Path(request["inputs"]), inputs, request["room_bytes"])
        if not request["compute"]:
            return {}
        module = importlib.import_module(f"benchgrid.reference.{workload.kind}")
        return {"expected": module.compute(workload, case, inputs).to_json()}
