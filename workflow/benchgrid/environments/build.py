"""Building a recipe, so that a failure costs that environment and not the run."""

from __future__ import annotations

import contextlib
import fcntl
import logging
import os
import re
import sys
from pathlib import Path

from benchgrid.cleanup.scratch import temporary_folder
from benchgrid.cleanup.tether import tethered
from benchgrid.model.errors import Unavailable
from benchgrid.model.files import digest, read_json, write_json
from benchgrid.model.locations import ROOT


def _note(recipe: Path, conda_prefix: Path) -> Path:
    name = digest(recipe.read_text(encoding="utf-8"), str(conda_prefix.resolve()))
    return conda_prefix / ".benchgrid" / f"{name}.json"


def built_folder(recipe: Path, conda_prefix: Path) -> Path | None:
    """Where Snakemake built this recipe, if it has and the environment is still there."""
    folder = read_json(_note(recipe, conda_prefix))
    return Path(folder) if folder and Path(folder, "conda-meta").is_dir() else None


def build(recipe: Path, conda_prefix: Path, log: Path) -> Path:
    """The folder of the recipe's environment, built if need be. Raises Unavailable.

    One failed build aborts a Snakemake run, so each gets a run of its own.
    """
    note = _note(recipe, conda_prefix)
    note.parent.mkdir(parents=True, exist_ok=True)
    folder = built_folder(recipe, conda_prefix)
    if folder:
        return folder
    # One lock for all recipes, since their builds share conda's cache of packages.
    with note.with_name("building.lock").open("w") as lock:
        with contextlib.suppress(OSError):  # some network file systems have no locks
            fcntl.flock(lock, fcntl.LOCK_EX)
        folder = built_folder(recipe, conda_prefix)
        if folder is None:
            logging.getLogger(__name__).warning("Building %s (once; log: %s)", recipe.name, log)
            folder = _build(recipe, conda_prefix, log)
            write_json(note, str(folder))
    return folder


def solver_variables(recipe: Path) -> dict[str, str]:
    """conda gives CUDA builds only to a machine with a driver, which a login node may lack."""
    pinned = re.search(r"cuda-version *=+ *(\d+(\.\d+)?)", recipe.read_text(encoding="utf-8"))
    return {"CONDA_OVERRIDE_CUDA": pinned[1]} if pinned else {}


def _build(recipe: Path, conda_prefix: Path, log: Path) -> Path:
    log.parent.mkdir(parents=True, exist_ok=True)
    with temporary_folder("conda") as scratch, log.open("wb") as output:
        command = [
            *(sys.executable, "-m", "snakemake", "--cores", "1", "--directory", str(scratch)),
            *("--snakefile", str(ROOT / "workflow" / "rules" / "standalone" / "build.smk")),
            *("--use-conda", "--conda-prefix", str(conda_prefix.resolve())),
        ]
        variables = {
            **solver_variables(recipe),
            **os.environ,
            "BENCHGRID_RECIPE": str(recipe.resolve()),
            "TMPDIR": str(scratch),
        }
        variables.pop("SNAKEMAKE_PROFILE", None)
        with tethered(command, cwd=scratch, env=variables, stdout=output, stderr=output) as process:
            process.wait()
        if process.returncode:
            raise Unavailable(f"{recipe.name} could not be built here: {_cause(log)} (log: {log})")
        return Path(Path(scratch, "folder.txt").read_text(encoding="utf-8").rstrip("\n"))


def _cause(log: Path) -> str:
    """The part of conda's or pip's output that says what went wrong."""
    text = log.read_text(encoding="utf-8", errors="replace")
    lines = [line.strip() for line in text.rpartition("\nOutput:")[2].splitlines() if line.strip()]
    first = next((i for i, line in enumerate(lines) if "error" in line.lower()), len(lines) - 3)
    return " ".join(lines[max(first, 0) :][:3])[:300]
