"""A table of numbers as a spreadsheet or a person saves it."""

from __future__ import annotations

import collections
import csv
import dataclasses
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Collection, Sequence

import numpy as np

from benchgrid.model.errors import UserError

MOST_BYTES = 50 * 2**20
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "--", "nd", "#na"}
# A date, or what a program writes for a number that went wrong.
_STARTS_AS_DATA = re.compile(r"\d+[-/.]\d|#[A-Z/0]+[!?]$|-?(inf|infinity|nan)$", re.IGNORECASE)
_COMMENT = re.compile(r"\s*(sep=|#(?![A-Z/0]+[!?]|N/A))")
# Decimal mark -> the spelling of a number, in which the other mark may group thousands.
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?([1-9]\d{{0,2}}(\{group}\d{{3}})+|\d+|(?=\{mark}\d))"
        rf"(\{mark}\d*)?(e[-+]?\d+)?%?"
    )
    for mark, group in (".,", ",.")
}


def spelling(name: str) -> str:
    """A column's name without its letter case, spaces, punctuation or a unit in brackets."""
    return re.sub(r"\(.*\)|[\W_]", "", name.lower())


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def _bare(text: str) -> str:
    text = re.sub(r"[\s'’$€£¥]", "", text.lower()).replace("−", "-")
    return f"-{text[1:-1]}" if text.startswith("(") and text.endswith(")") else text


def _number(text: str, mark: str) -> float | None:
    text = _bare(text)
    if not _NUMBERS[mark].fullmatch(text):
        return None
    plain = text.replace(".,".replace(mark, ""), "").replace(mark, ".")
    return float(f"{plain[:-1]}") / 100 if plain.endswith("%") else float(plain)


def _is_number(text: str) -> bool:
    return any(_number(text, mark) is not None for mark in _NUMBERS)


@dataclass(frozen=True)
class Table:
    path: Path
    # "" where there is no header.
    names: list[str]
    rows: list[list[str]]
    lines: list[int]

    def error(self, row: int, message: str) -> UserError:
        return UserError(f"{self.path}, line {self.lines[row]}: {message}")

    def is_numeric(self, column: int) -> bool:
        return 2 * sum(_is_number(row[column]) for row in self.rows[:100]) >= len(self.rows[:100])

    def counts_rows(self, column: int) -> bool:
        """Whether it is an index, as pandas and R write one."""
        cells = [row[column] for row in self.rows]
        return any(cells == [str(n + first) for n in range(len(cells))] for first in (0, 1))

    def trimmed_to(self, column: int) -> Table:
        """Without the rows at either end that have nothing in this column."""
        filled = [index for index, row in enumerate(self.rows) if not is_missing(row[column])]
        if not filled:
            raise UserError(f"{self.path}: column {column + 1} is empty. Choose another.")
        return self.only(range(filled[0], filled[-1] + 1))

    def only(self, kept: Sequence[int]) -> Table:
        rows, lines = [self.rows[n] for n in kept], [self.lines[n] for n in kept]
        return dataclasses.replace(self, rows=rows, lines=lines)

    def numbers(self, column: int) -> np.ndarray:
        texts = [row[column] for row in self.rows]
        dot, comma = ([_number(text, mark) for text in texts] for mark in _NUMBERS)
        if None not in dot and None not in comma and dot != comma:
            row = next(index for index, pair in enumerate(zip(dot, comma)) if pair[0] != pair[1])
            # 0.123 settles it, but 1,234 or 1.234 throughout could be a thousand times either.
            if "," in texts[row]:
                raise self.error(
                    row, f'the comma of "{texts[row]}" could mark decimals or thousands. '
                    "Save the numbers with a decimal point and no grouping."
                )  # fmt: skip
        values = min(dot, comma, key=lambda reading: reading.count(None))
        for row, value in enumerate(values):
            if value is None or not np.isfinite(value):
                raise self.error(
                    row, f'"{texts[row]}" is not a number. Correct or remove that row.'
                )
        return np.array(values)


def read_table(path: Path, likely_names: Collection[str]) -> Table:
    """Finds the separator and the header, and passes over titles, notes and empty rows."""
    if path.is_dir() or path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} must be a CSV file of 50 MiB at most.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text. Save it as CSV, in UTF-8.")
    numbered = [
        (number, line)
        for number, line in enumerate(unicodedata.normalize("NFKC", text).split("\n"), 1)
        if line.strip(' \t,;|"') and not _COMMENT.match(line)
    ]
    lines = [line for _, line in numbered]
    try:
        separator = _separator(lines)
        rows = [_split(line, separator) for line in lines]
    except csv.Error as error:
        raise UserError(f"{path} is not a CSV file ({error}). Save it as one.") from error
    numeric = [index for index, row in enumerate(rows) if any(map(_is_number, row))]
    if not numeric:
        raise UserError(f"{path} holds no numbers. Give a CSV file with a column of them.")
    width = collections.Counter(len(rows[index]) for index in numeric).most_common(1)[0][0]
    header = _header(rows, numeric, likely_names)
    # A row that starts with a date is data even if its value is not a number, and gets its message.
    data = [
        index
        for index, row in enumerate(rows)
        if (header is None or index > header)
        and (_STARTS_AS_DATA.match(row[0]) or any(map(_is_number, row)))
    ]
    names = rows[header] if header is not None else []
    if len(names) == width - 1 and all(rows[index][-1] for index in numeric[-1:]):
        names = ["", *names]  # R gives its row names no heading
    width = max(width, len(names))
    body = range(data[0], data[-1] + 1)
    for index in body:
        if any(rows[index][width:]):
            raise UserError(
                f"{path}, line {numbered[index][0]} has more fields than the other rows. "
                "Put quotes around a value that holds the separator."
            )
    padded = [[*row, *[""] * width][:width] for row in (names, *(rows[index] for index in body))]
    return Table(path, padded[0], padded[1:], [numbered[index][0] for index in body])


def _split(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [line.strip().strip('"')]
    fields = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    return [field.strip() for field in fields]


def _separator(lines: Sequence[str]) -> str | None:
    """None for a single column. A comma is tried late, since it may be a decimal mark."""
    sample = [line for line in lines[:200] if re.search(r"\d", line)]
    for separator in "\t;|, ":
        if 2 * sum(len(_split(line, separator)) > 1 for line in sample) <= len(sample):
            continue
        single = all(_is_number(line) or not re.match(r"\W*\d", line) for line in sample)
        headed = any(separator in line for line in lines[:20] if not _is_number(line))
        if separator not in ", " or headed or not single:
            return separator
        if separator == "," and all(map(_is_number, lines[:20])):
            return separator  # with no header, 1,5 may be two columns, and the user must choose
    return None


def _header(rows: list[list[str]], numeric: list[int], likely: Collection[str]) -> int | None:
    """The row with the most known names, else the fullest row above the numbers."""
    above = range(min(numeric[-1], 50))
    named = [(sum(spelling(cell) in likely for cell in rows[index]), index) for index in above]
    if named and max(named)[0]:
        return max(named, key=lambda pair: (pair[0], len(rows[pair[1]]), pair[1] < numeric[0]))[1]
    wordy = [index for index in range(numeric[0]) if not _STARTS_AS_DATA.match(rows[index][0])]
    return max(wordy, key=lambda index: (sum(map(bool, rows[index])), index), default=None)
