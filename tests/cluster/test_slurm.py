"""The shipped profile, on a real one-node Slurm."""

import itertools
import os
import re
import shutil
from pathlib import Path

import pytest

from benchgrid.model.locations import ROOT
from benchgrid.results.schema import CELL_COLUMNS
from benchgrid.worker.system import total_memory_bytes
from tests.execute.test_interruptions import PLUGIN as STALLING
from tests.support import WITH_CONDA, Run, environment_folder, run_command

WITH_SLURM = Path(__file__).with_name("with-slurm")
# Has the scheduler kill its job, once, in the middle cell.
PLUGIN = """
import os, pathlib, subprocess, time
import numpy
from benchgrid import Backend, Namespace, backend

@backend()
class Cancelled(Backend):
    xp = Namespace(numpy)

    def version(self):
        return "0"

    def prepare(self, case, function, inputs):
        started = pathlib.Path(__file__).with_name("started")
        with started.open("a") as file:
            print(case.params["n"], file=file)
        if "SLURM_JOB_ID" in os.environ and started.read_text().split() == ["4", "6"]:
            subprocess.run(["scancel", os.environ["SLURM_JOB_ID"]])
            time.sleep(600)
        return super().prepare(case, function, inputs)
"""


@pytest.fixture(scope="module", autouse=True)
def _slurm():
    has_slurm = shutil.which("slurmctld", path=f"{os.environ['PATH']}:/usr/sbin")
    if not os.environ.get("CI") and not (has_slurm and os.geteuid() == 0):
        pytest.skip("needs root and Debian's slurmctld, slurmd, slurm-client, munge and iproute2")


def on_slurm(run, *flags):
    command = run.command(*flags, "--profile", ROOT / "workflow/profiles/slurm")
    del command[command.index("--cores") : command.index("--cores") + 2]
    return command


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    environment_folder("numpy.yaml")  # the cluster has no network
    local, cluster = (Run(tmp_path_factory.mktemp(name)) for name in ("local", "cluster"))
    for run in (local, cluster):
        (run.folder / "cancelled.py").write_text(PLUGIN)
        run.configure(
            environments=["numpy", "cancelled"],
            plugins=["cancelled.py"],
            devices=["cpu", "gpu"],
            cluster={"partition": "main", "gpu_model": "a100-80gb"},
            memory_gib=0.5,  # so that each cell runs alone, and 4 is finished before 6 is killed
            workloads={"matmul": {"n": [4, 6, 8]}},
        )
    local.snakemake(*WITH_CONDA)
    log = cluster.folder / "jobs.log"
    variables = {**os.environ, "SLURM_JOB_LOG": str(log)}
    run_command([WITH_SLURM, *on_slurm(cluster, *WITH_CONDA)], env=variables)
    jobs = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in log.read_text().splitlines()]
    return local, cluster, jobs


def test_the_summary_has_the_cells_of_a_local_run(runs):
    local, cluster = (
        run.table().set_index(CELL_COLUMNS).sort_index()[["status"]] for run in runs[:2]
    )
    assert (cluster.status == "ok").sum() == 6
    assert cluster.equals(local)


def test_every_job_had_the_node_to_itself(runs):
    jobs = sorted(runs[2], key=lambda job: job["StartTime"])
    # Two probes, a timed job for each kind of node, and the one that was killed.
    assert len(jobs) == 5
    assert {int(job["ProcCnt"]) for job in jobs} == {len(os.sched_getaffinity(0))}
    for earlier, later in itertools.pairwise(jobs):
        assert earlier["EndTime"] <= later["StartTime"]


def test_a_killed_job_keeps_its_cells_and_asks_for_more(runs):
    _, cluster, jobs = runs
    (killed,) = [job for job in jobs if job["JobState"] != "COMPLETED"]
    assert (cluster.folder / "started").read_text().split() == ["4", "6", "6", "8"]
    assert max(int(job["TimeLimit"]) for job in jobs) == 30 > int(killed["TimeLimit"])


# Presses Ctrl-C while the executor is asking for the timed job's status, which a slow squeue holds.
INTERRUPT = """
set -m
"$@" &
until [[ -e asked ]]; do kill -0 $! || exit 1; sleep 0.1; done
/usr/bin/squeue --noheader --format="before: %T %D %m"
kill -INT -- -$!
wait
/usr/bin/squeue --noheader --states=running,pending --format="after: %T"
"""
SLOW_SQUEUE = """#!/bin/sh
if [ -e stalled ] && [ ! -e asked ]; then touch asked; sleep 3; fi
exec /usr/bin/squeue "$@"
"""


def test_a_partition_without_gpus_gets_the_cpu_half_and_ctrl_c_empties_the_queue(run):
    (run.folder / "stalling.py").write_text(STALLING)
    (run.folder / "squeue").write_text(SLOW_SQUEUE)
    (run.folder / "squeue").chmod(0o755)
    run.configure(
        environments=["stalling"],
        plugins=["stalling.py"],
        devices=["cpu", "gpu"],
        workloads={"matmul": {"n": 6}},
    )
    variables = {**os.environ, "WITHOUT_GPUS": "1", "PATH": f"{run.folder}:{os.environ['PATH']}"}
    command = [WITH_SLURM, "bash", "-c", INTERRUPT, "bash", *on_slurm(run)]
    output = run_command(command, env=variables, cwd=run.folder)
    assert "The partition main has no GPU. Set cluster.gpu_partition to large" in output
    megabytes = int(0.8 * total_memory_bytes() / 2**20)
    assert f"before: RUNNING 1 {megabytes}M" in output
    assert "after:" not in output
