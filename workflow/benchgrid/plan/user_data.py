"""The user's data files, named by their hashes. Those that we read are stored in one form."""

from __future__ import annotations

import hashlib
import importlib
import logging
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Collection

import numpy as np

from benchgrid.model.files import atomically, digest, file_digest, read_json, write_json
from benchgrid.model.locations import DATA
from benchgrid.plan.config import Config
from benchgrid.plan.sources import Sources

_READ_BY_US = ("returns", "mnist", "cifar10")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    # What a workload is given: the user's own path or, for data that we read, an .npz file.
    path: str
    # For the report: its name and hash.
    label: str
    content: str
    remarks: list[str]


def prepare_data(
    config: Config, known: Collection[str], wanted: Collection[str]
) -> dict[str, Prepared]:
    """For each wanted key of `data:`. `known` are those that any workload reads."""
    prepared, hint = {}, "A workload names those that it reads, with `data=`."
    for name, written in config.values["data"].items():
        key = config.choose(f"data.{name}", name, known, "read by any workload", hint)
        options = dict(written) if isinstance(written, dict) else {"path": written}
        path = config.find(f"data.{key}", options.pop("path"))
        if key in wanted:
            prepared[key] = _prepare(key, path, options)
            for remark in prepared[key].remarks:
                _log.warning("Note: %s", remark)
    return prepared


def _prepare(key: str, path: Path, options: dict[str, Any]) -> Prepared:
    files = [file for file in [path, *sorted(path.rglob("*"))] if file.is_file()]
    stamps = [(str(file), file.stat().st_size, file.stat().st_ctime_ns) for file in files]
    reader = f"benchgrid.data.{key}" if key in _READ_BY_US else None
    note = DATA / f"{digest(key, stamps, options, Sources().digest([reader or __name__]))}.json"
    known, size = read_json(note) or ({"path": ""}, None)
    if size is not None and Path(known["path"]).exists() and _size(known["path"]) == size:
        return Prepared(**known)
    hashes = {str(file.relative_to(path)): file_digest(file) for file in files}
    content = hashes.get(".") or digest(hashes)
    label = f"{path.name} (SHA-256 {content[:12]})"
    made = Prepared(str(path), label, content, [])
    if reader:
        stored, remarks = _read(reader, path, options)
        made = Prepared(stored, label, stored, remarks)
    write_json(note, [vars(made), _size(made.path)])
    return made


def _size(path: str) -> int:
    return Path(path).stat().st_size


def _read(reader: str, path: Path, options: dict[str, Any]) -> tuple[str, list[str]]:
    read = importlib.import_module(reader).read
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("ignore")
        warnings.filterwarnings("always", module=reader)
        arrays = read(path, **options)
    remarks = [str(one.message) for one in caught]
    content = {name: hashlib.sha256(one.tobytes()).hexdigest() for name, one in arrays.items()}
    target = DATA / f"{digest(content)}.npz"
    with atomically(target) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)
    return str(target), remarks
