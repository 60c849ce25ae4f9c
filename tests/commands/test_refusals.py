"""Windows and a read-only folder get one message from every way in."""

import shutil
import subprocess
import sys

import pytest

from benchgrid.model.locations import ROOT
from tests.report.pages import raced_run

AS_ON_WINDOWS = """
import runpy, sys
import snakemake.cli  # it does its own adapting to Windows
sys.modules.update(fcntl=None, resource=None)
import benchgrid
"""
UNSHARE = ["unshare", "--map-root-user", "--mount"]
# A mount, since permissions do not stop root.
READ_ONLY = 'mount --bind -o ro "$0" "$0" && cd "$0" && exec "$@"'
BENCHGRID = [sys.executable, "-m", "benchgrid"]
SNAKEMAKE = ["--cores", "1", "--snakefile", str(ROOT / "Snakefile")]


@pytest.mark.parametrize(
    "code",
    [
        "benchgrid.race([sum, max])",
        "benchgrid.run({})",
        "import benchgrid.softmax; benchgrid.softmax.measure_matmul_costs",
        "sys.argv[1:] = ['list']; runpy.run_module('benchgrid')",
        f"snakemake.cli.main({SNAKEMAKE})",
    ],
    ids=["race", "run", "softmax", "command", "Snakefile"],
)
def test_windows_is_told_to_use_wsl(tmp_path, code):
    command = [sys.executable, "-c", AS_ON_WINDOWS + code]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode
    assert "On Windows, run it in WSL" in done.stderr.splitlines()[-1]
    assert "fcntl" not in done.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("a read-only folder cannot be mounted here")
    folder = tmp_path_factory.mktemp("read-only")
    raced_run(folder / "old")
    return folder


def last_words(folder, *command):
    mounted = [*UNSHARE, "sh", "-c", READ_ONLY, folder, *command]
    done = subprocess.run(mounted, capture_output=True, text=True)
    assert done.returncode
    return done.stderr


@pytest.mark.parametrize(
    "command",
    [
        "run",
        "run --directory new/run",
        "measure",
        "init",
        "gate main",
        "bisect v1 v2",
        "history v1..v2",
        "merge old --output merged",
        "publish old --output site",
        "table old --output table.md",
    ],
)
def test_a_command_names_the_read_only_folder(folder, command):
    (line,) = last_words(folder, *BENCHGRID, *command.split()).splitlines()
    assert line.startswith(f"{folder} is read-only")


def test_snakemake_and_python_name_the_read_only_folder(folder):
    said = last_words(folder, sys.executable, "-m", "snakemake", *SNAKEMAKE)
    assert said.splitlines()[-1].startswith(f"{folder} is read-only")
    assert "Traceback" not in said
    said = last_words(folder, sys.executable, "-c", "import benchgrid; benchgrid.run({})")
    assert f"UserError: {folder} is read-only" in said
