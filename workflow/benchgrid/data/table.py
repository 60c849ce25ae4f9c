"""A table as a spreadsheet or a person saves it."""

from __future__ import annotations

import csv
import dataclasses
import itertools
import math
import re
from pathlib import Path
from statistics import mode
from typing import Callable, Sequence

import numpy as np

from benchgrid.data.text import quoted
from benchgrid.model.errors import UserError

_SAMPLED_LINES, _MOST_LINES_ABOVE = 300, 50
# Among the separators, this allows a table of a single column.
ONE_COLUMN = "\n"
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "--", "nd", "#na"}
# A date, or what a program writes for a number that went wrong.
_STARTS_AS_DATA = re.compile(r"\d+[-/.]\d|#[A-Z/0]+[!?]$|-?(inf|infinity|nan)$", re.IGNORECASE)
_ORNAMENT = re.compile(r"[$€£¥]|(?<!\d)\s|\s(?!\d{3})|(?<=\d)[\s'’_](?=\d{3})")
# For each decimal mark, this spells a number in which the other mark may group thousands.
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?([1-9]\d{{0,2}}(\{group}\d{{3}})+|\d+|(?=\{mark}\d))(\{mark}\d*)?([eE][-+]?\d+)?%?"
    )
    for mark, group in (".,", ",.")
}


@dataclasses.dataclass(frozen=True)
class Table:
    path: Path
    separator: str
    # A column with no heading has the name "".
    names: list[str]
    # Each row has a field for every name, and may have more.
    rows: list[list[str]]
    line_numbers: list[int]

    def error(self, row: int, message: str) -> UserError:
        return UserError(f"{self.path}, line {self.line_numbers[row]}: {message}")

    def only(self, kept: Sequence[int]) -> Table:
        rows, line_numbers = [self.rows[n] for n in kept], [self.line_numbers[n] for n in kept]
        return dataclasses.replace(self, rows=rows, line_numbers=line_numbers)

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def numbers(self, column: int, *, usually_whole: bool = False) -> np.ndarray:
        """Returns the column's values, read with the one decimal mark that suits them all."""
        texts = self.cells(column)
        point, comma = (np.array([_number(text, mark) for text in texts]) for mark in _NUMBERS)
        values = min(point, comma, key=lambda reading: np.isnan(reading).sum())
        if not np.isfinite(values).all():
            row = int(np.isfinite(values).argmin())
            raise self.error(row, f"{quoted(texts[row])} is not a number. Correct or remove it.")
        differ = point != comma
        if np.isnan(point).any() or np.isnan(comma).any() or not differ.any():
            return values
        # No value like 0.5 settles the mark. If all have it, either reading keeps their ratios.
        row = int(differ.argmax())
        as_in_english = ("," in texts[row]) == usually_whole
        if differ.all():
            return point if as_in_english else comma
        if as_in_english and self.separator != ";":
            return point
        raise self.error(
            row, f"the mark in {quoted(texts[row])} could be for decimals or thousands. "
            "Write the numbers with no thousands separators, or all with their decimals."
        )  # fmt: skip


def parse_table(
    path: Path, lines: dict[int, str], separators: str, titles_in: Callable[[list[str]], int]
) -> Table:
    """Returns the rows below the header, which is the row with the most `titles_in` it.

    Of `separators` that suit the lines equally well, the first is taken.
    """
    separator = _separator(list(lines.values()), separators)
    rows = [_split(line, separator) for line in lines.values()]
    widths = [len(row) for row in rows[:: 1 + len(rows) // _SAMPLED_LINES] if holds_data(row)]
    if not widths:
        return Table(path, separator, [], [], [])
    width = mode(widths)
    top = rows[: min(len(rows) - 1, _MOST_LINES_ABOVE)]
    names = max(top, key=lambda row: (titles_in(row), len(row), not holds_data(row)), default=[])
    if titles_in(names):
        start = rows.index(names) + 1
    else:
        start = next(index for index, row in enumerate(rows) if holds_data(row))
        names = max(reversed(rows[:start]), key=lambda row: sum(map(bool, row)), default=[])
    if len(names) == width - 1 and any(row[-1] for row in rows[start:] if len(row) == width):
        names = ["", *names]  # R gives its row names no heading.
    # A title, or a heading of several words, may split into more fields than there are columns.
    if len(names) > width and (separator == " " or not titles_in(names)):
        names = []
    width = max(width, len(names))
    names, *rows = (
        row if len(row) >= width else row + [""] * (width - len(row))
        for row in (names, *rows[start:])
    )
    return Table(path, separator, names, rows, list(lines)[start:])


def spelling(name: str) -> str:
    """Returns a column's name without its letter case, punctuation or a unit in brackets."""
    return re.sub(r"\(.*\)|[\W_]", "", name.lower())


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def is_number(text: str) -> bool:
    return text.isdecimal() or any(not math.isnan(_number(text, mark)) for mark in _NUMBERS)


def holds_data(row: list[str]) -> bool:
    return any(map(is_number, row)) or bool(_STARTS_AS_DATA.match(row[0]))


def _number(text: str, mark: str) -> float:
    if text.isdecimal():
        return float(text)
    text = _ORNAMENT.sub("", text).replace("−", "-")
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    if not _NUMBERS[mark].fullmatch(text):
        return math.nan
    plain = text.replace(".,".replace(mark, ""), "").replace(mark, ".")
    return float(plain[:-1]) / 100 if plain.endswith("%") else float(plain)


def _split(line: str, separator: str) -> list[str]:
    if separator == ONE_COLUMN:
        return [line.strip().strip('"')]
    if separator == " ":
        line = line.replace("\t", " ")
    try:
        [fields] = csv.reader(
            [line.strip(" ")], delimiter=separator, skipinitialspace=True, strict=True
        )
    except csv.Error:
        # A word may be a bare quotation mark, which is no CSV.
        fields = re.findall("[^ ]+", line) if separator == " " else line.split(separator)
        fields = [re.sub(r'^ *"(.+)" *$', r"\1", field) for field in fields]
    return [field.strip(" \t") for field in fields]


def _separator(lines: list[str], separators: str) -> str:
    """Returns the separator that sets a number apart in the most lines.

    csv.Sniffer gives up at a title, and takes a decimal comma for the separator.
    """
    sample = [line for line in lines[:: 1 + len(lines) // _SAMPLED_LINES] if re.search(r"\d", line)]

    def lines_divided(separator: str) -> int:
        # A space after a comma is only padding.
        rows = (_split(line, separator) for line in sample if separator != " " or ", " not in line)
        return sum(len(row) > 1 and any(map(is_number, row)) for row in rows)

    best = max(separators, key=lines_divided)
    if ONE_COLUMN not in separators:
        return best
    headings = list(
        itertools.takewhile(lambda line: not is_number(line), lines[:_MOST_LINES_ABOVE])
    )
    # The line 1,5 is one number under a single heading, and may be two under none.
    single_heading = bool(headings) and len(_split(headings[-1], best)) == 1
    whole = [line for line in sample if is_number(line.strip('"'))]
    if single_heading and len(whole) > len(sample) / 2:
        return ONE_COLUMN
    return ONE_COLUMN if len(whole) > lines_divided(best) else best
