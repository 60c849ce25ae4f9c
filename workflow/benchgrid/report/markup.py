"""The fixed pieces of the page. Each escapes any plain string, so users' text stays text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup, escape

from benchgrid.model.files import digest


@dataclass(frozen=True)
class Section:
    """A part of the page, and its line in the table of contents."""

    anchor: str
    title: str
    body: Markup
    group: str = "Analysis"
    # It is hidden while this family is not chosen.
    family: str | None = None


def join(*parts: str) -> Markup:
    return Markup("").join(parts)


def tag(name: str, /, *content: str, **attributes: Any) -> Markup:
    """`class_` stands for class, and `data_view` for data-view."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{pairs}>{''.join(map(escape, content))}</{name}>")


def paragraph(*content: str) -> Markup:
    return tag("p", *content)


def note(*content: str) -> Markup:
    return tag("p", *content, class_="note")


def anchor(kind: str, name: str) -> str:
    plain = re.fullmatch(r"[\w-]+", name, re.ASCII)
    return f"{kind}-{name if plain else digest(name)[:8]}"


def subheading(kind: str, text: str) -> Markup:
    place = anchor(kind, text)
    return tag("h3", tag("a", text, href=f"#{place}"), id=place) if text else Markup()


def folded(title: str, *content: str, opened: bool = False) -> Markup:
    """Nothing, if there is no content."""
    details = tag("details", tag("summary", title), *content, open="" if opened else None)
    return details if any(content) else Markup()


def only(where: dict[str, Any], *content: str) -> Markup:
    """Shown only while the controls choose these values."""
    return tag("div", *content, data_only=json.dumps(where))


def plain_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """One that needs no script, without its empty columns."""
    columns = [column for column in zip(header, *rows) if any(column[1:])]
    head = tag("thead", tag("tr", *(tag("th", column[0]) for column in columns)))
    lines = [tag("tr", *(tag("td", text) for text in row)) for row in zip(*columns)][1:]
    return tag("div", tag("table", head, tag("tbody", *lines)), class_="scroll", tabindex=0)
