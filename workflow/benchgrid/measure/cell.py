"""One round of one cell, inside the framework's environment."""

from __future__ import annotations

import contextlib
import dataclasses
import importlib
import mmap
import platform
import time
from pathlib import Path
from typing import Any, Callable, Iterator

import numpy as np

from benchgrid import plugins
from benchgrid.backends.base import Backend, Call
from benchgrid.cells import Case, Target
from benchgrid.errors import Unavailable, Unsupported, Wrong
from benchgrid.files import read_json
from benchgrid.measure import memory, timing
from benchgrid.measure.inputs import load_inputs
from benchgrid.measure.turns import Pause
from benchgrid.reference.expected import Expected
from benchgrid.reference.sketch import sign_table
from benchgrid.trials.base import Trial
from benchgrid.workloads.base import find


class CellService:
    """Made once in a worker, which imports the framework; `handle` then measures one cell."""

    def __init__(self, source: str, class_name: str, target: dict[str, Any]) -> None:
        wanted = Target(**target)
        self.backend: Backend = getattr(plugins.load(source), class_name)(wanted)
        if wanted.dtype not in self.backend.dtypes:
            raise Unsupported(
                f"the framework does not compute in {wanted.dtype} on the {wanted.device.upper()}"
            )
        self.forks = self.backend.survives_fork
        self.is_out_of_memory = self.backend.is_out_of_memory
        self.facts = {
            "framework_version": self.backend.version(),
            "python": platform.python_version(),
            "numpy": np.__version__,
        }
        sign_table()
        # Libraries and their settings are slow to list, so one cell does it for all. Shared.
        self._has_observed = mmap.mmap(-1, 1)

    def preload(self, request: dict[str, Any]) -> None:
        """Import before the fork what each cell would otherwise import again."""
        importlib.import_module(f"benchgrid.trials.{request['kind']}")
        if not plugins.is_plugin(request["source"]):
            plugins.load(request["source"])
        with contextlib.suppress(Unsupported):
            self.backend.extension(request["kind"])

    def handle(self, request: dict[str, Any], pause: Pause) -> dict[str, Any]:
        self.backend.start()
        memory.settle_allocator()
        meter = _Meter(self.backend)
        trial = self._prepare(request)
        if self.backend.simulated():
            trial.check(_checked_call(trial.call, [], meter))
            raise Unavailable("the device is simulated: the values are right, but it has no time")
        if pause:
            pause()
        result = measure(trial, meter, request["budget_s"], pause)
        if not self._has_observed[0]:
            result["observed"] = {**_thread_pools(), **self.backend.facts()}
            self._has_observed[0] = True
        return result

    def _prepare(self, request: dict[str, Any]) -> Trial:
        case = Case(**request["case"])
        workload = find(request["source"], case.workload)
        expected = Expected.from_json(read_json(Path(request["reference"]))["expected"])
        saved = Path(request["inputs"])
        inputs = load_inputs(saved) if saved.exists() else workload.inputs(case)
        module = importlib.import_module(f"benchgrid.trials.{workload.kind}")
        trial: Trial = module.prepare(workload, case, inputs, expected, self.backend)
        return trial


class _Meter:
    """The peak memory on the cell's device, within windows that hold a call and nothing else."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._host = memory.PeakMemory()
        self.bytes: int | None = None

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        if self._backend.target.device == "cpu":
            with self._host.watching():
                yield
            self.bytes = self._host.bytes
            return
        self._backend.reset_device_peak()
        yield
        peak = self._backend.device_peak_bytes()
        if peak is not None:
            self.bytes = max(self.bytes or 0, peak)


def measure(trial: Trial, meter: _Meter, budget_s: float, pause: Pause) -> dict[str, Any]:
    call = trial.call
    durations: list[float] = []
    findings = [trial.check(_checked_call(call, durations, meter))]

    def check_again() -> float:
        try:
            findings.append(trial.check_again(_checked_call(call, durations, None)))
        except Wrong as wrong:
            reason = f"right at first, but after the timing {wrong}"
            raise Wrong(reason, wrong.rel_error) from wrong
        return durations[-1]

    samples = timing.Sampler(call, budget_s, trial.needs, durations).sample(check_again, pause)
    return {
        **dataclasses.asdict(samples),
        "first_call_s": durations[0],
        "rel_error": max(finding.rel_error for finding in findings),
        "value": findings[0].value,
        "peak_memory_bytes": meter.bytes,
        "mode": call.mode,
        "details": trial.details(),
        "further_calls_s": trial.further_calls_s,
    }


def _checked_call(call: Call, durations: list[float], meter: _Meter | None) -> Callable[[], Any]:
    """The call as a check makes it. Each is timed."""

    def run() -> Any:
        # A second training step is the first to hold the optimiser's state from its start.
        with meter.watching() if meter and len(durations) < 2 else contextlib.nullcontext():
            if call.setup:
                call.setup()
            start = time.perf_counter()
            result = call.run()
            durations.append(time.perf_counter() - start)
        return result

    return run


def _thread_pools() -> dict[str, Any]:
    try:
        import threadpoolctl
    except ImportError:
        return {}
    pools = threadpoolctl.threadpool_info()
    blas = [pool for pool in pools if pool["user_api"] == "blas"]
    return {
        "threads": max((pool["num_threads"] for pool in pools), default=None),
        "blas": _names(f"{pool['internal_api']} {pool['version']}" for pool in blas),
        "blas_kernel": _names(pool["architecture"] for pool in blas if pool.get("architecture")),
    }


def _names(names: Iterator[str]) -> str | None:
    return ", ".join(sorted(set(names))) or None
