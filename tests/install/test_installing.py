"""benchgrid outside its checkout: from a wheel, and from a git URL."""

import os
import shutil
import sys
import zipfile

import pytest

from benchgrid.model.locations import ROOT
from tests.support import Run, run_command

# Nothing of the checkout or of the driver environment may be within reach.
CLEAN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
CLEAN["PATH"] = os.pathsep.join(
    folder for folder in CLEAN["PATH"].split(os.pathsep) if not folder.startswith(sys.prefix)
)
PIP = [sys.executable, "-m", "pip", "--quiet"]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as it is now, committed to a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    listing = run_command(["git", "ls-files", "-z", "-co", "--exclude-standard"], cwd=ROOT)
    for name in listing.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]):
        run_command(["git", *command], cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run_command([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, repository])
    return next(folder.glob("*.whl"))


def test_a_git_url_installs_what_the_wheel_holds(wheel, repository, tmp_path):
    url = f"git+{repository.as_uri()}"
    run_command([*PIP, "install", "--no-deps", "--target", tmp_path, url], env=CLEAN)
    with zipfile.ZipFile(wheel) as archive:
        held = {name: archive.read(name) for name in archive.namelist() if "RECORD" not in name}
    assert {name: (tmp_path / name).read_bytes() for name in held} == held


def test_an_installed_benchgrid_gives_a_report_in_an_empty_folder(wheel, tmp_path):
    venv, folder = tmp_path / "venv", tmp_path / "empty folder"
    folder.mkdir()
    run_command([sys.executable, "-m", "venv", "--without-pip", venv], env=CLEAN)
    install = ["--python", venv / "bin/python", "install", "--no-compile", wheel]
    run_command([*PIP, *install], env=CLEAN)

    benchgrid = venv / "bin" / "benchgrid"
    run_command([benchgrid, "init"], cwd=folder, env=CLEAN)
    assert "distances" in run_command([benchgrid, "list"], cwd=folder, env=CLEAN)
    run_command([benchgrid, "run", "--config", "rounds=1"], cwd=folder, env=CLEAN)
    statuses = Run(folder).table().groupby("environment").status.agg(list)
    assert dict(statuses) == {"numpy": ["ok"] * 6, "pytorch": ["unavailable"] * 6}
    assert "distances" in (folder / "reports" / "index.html").read_text()
    run_command([benchgrid, "bundle"], cwd=folder, env=CLEAN)
    assert "distances" in run_command([sys.executable, "benchgrid.pyz", "list"], cwd=folder)
    for suite in (["--configfile", "config/smoke.yaml"], ["--configfile=config/smoke.yaml"]):
        run_command([benchgrid, "run", "--dry-run", *suite], cwd=folder, env=CLEAN)
    shutil.rmtree(venv)
