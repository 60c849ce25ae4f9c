"""The order in time of a table's rows."""

from __future__ import annotations

import contextlib
import datetime
import math
import re
from functools import partial
from typing import Callable

import numpy as np
from dateutil.parser import parse

from benchgrid.data.table import Table, is_missing, spelling
from benchgrid.model.errors import UserError

# In order of preference, since a time beside a date is only part of it.
DATE_NAMES = ("date", "datetime", "timestamp", "day", "datum", "time")
_TIME_NAMES = ("time", "zeit", "uhrzeit")
_LOOKS_LIKE_A_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+|[A-Za-z]{3}.*\d|\d.*[A-Za-z]{3}")
_LOOKS_LIKE_A_TIME = re.compile(r"\d\d?:\d\d")
# dateutil knows few zones by name. A file is in one zone, so only summer time changes the order.
_SUMMER_TIME = re.compile(r"\s([A-Z]{1,2}DT|[CEW]EST|BST|MESZ)$")
_ZONE = re.compile(r"\s+(?!OCT$|DEC$|SAT$)[A-Z]{2,3}[TCZ]$|\s+[A-Za-z]+/\w+$")
_QUARTER = re.compile(r"^(?:(\d{4})-?Q([1-4])|([1-4])Q-?(\d{4}))$")
_MONTH_AND_YEAR = re.compile(r"[A-Za-z]{3}-\d\d")
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)


def date_columns(table: Table) -> list[int]:
    """The column of dates, if there is one, and then any column of the times of day."""
    names, first = [spelling(name) for name in table.names], table.rows[0]
    dates = [index for index, name in enumerate(names) if name.endswith("date")]
    dates += [names.index(name) for name in DATE_NAMES if name in names]
    if not dates and _LOOKS_LIKE_A_DATE.search(first[0]) and len(names) > 1:
        dates = [0]
    if not dates or ":" in first[dates[0]]:
        return dates[:1]
    times = [index for index, name in enumerate(names) if name in _TIME_NAMES]
    times += [index for index, text in enumerate(first) if _LOOKS_LIKE_A_TIME.match(text)]
    return [dates[0], *[index for index in times if index != dates[0]][:1]]


def time_order(table: Table, columns: list[int]) -> list[int]:
    """The rows from oldest to newest. Only their order matters, not the dates themselves."""
    as_written = list(range(len(table.rows)))
    if not columns:
        return as_written
    texts = table.cells(columns[0])
    for times in map(table.cells, columns[1:]):
        if all(map(str.isdecimal, times)):  # 93000, or 930
            digits = 6 if max(map(len, times)) > 4 else 4
            times = [time.zfill(digits) for time in times]
        if all(date.isdecimal() and len(date) < 6 for date in texts):  # a spreadsheet's days
            texts = [str(np.datetime64("1899-12-30") + np.timedelta64(int(n), "D")) for n in texts]
        texts = [f"{date} {time}".strip() for date, time in zip(texts, times)]
    readings = _readings(table, texts)
    distinct = [one for one in readings if np.diff(np.sort(one)).all()]
    if not distinct:
        row = np.setdiff1d(as_written, np.unique(readings[0], return_index=True)[1])[0]
        raise table.error(
            row, f"{texts[row]} is there twice. Keep one series in the file. If the clocks "
            "were put back then, export the times in UTC or with their offsets."
        )  # fmt: skip
    orders = {tuple(np.argsort(one).tolist()) for one in distinct}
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


def _readings(table: Table, texts: list[str]) -> list[np.ndarray]:
    """Seconds, or numbers of days. Those and ISO dates have one reading, and others two."""
    readings = [_each(float, texts)]
    if np.isnan(readings[0]).mean() > 0.5:
        summer_s = 3600 * np.array([bool(_SUMMER_TIME.search(text)) for text in texts])
        bare = [_QUARTER.sub(r"\1\4-0\2\3", _ZONE.sub("", text)) for text in texts]
        orders = [False] if re.match(r"\d{4}", bare[0]) else [False, True]
        readings = [_each(partial(_seconds, day_first=first), bare) - summer_s for first in orders]
    whole = [one for one in readings if not np.isnan(one).any()]
    if not whole:
        row = int(np.isnan(readings[0]).argmax())
        raise table.error(row, f'"{texts[row]}" is not a date. Correct or remove that row.')
    return whole


def _seconds(text: str, day_first: bool) -> float:
    """Returns the seconds since 1970, in UTC."""
    # A spreadsheet's Jan-24 is a month in one reading, and a day in the other.
    if day_first and _MONTH_AND_YEAR.fullmatch(text):
        text = f"1-{text}"
    try:
        # Long series mostly have ISO dates, which this reads many times as fast.
        moment = datetime.datetime.fromisoformat(text)
    except ValueError:
        moment = parse(text, default=_EPOCH, dayfirst=day_first)
    return moment.replace(tzinfo=moment.tzinfo or _EPOCH.tzinfo).timestamp()


def _each(read: Callable[[str], float], texts: list[str]) -> np.ndarray:
    values = np.full(len(texts), math.nan)
    for row, text in enumerate(texts):
        with contextlib.suppress(ValueError, OverflowError):
            values[row] = math.nan if is_missing(text) else read(text)
    return values
