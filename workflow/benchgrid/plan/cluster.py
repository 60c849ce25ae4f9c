"""What each job asks of a scheduler."""

from __future__ import annotations

import math
import shutil
import subprocess
from typing import Any, Mapping

from benchgrid.plan.estimate import job_bytes, job_seconds
from benchgrid.plan.schedule import Schedule

# An estimate is rough, and a job that runs out of time has to queue again.
_TIME_MARGIN, _SPARE_MINUTES = 5, 10
# A scheduler refuses a job that asks for more than a node has, less what its system keeps.
_MOST_OF_A_NODE = 0.8


def job_requests(schedule: Schedule) -> dict[str, Any]:
    """What the workflow's rules need to know of the jobs."""
    plan = schedule.plan

    def request(indices: Any, kind: str, threads: int, slowness: int) -> dict[str, int]:
        cases = [plan.cases[index] for index in indices]
        seconds = slowness * _TIME_MARGIN * job_seconds(plan, cases, threads)
        return {
            "runtime": _SPARE_MINUTES + math.ceil(seconds / 60),
            "mem_mb": job_bytes(plan, cases) // 2**20,
            "most_mem_mb": int(_MOST_OF_A_NODE * schedule.probed[kind].memory_bytes / 2**20),
        }

    jobs = {}
    for name, job in schedule.jobs.items():
        lane = schedule.lanes[job.lane]
        threads = schedule.probed[lane.device_kind].threads_for(lane.threads)
        jobs[name] = {
            "round": job.round,
            "device_kind": lane.device_kind,
            **request(job.cases, lane.device_kind, threads, slowness=1),
        }
    every_case = {index for job in schedule.jobs.values() for index in job.cases}
    return {"jobs": jobs, "references": request(every_case, "cpu", 1, slowness=2)}


def placement(cluster: Mapping[str, str], device_kind: str, gpu_count: int) -> dict[str, Any]:
    """The resources that give a job a node of the right kind to itself.

    A probe lands where the timed jobs will.
    """
    # With no count of CPUs, Slurm gives the job's step all those of its node, not just one.
    resources: dict[str, Any] = {"slurm_extra": "'--exclusive'", "cpus_per_task": -1}
    for resource, key in [("slurm_partition", "partition"), ("constraint", "constraint")]:
        value = cluster.get(f"{device_kind}_{key}", cluster.get(key))
        if value:
            resources[resource] = value
    if device_kind == "gpu":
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
