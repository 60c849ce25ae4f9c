"""The order in time of a table's rows."""

from __future__ import annotations

import numpy as np
import pandas as pd

from benchgrid.data.table import Table, is_missing
from benchgrid.errors import UserError

# pandas reads no zone's name. One file is in one zone, so only summer time changes the order.
_SUMMER_TIME = r"\s+([A-Z]{1,2}DT|[A-Z]EST(?<!AEST)|BST|MESZ)$"
_ZONE = r"\s+(?![AP]M$)[A-Z]{1,3}[TCZ]$|\s+[A-Za-z]+/\w+$"


def time_order(table: Table, columns: list[int]) -> list[int]:
    """The rows from oldest to newest. Only their order matters, not the dates themselves."""
    as_written = list(range(len(table.rows)))
    texts = pd.Series([row[columns[0]] for row in table.rows])
    for column in columns[1:]:
        times = pd.Series([row[column] for row in table.rows])
        if times.str.isdecimal().all():  # 93000 or 930
            times = times.str.zfill(6 if times.str.len().max() > 4 else 4)
        texts = (texts + " " + times).str.strip()
    orders = set()
    for moments in _readings(table, texts):
        for row in np.flatnonzero(moments.duplicated())[:1]:
            raise table.error(
                row, f"{texts[row]} is there twice. Keep one series in the file. If the clocks "
                "were put back then, export the times in UTC or with their offsets."
            )  # fmt: skip
        orders.add(tuple(moments.argsort()))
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


def _readings(table: Table, texts: pd.Series) -> list[pd.Series]:
    """Day numbers and ISO dates have one. Other spellings may have two."""
    numbers = pd.to_numeric(texts, errors="coerce")
    if numbers.notna().all():
        return [numbers]
    summer = pd.to_timedelta(texts.str.extract(_SUMMER_TIME)[0].notna().astype(int), unit="h")
    bare = texts.str.replace(_ZONE, "", regex=True).mask(texts.map(is_missing))
    moments = pd.to_datetime(bare, format="ISO8601", errors="coerce", utc=True)
    if moments.notna().all():
        return [moments - summer]
    readings = [
        pd.to_datetime(bare, format="mixed", dayfirst=first, errors="coerce", utc=True) - summer
        for first in (False, True)
    ]
    whole = [one for one in readings if one.notna().all()]
    if not whole:
        unread = (numbers if numbers.notna().mean() > 0.5 else readings[0]).isna()
        row = int(unread.to_numpy().argmax())
        raise table.error(row, f'"{texts[row]}" is not a date. Correct or remove that row.')
    return whole
