"""The kinds of chart: lines against size, a ranked list of dots, and a scatter."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes

from benchgrid.analysis import units
from benchgrid.report.palette import Palette
from benchgrid.report.panels import WIDTH, log_axis, panel, shortened

_MOST_MARKED_SIZES = 12
_MOST_VECTOR_POINTS = 400
_MOST_DOTS = 30


@dataclass(frozen=True)
class Quantity:
    """A column to draw, the columns of its interval if it has one, and how to write it."""

    column: str
    show: Callable[[float], str]
    bounds: tuple[str, str] | None = None
    # Ticks at powers of two.
    binary: bool = False
    # A level to rule across the chart.
    guide: float | None = None

    def extent(self, rows: pd.DataFrame) -> np.ndarray:
        """What the axis must cover. A wild interval runs off it, and does not flatten the rest."""
        values = rows[self.column].to_numpy(float)
        ends = rows[list(self.bounds or [])].to_numpy(float).ravel()
        ends = np.clip(ends, values.min() / 2, values.max() * 2)
        return np.concatenate([values, ends, [self.guide or np.nan]])


TIME = Quantity("median_s", units.seconds, ("ci_low_s", "ci_high_s"))


def draw_lines(axes: Axes, rows: pd.DataFrame, x: str, y: Quantity, palette: Palette) -> None:
    sizes = sorted(set(rows[x]))
    marked = len(sizes) <= _MOST_MARKED_SIZES
    names = rows["contender"].to_numpy(object)
    points = rows[[x, y.column, *(y.bounds or [])]].to_numpy(float)
    for contender in sorted(set(names)):
        look, own = palette[contender], points[names == contender]
        own = own[own[:, 0].argsort()]
        if y.bounds:
            # One broken line for all the bars, which is far smaller than a path for each.
            bars = np.column_stack([own[:, 2:], np.full(len(own), np.nan)]).ravel()
            axes.plot(own[:, 0].repeat(3), bars, color=look.colour, linewidth=1.2, alpha=0.55)
        axes.plot(
            own[:, 0],
            own[:, 1],
            color=look.colour,
            linestyle=(0, look.dashes) if look.dashes else "-",
            linewidth=1.3,
            marker=look.marker if marked or len(own) == 1 else "",
            markersize=4.5,
            markerfacecolor=look.fill,
            zorder=3,
            label=contender,
        )
    log_axis(axes.xaxis, sizes, _size, ticks=sizes if marked else None)
    log_axis(axes.yaxis, y.extent(rows), y.show, binary=y.binary)
    if y.guide:
        axes.axhline(y.guide, color="#566070", linewidth=0.8)


def _size(value: float) -> str:
    return units.number(value) if value < 1e6 else units.si(value)


def lines(
    caption: tuple[str, str],
    rows: pd.DataFrame,
    x: str,
    x_label: str,
    y: Quantity,
    palette: Palette,
) -> Markup:
    with panel(*caption) as drawn:
        draw_lines(drawn.axes, rows, x, y, palette)
        drawn.axes.set_xlabel(shortened(x_label, 40))
    return drawn.html


def dots(caption: tuple[str, str], rows: pd.DataFrame, x: Quantity, palette: Palette) -> Markup:
    """One case: a row for each contender, the least first."""
    if len(rows) > _MOST_DOTS:
        caption = (caption[0], f"{caption[1]} (the least {_MOST_DOTS})")
    rows = rows.nsmallest(_MOST_DOTS, x.column)
    left = max(0.19, (0.083 * max(len(shortened(n, 22)) for n in rows["contender"]) + 0.2) / WIDTH)
    with panel(*caption, left=left, right=0.93, height=max(1.3, 0.75 + 0.205 * len(rows))) as drawn:
        draw_dots(drawn.axes, rows, x, palette)
    return drawn.html


def draw_dots(axes: Axes, rows: pd.DataFrame, x: Quantity, palette: Palette) -> None:
    rows = rows.sort_values(x.column, kind="stable").assign(place=range(len(rows)))
    if x.bounds:
        colours = [palette[name].colour for name in rows["contender"]]
        low, high = x.bounds
        axes.hlines(rows["place"], rows[low], rows[high], colors=colours, alpha=0.6)
    draw_points(axes, rows, x.column, "place", palette)
    log_axis(axes.xaxis, x.extent(rows), x.show, binary=x.binary)
    axes.set_yticks(rows["place"], [shortened(name, 22) for name in rows["contender"]])
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="", ylabel="")


def draw_points(axes: Axes, rows: pd.DataFrame, x: str, y: str, palette: Palette) -> None:
    names, points = rows["contender"].to_numpy(object), rows[[x, y]].to_numpy(float)
    for name in dict.fromkeys(names):
        axes.scatter(
            points[names == name, 0],
            points[names == name, 1],
            marker=palette[name].marker,
            facecolor=palette[name].fill,
            edgecolor=palette[name].colour,
            s=26 if len(rows) <= 60 else 12,
            linewidth=0.9,
            rasterized=len(rows) > _MOST_VECTOR_POINTS,
            zorder=3,
        )
