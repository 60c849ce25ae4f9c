"""What we take from Snakemake's private side. Raise its cap only when these pass.

test_workflow.py covers forcing and the real builds of --conda-create-envs-only.
"""

import tomllib
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from benchgrid.model.locations import ROOT
from tests.support import run_command

SNAKEFILE = """
from benchgrid.execute.snakemake_internals import Snakemake

ours = Snakemake(workflow)
ours.before_creating_environments(lambda: print("creating"))

def look(wildcards):
    if ours.is_executing:
        ours.lift_default_rate_limit()
    print("executing", ours.is_executing)
    return []

rule a:
    input: look
    run:
        print("seen", ours.cores, ours.default_partition, ours.conda_prefix, ours.forces("a"))
        print("limited", workflow.scheduler.job_rate_limiter is not None)
"""


def printed(folder, *flags):
    (folder / "Snakefile").write_text(SNAKEFILE)
    return run_command(["snakemake", "--cores", "1", "--force-use-threads", *flags], cwd=folder)


@pytest.mark.quick
def test_no_later_minor_release_is_allowed_than_the_one_under_test():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (wanted,) = [one for one in map(Requirement, listed) if one.name == "snakemake"]
    tested = Version(version("snakemake"))
    assert f"{tested.major}.{tested.minor + 1}" not in wanted.specifier


def test_the_default_rate_limit_is_lifted_and_the_users_own_is_kept(tmp_path):
    assert "limited False" in printed(tmp_path)
    assert "limited True" in printed(tmp_path, "--max-jobs-per-timespan", "5/1s")


def test_the_flags_are_read(tmp_path):
    flags = ["--use-conda", "--conda-prefix", tmp_path, "--forcerun", "a"]
    said = printed(tmp_path, *flags, "--default-resources", "slurm_partition=big")
    assert f"seen 1 big {tmp_path} True" in said
    assert "executing True" in said
    assert "creating" not in said


def test_creating_environments_calls_us_and_runs_no_job(tmp_path):
    said = printed(tmp_path, "--use-conda", "--conda-create-envs-only")
    assert "creating" in said
    assert "executing False" in said
    assert "seen" not in said
