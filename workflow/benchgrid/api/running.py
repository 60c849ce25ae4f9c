"""`benchgrid.run`: the workflow, from Python."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchgrid.api.result import Result, load
from benchgrid.cleanup.scratch import temporary_folder
from benchgrid.cleanup.tether import tethered
from benchgrid.model.errors import UserError
from benchgrid.model.locations import ROOT, own_or_shipped
from benchgrid.model.writable import require_writable_run
from benchgrid.plan.config import load_config, plain


def run(
    config: Mapping[str, Any] | str | os.PathLike[str],
    directory: str | os.PathLike[str] = ".",
    *,
    use_conda: bool = False,
    flags: Sequence[str] = (),
) -> Result:
    """Measure what a config lists, as the command `benchgrid run` does, and return the result.

    Args:
        config: A dict with a config's keys, the path of a config file, or the name of one of
            benchgrid's, such as `config/smoke.yaml`.
        directory: Where `results/` and `reports/` go.
        use_conda: Whether to build each framework's environment, and not measure this Python.
        flags: Further flags for Snakemake.
    """
    require_writable_run(Path(directory).expanduser())
    with temporary_folder("run") as scratch:
        file = scratch / "config.json"
        if isinstance(config, Mapping):
            file.write_text(json.dumps(dict(config), default=plain), encoding="utf-8")
        else:
            file = own_or_shipped(os.fspath(config)).expanduser().absolute()
        load_config([file])
        command = [sys.executable, "-m", "snakemake", "--cores", "all"]
        command += ["--snakefile", str(ROOT / "Snakefile"), "--configfile", str(file)]
        command += ["--directory", str(Path(directory).expanduser())]
        if use_conda:
            command.append("--use-conda")
        # Its table of winners is left out, since the result prints as that. If we end first,
        # SIGTERM lets it cancel its cluster jobs.
        options: dict[str, Any] = {"stderr": subprocess.PIPE, "text": True}
        with tethered([*command, *flags], gently=True, **options) as process:
            lines = []
            for line in process.stderr or ():
                print(line, end="", file=sys.stderr)
                lines.append(line)
            process.wait()
    if process.returncode:
        raise UserError(f"The run failed. It ended with:\n{''.join(lines[-5:])}")
    return load(directory)
