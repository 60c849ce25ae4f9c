"""Which results format a stored run has."""

from __future__ import annotations

import os
from pathlib import Path

import pyarrow.parquet as pq

from benchgrid.model.files import read_json
from benchgrid.model.locations import RAW
from benchgrid.results.schema import FORMAT_KEY, FORMAT_VERSION


def format_of_table(path: Path) -> int:
    """The format of a summary or a history. If pandas has rewritten it, its columns tell."""
    schema = pq.read_schema(path)
    if stated := (schema.metadata or {}).get(FORMAT_KEY):
        return int(stated)
    if "time_s" in schema.names:
        return FORMAT_VERSION
    return 2 if "ratio" in schema.names else 1


def format_of_rounds(run: Path) -> int:
    """The format of the newest round of a run that has a schedule, as those since format 2 do."""
    # A file's name starts with the moment at which its series began.
    for path in sorted((run / RAW).glob("*/*/[0-9]*.json"), key=os.path.basename, reverse=True):
        stored = read_json(path)
        if isinstance(stored, dict) and "series" in stored:
            return 2 if "results" in stored else FORMAT_VERSION
    return FORMAT_VERSION
