"""One colour for each framework, on every page. Shape and dashes tell its variants apart."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from benchgrid.report.markup import tag
from benchgrid.results.verdicts import CALLABLES

# Paul Tol's "muted" scheme, which colour-blind readers can tell apart, and black.
_COLOURS = {
    "numpy": "#332288",
    "numba": "#44AA99",
    "tensorflow": "#999933",
    "chainer": "#882255",
    "mxnet": "#88CCEE",
    "minpy": "#DDCC77",
    "pytorch": "#CC6677",
    "jax": "#117733",
    "cupy": "#AA4499",
    "cudamat": "#000000",
}
_SPARE_COLOURS = ["#777777", "#EE7733", "#0077BB"]
# A matplotlib marker, and the same shape as an SVG path.
_SHAPES = {
    "o": "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "s": "M-3.5-3.5h7v7h-7z",
    "^": "M0-4l4 8h-8z",
    "D": "M0-5l5 5-5 5-5-5z",
    "v": "M0 4l4-8h-8z",
    "P": "M-1.5-4.5h3v3h3v3h-3v3h-3v-3h-3v-3h3z",
    ">": "M4 0l-8 4v-8z",
    "<": "M-4 0l8 4v-8z",
}
_DASHES = [(), (4.0, 2.0), (1.0, 1.5), (5.0, 1.5, 1.0, 1.5)]


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str
    dashes: tuple[float, ...]
    # White for a GPU, whose markers are hollow.
    fill: str


class Palette:
    def __init__(self, rows: pd.DataFrame) -> None:
        spare = itertools.cycle(_SPARE_COLOURS)
        colours = dict(_COLOURS)
        variants: Counter[str] = Counter()
        self._looks: dict[str, Look] = {}
        # A framework's portable code comes first, and each of a race's functions stands alone.
        rows = rows.drop_duplicates("contender")
        is_function = rows["backend"] == CALLABLES
        rows = rows.assign(
            backend=rows["backend"]
            .fillna(rows["environment"])
            .mask(is_function, rows["contender"]),
            which=rows["implementation"].where(rows["contender"] != rows["framework"], ""),
        )
        if is_function.all():
            colours, spare = {}, itertools.cycle(_COLOURS.values())
        for _, own in rows.groupby(["environment", "which"]):
            framework = own["backend"].iloc[0].split("-")[0]
            if framework not in colours:
                colours[framework] = next(spare)
            colour, variant = colours[framework], variants[framework]
            variants[framework] += 1
            marker = list(_SHAPES)[(list(colours).index(framework) + 3 * variant) % len(_SHAPES)]
            for contender, device in zip(own["contender"], own["device"]):
                fill = colour if device == "cpu" else "#FFFFFF"
                self._looks[contender] = Look(colour, marker, _DASHES[variant % len(_DASHES)], fill)

    def __getitem__(self, contender: str) -> Look:
        return self._looks[contender]

    def name(self, contender: str) -> Markup:
        """Small, since a page has thousands."""
        return tag("span", contender, class_="who", style=f"--c:{self[contender].colour}")

    def legend(self, contenders: Iterable[str]) -> Markup:
        items = [tag("li", self._key(name), name) for name in sorted(set(contenders))]
        return tag("ul", *items, class_="legend") if items else Markup()

    def _key(self, contender: str) -> Markup:
        look = self[contender]
        dashes = " ".join(f"{1.5 * length:g}" for length in look.dashes) or None
        return tag(
            "svg",
            tag("path", d="M-15 0h30", stroke_width=1.6, stroke_dasharray=dashes),
            tag("path", d=_SHAPES[look.marker], fill=look.fill),
            viewBox="-15 -6 30 12",
            stroke=look.colour,
            aria_hidden="true",
        )
