"""The config's `project`: where it is, what it is imported as, and how a worker gets it."""

from __future__ import annotations

import importlib.util
import os
import re
from pathlib import Path
from typing import Sequence

from benchgrid import launch
from benchgrid.environments.repository import GitError, Repository
from benchgrid.environments.wheels import Wheels, revisions_folder
from benchgrid.model.files import atomically, digest
from benchgrid.model.locations import REPORTS, RESULTS
from benchgrid.plan.config import Config

_BUILD_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
# Pure Python, and needed by a reference or a plain function in an environment that lacks them.
_SPARES = ("autograd", "cloudpickle")


def find_project(config: Config) -> str | None:
    if "project" not in config.values:
        return None
    folder = config.find("project", config.values["project"])
    try:
        Repository(folder)
    except GitError as error:
        raise config.error(f"project must be a git repository's folder. {error}") from None
    if not any((folder / name).is_file() for name in _BUILD_FILES):
        raise config.error(
            f"project names {folder}, which has no pyproject.toml or setup.py. "
            "Name the folder that you would give to `pip install`."
        )
    return str(folder)


def repository_of(project: str) -> Repository:
    return Repository(Path(project), ignored=[RESULTS, REPORTS])


def likely_modules(project: str | None, plugin_files: Sequence[str]) -> set[str]:
    """Without a build. They matter where a plugin could import them straight from the checkout."""
    if project is None:
        return set()
    root = Path(project)
    packages = [
        one.parent for pattern in ("*/", "src/*/") for one in root.glob(f"{pattern}__init__.py")
    ]
    names = {one.name for one in packages if not any(one in Path(f).parents for f in plugin_files)}
    for file in filter(Path.is_file, (root / name for name in _BUILD_FILES)):
        found = re.search(r"\bname\s*=\s*[\"']?([\w.-]+)", file.read_text(errors="replace"))
        if found and (root / f"{found[1].replace('-', '_')}.py").is_file():
            names.add(found[1].replace("-", "_"))
    return names


def lay_working_tree(wheels: Wheels, project: str, name: object, may_build: bool) -> Path | None:
    """None if it is yet to be built. Raises Unavailable.

    The path stays the same from edit to edit, so a result goes stale only if a module that it
    imported from there has changed.
    """
    tree = repository_of(project).working_tree()
    built = wheels.build(tree) if may_build else wheels.built(tree)
    if built is None:
        return None
    link = revisions_folder() / f"working-tree.{digest(name)[:8]}"
    with atomically(link) as partial:
        partial.symlink_to(os.path.relpath(built, link.parent))
    return link


def project_variables(modules: Path, wheels: Wheels) -> dict[str, str]:
    return {launch.PROJECT: str(modules), launch.DEPENDENCIES: str(wheels.dependencies)}


def spare_variables() -> dict[str, str]:
    found = filter(None, map(importlib.util.find_spec, _SPARES))
    return {launch.SPARE_PACKAGES: os.pathsep.join(str(spec.origin) for spec in found)}
