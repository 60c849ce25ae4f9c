"""Usage: python launch.py benchgrid.worker.weights ORDER ANSWER   hashes torch models' weights."""

from __future__ import annotations

import contextlib
import hashlib
import inspect
import math
import os
import signal
import threading
import time
from pathlib import Path
from typing import Any, Iterator

import torch

from benchgrid.model.cells import Case
from benchgrid.model.files import digest, read_json, write_json
from benchgrid.worker.system import held_bytes, memory_limit
from benchgrid.workloads.base import accepted_by, find

_LOOK_S = 0.05


def main(order: str, answer: str) -> None:
    """The answer is rewritten after each case, since the next may end this process."""
    wanted = read_json(Path(order))
    limit = memory_limit(wanted["bytes"])
    threading.Thread(target=_end_on_passing, args=(limit,), daemon=True).start()
    known: dict[str, str] = {}
    hashes: list[str | None] = []
    write_json(Path(answer), hashes)
    for source, case in wanted["cases"]:
        signal.alarm(math.ceil(wanted["timeout_s"]))
        hashes.append(None)
        # Whatever fails here fails again in the cell, where it is recorded.
        with contextlib.suppress(Exception):
            hashes[-1] = _weights_of(source, Case(**case), known)
        write_json(Path(answer), hashes)


def _end_on_passing(limit: int) -> None:
    while (held_bytes(os.getpid()) or 0) <= limit:
        time.sleep(_LOOK_S)
    os._exit(1)


def _weights_of(source: str, case: Case, known: dict[str, str]) -> str:
    """Cases that give `model` the same arguments share one making of it."""
    workload: Any = find(source, case.workload)
    make = workload.definition.model
    named = inspect.signature(make).parameters
    axes = accepted_by(make, case.params)
    alike = digest(source, case.workload, axes, case.phase if "phase" in named else None)
    if alike not in known:
        torch.manual_seed(case.seed)
        state = hashlib.sha256()
        for name, tensor in _tensors(workload.ask(make, case)):
            state.update(repr((name, tuple(tensor.shape), tensor.dtype)).encode())
            state.update(_bytes_of(tensor))
        known[alike] = state.hexdigest()[:20]
    return known[alike]


def _tensors(model: Any) -> Iterator[tuple[str, Any]]:
    """All that it saves, and the buffers and plain attributes that it does not."""
    held = {**dict(model.named_buffers()), **model.state_dict()}
    for prefix, layer in model.named_modules():
        held.update({f"{prefix}:{name}": value for name, value in vars(layer).items()})
    for name in sorted(held):
        # A quantised layer keeps its weights in a tuple.
        for value in held[name] if isinstance(held[name], (tuple, list)) else [held[name]]:
            if torch.is_tensor(value) and not (torch.nn.parameter.is_lazy(value) or value.is_meta):
                yield name, value


def _bytes_of(tensor: Any) -> memoryview:
    plain = tensor.dequantize() if tensor.is_quantized else tensor.detach().to_dense()
    flat = plain.cpu().resolve_conj().contiguous().reshape(-1)
    return flat.view(torch.uint8).numpy().data
