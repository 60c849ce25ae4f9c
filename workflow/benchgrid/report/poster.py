"""Chosen workloads as one image with its own legend, for a README or a slide."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from benchgrid.errors import UserError, did_you_mean
from benchgrid.report.charts import TIME, draw_lines
from benchgrid.report.context import Report
from benchgrid.report.panels import THEME, shortened


def save_figure(run: Path, workloads: Sequence[str], path: Path) -> None:
    """Time against size, for the last series of each workload that has several sizes."""
    report = Report.read(run)
    sized = {
        workload: own
        for (workload, *_), own in report.timed.groupby(
            ["workload", "series", "setting"], sort=False
        )
        if own["size"].nunique() > 1
    }
    for name in workloads:
        if name not in sized:
            raise UserError(
                f"{run} has no times of {name} at two sizes or more.{did_you_mean(name, sized)} "
                f"It has them of: {', '.join(sized) or 'no workload'}."
            )
    columns = min(len(workloads), 3)
    lines = math.ceil(len(workloads) / columns)
    with mpl.rc_context({**THEME, "svg.fonttype": "path"}):
        figure = Figure(figsize=(3.7 * columns + 1.8, max(3.7, 3.2 * lines)), layout="constrained")
        handles = {}
        for place, name in enumerate(workloads, 1):
            axes, rows = figure.add_subplot(lines, columns, place), sized[name]
            first = rows.iloc[0]
            draw_lines(axes, rows, "size", TIME, report.palette)
            axes.set_title(
                shortened(", ".join(filter(None, [name, first["series"], first["setting"]])), 40),
                loc="left",
                weight="bold",
                size=10,
            )
            axes.set(
                xlabel=first["size_axis"],
                ylabel="time per call" if (place - 1) % columns == 0 else "",
            )
            handles.update(
                {label: handle for handle, label in zip(*axes.get_legend_handles_labels())}
            )
        names = sorted(handles)
        figure.legend(
            [handles[name] for name in names],
            names,
            loc="outside right center",
            frameon=False,
            handlelength=2.6,
        )
        figure.savefig(path, dpi=150)
