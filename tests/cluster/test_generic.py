"""The generic profile, against stand-ins that print what the schedulers' manuals say."""

import os
import signal
import subprocess

import pytest

from benchgrid.execute import batch_systems, pbs
from benchgrid.execute.cluster import Cluster
from benchgrid.model.locations import ROOT
from tests.execute.test_interruptions import wait_until

PROFILE = ["--profile", ROOT / "workflow/profiles/generic", "--seconds-between-status-checks", 1]
# It runs each job at once, and has no queue with a GPU.
QSUB = """
here=$(dirname "$0")
case "$*" in *ngpus*) exit 188 ;; esac
echo "$*" >>"$here/submitted"
cd / && sh >>"$here/output" 2>&1
echo 17.server
"""


def pbs_node(name, **values):
    lines = (f"     resources_available.{key} = {value}\n" for key, value in values.items())
    return f"{name}\n     state = free\n{''.join(lines)}\n"


NODES = "".join(
    [
        *(pbs_node(f"n{n}", host=f"n{n}", ncpus=32, Qlist="fast,slow") for n in range(2)),
        pbs_node("old", host="old", ncpus=8, Qlist="slow", model="zen1"),
        *(pbs_node(f"g[{n}]", host="g", ncpus=24, ngpus=1, Qlist="gpu") for n in range(2)),
    ]
)


@pytest.fixture
def commands(tmp_path, monkeypatch):
    """Puts shell scripts on the PATH, beside a `python` that is not ours."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)

    def write(**scripts):
        # Snakemake's Slurm plugin refuses to load where there is `sinfo` and no `squeue`.
        failing = dict.fromkeys(["python", "sinfo", "squeue", "sacct"], "exit 1")
        for name, script in {**failing, **scripts}.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)

    return write


def test_a_run_gets_whole_nodes_and_its_cpu_half_where_a_gpu_is_refused(run, commands, tmp_path):
    commands(qsub=QSUB, qstat="exit 153", pbsnodes=f"echo '{NODES}'")
    run.configure(
        workloads={"matmul": {"n": [4]}}, devices=["cpu", "gpu"], cluster={"partition": "fast"}
    )
    assert "refused a GPU" in run.snakemake(*PROFILE)
    assert list(run.table().status) == ["ok", "unavailable"]
    for line in (tmp_path / "submitted").read_text().splitlines():
        assert all(one in line for one in ("place=exclhost", ":ncpus=32", "-q fast"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "SIGTERM"])
def test_a_signal_cancels_a_job_whose_status_is_being_asked_for(run, commands, tmp_path, number):
    asked, cancelled = tmp_path / "asked", tmp_path / "cancelled"
    commands(qsub="echo 17.a", qstat=f"touch {asked}; sleep 3", qdel=f"echo $* >>{cancelled}")
    run.configure(workloads={"matmul": {"n": [4]}})
    with subprocess.Popen(
        run.command(*PROFILE),
        stderr=subprocess.PIPE,
        text=True,
    ) as driver:
        try:
            wait_until(asked.exists)
        finally:
            driver.send_signal(number)
        assert "Traceback" not in driver.stderr.read()
    assert set(cancelled.read_text().split()) == {"17.a"}


@pytest.mark.quick
@pytest.mark.parametrize(
    ("system", "code", "words", "status"),
    [
        ("qsub", 0, "17.a job me 00:00:01 R workq", "running"),
        ("qsub", 153, "qstat: Unknown Job Id 17.a", "success"),
        ("qsub", 35, "qstat: 17.a Job has finished, use -x or -H", "success"),
        ("qsub", 255, "qstat: cannot connect to server a (errno=15010)", "running"),
        ("qconf", 0, "job_number: 17", "running"),
        ("qconf", 0, "job_number: 17\nerror reason 1: can't chdir", "success"),
        ("qconf", 1, "Following jobs do not exist: \n17", "success"),
        ("qconf", 1, "error: commlib error: got select error", "running"),
        ("bsub", 0, "PEND", "running"),
        ("bsub", 0, "EXIT", "success"),
        ("bsub", 255, "Job <17> is not found", "success"),
        ("bsub", 255, "LSF is down. Please wait ...", "running"),
    ],
)
def test_only_the_schedulers_word_ends_a_job(commands, capsys, system, code, words, status):
    answer = f'echo "{words}" {">&2" if code else ""}; exit {code}'
    commands(**{system: ""}, qstat=answer, bjobs=answer)
    batch_systems.LAST_ATTEMPT.parent.mkdir(parents=True)
    batch_systems.LAST_ATTEMPT.write_text('"a"')
    batch_systems.status("17")
    assert capsys.readouterr().out == f"{status}\n"


@pytest.mark.quick
@pytest.mark.parametrize(
    ("system", "lister", "without", "a_gpu"),
    [
        ("qsub", "pbsnodes", pbs_node("n", ngpus=0), pbs_node("g", ngpus=4)),
        ("qconf", "qconf", "#name shortcut\nslots s INT\n", "gpu gpu INT <= YES YES 0 0"),
        ("bsub", "lshosts", "HOST_NAME gpu_id gpu_model\n", "g1 0 TeslaV100"),
    ],
)
def test_gpus_are_asked_for_only_where_some_are_listed(commands, system, lister, without, a_gpu):
    commands(**{system: "", lister: f"echo '{without}'"})
    assert Cluster({}, 1).why_no_gpus() == "The scheduler lists no GPU."
    commands(**{lister: f"echo '{without}{a_gpu}'"})
    assert Cluster({}, 1).why_no_gpus() is None


@pytest.mark.quick
def test_a_whole_pbs_node_is_one_that_suits_the_job():
    asked = [{}, {"gpu": 2}, {"constraint": "model=zen1"}, {"slurm_partition": "none"}]
    assert [pbs.usual_cpus(NODES, one) for one in asked] == [32, 48, 8, 0]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("bsub", ["-x", "-W 30", "-q big", "-gpu num=2:gmodel=a100", "mem=4000MB"]),
        ("qconf", ["exclusive=true", "h_rt=1800", "-q big", "-l gpu=2", "mem_free=4000M"]),
        ("qsub", ["place=exclhost", "walltime=1800", "-q big", "select=1:mem=4000mb:ngpus=2"]),
    ],
)
def test_a_gpu_job_asks_for_its_node_gpus_memory_and_time(command, options):
    cluster = Cluster({"partition": "small", "gpu_partition": "big", "gpu_model": "a100"}, 2)
    resources = {"runtime": 30, "mem_mb": 4000, **cluster.placement("gpu")}
    (system,) = [one for one in batch_systems._SYSTEMS if one.recognised_by == command]
    line = " ".join(batch_systems.submit_command(system, resources))
    assert [option for option in options if option not in line] == []
    assert "gpu" not in cluster.placement("cpu")
