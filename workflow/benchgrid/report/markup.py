"""The pieces of the page. Each escapes any plain string, so users' text stays text."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from markupsafe import Markup, escape

from benchgrid.analysis.units import interval

MOST_ROWS = 400
_MOST_BULLETS = 40
_MOST_COLUMNS = 64


@dataclass(frozen=True)
class Section:
    """A part of the page, and its line in the table of contents."""

    anchor: str
    title: str
    body: Markup
    group: str = "Analysis"

    def _repr_html_(self) -> tuple[str, dict[str, str]]:
        html = tag("section", tag("h2", self.title), self.body, id=self.anchor)
        return str(html), {"anchor": self.anchor, "title": self.title, "group": self.group}


@dataclass(frozen=True)
class Number:
    """A table's cell that sorts by its value."""

    value: float | None
    show: Callable[[float], str]
    style: str | None = None

    @classmethod
    def between(cls, low: float, high: float, show: Callable[[float], str]) -> Number:
        """An interval, which sorts by how wide it is."""
        return cls(high / low if low else math.inf, lambda _: interval(low, high, show))

    @property
    def known(self) -> bool:
        return self.value is not None and not math.isnan(self.value)


Cell = str | Number


def join(*parts: str) -> Markup:
    return Markup("").join(parts)


def tag(name: str, /, *content: str, **attributes: Any) -> Markup:
    """`class_` stands for class, and `data_sort` for data-sort."""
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


def subheading(text: str) -> Markup:
    return tag("h3", text) if text else Markup()


def folded(title: str, *content: str) -> Markup:
    """Nothing, if there is no content."""
    return tag("details", tag("summary", title), *content) if any(content) else Markup()


def bullets(title: str, items: Sequence[str]) -> Markup:
    """A few are in plain sight, and more are folded away under the title."""
    lines = tag("ul", *(tag("li", item) for item in items[:_MOST_BULLETS]))
    if len(items) <= 3:
        return lines if items else Markup()
    return folded(title, lines, left_out(_MOST_BULLETS, "lines") if items[_MOST_BULLETS:] else "")


def figures(panels: Sequence[Markup]) -> Markup:
    return tag("div", *panels, class_="figures") if panels else Markup()


def table(
    header: Sequence[str], rows: Iterable[Sequence[Cell]], most: int = MOST_ROWS, kind: str = ""
) -> Markup:
    """A sortable table, without its empty columns. Nothing, if there are no rows."""
    body = list(islice(rows, most + 1))
    if not body:
        return Markup()
    filled = [
        place
        for place, column in enumerate(zip(*body))
        if any(cell.known if isinstance(cell, Number) else cell for cell in column)
    ]
    titles = (
        tag(
            "th",
            tag("button", header[place], type="button"),
            scope="col",
            class_="number" if isinstance(body[0][place], Number) else None,
        )
        for place in filled
    )
    lines = (tag("tr", *(_cell(row[place]) for place in filled)) for row in body[:most])
    whole = tag(
        "table", tag("thead", tag("tr", *titles)), tag("tbody", *lines), class_=kind or None
    )
    return join(tag("div", whole, class_="scroll"), left_out(most, "rows") if body[most:] else "")


def matrix(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Markup:
    """A table of many short cells, whose titles stand upright when there are many."""
    if len(header) > _MOST_COLUMNS:
        cut = matrix(header[:_MOST_COLUMNS], (row[:_MOST_COLUMNS] for row in rows))
        return join(cut, left_out(_MOST_COLUMNS, "columns"))
    return table(header, rows, kind="matrix wide" if len(header) > 10 else "matrix narrow")


def left_out(shown: int, things: str) -> Markup:
    link = tag("a", "summary.csv", href="summary.csv")
    return note(f"Only the first {shown:,} {things} are shown. ", link, " has every cell.")


def _cell(cell: Cell) -> Markup:
    if not isinstance(cell, Number):
        return tag("td", cell)
    if cell.value is None or not cell.known:
        return Markup('<td class="number" data-sort="">–</td>')
    key = f"{min(cell.value, 1e300):.6g}"
    return tag("td", cell.show(cell.value), class_="number", data_sort=key, style=cell.style)
