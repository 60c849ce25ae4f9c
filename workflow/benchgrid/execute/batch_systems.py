"""Submit, status and cancel commands for Snakemake's generic cluster executor.

Usage: python -m benchgrid.execute.batch_systems submit [OPTIONS...] SCRIPT | status ID | cancel IDS
"""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, Sequence

from benchgrid.errors import UserError
from benchgrid.execute.exits import explained
from benchgrid.locations import LOGS


@dataclass(frozen=True)
class BatchSystem:
    # A command that only this system has.
    recognised_by: str
    submit: Sequence[str]
    # Further options, each given if the job has that resource.
    options: Mapping[str, Sequence[str]]
    status: Sequence[str]
    cancel: str


_SYSTEMS = (
    BatchSystem(  # LSF
        "bsub",
        ["bsub", "-x", "-W", "{runtime}", "-R", "rusage[mem={mem_mb}MB]", "-o", "{logs}/%J.log"],
        {
            "slurm_partition": ["-q", "{slurm_partition}"],
            "constraint": ["-R", "select[{constraint}]"],
            "gpu": ["-gpu", "num={gpu}{lsf_gpu_model}"],
        },
        ["bjobs", "-noheader", "-o", "stat"],
        "bkill",
    ),
    BatchSystem(  # Grid Engine
        "qconf",
        [
            *("qsub", "-terse", "-V", "-cwd", "-j", "y", "-o", "{logs}"),
            *("-l", "exclusive=true,h_rt={seconds},mem_free={mem_mb}M"),
        ],
        {
            "slurm_partition": ["-q", "{slurm_partition}"],
            "constraint": ["-l", "{constraint}"],
            "gpu": ["-l", "gpu={gpu}"],
        },
        ["qstat", "-j"],
        "qdel",
    ),
    BatchSystem(  # PBS Pro
        "qsub",
        [
            *("qsub", "-V", "-j", "oe", "-o", "{logs}", "-l", "walltime={seconds}"),
            *("-l", "place=excl", "-l", "select=1:mem={mem_mb}mb{pbs_chunk}"),
        ],
        {"slurm_partition": ["-q", "{slurm_partition}"]},
        ["qstat"],
        "qdel",
    ),
)


def _system() -> BatchSystem:
    for system in _SYSTEMS:
        if shutil.which(system.recognised_by):
            return system
    raise UserError("Neither qsub nor bsub is on the PATH. Run this on the cluster's login node.")


def submit_command(system: BatchSystem, resources: Mapping[str, Any]) -> list[str]:
    def if_asked(resource: str, template: str) -> str:
        return template.format(resources[resource]) if resources.get(resource) else ""

    values = {
        **resources,
        "logs": (LOGS / "cluster").resolve(),
        "seconds": 60 * resources["runtime"],
        "lsf_gpu_model": if_asked("gpu_model", ":gmodel={}"),
        "pbs_chunk": if_asked("gpu", ":ngpus={}") + if_asked("constraint", ":{}"),
    }
    options = [
        word for name, words in system.options.items() if resources.get(name) for word in words
    ]
    return [word.format(**values) for word in [*system.submit, *options]]


def submit(*arguments: str) -> None:
    *own_options, script = arguments
    text = Path(script).read_text(encoding="utf-8")
    properties = json.loads(text.partition("# properties = ")[2].partition("\n")[0])
    (LOGS / "cluster").mkdir(parents=True, exist_ok=True)
    command = [*submit_command(_system(), properties["resources"]), *own_options]
    # All three read the script from standard input, and name the job's number in their answer.
    done = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True)
    number = re.search(r"\d+[\w.-]*", done.stdout)
    if done.returncode or not number:
        raise UserError(
            f"The scheduler refused: {' '.join(command)}. Check `cluster:` in the config."
        )
    print(number.group())


def status(job: str) -> None:
    # Snakemake tells a failed job from a finished one by its output files.
    done = subprocess.run([*_system().status, job], capture_output=True, text=True)
    ended = done.returncode or done.stdout.strip() in ("", "DONE", "EXIT")
    print("success" if ended else "running")


def cancel(*jobs: str) -> None:
    subprocess.run([_system().cancel, *jobs], check=False)


if __name__ == "__main__":
    with explained():
        commands: dict[str, Any] = {"submit": submit, "status": status, "cancel": cancel}
        commands[sys.argv[1]](*sys.argv[2:])
