"""A series of returns from the user's CSV file of prices or returns."""

from __future__ import annotations

import warnings
from pathlib import Path

import numpy as np

from benchgrid.data.dates import DATE_NAMES, date_columns, time_order
from benchgrid.data.table import Table, is_missing, read_table, spelling
from benchgrid.model.errors import UserError, did_you_mean

# In order of preference.
_RETURN_NAMES = ("returns", "return", "ret", "logreturns", "logreturn", "logret", "dailyreturn")
_PRICE_NAMES = ("adjclose", "adjustedclose", "close", "closelast", "price", "prices", "last")
# The chance that this many true returns are all positive is one in a million.
_ENOUGH_TO_BE_PRICES = 20
# Few assets move by this fraction in a month, and few by less than this many percent in a day.
_MOST_AS_FRACTION = 0.15
_SAY_UNIT = "Say which they are: `data: {returns: {path: ..., unit: percent}}`, or `fraction`."


def read(
    path: Path, column: str | int | None = None, holds: str | None = None, unit: str | None = None
) -> dict[str, np.ndarray]:
    """Oldest first. Prices become log returns. Rows that are left out get a UserWarning."""
    table = read_table(path, [*_RETURN_NAMES, *_PRICE_NAMES, *DATE_NAMES, spelling(str(column))])
    dates = date_columns(table)
    index = _value_column(table, column, dates)
    # The first return of a series is usually blank, whichever end of the file it is at.
    table = table.trimmed_to(index)
    if dates:
        table = _without_holidays(table, index)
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


def _without_holidays(table: Table, column: int) -> Table:
    lines = [line for line, row in zip(table.lines, table.rows) if is_missing(row[column])]
    if lines:
        listed = ", ".join(map(str, lines[:5])) + f" and {len(lines) - 5:,} more" * (len(lines) > 5)
        rows = "row with no value, as on a holiday: line"
        if lines[1:]:
            rows = f"{len(lines):,} rows with no value, as on holidays: lines"
        warnings.warn(f"{table.path}: left out the {rows} {listed}.", stacklevel=1)
    return table.only([n for n, row in enumerate(table.rows) if not is_missing(row[column])])


def _as_fractions(table: Table, column: int, values: np.ndarray, unit: str | None) -> np.ndarray:
    name, signed = table.names[column].lower(), [row[column].count("%") for row in table.rows]
    if any(signed):
        unsigned = [row for row, value in enumerate(values) if value and not signed[row]]
        if unsigned and not unit:
            raise table.error(unsigned[0], f"only some returns have a % sign. {_SAY_UNIT}")
        return np.where(np.logical_not(signed) & (unit == "percent"), values / 100, values)
    if unit == "percent" or (not unit and ("%" in name or "percent" in name)):
        return values / 100
    typical = np.sqrt(np.mean(np.square(values)))
    if not unit and typical > _MOST_AS_FRACTION:
        raise UserError(
            f"{table.path}: the returns look like percentages with no % sign. As fractions, a "
            f"typical one would be a move of {typical:.0%}. {_SAY_UNIT}"
        )
    return values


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
            if index not in dates and table.is_numeric(index) and not table.counts_rows(index)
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
