"""The roofline section."""

from __future__ import annotations

import numpy as np
from markupsafe import Markup

from benchgrid.analysis import units
from benchgrid.analysis.roofline import Limit, Roofline, rooflines
from benchgrid.report.charts import draw_points
from benchgrid.report.context import Report
from benchgrid.report.markup import (
    MOST_ROWS,
    Number,
    Section,
    folded,
    join,
    left_out,
    note,
    paragraph,
    subheading,
    table,
    tag,
)
from benchgrid.report.panels import log_axis, panel

_MOST_ROOFS = 8
_MOST_ROWS = 5 * MOST_ROWS


def sections(report: Report) -> list[Section]:
    found = rooflines(report.timed, report.machines)
    if not found:
        return []
    shown = found[:_MOST_ROOFS]
    body = join(
        paragraph(
            "No result can be faster than its device does arithmetic or moves memory. "
            "Those two limits are the roof, and a result's share of it shows what is left."
        ),
        *(_roof(report, roof, len(found) > 1, _MOST_ROWS // len(shown)) for roof in shown),
        left_out(len(shown), "rooflines") if len(found) > len(shown) else "",
    )
    return [Section("roofline", "Roofline", body)]


def _roof(report: Report, roof: Roofline, titled: bool, most_rows: int) -> Markup:
    best = roof.rows.sort_values("share", ascending=False)
    limits = [_limit("Arithmetic", roof.arithmetic, "FLOP/s")]
    if roof.bandwidth:
        limits.append(_limit("Memory", roof.bandwidth, "B/s"))
    nearest = table(
        ["Workload", "Nearest the roof", "Share"],
        (
            [
                report.link(row.workload),
                report.palette.name(row.contender),
                Number(row.share, units.percent),
            ]
            for row in best.drop_duplicates("workload").itertuples()
        ),
        most=20,
    )
    return join(
        subheading(", ".join(filter(None, [roof.setting, roof.device])) if titled else ""),
        tag("ul", *limits),
        tag("div", tag("div", _figure(report, roof)), nearest, class_="figures"),
        folded(
            "Each result's share of the roof",
            note(
                "Where a workload does not count its bytes, the share is of the arithmetic limit."
            ),
            table(
                ["Workload", "Case", "Framework", "Rate", "FLOP per byte", "Limited by", "Share"],
                (
                    [
                        row.workload,
                        *report.names(row),
                        Number(row.flops_per_s, lambda rate: units.si(rate, "FLOP/s")),
                        Number(row.intensity, units.si),
                        row.bound,
                        Number(row.share, units.percent),
                    ]
                    for row in best.itertuples()
                ),
                most_rows,
            ),
        ),
    )


def _limit(name: str, limit: Limit, unit: str) -> Markup:
    if not limit.raised_by:
        source = "measured on this machine with NumPy."
    elif limit.probed:
        probed = units.si(limit.probed, unit)
        source = f"raised from the {probed} measured with NumPy, since {limit.raised_by} beat it."
        source += " Arrays that fit in a cache can do so." if unit == "B/s" else ""
    else:
        source = f"the best result here, by {limit.raised_by}. "
        source += "The device's own peak was not measured, and may be far higher."
    return tag("li", tag("b", f"{name}: {units.si(limit.per_second, unit)}"), f", {source}")


def _figure(report: Report, roof: Roofline) -> Markup:
    rows = roof.rows.dropna(subset="intensity")
    if rows.empty or not roof.bandwidth:
        return Markup()
    top, slope = roof.arithmetic.per_second, roof.bandwidth.per_second
    ridge = top / slope
    x = np.array(
        [min(rows["intensity"].min(), ridge / 2), ridge, max(rows["intensity"].max(), ridge * 2)]
    )
    with panel("FLOP/s against arithmetic intensity") as drawn:
        axes = drawn.axes
        wide = x * [0.01, 1, 100]
        axes.plot(wide, np.minimum(top, slope * wide), color="#1a202c", linewidth=1.5)
        draw_points(axes, rows, "intensity", "flops_per_s", report.palette)
        log_axis(axes.xaxis, x, units.si)
        log_axis(axes.yaxis, np.append(rows["flops_per_s"], top), units.si)
        axes.set_xlabel("FLOP per byte")
    return join(drawn.html, report.palette.legend(rows["contender"]))
