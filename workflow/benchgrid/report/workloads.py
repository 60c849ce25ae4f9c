"""A section for each workload."""

from __future__ import annotations

from benchgrid.report import charts
from benchgrid.report.context import Report
from benchgrid.report.markup import Section, figures, join


def workloads(report: Report) -> list[Section]:
    return [_workload(report, name) for name in report.workloads]


def _workload(report: Report, name: str) -> Section:
    rows = report.timed[report.timed["workload"] == name]
    panels = [
        charts.lines(
            " ".join(key), own, "size", own["size_axis"].iloc[0], charts.TIME, report.palette
        )
        if own["size"].nunique() > 1
        else charts.dots(" ".join(key), own, charts.TIME, "time per call", report.palette)
        for key, own in list(rows.groupby(["setting", "series"], sort=False))[: report.most_series]
    ]
    body = join(report.palette.legend(rows["contender"]), figures(panels))
    return Section(report.anchor(name), name, body, "Workloads")
