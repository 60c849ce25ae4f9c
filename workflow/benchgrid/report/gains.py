"""The parts of a workload's section on what a GPU, threads and compiling gain."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd
from markupsafe import Markup

from benchgrid.analysis import units
from benchgrid.analysis.crossover import Crossover
from benchgrid.analysis.gains import (
    BEST_OF_EACH,
    break_even,
    device_changes,
    gpu_gains,
    thread_gains,
)
from benchgrid.report import charts
from benchgrid.report.context import Report
from benchgrid.report.markup import Cell, Number, bullets, figures, folded, join, note, table, tag

_SPEED_UP = charts.Quantity("speed_up", units.times, ("speed_up_low", "speed_up_high"), guide=1.0)


def crossover_text(change: Crossover, axis: str, labels: Iterable[str]) -> Markup:
    where = ", ".join(filter(None, labels))
    return join(
        f"{where}: " if where else "",
        tag("b", units.listed(change.after, 3)),
        " takes" if len(change.after) == 1 else " take",
        f" over from {units.listed(change.before, 3)} between ",
        f"{axis.split(' ')[0]}={units.number(change.low)} and {units.number(change.high)}.",
    )


def _speed_up(row: Any) -> list[Cell]:
    return [
        Number(row.base_median_s, units.seconds),
        Number(row.median_s, units.seconds),
        Number(row.speed_up, units.ratio),
        Number.between(row.speed_up_low, row.speed_up_high, units.ratio),
    ]


def devices(report: Report, rows: pd.DataFrame) -> Markup:
    if rows["device"].nunique() < 2:
        return Markup()
    pairs = gpu_gains(rows)
    if pairs.empty:
        return Markup()
    against = pairs["base_setting"].where(pairs["base_setting"] != pairs["setting"], "")
    pairs = pairs.assign(against=[text and f"against the CPU of {text}" for text in against])
    series = ["series", "setting", "against"]
    changes = [
        crossover_text(change, own["size_axis"].iloc[0], key)
        for key, own in pairs.groupby(["environment", "device", *series], sort=False)
        for change in device_changes(own)
    ]
    panels = []
    within = pairs[pairs["environment"] != BEST_OF_EACH]
    for key, own in list(within.groupby(series, sort=False))[:1]:
        if own["size"].nunique() > 1:
            caption = ("CPU time over GPU time", ", ".join(filter(None, key)))
            panels.append(
                charts.lines(
                    caption, own, "size", own["size_axis"].iloc[0], _SPEED_UP, report.palette
                )
            )
    return folded(
        "CPU against GPU",
        note("The data is already on the device: transfers are timed apart."),
        bullets("Where the faster device changes", changes),
        report.palette.legend(within["contender"] if panels else []),
        figures(panels),
        table(
            ["Case", "On the GPU", "On the CPU", "CPU time", "GPU time", "CPU/GPU", "95% interval"],
            (
                [
                    *report.names(row),
                    join(report.palette.name(row.base_contender), f" {row.against}".rstrip()),
                    *_speed_up(row),
                ]
                for row in pairs.drop_duplicates(
                    ["case", *series, "contender", "base_contender"]
                ).itertuples()
            ),
            report.most_rows // 2,
        ),
    )


def threads(report: Report, rows: pd.DataFrame) -> Markup:
    if rows["threads"].nunique() < 2:
        return Markup()
    pairs = thread_gains(rows)
    if pairs.empty:
        return Markup()
    case = ["machine", "dtype", "case"]
    longest = pairs.loc[pairs["base_median_s"].idxmax(), case]
    own = pairs[(pairs[case] == longest).all(axis=1)]
    start = own.drop_duplicates("contender").assign(
        threads=lambda first: first["base_threads"],
        speed_up=1.0,
        speed_up_low=1.0,
        speed_up_high=1.0,
    )
    label = ", ".join(longest[name] for name in case if name == "case" or pairs[name].nunique() > 1)
    drawn = charts.lines(
        ("Speed-up from threads", label),
        pd.concat([start, own]),
        "threads",
        "threads",
        _SPEED_UP,
        report.palette,
    )
    return folded(
        "Scaling with threads",
        report.palette.legend(own["contender"]),
        figures([drawn]),
        table(
            [
                "Case",
                "Framework",
                "From threads",
                "Before",
                "After",
                "Speed-up",
                "95% interval",
                "Efficiency",
            ],
            (
                [
                    *report.names(row),
                    Number(row.base_threads, units.number),
                    *_speed_up(row),
                    Number(row.efficiency, units.percent),
                ]
                for row in pairs.itertuples()
            ),
            report.most_rows // 2,
        ),
    )


def first_calls(report: Report, rows: pd.DataFrame) -> Markup:
    pairs = break_even(rows)
    if pairs.empty:
        return Markup()
    return folded(
        "First call, and when compiling pays",
        note(
            "The number of calls by which a compiled version has made up for its first call, "
            "against the fastest eager one. A dash means that their later calls are too alike."
        ),
        table(
            [
                "Case",
                "Framework",
                "Mode",
                "First call",
                "Later calls",
                "Fastest eager",
                "Its calls",
                "Pays after",
            ],
            (
                [
                    *report.names(row),
                    row.mode,
                    Number(row.first_call_s, units.seconds),
                    Number(row.median_s, units.seconds),
                    report.palette.name(row.base_contender),
                    Number(row.base_median_s, units.seconds),
                    Number(row.calls, _calls),
                ]
                for row in pairs.itertuples()
            ),
            report.most_rows // 2,
        ),
    )


def _calls(count: float) -> str:
    """Two digits, which is as well as a first call is known."""
    return "never" if math.isinf(count) else units.counted(int(float(f"{count:.2g}")), "call")
