"""Writing a record to a JSON file, and reading it back."""

from __future__ import annotations

from pathlib import Path
from typing import Any, TypeVar

import cattrs.preconf.json
from cattrs.errors import BaseValidationError

from benchgrid.model.files import read_json, write_json

_Record = TypeVar("_Record")
converter = cattrs.preconf.json.make_converter(detailed_validation=False)


def write_record(path: Path, record: Any) -> None:
    write_json(path, converter.unstructure(record))


def read_record(path: Path, kind: type[_Record]) -> _Record | None:
    """The record, or None where the file is missing or damaged and so must be made again."""
    return as_record(read_json(path), kind)


def as_record(stored: Any, kind: type[_Record]) -> _Record | None:
    """The record that this JSON holds, or None if it does not hold one."""
    try:
        return None if stored is None else converter.structure(stored, kind)
    except (BaseValidationError, AttributeError, KeyError, TypeError, ValueError):
        return None
