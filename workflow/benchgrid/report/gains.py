"""The parts of a workload's section on what tuning, a GPU, threads and compiling gain."""

from __future__ import annotations

from collections import defaultdict

import pandas as pd
from markupsafe import Markup

from benchgrid.analysis.gains import BEST_OF_EACH, break_even, gpu_gains, thread_gains
from benchgrid.report.context import Report
from benchgrid.report.markup import folded, note
from benchgrid.report.views import (
    CASE,
    SIZE,
    TIME,
    WHO,
    Column,
    Plot,
    charts,
    table,
    view,
    with_interval,
)

_SPEED_UP, _BASE = Column("Speed-up", "speed_up", "ratio"), Column("Over", "base", "who")
_ITS_TIME = Column("Its time", "base_time_s", "seconds")


def parts(report: Report) -> dict[str, list[Markup]]:
    """By workload."""
    found, timed, pairs = defaultdict(list), report.timed, report.pairs
    wanted = [(_tuning, report.gains), (_first_calls, break_even(timed, pairs))]
    if timed["device"].nunique() > 1:
        wanted.append((_devices, gpu_gains(timed, pairs)))
    if timed["threads"].nunique() > 1:
        wanted.append((_threads, thread_gains(timed, pairs)))
    for part, rows in wanted:
        for name, own in rows.groupby("workload"):
            found[str(name)].append(part(own))
    return found


def _tuning(rows: pd.DataFrame) -> Markup:
    gain, fuses = Column("Gain", "gain", "ratio"), rows["family"].iloc[0] == "transformer"
    if fuses:
        rows = rows.assign(what=rows["what"].str.replace("hand-written", "fused"))
    return folded(
        f"What {'fusing' if fuses else 'hand-written code'} and compiling gain",
        note("Speed-up over the plain portable code in the same framework."),
        charts(rows, Plot("Speed-up over the plain code", SIZE, gain)),
        table(rows, CASE, WHO, Column("Which is", "what"), _BASE, *with_interval(gain)),
        opened=fuses,
    )


def _devices(rows: pd.DataFrame) -> Markup:
    # A cluster's GPU node is set against each machine that has CPU results.
    against = (", against " + rows["base_setting"]).where(
        rows["base_setting"] != rows["setting"], ""
    )
    rows = rows.assign(pairing=rows["environment"] + against, against=against.str[2:])
    within = rows[rows["environment"] != BEST_OF_EACH]
    return folded(
        "CPU against GPU",
        note("The data is already on the device: transfers are timed apart."),
        view("devices", rows, ["pairing", "faster", "slower", "speed_up"]),
        charts(
            within,
            Plot("CPU time over GPU time", SIZE, _SPEED_UP),
            by=["series", "setting", "against"],
        ),
        table(
            rows.drop_duplicates(["cell", "base"]),
            *(
                CASE,
                WHO,
                TIME,
                _BASE,
                Column("Where", "against"),
                _ITS_TIME,
                *with_interval(_SPEED_UP),
            ),
        ),
    )


def _threads(rows: pd.DataFrame) -> Markup:
    rows = rows.assign(where=rows["machine"] + ", " + rows["dtype"])
    plot = Plot(
        "Speed-up over the fewest threads", Column("threads", "threads", "number"), _SPEED_UP
    )
    return folded(
        "Scaling with threads",
        charts(rows, plot, by=["case", "where"]),
        table(
            rows,
            *(CASE, WHO, TIME, Column("From threads", "base_threads", "number"), _ITS_TIME),
            *(*with_interval(_SPEED_UP), Column("Efficiency", "efficiency", "percent")),
        ),
    )


def _first_calls(rows: pd.DataFrame) -> Markup:
    return folded(
        "First call, and when compiling pays",
        note(
            "The number of calls by which a compiled version has made up for its first call, "
            "against the run's fastest eager one. A dash means that later calls are too alike."
        ),
        table(
            rows,
            *(CASE, WHO, Column("Mode", "mode"), Column("First call", "first_call_s", "seconds")),
            *(TIME._replace(title="Later calls"), _BASE._replace(title="Fastest eager"), _ITS_TIME),
            Column("Pays after", "calls", "calls"),
        ),
    )
