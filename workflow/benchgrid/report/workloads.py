"""A section for each workload: its charts, where its winner changes, and every number."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup

from benchgrid.analysis.units import listed
from benchgrid.report import gains
from benchgrid.report.context import Report
from benchgrid.report.markup import Section, anchor, folded, join, note, paragraph
from benchgrid.report.views import (
    CASE,
    SIZE,
    TIME,
    WHO,
    Column,
    Plot,
    charts,
    table,
    view,
    with_interval,
)

# The column with the work of one call -> its rate's unit, in order of preference.
_THROUGHPUTS = {"samples": "samples/s", "flops": "FLOP/s", "bytes": "B/s"}
_RATIO, _ERROR = Column("Over baseline", "ratio", "ratio"), Column("Error", "rel_error", "error")
_MEMORY = Column("Peak memory", "peak_memory_bytes", "memory")
_ON_GPU = Column("On the GPU itself", "device_s", "seconds")


def sections(report: Report) -> Iterator[Section]:
    ok = report.ok[report.ok["workload"].isin(report.workloads)]
    ok = ok.assign(
        samples=ok["samples_per_call"],
        remark=[
            ", ".join(filter(None, ["noisy" * noisy, "TF32" * tf32, caveat]))
            for noisy, tf32, caveat in zip(ok["noisy"], ok["tf32"].isin([True]), ok["caveat"])
        ],
        # Against the best of any dtype, since trading digits for speed is what it is drawn for.
        alike=ok.groupby(["workload", "params", "phase", "machine", "threads"]).ngroup(),
    )
    further = gains.parts(report)
    for family, own in ok.groupby("family", sort=False):
        for name, rows in own.groupby("workload", sort=False):
            body = _body(rows, join(*further[str(name)]))
            yield Section(anchor("workload", str(name)), str(name), body, str(family), str(family))


def _body(rows: pd.DataFrame, further: Markup) -> Markup:
    chosen = next((name for name in _THROUGHPUTS if (rows[name] > 0).any()), "samples")
    work = rows[chosen].where(rows[chosen] > 0)
    rows = rows.assign(
        rate=work / rows["time"],
        rate_low=work / rows["time_high"],
        rate_high=work / rows["time_low"],
    )
    rate = Column(f"Throughput in {_THROUGHPUTS[chosen]}", "rate", "si")
    sources = rows[["data", "data_files"]].dropna(subset="data").fillna("").drop_duplicates()
    data = [", from ".join(filter(None, one)) for one in sources.itertuples(index=False)]
    slowdown, inexact = Column("", "slowdown", "ratio"), (rows["rel_error"] > 0).sum() > 1
    on_gpu = rows[rows[_ON_GPU.field] > 0]
    against_error = Plot("Time over the best of any dtype, against error", _ERROR, slowdown, False)
    return join(
        *map(paragraph, rows["description"].dropna()[:1]),
        view("changes", rows),
        charts(
            rows, Plot("Time per call", SIZE, TIME), Plot("Time over the baseline's", SIZE, _RATIO)
        ),
        further,
        folded("Throughput", charts(rows[work.notna()], Plot(rate.title, SIZE, rate))),
        folded("Without launch overhead", charts(on_gpu, Plot(_ON_GPU.title, SIZE, _ON_GPU))),
        folded(
            "Peak memory", charts(rows[rows[_MEMORY.field] > 0], Plot(_MEMORY.title, SIZE, _MEMORY))
        ),
        folded(
            "Error", view("errors", rows, ["alike"], plots=[against_error], by=[]) * int(inexact)
        ),
        folded(
            "Every result",
            table(
                rows,
                *(CASE, WHO, *with_interval(TIME), *with_interval(_RATIO), rate),
                *[_ON_GPU][: len(on_gpu)],
                *(Column("First call", "first_call_s", "seconds"), _MEMORY, _ERROR),
                *(
                    Column("Rounds", "rounds", "number"),
                    Column("Mode", "mode"),
                    Column("Note", "remark"),
                ),
            ),
        ),
        note(f"Data: {listed(data)}.") if data else "",
    )
