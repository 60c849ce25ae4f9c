"""A Python with a framework in it: how to start it, and which packages it holds."""

from __future__ import annotations

import functools
import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping

from benchgrid.model.errors import Unavailable
from benchgrid.model.files import file_digest, read_json

_ACTIVATE = 'for f in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$f" >&2; done; env -0'
_DESCRIBE = "import json, sys; print(json.dumps([sys.base_prefix, sys.prefix, sys.path[1:]]))"


@functools.lru_cache(maxsize=None)
def entering(folder: Path) -> dict[str, str | None]:
    """The variables that activate the conda environment or virtual environment in `folder`."""
    isolated: dict[str, str | None] = {"PYTHONPATH": None, "PYTHONHOME": None}
    isolated["PYTHONNOUSERSITE"] = "1"
    if os.environ.get("CONDA_PREFIX") == str(folder):
        return isolated
    changed = {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}"}
    if (folder / "conda-meta").is_dir():
        state = read_json(folder / "conda-meta" / "state") or {}
        changed.update(state.get("env_vars", {}), CONDA_PREFIX=str(folder))
        listing = subprocess.run(
            ["bash", "-c", _ACTIVATE], env={**os.environ, **changed}, capture_output=True
        ).stdout
        pairs = (os.fsdecode(entry).partition("=") for entry in listing.split(b"\0") if entry)
        changed.update({name: new for name, _, new in pairs if os.environ.get(name) != new})
    return {**changed, **isolated}


@dataclass(frozen=True)
class Places:
    """The folders that hold an interpreter's packages. Listing them needs no subprocess."""

    prefixes: list[str]
    import_paths: list[str]

    @classmethod
    def of(cls, python: str, variables: Mapping[str, str | None]) -> Places:
        merged = {k: v for k, v in {**os.environ, **variables}.items() if v is not None}
        try:
            done = subprocess.run([python, "-c", _DESCRIBE], env=merged, capture_output=True)
        except OSError as error:
            raise Unavailable(f"{python} does not start: {error.strerror}") from error
        if done.returncode:
            raise Unavailable(f"{python} does not start: {os.fsdecode(done.stderr)[-200:].strip()}")
        base, prefix, paths = json.loads(done.stdout.splitlines()[-1])
        return cls(sorted({base, prefix}), paths)

    def listing(self) -> list[str]:
        """Changes when a package is installed, removed, upgraded, or built anew."""
        names = [p.stem for root in self.prefixes for p in Path(root).glob("conda-meta/*.json")]
        names += [f"{one.name} {file_digest(one / 'RECORD')}" for one in self._distributions()]
        return sorted(names)

    def resolved_recipe(self) -> str:
        """A conda recipe of exactly these packages, which names no mirror."""
        lines = ["channels: [conda-forge]", "dependencies:"]
        for root in self.prefixes:
            for path in sorted(Path(root).glob("conda-meta/*.json")):
                lines.append(f"  - {'='.join(path.stem.rsplit('-', 2))}")
        from_pip = sorted(
            "==".join(path.stem.split("-")[:2])
            for path in self._distributions()
            if (path / "INSTALLER").is_file() and "conda" not in (path / "INSTALLER").read_text()
        )
        if from_pip:
            lines += ["  - pip:", *(f"      - {package}" for package in from_pip)]
        return "\n".join(lines) + "\n"

    def _distributions(self) -> list[Path]:
        return [path for root in self.import_paths for path in Path(root).glob("*.*-info")]
