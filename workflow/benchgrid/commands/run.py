"""Measure, gather and render the report, with Snakemake's own flags.

The config is --configfile, else config.yaml in the run's folder, else the default suite. The same
command resumes an interrupted run, and measures only what a change affects.

  benchgrid run --use-conda --dry-run      what would be built and measured, and for how long
  benchgrid run --use-conda                each framework in its own conda environment
  benchgrid run                            the frameworks that this Python can import
  benchgrid run --use-conda --profile slurm

`snakemake --help` lists every further flag.
"""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from benchgrid.model.errors import UserError
from benchgrid.model.locations import ROOT, own_or_shipped
from benchgrid.model.writable import require_writable_run
from benchgrid.plan.yaml_limits import fault_in_flags

PASSES_ARGUMENTS_ON = True
_SHIPPED_PROFILES = ROOT / "workflow" / "profiles"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # Listed for --help: Snakemake reads them.
    parser.add_argument(
        "--configfile",
        metavar="FILE",
        help="what to measure: a file of yours, or one of benchgrid's, such as config/smoke.yaml",
    )
    parser.add_argument(
        "--directory", "-d", metavar="DIR", default=".", help="where results/ and reports/ go"
    )
    parser.add_argument("--use-conda", action="store_true", help="build the environments")
    parser.add_argument("--conda-prefix", metavar="DIR", help="keep them here, for several runs")
    parser.add_argument("--profile", help="a profile's folder, or a shipped one: slurm, generic")
    parser.add_argument("--dry-run", action="store_true", help="only say what would be done")
    parser.add_argument("--forceall", action="store_true", help="measure everything afresh")


def run(arguments: argparse.Namespace) -> int:
    flags, profile = list(arguments.passed_on), arguments.profile
    if (file := arguments.configfile) and own_or_shipped(file) != Path(file):
        _replace(flags, "--configfile", file, own_or_shipped(file))
    # Snakemake reads the config and writes its log before the Snakefile can refuse either.
    if fault := fault_in_flags(flags):
        raise UserError(fault)
    require_writable_run(Path(arguments.directory).expanduser())
    if profile and not os.path.exists(profile) and (_SHIPPED_PROFILES / profile).is_dir():
        _replace(flags, "--profile", profile, _SHIPPED_PROFILES / profile)
    # Ours come first, so that the user's own win.
    defaults = [] if profile else ["--cores", "all"]
    command = [sys.executable, "-m", "snakemake", *defaults, "--snakefile", str(ROOT / "Snakefile")]
    os.execv(sys.executable, [*command, *flags])


def _replace(flags: list[str], flag: str, name: str, shipped: Path) -> None:
    for place, word in enumerate(flags):
        if word == f"{flag}={name}":
            flags[place] = f"{flag}={shipped}"
        elif flags[place : place + 2] == [flag, name]:
            flags[place + 1] = str(shipped)
