"""A cost table, measured and validated as any cell is, but outside the workflow."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from benchgrid.backends.catalog import all_backends
from benchgrid.measure.launches import cell_launch
from benchgrid.measure.machine import this_machine
from benchgrid.model.cells import DTYPE_BYTES, Case, Target, Work
from benchgrid.model.contests import Contest, Entrant, Launch, Rules, Task
from benchgrid.model.errors import Unavailable, did_you_mean
from benchgrid.model.outcomes import Outcome
from benchgrid.softmax.ladder import REPEATS, check_limits, check_whole
from benchgrid.tournament.loop import open_tournament
from benchgrid.tournament.policies import owed
from benchgrid.tournament.progress import ProgressLine
from benchgrid.worker.system import available_memory_bytes

_ONE_ROUND = Rules(rounds=1, resolution=0, time_limit_s=0, budget_s=0.01, timeout_s=6 * 3600)
# A float64 array and its reference, at the least.
_HOST_BYTES_PER_ENTRY = 16


def measure_matmul_costs(
    max_batch: int,
    max_hidden: int,
    max_classes: int,
    repeats: int = REPEATS,
    device: str = "cpu",
    dtype: Any = "float32",
    *,
    backend: str | None = None,
    conda: str | os.PathLike[str] | None = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """The milliseconds of (batch x hidden)(hidden x classes) up to these limits, as plain JSON.

    Each point is the median of up to `repeats` samples. `backend` is by default NumPy on the CPU
    and CuPy on a GPU. It runs in a new process of the current Python, or of the environment in the
    folder `conda`. Raises ValueError for bad arguments, and benchgrid.Unavailable if the
    measurement cannot be made here.
    """
    check_limits(max_batch, max_hidden, max_classes)
    check_whole(repeats=repeats, threads=1 if threads is None else threads)
    batch, hidden, classes = int(max_batch), int(max_hidden), int(max_classes)
    device, dtype = _device_name(device), _dtype_name(dtype)
    backend = backend or ("numpy" if device == "cpu" else "cupy")
    machine = this_machine()
    threads = int(threads or machine.cores)
    refusal = machine.refusal(device, threads) or _too_large(batch, hidden, classes)
    if refusal:
        raise Unavailable(f"The costs cannot be measured: {refusal}.")
    params = {"max_batch": batch, "max_hidden": hidden, "max_classes": classes}
    case = Case("matmul_cost", {**params, "repeats": int(repeats)})
    task = Task(case, "benchgrid.softmax.workloads.matmul_cost", "matmul_cost", Work(), "costs")
    entrant = Entrant(backend, device, backend, _launch(backend, device, dtype, threads, conda))
    outcome = _measure(Contest(task, dtype, threads, machine.name, (entrant,), "costs"))
    framework = f"{backend} {outcome.observed['framework_version']}"
    return {
        **outcome.details,
        "measured_on": [framework, device, dtype, f"threads={threads}", machine.name],
        "warnings": [note.text for note in outcome.notes],
    }


def _launch(
    backend: str, device: str, dtype: str, threads: int, conda: str | os.PathLike[str] | None
) -> Launch:
    backends, kind = all_backends(), device.partition(":")[0]
    if backend not in backends:
        raise ValueError(
            f'"{backend}" is not a backend.{did_you_mean(backend, backends)} '
            f"Choose from {', '.join(backends)}."
        )
    if kind not in backends[backend].recipes:
        raise ValueError(f"{backend} does not compute on a {kind.upper()}. Choose another backend.")
    if dtype == "tf32" and kind == "cpu":
        raise ValueError("tf32 is a format of NVIDIA GPUs. Choose another dtype.")
    folder = Path(conda).resolve() if conda else None
    if folder and not (folder / "bin" / "python").exists():
        raise ValueError(f"{conda} has no bin/python. Name the folder of an environment.")
    return cell_launch(
        backends[backend], Target(kind, dtype, threads), str(folder) if folder else None
    )


def _measure(contest: Contest) -> Outcome:
    with ProgressLine() as line, open_tournament(_ONE_ROUND, watch=line) as tournament:
        [race] = tournament.run([contest], owed)
    [outcome] = race.latest.values()
    if outcome.failure:
        raise Unavailable(
            f"The costs were not measured ({outcome.status.value}): {outcome.reason}."
        )
    return outcome


def _device_name(device: str) -> str:
    """benchgrid's name for it. TensorFlow's spellings, such as /GPU:0, are understood."""
    match = re.fullmatch(r"/?(?:device:)?(?:cpu(?::0)?|(gpu)(?::(\d+))?)", device.strip().lower())
    if not match:
        raise ValueError(f'"{device}" is not a device. Use cpu, gpu, or a number as in gpu:1.')
    return f"gpu:{int(match.group(2) or 0)}" if match.group(1) else "cpu"


def _dtype_name(dtype: Any) -> str:
    name = np.dtype(dtype).name if isinstance(dtype, type) else getattr(dtype, "name", dtype)
    if str(name).lower() not in DTYPE_BYTES:
        raise ValueError(f'"{name}" is not a dtype. Choose from {", ".join(DTYPE_BYTES)}.')
    return str(name).lower()


def _too_large(batch: int, hidden: int, classes: int) -> str | None:
    needed = _HOST_BYTES_PER_ENTRY * (batch * hidden + hidden * classes + batch * classes)
    if needed <= available_memory_bytes():
        return None
    return (
        f"these sizes need over {needed / 2**30:,.1f} GiB of memory, "
        f"and {available_memory_bytes() / 2**30:,.1f} GiB is free. Use a smaller batch"
    )
