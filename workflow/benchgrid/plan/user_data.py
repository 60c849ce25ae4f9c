"""The user's data files, checked once and stored in the one form that workers read."""

from __future__ import annotations

import hashlib
import importlib
import logging
import warnings
from pathlib import Path
from typing import Any, Collection

import numpy as np

from benchgrid.files import atomically, digest, read_json, write_json
from benchgrid.locations import DATA
from benchgrid.plan.config import Config
from benchgrid.plan.sources import Sources

_log = logging.getLogger(__name__)


def prepare_data(config: Config, wanted: Collection[str]) -> dict[str, str]:
    """Each wanted key of `data:` -> an .npz file, named by its content."""
    prepared = {}
    for key, written in config.values["data"].items():
        options = dict(written) if isinstance(written, dict) else {"path": written}
        path = config.find(f"data.{key}", options.pop("path"))
        if key in wanted:
            prepared[key], remarks = _prepare(f"benchgrid.data.{key}", path, options)
            for remark in remarks:
                _log.warning("Note: %s", remark)
    return prepared


def _prepare(reader: str, path: Path, options: dict[str, Any]) -> tuple[str, list[str]]:
    files = [path, *sorted(path.glob("*")), *sorted(path.glob("*/*"))]
    stamps = [(str(f), f.stat().st_size, f.stat().st_ctime_ns) for f in files if f.is_file()]
    note = DATA / f"{digest(stamps, options, Sources().digest([reader]))}.json"
    stored, size, remarks = read_json(note) or ("", None, [])
    if Path(stored).is_file() and Path(stored).stat().st_size == size:
        return stored, remarks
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
    write_json(note, [str(target), target.stat().st_size, remarks])
    return str(target), remarks
