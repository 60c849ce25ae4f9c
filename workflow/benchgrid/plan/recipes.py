"""A recipe with the packages that an environment's `pip` key adds."""

from __future__ import annotations

from pathlib import Path

from benchgrid.model.files import atomically, digest
from benchgrid.model.locations import WORK
from benchgrid.plan.config import Config, as_yaml, read_yaml


def with_pip(config: Config, key: str, recipe: str | None, packages: str | list[str]) -> str:
    """The path of the new recipe."""
    if recipe is None or Path(recipe).is_dir():
        raise config.error(
            f"{key}.pip adds to a recipe, and this environment has none. "
            "Install the packages in it yourself, and take the key out."
        )
    values = read_yaml(Path(recipe))
    wanted = list(values.get("dependencies") or [])
    from_pip = [name for one in wanted if isinstance(one, dict) for name in one.get("pip", ())]
    from_pip += [packages] if isinstance(packages, str) else packages
    from_conda = dict.fromkeys([*(one for one in wanted if not isinstance(one, dict)), "pip"])
    text = as_yaml({**values, "dependencies": [*from_conda, {"pip": from_pip}]})
    path = (WORK / "recipes" / f"{Path(recipe).stem}-{digest(text)[:6]}.yaml").absolute()
    with atomically(path) as partial:
        partial.write_text(text, encoding="utf-8")
    return str(path)
