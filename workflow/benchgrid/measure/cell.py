"""One round of one cell, inside the framework's environment."""

from __future__ import annotations

import contextlib
import dataclasses
import importlib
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
from benchgrid.measure import memory, system, timing
from benchgrid.measure.inputs import load_inputs
from benchgrid.reference.expected import Expected
from benchgrid.reference.sketch import sign_table
from benchgrid.trials.base import Trial
from benchgrid.workloads.base import find

_DISTURBED = "another process was using the same CPUs; stop it, and run again with --forceall"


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

    def preload(self, request: dict[str, Any]) -> None:
        """Import before the fork what each cell would otherwise import again."""
        importlib.import_module(f"benchgrid.trials.{request['kind']}")
        if not plugins.is_plugin(request["source"]):
            plugins.load(request["source"])
        with contextlib.suppress(Unsupported):
            self.backend.extension(request["kind"])

    def handle(self, request: dict[str, Any]) -> dict[str, Any]:
        self.backend.start()
        memory.settle_allocator()
        meter = _Meter(self.backend)
        trial = self._prepare(request)
        if self.backend.simulated():
            trial.check(_checked_call(trial.call, meter, []))
            raise Unavailable("the device is simulated: the values are right, but it has no time")
        result = measure(trial, meter, request["budget_s"])
        if request["observe"]:
            result["observed"] = {**_thread_pools(), **self.backend.facts()}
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


def measure(trial: Trial, meter: _Meter, budget_s: float) -> dict[str, Any]:
    call = trial.call
    durations: list[float] = []
    before = trial.check(_checked_call(call, meter, durations))
    start, others_before = time.perf_counter(), system.busy_seconds() - time.process_time()
    samples = timing.sample(call, budget_s, trial.most_calls_per_sample, durations[1:])
    others_s = system.busy_seconds() - time.process_time() - others_before
    # The kernel counts in ticks of 10 ms, so a few of them prove nothing.
    disturbed = others_s > max(0.035, 0.25 * (time.perf_counter() - start))
    if call.restore:
        call.restore()
    try:
        after = trial.check_again(_checked_call(call, meter, []))
    except Wrong as wrong:
        raise Wrong(f"right at first, but after the timing {wrong}", wrong.rel_error) from wrong
    return {
        **dataclasses.asdict(samples),
        "first_call_s": durations[0],
        "rel_error": max(before.rel_error, after.rel_error),
        "value": before.value,
        "peak_memory_bytes": meter.bytes,
        "mode": call.mode,
        "warning": _DISTURBED if disturbed else None,
        "details": trial.details(),
        "further_calls_s": trial.further_calls_s,
    }


def _checked_call(call: Call, meter: _Meter, durations: list[float]) -> Callable[[], Any]:
    """The call as a check makes it. Each is timed, and the first one's memory is watched."""

    def run() -> Any:
        with contextlib.nullcontext() if durations else meter.watching():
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
