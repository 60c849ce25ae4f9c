"""What each job asks of a scheduler."""

from __future__ import annotations

import math
import shutil
import subprocess
from typing import Any, Mapping

from benchgrid.measure.machine import Machine
from benchgrid.plan.schedule import Shard

# An estimate is rough, and a job that runs out of time has to queue again.
_TIME_MARGIN, _SPARE_MINUTES = 5, 10
# A scheduler refuses a job that asks for more than a node has, less what its system keeps.
_MOST_OF_A_NODE = 0.8


def minutes(shard: Shard, attempt: int) -> int:
    """A job that the scheduler killed asks for more when it is tried again."""
    seconds = _TIME_MARGIN * shard.seconds + shard.time_limit_s
    return (_SPARE_MINUTES + math.ceil(seconds / 60)) * attempt**2


def megabytes(shard: Shard, attempt: int, node: Machine | None) -> int:
    most = _MOST_OF_A_NODE * node.memory_bytes if node else math.inf
    return int(min(shard.bytes * attempt**2, most) / 2**20)


def placement(cluster: Mapping[str, str], node: str, gpu_count: int) -> dict[str, Any]:
    """The resources that give a job a node of the right kind to itself.

    A probe lands where the timed jobs will.
    """
    # With no count of CPUs, Slurm gives the job's step all those of its node, not just one.
    resources: dict[str, Any] = {"slurm_extra": "'--exclusive'", "cpus_per_task": -1}
    for resource, key in [("slurm_partition", "partition"), ("constraint", "constraint")]:
        value = cluster.get(f"{node}_{key}", cluster.get(key))
        if value:
            resources[resource] = value
    if node == "gpu":
        resources.update(gpu=gpu_count, tasks_per_gpu=0)
        if "gpu_model" in cluster:
            resources["gpu_model"] = cluster["gpu_model"]
    return resources


def may_have_gpus() -> bool:
    """False only for a Slurm cluster without any, which would refuse the probe and end the run."""
    if shutil.which("sinfo") is None:
        return True
    listing = subprocess.run(["sinfo", "--noheader", "--format=%G"], capture_output=True)
    return listing.returncode != 0 or b"gpu" in listing.stdout


def is_login_node() -> bool:
    """A workstation may have Slurm's commands installed, and no cluster that answers them."""
    if shutil.which("sinfo"):
        return subprocess.run(["sinfo"], capture_output=True).returncode == 0
    return any(map(shutil.which, ("qsub", "bsub")))
