"""Which source files a result depends on, so that an edit measures again only what it touches."""

from __future__ import annotations

import ast
import sys
from pathlib import Path
from typing import Collection, Iterable, Iterator

from benchgrid import plugins
from benchgrid.model.files import digest, file_digest
from benchgrid.model.locations import PACKAGE
from benchgrid.plan.import_reads import files_read_by

# These only name things; what they say of a backend is hashed by value.
_INDEXES = {PACKAGE / "__init__.py", PACKAGE / "backends" / "catalog.py"}


class Sources:
    """Follows import statements through benchgrid and a plugin's neighbours, importing nothing."""

    def __init__(self, project_modules: Collection[str] = ()) -> None:
        # A plugin gets these from a build, even if the checkout's lie beside it.
        self._project_modules = project_modules
        self.digests: dict[Path, str] = {}
        self._imports: dict[Path, list[Path]] = {}
        self._libraries: dict[Path, set[str]] = {}
        # A module of the user's -> the hashes of the files that it reads as it is imported.
        self._data: dict[Path, list[str]] = {}

    def digest(self, sources: Iterable[str], kind: str | None = None) -> str:
        """A hash of modules or plugins, all that they import, and their packages' `kind` module."""
        reached = self._reached(sources, [kind] if kind else [])
        data = [one for file in sorted(reached) for one in self._data[file]]
        return digest(sorted(self.digests[file] for file in reached), *data)

    def libraries(self, sources: Iterable[str], kinds: Collection[str]) -> set[str]:
        """The top-level modules that they import from outside the standard library."""
        return {name for file in self._reached(sources, kinds) for name in self._libraries[file]}

    def _reached(self, sources: Iterable[str], kinds: Collection[str]) -> set[Path]:
        waiting = [
            file
            for source in sources
            for file in ([Path(source)] if plugins.is_plugin(source) else _files(source, None))
        ]
        reached: set[Path] = set()
        while waiting:
            file = waiting.pop()
            if file in reached or file in _INDEXES:
                continue
            reached.add(file)
            waiting += self._imported_by(file)
            if file.name == "__init__.py" and PACKAGE / "backends" in file.parent.parents:
                waiting += [found for kind in kinds for found in _module_file(file.parent / kind)]
        return reached

    def _imported_by(self, file: Path) -> list[Path]:
        if file not in self._imports:
            self._read(file)
        return self._imports[file]

    def _read(self, file: Path) -> None:
        self.digests[file] = file_digest(file)
        neighbours = None if PACKAGE in file.parents else file.parent
        self._data[file] = list(map(file_digest, files_read_by(file))) if neighbours else []
        self._imports[file], self._libraries[file] = [], set()
        for name, start in imported_names(file):
            top = name.partition(".")[0]
            found = [] if top in self._project_modules else _files(name, start or neighbours)
            self._imports[file] += found
            # With importlib, a plugin may import what no statement names.
            is_standard = top in sys.stdlib_module_names and not (neighbours and top == "importlib")
            if not (found or start or is_standard or top == "benchgrid"):
                self._libraries[file].add(top)


def imported_names(file: Path) -> Iterator[tuple[str, Path | None]]:
    """Each name that may be a module, and for a relative import the folder that it starts in."""
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:
        return  # reported, with its line, by whatever imports it
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = file.parents[node.level - 1] if node.level else None
            prefix = f"{node.module}." if node.module else ""
            yield from ((f"{prefix}{alias.name}", start) for alias in node.names)


def _files(name: str, folder: Path | None) -> list[Path]:
    """The files that importing this dotted name runs, if they are ours or lie in `folder`."""
    parts = name.split(".")
    if parts[0] == "benchgrid":
        folder, parts = PACKAGE, parts[1:]
    if folder is None:
        return []
    stems = [folder.joinpath(*parts[: count + 1]) for count in range(len(parts))]
    return [file for stem in stems for file in _module_file(stem)]


def _module_file(stem: Path) -> list[Path]:
    return [file for file in (Path(f"{stem}.py"), stem / "__init__.py") if file.is_file()]
