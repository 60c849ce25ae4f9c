"""Tables for a terminal and for Markdown, in which users' text stays text."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

_Rows = Sequence[Sequence[str]]


def terminal_text(text: str) -> str:
    """One line, without the control characters that a terminal would obey."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def markdown_text(text: str) -> str:
    # An underscore within a word is not emphasis, and most names here have one.
    special = r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", terminal_text(text))


def text_table(header: Sequence[str], rows: _Rows) -> str:
    columns = _filled_columns(header, rows, terminal_text)
    widths = [max(map(len, column)) for column in columns]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in zip(*columns))


def markdown_table(header: Sequence[str], rows: _Rows) -> str:
    columns = [[top, "---", *rest] for top, *rest in _filled_columns(header, rows, markdown_text)]
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns))


def _filled_columns(header: Sequence[str], rows: _Rows, safe: Callable[[str], str]) -> _Rows:
    return [list(map(safe, column)) for column in zip(header, *rows) if any(column[1:])]
