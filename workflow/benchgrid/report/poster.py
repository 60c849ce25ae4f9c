"""A selection as one figure with its own legend, for a paper, a README or a slide."""

from __future__ import annotations

import itertools
import math
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator

from benchgrid.analysis import units
from benchgrid.analysis.selection import Selection
from benchgrid.model.errors import UserError
from benchgrid.model.files import atomically
from benchgrid.report.palette import Look, looks

_MOST_PANELS, _MOST_MARKED_SIZES = 24, 12
_PANEL_INCHES = 3.2
_THEME = {
    **sns.axes_style("whitegrid"),
    **sns.plotting_context("paper", font_scale=0.85),
    "font.sans-serif": ["DejaVu Sans"],
    "grid.color": "#e9ebef",
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,
}


def save_figure(selection: Selection, path: Path, width: float | None) -> list[str]:
    """Returns what it has to say of the figure."""
    figure, said = draw_figure(selection, Figure, width)
    with mpl.rc_context(_THEME), atomically(path) as partial:
        figure.savefig(partial, format=path.suffix[1:].lower(), dpi=300 if width else 200)
    return said


def draw_figure(
    selection: Selection,
    new: Callable[..., Figure],
    width: float | None = None,
    most: int = _MOST_PANELS,
) -> tuple[Figure, list[str]]:
    rows = selection.rows[selection.rows["value"] > 0]
    if rows.empty:
        raise UserError("Every value is 0, which a log axis cannot show. Try `benchgrid table`.")
    panels = list(rows.groupby(["workload", "panel"], sort=False))
    said = [f"Drew {min(most, len(panels))} of {len(panels)} series."]
    said[0] += " Choose among them with --where." * (len(panels) > most)
    if zeros := (selection.rows["value"] == 0).sum():
        said.append(f"Left out {units.counted(zeros, 'cell')} at 0, which a log axis cannot show.")
    columns = min(len(panels), max(1, int(width / 2.2)) if width else 3)
    lines, width = (
        math.ceil(len(panels[:most]) / columns),
        width or _PANEL_INCHES * max(columns, 1.5),
    )
    styles = _styles(pd.concat(own for _, own in panels[:most]), selection.run)
    per_line = max(1, int(width / (0.62 + 0.062 * min(30, max(map(len, styles))))))
    height = lines * min(2.6, 0.3 + 0.7 * width / columns) + 0.17 * math.ceil(
        len(styles) / per_line
    )
    with mpl.rc_context(_THEME):
        figure = new(figsize=(width, height + 0.15), layout="constrained")
        for place, (key, own) in enumerate(panels[:most]):
            axes = figure.add_subplot(lines, columns, place + 1)
            title = textwrap.wrap(", ".join(filter(None, map(str, key))), int(11 * width / columns))
            axes.set_title("\n".join(title[:3]), loc="left", weight="bold")
            _draw(axes, own, styles, selection)
        names = [
            name if len(name) <= 30 else f"{name[:15]}…{name[-14:]}" for name in sorted(styles)
        ]
        handles = [Line2D([], [], **styles[name]) for name in sorted(styles)]
        figure.legend(handles, names, loc="outside lower center", ncols=per_line, frameon=False)
        if panels[most:]:
            figure.suptitle(f"The first {most} of {len(panels)} series")
    return figure, said


def _styles(rows: pd.DataFrame, run: pd.DataFrame) -> dict[str, dict[str, Any]]:
    labels, found = list(rows["label"].unique()), looks(run)
    if not (rows["label"] == rows["contender"]).all():
        colours = itertools.cycle(sns.color_palette("colorblind").as_hex())
        found = {name: Look(next(colours), n % 5, False, False) for n, name in enumerate(labels)}
    return {
        name: {
            "color": look.colour,
            "marker": "os^Dv"[look.shape],
            "markersize": 3.5,
            "markeredgecolor": look.colour,
            "markerfacecolor": "white" if look.hollow else look.colour,
            "linestyle": "--" if look.dashed else "-",
            "linewidth": 1.1,
        }
        for name, look in found.items()
        if name in labels
    }


def _draw(axes: Axes, rows: pd.DataFrame, styles: dict[str, Any], selection: Selection) -> None:
    """Against size or, where there is one size, a row for each."""
    sizes, quantity = sorted(set(rows["size"])), selection.quantity
    sized, places = (
        len(sizes) > 1,
        {name: n for n, name in enumerate(rows.sort_values("value")["label"])},
    )
    for name, own in rows.groupby("label", sort=False):
        style = styles[str(name)] | ({"marker": ""} if len(own) > _MOST_MARKED_SIZES else {})
        x, y = (own["size"], own["value"]) if sized else (own["value"], own["label"].map(places))
        sns.lineplot(x=x, y=y, estimator=None, ax=axes, **style)
        bars, at = (axes.vlines, x) if sized else (axes.hlines, y)
        bars(at, own["low"], own["high"], color=style["color"], alpha=0.5, linewidth=1)
    # A wild interval runs off the axis, and does not flatten the rest.
    least, most = rows["value"].min(), rows["value"].max()
    ends = pd.concat([rows["low"], rows["value"], rows["high"]]).clip(least / 2, most * 2)
    limits = (ends.min() / 1.15, ends.max() * 1.15)
    if sized:
        axes.set(xscale="log", yscale="log", ylim=limits, xlabel=rows["size_axis"].iloc[0])
        if len(sizes) <= 5:
            axes.set_xticks(sizes)
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda size, _: units.number(size) if size < 1e6 else units.si(size))
        )
    else:
        axes.set(xscale="log", xlim=limits, ylim=(len(places) - 0.4, -0.6), ylabel="")
        axes.set_yticks(list(places.values()), [name[:22] for name in places])
    axis = axes.yaxis if sized else axes.xaxis
    axis.set_ticks(_ticks(*limits, quantity.show is units.memory, 6 if sized else 3))
    axis.set_major_formatter(FuncFormatter(lambda value, _: quantity.show(value)))
    axis.set_label_text(textwrap.fill(quantity.title, 32))
    for one in (axes.xaxis, axes.yaxis):
        one.set_minor_locator(NullLocator())


def _ticks(low: float, high: float, is_binary: bool, most: int) -> list[float]:
    """The roundest of which three or more fit."""
    base, decades = (1024, [1, 10, 100]) if is_binary else (10, [1])
    powers = range(math.floor(math.log(low, base)), math.ceil(math.log(high, base)) + 1)
    for steps in ([1], [1, 3], [1, 2, 5], [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9]):
        marks = (float(base) ** p * ten * step for p in powers for ten in decades for step in steps)
        ticks = [mark for mark in marks if low <= mark <= high]
        if len(ticks) > 2:
            break
    return ticks[:: math.ceil(len(ticks) / most) or 1]
