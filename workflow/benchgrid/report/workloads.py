"""A section for each workload: its figures, where its winner changes, and every number."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd
from markupsafe import Markup

from benchgrid.analysis import units
from benchgrid.analysis.cases import CONTEST
from benchgrid.analysis.crossover import winner_changes
from benchgrid.report import charts, gains
from benchgrid.report.charts import TIME, Quantity
from benchgrid.report.context import Report
from benchgrid.report.markup import (
    Number,
    Section,
    bullets,
    figures,
    folded,
    join,
    left_out,
    note,
    paragraph,
    table,
)
from benchgrid.report.panels import log_axis, panel


@dataclass(frozen=True)
class _Throughput:
    # The column with the work of one call.
    work: str
    unit: str


# In order of preference.
_THROUGHPUTS = [
    _Throughput("samples", "samples/s"),
    _Throughput("flops", "FLOP/s"),
    _Throughput("bytes", "B/s"),
]
_MEMORY = Quantity("peak_memory_bytes", units.memory, binary=True)


def sections(report: Report) -> Iterator[Section]:
    for name in report.workloads:
        yield _section(report, name, report.timed[report.timed["workload"] == name])


def _section(report: Report, name: str, rows: pd.DataFrame) -> Section:
    rows, unit = _with_throughput(rows)
    all_series = list(rows.groupby(["series", "setting"], sort=False))
    series = {", ".join(filter(None, key)): own for key, own in all_series[: report.most_series]}
    rate = Quantity("rate", units.si, ("rate_low", "rate_high"))
    times = [
        _against_size(report, "Time per call", label, own, TIME) for label, own in series.items()
    ]
    rates = [
        _against_size(report, f"Throughput in {unit}", label, own.dropna(subset="rate"), rate)
        for label, own in series.items()
        if own.dropna(subset="rate")["size"].nunique() > 1
    ]
    # Memory is drawn for the series that needs most. The table has the rest.
    label = max(series, key=lambda label: series[label]["peak_memory_bytes"].fillna(0).max())
    used = series[label][series[label]["peak_memory_bytes"] > 0]
    costs = [
        *([_against_size(report, "Peak memory", label, used, _MEMORY)] if len(used) else []),
        *_error(report, rows),
    ]
    legend = report.palette.legend(rows["contender"])
    few = len(times) <= 2
    sources = rows[["data", "data_files"]].dropna(subset="data").fillna("").drop_duplicates()
    data = [", from ".join(filter(None, one)) for one in sources.itertuples(index=False)]
    body = join(
        *map(paragraph, rows["description"].dropna()[:1]),
        _changes(report, name),
        legend,
        figures([*times, *(rates if few else []), *costs]),
        left_out(len(series), "series") if len(all_series) > len(series) else "",
        folded("Throughput", legend, figures(rates)) if rates and not few else "",
        gains.devices(report, rows),
        gains.threads(report, rows),
        gains.first_calls(report, rows),
        folded("Every result", _results(report, rows, unit)),
        note(f"Data: {units.listed(data)}.") if data else "",
    )
    return Section(report.anchor(name), name, body, "Workloads")


def _with_throughput(rows: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    rows = rows.assign(samples=rows["samples_per_s"] * rows["median_s"])
    chosen = next((one for one in _THROUGHPUTS if (rows[one.work] > 0).any()), _THROUGHPUTS[0])
    work = rows[chosen.work].where(rows[chosen.work] > 0)
    return rows.assign(
        rate=work / rows["median_s"],
        rate_low=work / rows["ci_high_s"],
        rate_high=work / rows["ci_low_s"],
    ), chosen.unit


def _against_size(report: Report, what: str, label: str, rows: pd.DataFrame, y: Quantity) -> Markup:
    first = rows.iloc[0]
    if rows["size"].nunique() > 1:
        return charts.lines((what, label), rows, "size", first["size_axis"], y, report.palette)
    return charts.dots(
        (what, ", ".join(filter(None, [label, first["size_label"]]))), rows, y, report.palette
    )


def _error(report: Report, rows: pd.DataFrame) -> list[Markup]:
    inexact = rows[rows["rel_error"] > 0]
    if len(inexact.drop_duplicates(["contender", "dtype"])) < 2:
        return []
    # Against the best of any dtype, since trading digits for speed is what this is about.
    alike = [name for name in CONTEST if name != "dtype"]
    inexact = inexact.assign(
        slowdown=rows["median_s"] / rows.groupby(alike)["median_s"].transform("min")
    )
    exact = len(rows) - len(inexact)
    detail = f"{units.counted(exact, 'exact result')} not shown" if exact else "every case"
    with panel("Time over the best, against error", detail) as drawn:
        charts.draw_points(drawn.axes, inexact, "rel_error", "slowdown", report.palette)
        log_axis(drawn.axes.xaxis, inexact["rel_error"], units.error)
        log_axis(drawn.axes.yaxis, inexact["slowdown"], units.times)
        drawn.axes.set_xlabel("relative error from the float64 reference")
    return [drawn.html]


def _changes(report: Report, name: str) -> Markup:
    judged = report.verdicts[report.verdicts["workload"] == name]
    return bullets(
        "Where the winner changes",
        [
            gains.crossover_text(change, own["size_axis"].iloc[0], key)
            for key, own in judged.groupby(["series", "setting"], sort=False)
            for change in winner_changes(own)
        ],
    )


def _results(report: Report, rows: pd.DataFrame, unit: str) -> Markup:
    header = [
        "Time",
        "95% interval",
        "Over best",
        "Its interval",
        "Throughput",
        "First call",
        "Peak memory",
        "Error",
        "Mode",
        "Note",
    ]
    return table(
        ["Case", "Framework", *header],
        (
            [
                *report.names(row),
                Number(row.median_s, units.seconds),
                Number.between(row.ci_low_s, row.ci_high_s, units.seconds),
                Number(row.ratio, units.ratio),
                Number.between(row.ratio_low, row.ratio_high, units.ratio),
                Number(row.rate, partial(units.si, unit=unit)),
                Number(row.first_call_s, units.seconds),
                Number(row.peak_memory_bytes, units.memory),
                Number(row.rel_error, units.error),
                row.mode,
                ", ".join(filter(None, ["noisy" * row.noisy, "TF32" * row.tf32, row.caveat])),
            ]
            for row in rows.assign(
                mode=rows["mode"].fillna(""), tf32=rows["tf32"].eq(True)
            ).itertuples()
        ),
        report.most_rows,
    )
