"""A series of returns from the user's CSV file of prices or returns."""

from __future__ import annotations

import datetime
import re
from pathlib import Path
from typing import Callable, Sequence

import numpy as np
from dateutil import parser as date_parser

from benchgrid.data.table import Table, is_missing, read_table, spelling
from benchgrid.errors import UserError, did_you_mean

# In order of preference.
_RETURN_NAMES = ("returns", "return", "ret", "logreturns", "logreturn", "logret", "dailyreturn")
_PRICE_NAMES = ("adjclose", "adjustedclose", "close", "closelast", "price", "prices", "last")
_DATE_NAMES = ("date", "datetime", "time", "timestamp", "day", "datum")
_LOOKS_LIKE_A_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+|[A-Za-z]{3}.*\d|\d.*[A-Za-z]{3}")
# The chance that this many true returns are all positive is one in a million.
_ENOUGH_TO_BE_PRICES = 20


def read(
    path: Path, column: str | int | None = None, holds: str | None = None
) -> dict[str, np.ndarray]:
    """Oldest first. Prices become log returns."""
    table = read_table(path, [*_RETURN_NAMES, *_PRICE_NAMES, *_DATE_NAMES, spelling(str(column))])
    dates = _date_column(table)
    index = _value_column(table, column, dates)
    # The first return of a series is usually blank, whichever end of the file it is at.
    table = table.trimmed_to(index)
    values = table.numbers(index)
    if (holds or _guess_content(table, index, values)) == "prices":
        if values.min() <= 0:
            raise table.error(
                int(values.argmin()), "a price must be above 0. If these are returns, set "
                "`data: {returns: {path: ..., holds: returns}}`."
            )  # fmt: skip
        returns = np.diff(np.log(values[_time_order(table, dates)]))
    else:
        returns = values[_time_order(table, dates)]
    if not returns.any():
        raise UserError(f"{path} gives no return other than 0. Give a longer series.")
    return {"returns": returns}


def _date_column(table: Table) -> int | None:
    for index, name in enumerate(table.names):
        if spelling(name) in _DATE_NAMES or spelling(name).endswith("date"):
            return index
    first = table.rows[0][0]
    return 0 if _LOOKS_LIKE_A_DATE.search(first) and len(table.names) > 1 else None


def _value_column(table: Table, column: str | int | None, dates: int | None) -> int:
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
            if index != dates and table.is_numeric(index) and not table.counts_rows(index)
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


def _time_order(table: Table, dates: int | None) -> list[int]:
    """The rows from oldest to newest. Only their order matters, not the dates themselves."""
    as_written = list(range(len(table.rows)))
    if dates is None:
        return as_written
    texts = [row[dates] for row in table.rows]
    orders = {tuple(order) for order in _possible_orders(table, texts)}
    # 01/02 and 02/01 cannot be told apart, but a file is all but certain to be in order.
    for order in (as_written, as_written[::-1]):
        if tuple(order) in orders:
            return order
    if len(orders) > 1:
        raise UserError(
            f"{table.path}: the rows are not in order of date, and a date such as {texts[0]} could "
            "have the day or the month first. Sort the rows, or write dates as 2024-01-31."
        )
    return list(orders.pop())


def _possible_orders(table: Table, texts: Sequence[str]) -> list[list[int]]:
    def loosely(day_first: bool) -> Callable[[str], object]:
        return lambda text: date_parser.parse(text, dayfirst=day_first, ignoretz=True)

    def exactly(text: str) -> object:
        return datetime.datetime.fromisoformat(text).replace(tzinfo=None)

    furthest = 0
    # Day numbers and ISO dates have one reading; other spellings may have two.
    for readings in ([float], [exactly], [loosely(False), loosely(True)]):
        orders = []
        for reading in readings:
            moments: list[object] = []
            try:
                moments.extend(reading("-" if is_missing(text) else text) for text in texts)
            except (ValueError, OverflowError):
                furthest = max(furthest, len(moments))
                continue
            _refuse_repeats(table, texts)
            orders.append(sorted(range(len(texts)), key=moments.__getitem__))  # type: ignore[arg-type]
        if orders:
            return orders
    raise table.error(furthest, f'"{texts[furthest]}" is not a date. Correct or remove that row.')


def _refuse_repeats(table: Table, texts: Sequence[str]) -> None:
    seen: set[str] = set()
    for position, text in enumerate(texts):
        if text in seen:
            raise table.error(position, f"{text} is there twice. Keep one series in the file.")
        seen.add(text)
