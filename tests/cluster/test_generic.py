"""The generic profile, against a stand-in for PBS that runs each job at once."""

import os

import pytest

from benchgrid.execute import batch_systems
from benchgrid.execute.cluster import placement
from benchgrid.locations import ROOT

QSUB = """#!/bin/sh
here=$(dirname "$0")
echo "$*" >>"$here/submitted"
cd / && sh >>"$here/output" 2>&1
echo 17.server
"""


def test_a_run_through_the_generic_profile(run, tmp_path):
    for name, script in {"qsub": QSUB, "qstat": "#!/bin/sh\nexit 153\n"}.items():
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    run.configure(workloads={"matmul": {"n": [4]}}, cluster={"partition": "fast"})
    variables = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    profile = ROOT / "workflow/profiles/generic"
    run.snakemake("--profile", profile, "--seconds-between-status-checks", 1, env=variables)
    assert list(run.table().status) == ["ok"]
    submitted = (tmp_path / "submitted").read_text().splitlines()
    assert len(submitted) == 2
    assert all("place=excl" in line and "-q fast" in line for line in submitted)


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("bsub", ["-x", "-W 30", "-q big", "-gpu num=2:gmodel=a100", "mem=4000MB"]),
        ("qconf", ["exclusive=true", "h_rt=1800", "-q big", "-l gpu=2", "mem_free=4000M"]),
        ("qsub", ["place=excl", "walltime=1800", "-q big", "select=1:mem=4000mb:ngpus=2"]),
    ],
)
def test_a_gpu_job_asks_for_its_node_gpus_memory_and_time(command, options):
    cluster = {"partition": "small", "gpu_partition": "big", "gpu_model": "a100"}
    resources = {"runtime": 30, "mem_mb": 4000, **placement(cluster, "gpu", 2)}
    (system,) = [one for one in batch_systems._SYSTEMS if one.recognised_by == command]
    line = " ".join(batch_systems.submit_command(system, resources))
    assert [option for option in options if option not in line] == []
    assert "gpu" not in placement(cluster, "cpu", 2)
