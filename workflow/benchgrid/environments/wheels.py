"""Revisions of the project, each built once as a wheel and unpacked beside an environment."""

from __future__ import annotations

import contextlib
import importlib.metadata
import json
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path
from typing import Iterable, Iterator, Mapping, Sequence

from benchgrid import launch
from benchgrid.cleanup.scratch import temporary_folder
from benchgrid.cleanup.tether import tethered
from benchgrid.environments.interpreter import entering
from benchgrid.environments.repository import Repository, Revision, without_placing
from benchgrid.model.errors import Unavailable, UserError
from benchgrid.model.files import check_disk, digest, file_digest, read_json, write_json
from benchgrid.model.locations import RESULTS

REVISIONS = RESULTS / "revisions"
_COMPILING = ("CC", "CXX", "FC", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "FFLAGS", "LDFLAGS", "RUSTFLAGS")
_DESCRIBE = "import sys, sysconfig; print(sys.version, sysconfig.get_config_var('EXT_SUFFIX'))"
_CAUSE = re.compile(r"\w(Error|Exception)\b|\berror\b", re.IGNORECASE)
_log = logging.getLogger(__name__)


class _Failed(Exception):
    """A step of a build ended badly, and its log says why."""


def revisions_folder() -> Path:
    """Git ignores it, since a run often lies within its project."""
    if not (REVISIONS / ".gitignore").exists():
        REVISIONS.mkdir(parents=True, exist_ok=True)
        (REVISIONS / ".gitignore").write_text("*\n")
    return REVISIONS.absolute()


