"""Submit and status commands for Snakemake's generic cluster executor.

Usage: python -m benchgrid.execute.batch_systems submit [OPTIONS...] SCRIPT | status ID
"""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

from benchgrid.execute import pbs
from benchgrid.execute.exits import explained
from benchgrid.model.errors import UserError
from benchgrid.model.files import read_json
from benchgrid.model.locations import LAST_ATTEMPT, LOGS, Attempt


@dataclass(frozen=True)
class BatchSystem:
    # A command that only this system has.
    recognised_by: str
    submit: Sequence[str]
    # Further options, each given if the job has that resource.
    options: Mapping[str, Sequence[str]]
    status: Sequence[str]
    # From the status command's exit code and words. Any other failure says nothing of the job.
    has_ended: Callable[[int, str], object]
    cancel: str
    # A command, and what it prints if there is a GPU.
    hardware: Sequence[str]
    gpu_pattern: str

    def lists_gpus(self) -> bool:
        """True too if it does not answer."""
        done = _ask(*self.hardware)
        return done.returncode != 0 or bool(re.search(self.gpu_pattern, done.stdout, re.MULTILINE))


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
        lambda _, words: re.search(r"^(DONE|EXIT)$|is not found", words, re.MULTILINE),
        "bkill",
        ["lshosts", "-gpu"],
        r"^\S+\s+\d+\s",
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
        # A job in the error state would wait for good.
        lambda _, words: "do not exist" in words or "error reason" in words,
        "qdel",
        ["qconf", "-sc"],
        r"^gpu\s",
    ),
    BatchSystem(  # PBS Pro
        "qsub",
        [
            *("qsub", "-V", "-j", "oe", "-o", "{logs}", "-l", "walltime={seconds}"),
            *("-l", "place=exclhost", "-l", "select=1:mem={mem_mb}mb{pbs_chunk}"),
        ],
        {"slurm_partition": ["-q", "{slurm_partition}"]},
        ["qstat"],
        # "Unknown Job Id", and "Job has finished" on a server that keeps a history.
        lambda code, _: code in (153, 35),
        "qdel",
        ["pbsnodes", "-av"],
        r"resources_available\.ngpus = [1-9]",
    ),
)


def present() -> BatchSystem | None:
    return next((system for system in _SYSTEMS if shutil.which(system.recognised_by)), None)


def required() -> BatchSystem:
    system = present()
    if system is None:
        raise UserError(
            "Neither qsub nor bsub is on the PATH. Run this on the cluster's login node."
        )
    return system


def _ask(*command: str) -> subprocess.CompletedProcess[str]:
    if shutil.which(command[0]) is None:
        return subprocess.CompletedProcess(command, 127, "", "")
    return subprocess.run(command, capture_output=True, text=True, errors="replace")


def queued_in(attempt: str) -> Path:
    """A folder with a file for each job that may not have ended."""
    return (Attempt(attempt).folder / "queued").absolute()


def _queued() -> Path:
    return queued_in(read_json(LAST_ATTEMPT))


def submit_command(system: BatchSystem, resources: Mapping[str, Any]) -> list[str]:
    def if_asked(resource: str, template: str) -> str:
        return template.format(resources[resource]) if resources.get(resource) else ""

    values = {
        **resources,
        "logs": (LOGS / "cluster").resolve(),
        "seconds": 60 * resources["runtime"],
        "lsf_gpu_model": if_asked("gpu_type", ":gmodel={}"),
        "pbs_chunk": if_asked("gpu", ":ngpus={}")
        + if_asked("ncpus", ":ncpus={}")
        + if_asked("constraint", ":{}"),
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
    system, resources = required(), properties["resources"]
    # A GPU job that is refused goes to a CPU node, and finds its cells unavailable there.
    for gpus in dict.fromkeys([resources.get("gpu", 0), 0]):
        asked = {**resources, "gpu": gpus}
        if system.recognised_by == "qsub":
            asked["ncpus"] = pbs.usual_cpus(_ask(*system.hardware).stdout, asked)
        command = [*submit_command(system, asked), *own_options]
        # All three read the script from standard input, and name the job's number in their answer.
        done = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True)
        if not done.returncode and (number := re.search(r"\d+[\w.-]*", done.stdout)):
            _queued().mkdir(exist_ok=True)
            (_queued() / number.group()).touch()
            return print(number.group())
        if gpus:
            print("The scheduler refused a GPU. Check cluster.gpu_partition.", file=sys.stderr)
    raise UserError(f"The scheduler refused: {' '.join(command)}. Check `cluster:` in the config.")


def status(job: str) -> None:
    system = required()
    done = _ask(*system.status, job)
    has_ended = system.has_ended(done.returncode, f"{done.stdout}\n{done.stderr}")
    if done.returncode and has_ended:  # one that is still listed may need cancelling
        (_queued() / job).unlink(missing_ok=True)
    elif done.returncode:
        print(f"Still waiting for the job {job}: {done.stderr.strip()}", file=sys.stderr)
    # Snakemake tells a failed job from a finished one by its output files.
    print("success" if has_ended else "running")


def cancel(queued: Path) -> None:
    if jobs := [file.name for file in queued.glob("*")]:
        _ask(required().cancel, *jobs)


def main(command: str, *arguments: str) -> None:
    commands: dict[str, Any] = {"submit": submit, "status": status}
    with explained():
        commands[command](*arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
