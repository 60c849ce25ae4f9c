"""Chosen workloads as one image with its own legend, for a README or a slide."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from benchgrid.errors import UserError, did_you_mean
from benchgrid.report.charts import TIME, draw_dots, draw_lines
from benchgrid.report.context import Report
from benchgrid.report.panels import THEME, shortened

_MOST_PANELS = 9


def save_figure(run: Path, workloads: Sequence[str], path: Path) -> None:
    """Time against size, for the last series of each workload that has several sizes."""
    report = Report.read(run)
    sized = {name: own for name, own in _all_series(report) if own["size"].nunique() > 1}
    for name in (name for name in workloads if name not in sized):
        raise UserError(
            f"{run} has no times of {name} at two sizes or more.{did_you_mean(name, sized)} "
            f"It has them of: {', '.join(sized) or 'no workload'}."
        )
    with mpl.rc_context({**THEME, "svg.fonttype": "path"}):
        _drawn(report, [sized[name] for name in workloads], Figure).savefig(path, dpi=150)


def draw_figure(report: Report, workloads: Sequence[str], new: Callable[..., Figure]) -> Figure:
    """A panel for each of the first series of these workloads, or of all."""
    series = [own for name, own in _all_series(report) if name in workloads or not workloads]
    if not series:
        known = ", ".join(report.workloads) or "no workload"
        raise UserError(f"There is no time to draw. This run has times of: {known}.")
    with mpl.rc_context(THEME):
        figure = _drawn(report, series[:_MOST_PANELS], new)
    if series[_MOST_PANELS:]:
        figure.supxlabel(f"The first {_MOST_PANELS} of {len(series)} series", size=9)
    return figure


def _all_series(report: Report) -> list[tuple[str, pd.DataFrame]]:
    groups = report.timed.groupby(["workload", "series", "setting"], sort=False)
    return [(str(key[0]), own) for key, own in groups]


def _drawn(report: Report, series: Sequence[pd.DataFrame], new: Callable[..., Figure]) -> Figure:
    columns = min(len(series), 3)
    lines = math.ceil(len(series) / columns)
    figure = new(figsize=(3.7 * columns + 1.8, max(3.7, 3.2 * lines)), layout="constrained")
    handles: dict[str, Any] = {}
    for place, rows in enumerate(series):
        axes, first = figure.add_subplot(lines, columns, place + 1), rows.iloc[0]
        title = ", ".join(filter(None, first[["workload", "series", "setting"]]))
        axes.set_title(shortened(title, 40), loc="left", weight="bold", size=10)
        if rows["size"].nunique() == 1:
            draw_dots(axes, rows, TIME, report.palette)
            axes.set_xlabel("time per call")
            continue
        draw_lines(axes, rows, "size", TIME, report.palette)
        axes.set(xlabel=first["size_axis"], ylabel="" if place % columns else "time per call")
        handles.update(zip(*reversed(axes.get_legend_handles_labels())))
    if handles:
        names = sorted(handles)
        options: dict[str, Any] = {"frameon": False, "handlelength": 2.6}
        figure.legend(
            [handles[name] for name in names], names, loc="outside right center", **options
        )
    return figure
