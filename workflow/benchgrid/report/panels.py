"""One small figure as inline SVG. A page of separate panels reflows on a phone; a grid cannot.

A report has over a hundred, so margins are fixed and ticks are few: automatic layout and minor
ticks would cost several times the drawing itself.
"""

from __future__ import annotations

import contextlib
import io
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import matplotlib as mpl
import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from benchgrid.report.markup import tag

WIDTH, HEIGHT = 4.6, 3.0
THEME = {
    **mpl.style.library["seaborn-v0_8-whitegrid"],
    "axes.edgecolor": "#c5cad3",
    "axes.labelcolor": "#4b5563",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9.5,
    "grid.color": "#e9ebef",
    "svg.fonttype": "none",
    "text.parse_math": False,
    "xtick.color": "#4b5563",
    "xtick.major.pad": 7,
    "ytick.major.pad": 7,
    "ytick.color": "#4b5563",
}


@dataclass
class Panel:
    axes: Axes
    # Set when the block ends.
    html: Markup


@contextlib.contextmanager
def panel(
    caption: str,
    detail: str = "",
    *,
    left: float = 0.16,
    right: float = 0.95,
    height: float = HEIGHT,
) -> Iterator[Panel]:
    with mpl.rc_context(THEME):
        figure = Figure(figsize=(WIDTH, height))
        bottom, top = 0.52 / height, 0.1 / height
        drawn = Panel(figure.add_axes((left, bottom, right - left, 1 - bottom - top)), Markup())
        yield drawn
        text = io.StringIO()
        figure.savefig(text, format="svg", dpi=150)
    # Groups are numbered alike in every figure, and ids on one page must differ.
    svg = re.sub(r'<g id="[^"]*"', "<g", text.getvalue().partition("</metadata>")[2])
    svg = re.sub(r"\s+", " ", svg).replace("> <", "><").removesuffix("</svg> ")
    box = f"0 0 {72 * WIDTH:g} {72 * height:g}"
    picture = tag(
        "svg", Markup(svg), viewBox=box, role="img", aria_label=f"{caption} {detail}".strip()
    )
    drawn.html = tag("figure", tag("figcaption", caption, " ", tag("small", detail)), picture)


def log_axis(
    axis: Axis,
    values: ArrayLike,
    show: Callable[[float], str],
    ticks: Sequence[float] | None = None,
    binary: bool = False,
) -> None:
    """Fit the axis to `values`, with round ticks unless others are given."""
    values = np.asarray(values, float)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    pad = max((high / low) ** 0.07, 1.25 if ticks is None else 1.02)
    low, high = low / pad, high * pad
    name = axis.axis_name  # type: ignore[attr-defined]
    axis.axes.set(**{f"{name}scale": "log", f"{name}lim": (low, high)})
    axis.set_minor_locator(NullLocator())
    ticks = (_binary_ticks if binary else _round_ticks)(low, high) if ticks is None else ticks
    # A label's width, as a share of the axis, decides how close two may stand.
    span = math.log(high / low)
    length = WIDTH * axis.axes.get_position().width
    room = (0.085 * max(len(show(tick)) for tick in ticks) + 0.1) / length if name == "x" else 0.1
    kept = [ticks[0]]
    for tick in ticks[1:]:
        if math.log(tick / kept[-1]) / span >= room:
            kept.append(tick)
    axis.set_ticks(kept, [show(tick) for tick in kept])


def _round_ticks(low: float, high: float) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ([1], [1, 3], [1, 2, 5], [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8]):
        ticks = [step * 10.0**decade for decade in decades for step in steps]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) >= 3:
            break
    return ticks


def _binary_ticks(low: float, high: float) -> list[float]:
    powers = range(math.ceil(math.log2(low)), math.floor(math.log2(high)) + 1)
    ticks = [2.0**power for power in powers[:: math.ceil(len(powers) / 5) or 1]]
    return ticks if len(ticks) > 1 else _round_ticks(low, high)


def shortened(text: str, most: int) -> str:
    """Cut from the middle, since names that are alike mostly differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
