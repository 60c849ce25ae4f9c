"""The frame around a report or a site's index: one file that asks the network for nothing."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
from markupsafe import Markup

from benchgrid.files import atomically

_ASSETS = Path(__file__).with_name("assets")


def write_page(
    path: Path, title: str, parts: Sequence[Markup], contents: Sequence[Mapping[str, str]] = ()
) -> None:
    """`contents` has the anchor, title and group of each section."""
    template, style, script = (
        (_ASSETS / name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", "sort.js")
    )
    html = jinja2.Template(template, autoescape=True).render(
        title=title,
        parts=parts,
        contents=contents,
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with atomically(path) as partial:
        partial.write_text(html, encoding="utf-8")
