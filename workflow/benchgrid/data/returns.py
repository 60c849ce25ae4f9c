"""A series of returns from the user's CSV file of prices or returns."""

from __future__ import annotations

import re
import unicodedata
import warnings
from pathlib import Path

import numpy as np

from benchgrid.data.dates import DATE_NAMES, date_columns, time_order
from benchgrid.data.table import (
    ONE_COLUMN,
    Table,
    holds_data,
    is_missing,
    is_number,
    parse_table,
    spelling,
)
from benchgrid.data.text import read_lines
from benchgrid.model.errors import UserError, did_you_mean

MOST_BYTES = 50 * 2**20
# A comma comes late since it may be a decimal mark, and a space since it occurs within dates.
_SEPARATORS = "\t;|, " + ONE_COLUMN
_COMMENT = re.compile(r"\s*(sep=|#(?![A-Z/0]+[!?]|N/A))")
# In order of preference.
_RETURN_NAMES = ("returns", "return", "ret", "logreturns", "logreturn", "logret", "dailyreturn")
_PRICE_NAMES = ("adjclose", "adjustedclose", "close", "closelast", "price", "prices", "last")
# The chance that this many true returns are all positive is one in a million.
_ENOUGH_TO_BE_PRICES = 20
_SAY_UNIT = "Say which they are: `data: {returns: {path: ..., unit: percent}}`, or `fraction`."


def read(
    path: Path, column: str | int | None = None, holds: str | None = None, unit: str | None = None
) -> dict[str, np.ndarray]:
    """Oldest first. Prices become log returns. Rows that are left out get a UserWarning."""
    table = _read_table(path, column)
    dates = date_columns(table)
    index = _value_column(table, column, dates)
    table = _without_blanks(table, index, dated=bool(dates))
    values = table.numbers(index)
    if (holds or _guess_content(table, index, values)) == "prices":
        if values.min() <= 0:
            raise table.error(
                int(values.argmin()), "a price must be above 0. If these are returns, set "
                "`data: {returns: {path: ..., holds: returns}}`."
            )  # fmt: skip
        returns = np.diff(np.log(values[time_order(table, dates)]))
    else:
        returns = _as_fractions(table, index, values, unit)[time_order(table, dates)]
    if not returns.any():
        raise UserError(f"{path} gives no return other than 0. Give a longer series.")
    return {"returns": returns}


def _read_table(path: Path, column: str | int | None) -> Table:
    """Returns the rows of data, without comments or the notes above and below them."""
    if path.is_dir() or path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} must be a CSV file of 50 MiB at most.")
    lines = {
        number: unicodedata.normalize("NFKC", line)
        for number, line in read_lines(path).items()
        if not _COMMENT.match(line)
    }
    titles = {*_RETURN_NAMES, *_PRICE_NAMES, *DATE_NAMES}
    if isinstance(column, str):
        titles.add(spelling(column))
    table = parse_table(
        path, lines, _SEPARATORS, lambda row: sum(spelling(cell) in titles for cell in row)
    )
    data = [index for index, row in enumerate(table.rows) if holds_data(row)]
    if not any(is_number(cell) for row in table.rows for cell in row):
        raise UserError(f"{path} holds no numbers. Give a CSV file with a column of them.")
    table = table.only(range(data[0], data[-1] + 1))
    for index, row in enumerate(table.rows):
        if any(row[len(table.names) :]):
            raise table.error(
                index, "it has more fields than the other rows. "
                "Put quotes around a value that holds the separator."
            )  # fmt: skip
    return table


def _without_blanks(table: Table, column: int, dated: bool) -> Table:
    filled = [row for row, text in enumerate(table.cells(column)) if not is_missing(text)]
    if not filled:
        raise UserError(f"{table.path}: column {column + 1} is empty. Choose another.")
    # The first return of a series is usually blank, whichever end of the file it is at.
    inner = range(filled[0], filled[-1] + 1)
    if not dated:
        return table.only(inner)
    lines = [table.line_numbers[row] for row in sorted(set(inner) - set(filled))]
    if lines:
        listed = ", ".join(map(str, lines[:5]))
        if len(lines) > 5:
            listed += f" and {len(lines) - 5:,} more"
        rows = "row with no value, as on a holiday: line"
        if len(lines) > 1:
            rows = f"{len(lines):,} rows with no value, as on holidays: lines"
        warnings.warn(f"{table.path}: left out the {rows} {listed}.", stacklevel=1)
    return table.only(filled)


def _as_fractions(table: Table, column: int, values: np.ndarray, unit: str | None) -> np.ndarray:
    signed = np.array(["%" in text for text in table.cells(column)])
    unsigned = ~signed & (values != 0)
    if unit is None and unsigned.any():
        if signed.any():
            raise table.error(
                int(unsigned.argmax()), f"only some returns have a % sign. {_SAY_UNIT}"
            )
        if not re.search("%|percent", table.names[column].lower()):
            raise UserError(f"{table.path}: the returns could be percent or fractions. {_SAY_UNIT}")
    return values if unit == "fraction" else np.where(unsigned, values / 100, values)


def _could_be_series(cells: list[str]) -> bool:
    """Returns whether the cells are mostly numbers, and not the index that pandas or R writes."""
    is_index = any(cells == [str(n + first) for n in range(len(cells))] for first in (0, 1))
    return not is_index and 2 * sum(map(is_number, cells[:100])) >= len(cells[:100])


def _value_column(table: Table, column: str | int | None, dates: list[int]) -> int:
    names = [spelling(name) for name in table.names]
    listed = ", ".join(name or str(number) for number, name in enumerate(table.names, 1))
    if column is not None:
        if isinstance(column, int) and column <= len(names):
            return column - 1
        matching = [index for index, name in enumerate(names) if name == spelling(str(column))]
        if not matching:
            raise UserError(
                f'{table.path} has no column "{column}".{did_you_mean(column, table.names)} '
                f"Set data.returns.column to one of {listed}."
            )
    else:
        known = next((name for name in (*_RETURN_NAMES, *_PRICE_NAMES) if name in names), None)
        matching = [index for index, name in enumerate(names) if name == known] or [
            index
            for index in range(len(names))
            if index not in dates and _could_be_series(table.cells(index))
        ]
    if len(matching) != 1:
        raise UserError(
            f"{table.path}: it is not clear which column holds the series ({listed}). Name or "
            "number it: `data: {returns: {path: ..., column: ...}}`."
        )
    return matching[0]


def _guess_content(table: Table, index: int, values: np.ndarray) -> str:
    name = spelling(table.names[index])
    if "price" in name or "close" in name or name in _PRICE_NAMES:
        return "prices"
    if values.min() < 0 or name in _RETURN_NAMES:
        return "returns"
    if len(values) >= _ENOUGH_TO_BE_PRICES and "return" not in name:
        return "prices"
    raise UserError(
        f"{table.path}: no value is negative, so they could be prices or returns. Say which: "
        "`data: {returns: {path: ..., holds: prices}}`."
    )
