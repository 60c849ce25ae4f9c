"""The adaptive softmax's predicted speed-up beside its measured one, and the costs behind it."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.colors import LogNorm
from matplotlib.ticker import NullLocator

from benchgrid.analysis.cases import SETTING, timed
from benchgrid.analysis.units import number, percent, ratio, seconds, si
from benchgrid.judge.unpaired import contrast
from benchgrid.report.charts import draw_points
from benchgrid.report.markup import (
    Number,
    Section,
    figures,
    join,
    note,
    paragraph,
    subheading,
    table,
)
from benchgrid.report.palette import Palette
from benchgrid.report.panels import log_axis, panel
from benchgrid.softmax.candidates import TIMED_FACTOR, timed_ends
from benchgrid.softmax.cost_table import MatmulCost, Table, interpolation_errors
from benchgrid.softmax.model import model_of, phases_of, tail_widths
from benchgrid.softmax.tables import cost_cells
from benchgrid.softmax.vocabulary import cumulative_mass, zipf_counts

# A prediction uses only costs that were measured in the same way as the softmax.
_LANE = [*SETTING, "environment", "device"]
_SIZES = ["vocab", "hidden", "batch"]
_MOST_SURFACES = 4


def sections(summary: pd.DataFrame) -> list[Section]:
    """`summary` has the columns of `annotate`."""
    costs = cost_cells(summary).sort_values("flops", kind="stable")
    found = speed_ups(summary)
    body = join(_speed_ups(found, summary) if len(found) else "", _costs(costs))
    return [Section("softmax", "Adaptive softmax", body)] if body else []


def speed_ups(summary: pd.DataFrame) -> pd.DataFrame:
    """A row for each adaptive softmax that has a full one beside it. Unknown figures are NaN."""
    rows = timed(summary[summary["workload"] == "adaptive_softmax"]).reset_index(drop=True)
    if rows.empty:
        return rows
    rows = rows.join(pd.DataFrame(map(json.loads, rows["params"])))
    keys = [*_LANE, *_SIZES, "phase", "implementation"]
    full = rows[rows["tails"] == 0]
    adaptive = rows[rows["tails"] > 0].merge(full[keys], on=keys)
    if adaptive.empty:
        return adaptive
    measured = contrast(adaptive[keys].merge(full, on=keys, how="left"), adaptive)
    tables: dict[tuple[Any, ...], list[Table]] = {}
    for cell in cost_cells(summary).sort_values("flops").to_dict("records"):
        tables.setdefault(_lane(cell), []).append(json.loads(cell["details"]))
    predictions = [_predict(row, tables.get(_lane(row), [])) for row in adaptive.to_dict("records")]
    low, high = measured.interval()
    return adaptive.assign(measured=measured.ratio, low=low, high=high).join(
        pd.DataFrame(predictions)
    )


def _lane(row: dict[Any, Any]) -> tuple[Any, ...]:
    return tuple(row[name] for name in _LANE)


def _predict(row: dict[Any, Any], tables: list[Table]) -> dict[str, Any]:
    vocab, hidden, batch = (row[name] for name in _SIZES)
    ends = timed_ends(vocab, hidden, batch, row["tails"])
    widths = tail_widths(hidden, TIMED_FACTOR, row["tails"])
    covering = [one for one in tables if MatmulCost(one).covers(batch, max(hidden, *widths), vocab)]

    def speed_up(phase: str) -> float:
        if not covering or phase not in phases_of(covering[0]):
            return math.nan
        model = model_of(covering[0], phase, batch, hidden, widths)
        return model.full(vocab) / model.total(cumulative_mass(zipf_counts(vocab)), np.array(ends))

    return {
        "cutoffs": str(list(ends[:-1])),
        "predicted": speed_up(row["phase"]),
        "from_products": speed_up("matmul"),
    }


def _speed_ups(found: pd.DataFrame, summary: pd.DataFrame) -> Markup:
    header = ["Framework", "Setting", "Case", "Cutoffs", "Measured", "95% interval", "Predicted"]
    rows = (
        [
            *(row["contender"], row["setting"], row["case"], row["cutoffs"]),
            Number(row["measured"], ratio),
            Number.between(row["low"], row["high"], ratio),
            Number(row["predicted"], ratio),
            Number(row["predicted"] / row["measured"] - 1, lambda share: f"{share:+.0%}"),
            Number(row["from_products"], ratio),
        ]
        for row in found.to_dict("records")
    )
    known = found.dropna(subset="predicted")
    return join(
        paragraph(
            "How many times faster the adaptive softmax is than the full one. The prediction adds "
            "up the framework's separately measured products, softmax, gather and weight update; "
            "it has not seen these times. It is too low where a compiler fuses very short steps."
        ),
        _agreement(known, Palette(summary)) if len(known) else "",
        table([*header, "Off by", "From products alone"], rows),
        note(
            "A prediction needs a matmul_cost result of the same framework and setting, with "
            "limits of at least the batch, hidden and vocab sizes."
        )
        if len(known) < len(found)
        else "",
    )


def _agreement(known: pd.DataFrame, palette: Palette) -> Markup:
    both = known[["measured", "predicted"]].to_numpy(float)
    span = np.array([both.min() / 1.3, both.max() * 1.3])
    with panel("Predicted against measured speed-up. The band is within 25%.") as drawn:
        drawn.axes.fill_between(span, 0.75 * span, 1.25 * span, color="#e9ebef", linewidth=0)
        drawn.axes.plot(span, span, color="#9ca3af", linewidth=1)
        draw_points(drawn.axes, known, "measured", "predicted", palette)
        for axis, label in [(drawn.axes.xaxis, "measured"), (drawn.axes.yaxis, "predicted")]:
            log_axis(axis, span, lambda value: f"{value:g}×")
            axis.set_label_text(label)
    return join(palette.legend(known["contender"]), figures([drawn.html]))


def _costs(cells: pd.DataFrame) -> Markup:
    if cells.empty:
        return Markup()
    largest = cells[cells["params"] == cells["params"].iloc[-1]].sort_values("median_s")
    shown = largest.head(_MOST_SURFACES).to_dict("records")
    header = ["Framework", "Setting", "Limits", "Points", "Left out", "Median error", "Worst error"]
    return join(
        subheading("The cost of a product"),
        paragraph(
            "The time of (batch × hidden)(hidden × classes) at the largest hidden size, for the "
            "fastest frameworks. The errors are those of interpolation, at points that were "
            "measured but left out of the table. results/matmul_costs.parquet has every point."
        ),
        figures(list(_surfaces(shown))),
        table(header, map(_table_row, cells.to_dict("records"))),
    )


def _table_row(cell: dict[Any, Any]) -> list[str | Number]:
    costs = json.loads(cell["details"])
    errors = interpolation_errors(costs)
    return [
        *(cell["contender"], cell["setting"], cell["case"]),
        Number(len(costs["cost_values"]), number),
        Number(len(errors), number),
        Number(float(np.median(errors)) if len(errors) else None, percent),
        Number(max(errors, default=None), percent),
    ]


def _surfaces(cells: list[dict[Any, Any]]) -> Iterator[Markup]:
    """On one colour scale, so that they can be compared."""
    tables = [MatmulCost(json.loads(cell["details"])) for cell in cells]
    import seaborn as sns  # here, since it would add a second to every report

    planes = [g.costs[:, -1] / 1000 for g in tables]
    low, high = min(map(np.min, planes)), max(map(np.max, planes))
    for cell, g, plane in zip(cells, tables, planes):
        batches, hiddens, classes = g.ladders
        words = [cell["contender"], cell["setting"], f"hidden={number(hiddens[-1])}"]
        with panel(", ".join(filter(None, words)), left=0.14, right=0.78) as drawn:
            bar = drawn.axes.inset_axes((1.03, 0, 0.04, 1))
            frame = pd.DataFrame(plane, list(map(si, batches)), list(map(si, classes)))
            sns.heatmap(
                frame,
                ax=drawn.axes,
                cbar_ax=bar,
                cmap="mako_r",
                norm=LogNorm(low, high * 1.001),
                xticklabels=1 + len(classes) // 7,
                yticklabels=1 + len(batches) // 10,
                rasterized=True,
            )
            ticks = np.geomspace(low, high, 4)
            bar.yaxis.set_minor_locator(NullLocator())
            bar.set_yticks(ticks, [seconds(tick) for tick in ticks])
            drawn.axes.invert_yaxis()
            drawn.axes.tick_params(rotation=0)
            drawn.axes.set(xlabel="classes", ylabel="batch")
        yield drawn.html
