"""Refusing a read-only folder at the start, and not after minutes of work."""

from __future__ import annotations

import os
from pathlib import Path

from benchgrid.model.errors import UserError
from benchgrid.model.locations import REPORTS, RESULTS

_WRITTEN_BY_A_RUN = (RESULTS, REPORTS, Path(".snakemake"))


def require_writable_run(run: Path = Path()) -> None:
    """The run's folder need not exist yet."""
    for part in _WRITTEN_BY_A_RUN:
        folder = Path(os.path.abspath(run / part))
        nearest = next(one for one in [folder, *folder.parents] if os.path.exists(one))
        if not nearest.is_dir():
            raise UserError(f"{nearest} is not a folder. Move it, or choose another --directory.")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise UserError(
                f"{nearest} is read-only, and a run writes its results there. "
                "Make it writable, or choose another folder with --directory."
            )
