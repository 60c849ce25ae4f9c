"""One case's inputs and float64 reference, made in a worker like any cell."""

from __future__ import annotations

import hashlib
import importlib
import time
from pathlib import Path
from typing import Any, Mapping

import numpy as np

from benchgrid import plugins
from benchgrid.cells import Case
from benchgrid.measure.inputs import save_inputs
from benchgrid.measure.worker import Service
from benchgrid.workloads.base import find

# Inputs that take less than this are quicker to make again than to read.
_WORTH_SAVING_S = 0.003


class ReferenceService(Service):
    def preload(self, source: str, name: str) -> None:
        is_plugin = plugins.is_plugin(source)
        usual = "benchgrid.reference.array"
        importlib.import_module(usual if is_plugin else find(source, name).reference_module)

    def fingerprint(self, case: dict[str, Any], source: str) -> dict[str, Any]:
        return {"inputs": _hashed(find(source, case["workload"]).inputs(Case(**case)))}

    def compute(
        self, case: dict[str, Any], source: str, known: str | None, saved: str, room_bytes: int
    ) -> dict[str, Any]:
        """`known` is the hash of the inputs whose reference is stored."""
        wanted, workload = Case(**case), find(source, case["workload"])
        start = time.perf_counter()
        inputs = workload.inputs(wanted)
        # A user's inputs may come from a file, which must not be read again in mid-run.
        is_plugin = plugins.is_plugin(source)
        if is_plugin or time.perf_counter() - start >= _WORTH_SAVING_S:
            save_inputs(Path(saved), inputs, room_bytes)
        found = _hashed(inputs) if is_plugin else ""
        if found == known:
            return {}
        compute = importlib.import_module(workload.reference_module).compute
        return {"inputs": found, "expected": compute(workload, wanted, inputs).to_json()}


def _hashed(inputs: Mapping[str, np.ndarray]) -> str:
    state = hashlib.sha256()
    for name, array in inputs.items():
        state.update(repr((name, array.shape, array.dtype.str, array.strides)).encode())
        state.update(np.ravel(array).view(np.uint8).data)
    return state.hexdigest()[:20]