class Wheels:
    """For one environment, which is never changed. `packages` is a hash of what it holds."""

    def __init__(self, repository: Repository, folder: str | None, packages: str) -> None:
        self._repository = repository
        self._python = os.path.join(folder, "bin", "python") if folder else sys.executable
        merged = {**without_placing(), **(entering(Path(folder)) if folder else {})}
        self._variables = {name: value for name, value in merged.items() if value is not None}
        kind = subprocess.run([self._python, "-c", _DESCRIBE], capture_output=True, text=True)
        flags = [self._variables.get(name) for name in _COMPILING]
        self._home = REVISIONS.absolute() / digest(kind.stdout, flags, str(repository.subfolder))
        # What the project requires and the environment lacks. All revisions share it.
        self.dependencies = REVISIONS.absolute() / "dependencies" / packages / "site-packages"

    def built(self, revision: Revision) -> Path | None:
        folder = self._home / revision.key / "lib"
        return folder if folder.is_dir() and self._note(folder).exists() else None

    def build(self, revision: Revision) -> Path:
        """The folder that holds its modules. Raises Unavailable."""
        folder = self.built(revision)
        if folder:
            return folder
        home = self._home / revision.key
        self._log = revisions_folder() / "logs" / "builds" / f"{revision.key[:27]}.log"
        self._log.parent.mkdir(parents=True, exist_ok=True)
        self._log.write_bytes(b"")
        try:
            if not (home / "lib").is_dir():
                _log.warning("Building %s", revision.short)
                self._make(revision, home)
            self._add_dependencies(home)
        except _Failed:
            check_disk(self._log)
            log = os.path.relpath(self._log)
            raise Unavailable(f"it does not build: {_cause(self._log)} (log: {log})") from None
        return home / "lib"

    def _make(self, revision: Revision, home: Path) -> None:
        from build import BuildBackendException, BuildException, ProjectBuilder

        for old in self._home.glob("*-*") if revision.changes else ():
            if not old.name.endswith("0" * 20):  # an earlier state of the working tree
                shutil.rmtree(old, ignore_errors=True)
        shutil.rmtree(home, ignore_errors=True)
        with temporary_folder("wheel") as scratch, _as_tempdir(scratch), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the backend's, about old commits that none can change
            source = Path(scratch, "source", self._repository.subfolder)

            def builder(requires: Iterable[str]) -> ProjectBuilder:
                tools = self._tools(sorted(requires))
                path = {"PATH": f"{tools}{os.pathsep}{self._variables.get('PATH', '')}"}
                return ProjectBuilder(
                    source,
                    str(tools / "python"),
                    lambda cmd, cwd=None, extra_environ=None: self._run(
                        cmd, cwd, {**path, **(extra_environ or {})}
                    ),
                )

            try:
                self._repository.export(revision, Path(scratch, "source"))
                fixed = ProjectBuilder(source).build_system_requires
                further = builder(fixed).get_requires_for_build("wheel")
                wheel = builder(fixed | further).build("wheel", home)
            except (BuildException, BuildBackendException, UserError) as error:
                if not isinstance(getattr(error, "exception", None), _Failed):
                    self._log.write_text(f"error: {error}".replace(f"{scratch}/source", "."))
                raise _Failed from error
        _unpack(Path(wheel), home / "partial")
        (home / "partial").rename(home / "lib")

    def _tools(self, requires: Sequence[str]) -> Path:
        """As pip isolates a build, but kept, so that all revisions get the same build tools."""
        folder = self._home / "tools" / digest(requires, self._python, str(self._home))
        if not (folder / "ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            self._run([self._python, "-m", "venv", "--without-pip", str(folder)])
            if requires:
                self._pip(str(folder / "bin" / "python"), "--", *requires)
            (folder / "ready").touch()
        return folder / "bin"

    def _note(self, lib: Path) -> Path:
        """It exists once all that this build requires is there."""
        found = importlib.metadata.distributions(path=[str(lib)])
        required = [one for its in found for one in its.requires or () if "extra ==" not in one]
        return self.dependencies.parent / f"{digest(sorted(required))}.json"

    def _add_dependencies(self, home: Path) -> None:
        """Only what is missing: a version that is here stays, whatever a revision asks for."""
        note = self._note(home / "lib")
        if note.exists():
            return
        (project,) = importlib.metadata.distributions(path=[str(home / "lib")])
        required = [one for one in project.requires or () if "extra ==" not in one]
        present = self._installed() | {_canonical(project.name)} if required else set()
        missing = [one for one in required if _canonical(one) not in present]
        if missing:
            _log.warning("Installing what the project needs: %s", ", ".join(missing))
            report = home / "report.json"
            self._pip(self._python, "--dry-run", "--report", str(report), "--", *missing)
            found = {one["metadata"]["name"]: one for one in read_json(report)["install"]}
            chosen = [
                f"{name} @ {one['download_info']['url']}"
                if one.get("is_direct")
                else f"{name}=={one['metadata']['version']}"
                for name, one in found.items()
                if _canonical(name) not in present
            ]
            if chosen:
                self._pip(self._python, "--no-deps", "--target", str(self.dependencies), *chosen)
        write_json(note, missing)

    def _installed(self) -> set[str]:
        command = [self._python, "-c", "import json, sys; print(json.dumps(sys.path[1:]))"]
        paths = json.loads(subprocess.check_output(command, env=self._variables).splitlines()[-1])
        found = importlib.metadata.distributions(path=[*paths, str(self.dependencies)])
        return {_canonical(one.name) for one in found if one.name}

    def _pip(self, python: str, *arguments: str) -> None:
        self._run([sys.executable, "-m", "pip", "--python", python, "install", *arguments])

    def _run(
        self, command: Sequence[str], cwd: str | None = None, more: Mapping[str, str] | None = None
    ) -> None:
        variables = {**self._variables, **(more or {})}
        variables.pop("PYTHONPATH", None)
        with temporary_folder("step") as scratch, self._log.open("ab") as output:
            variables["TMPDIR"] = str(scratch)
            folder = cwd or self._log.parent
            with tethered(command, cwd=folder, env=variables, stdout=output, stderr=output) as step:
                if step.wait():
                    raise _Failed


@contextlib.contextmanager
def _as_tempdir(folder: Path) -> Iterator[None]:
    """`build` makes a temporary folder for each hook, and has no argument that says where."""
    before, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        yield
    finally:
        tempfile.tempdir = before


def _canonical(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def _unpack(wheel: Path, folder: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for entry in archive.infolist():
            entry.filename = re.sub(r"^[^/]+\.data/(pure|plat)lib/(?=.)", "", entry.filename)
            file = archive.extract(entry, folder)
            if entry.external_attr >> 16 & 0o111:
                os.chmod(file, 0o755)
    others = {
        str(file.relative_to(folder)): file_digest(file)
        for file in folder.rglob("*")
        if file.is_file() and file.suffix != ".py" and file.parent.suffix != ".dist-info"
    }
    (folder / f"{launch.OTHER_FILES}.py").write_text(f"# {digest(others)}\n")


def _cause(log: Path) -> str:
    """A compiler's first complaint, or else the last line that names an error."""
    lines = [line.strip() for line in log.read_text(errors="replace").splitlines() if line.strip()]
    compilers = [line for line in lines if re.search(r":\d+:(\d+:)? (fatal )?error:", line)]
    named = [line for line in lines if _CAUSE.search(line)]
    return (compilers[:1] or named[-1:] or lines[-1:] or ["the build failed in silence"])[0][:300]
