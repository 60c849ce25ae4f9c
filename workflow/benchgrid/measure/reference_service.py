"""One case's inputs and float64 reference, made in a worker like any cell."""

from __future__ import annotations

import importlib
import time
from pathlib import Path
from typing import Any, ClassVar

from benchgrid.backends.base import Backend
from benchgrid.cells import Case
from benchgrid.measure.inputs import save_inputs
from benchgrid.workloads.base import find

# Inputs that take less than this are quicker to make again than to read.
_WORTH_SAVING_S = 0.003


class ReferenceService:
    forks = True
    facts: ClassVar[dict[str, Any]] = {}
    is_out_of_memory = staticmethod(Backend.is_out_of_memory)

    def preload(self, request: dict[str, Any]) -> None:
        importlib.import_module(f"benchgrid.reference.{request['kind']}")

    def handle(self, request: dict[str, Any]) -> dict[str, Any]:
        case = Case(**request["case"])
        workload = find(request["source"], case.workload)
        start = time.perf_counter()
        inputs = workload.inputs(case)
        slow = time.perf_counter() - start >= _WORTH_SAVING_S
        size = sum(array.nbytes for array in inputs.values())
        result: dict[str, Any] = {"saved_bytes": 0}
        if slow and size <= request["room_bytes"]:
            save_inputs(Path(request["inputs"]), inputs)
            result["saved_bytes"] = size
        if request["compute"]:
            module = importlib.import_module(f"benchgrid.reference.{workload.kind}")
            result["expected"] = module.compute(workload, case, inputs).to_json()
        return result
