"""Whether to believe the numbers: their noise, what they were measured on, how to repeat them."""

from __future__ import annotations

from typing import Any

import pandas as pd
from markupsafe import Markup

from benchgrid.analysis import units
from benchgrid.analysis.cases import NOISY_LOG_SD
from benchgrid.analysis.machines import entries
from benchgrid.analysis.units import counted, listed
from benchgrid.judge.standings import Verdict
from benchgrid.report.context import Report
from benchgrid.report.markup import (
    Cell,
    Number,
    Section,
    folded,
    join,
    paragraph,
    subheading,
    table,
    tag,
)
from benchgrid.report.statuses import statuses

_SOFTWARE = {
    "framework_version": "Version",
    "python": "Python",
    "numpy": "NumPy",
    "blas": "BLAS",
    "blas_kernel": "BLAS kernel",
    "cuda": "CUDA",
    "cudnn": "cuDNN",
}
_FILES = {
    "summary.csv": "every cell, for a spreadsheet",
    "summary.parquet": "the same, with its types",
    "verdicts.parquet": "the verdict of every contest",
    "samples.parquet": "every raw sample",
    "machines.parquet": "hardware, software, config and recipes",
    "report.ipynb": "the notebook that made this page",
}


def sections(report: Report) -> list[Section]:
    return [
        statuses(report),
        *_caveats(report),
        *([] if report.timed.empty else [Section("noise", "Noise", _noise(report), "Trust")]),
        Section("machines", "Hardware and versions", _machines(report), "Trust"),
        Section("repeat", "Repeat this run", _repeat(report), "Trust"),
    ]


def _caveats(report: Report) -> list[Section]:
    rows = report.rows[report.rows["caveat"] != ""]
    lines = (
        [
            row.workload,
            *report.names(row),
            Number(row.median_s, units.seconds),
            tag("span", row.caveat, class_="reason"),
        ]
        for row in rows.itertuples()
    )
    body = join(
        paragraph(
            "These results are right, but their times need a word. One that is only a view of "
            "its input is left out of the verdicts and charts wherever a rival copies."
        ),
        table(["Workload", "Case", "Framework", "Time", "Caveat"], lines, report.most_rows),
    )
    return [Section("caveats", "Caveats", body, "Trust")] if len(rows) else []


def _noise(report: Report) -> Markup:
    rows = report.timed
    noisy = rows[rows["noisy"]].sort_values("log_sd", ascending=False)
    rounds = " to ".join(map(units.number, sorted({rows["rounds"].min(), rows["rounds"].max()})))
    undecided = report.verdicts[report.verdicts["verdict"] == Verdict.TOO_NOISY]
    pairing = (
        "Rivals took turns of a few milliseconds, so a change in the machine's speed met them "
        "alike. Verdicts and ratios come from those turns, and are far steadier than the times."
    )
    if not report.verdicts["paired"].dropna().all():
        pairing = "Some rivals were timed apart, so the machine's drift may be in their ratios."
    spread = "One round gives no interval."
    if rows["log_sd"].notna().any():
        spread = (
            f"A typical cell's rounds differ by {units.percent(rows['log_sd'].median())}. "
            f"A cell is noisy if they differ by over {units.percent(NOISY_LOG_SD)}, "
            "or if other work ran during one."
        )
    return join(
        paragraph(
            "A time counts only if the very call that was timed agreed with "
            f"{'the' if report.is_race else 'a float64'} "
            "reference. It is the geometric mean of the medians of separate processes, called "
            f"rounds ({rounds} here), and leaves out the first call. Bars are 95% intervals, by "
            "Student's t on those rounds."
        ),
        paragraph(pairing),
        folded(
            f"{counted(len(undecided), 'contest')} too noisy",
            table(
                ["Workload", "Case", "Not told apart", "Runner-up", "95% interval", "Rounds"],
                (
                    [
                        row.workload,
                        tag(
                            "span", ", ".join(filter(None, [row.case, row.setting])), class_="case"
                        ),
                        listed(row.leaders),
                        Number(row.margin, units.ratio),
                        Number.between(row.margin_low, row.margin_high, units.ratio),
                        Number(row.rounds, units.number),
                    ]
                    for row in undecided.itertuples()
                ),
            ),
        )
        if len(undecided)
        else "",
        paragraph(spread),
        folded(
            counted(len(noisy), "noisy cell"),
            table(
                ["Workload", "Case", "Framework", "Time", "95% interval", "Spread", "Warning"],
                (
                    [
                        row.workload,
                        *report.names(row),
                        Number(row.median_s, units.seconds),
                        Number.between(row.ci_low_s, row.ci_high_s, units.seconds),
                        Number(row.log_sd, units.percent),
                        row.warning and tag("span", row.warning, class_="reason"),
                    ]
                    for row in noisy.itertuples()
                ),
            ),
        ),
    )


def _text(value: Any) -> str:
    return "" if pd.isna(value) else str(value)


def _machines(report: Report) -> Markup:
    parts = []
    for place, machine in enumerate(report.machines.to_dict("records")):
        own = report.machines.iloc[[place]]
        gpus = [
            f"{gpu.get('name')} "
            f"({units.memory(gpu.get('memory_bytes') or 0)}, driver {gpu.get('driver')})"
            for gpu in entries(own, "gpus")
        ]
        times = (
            _text(machine[end])[:16].replace("T", " ")
            for end in ("measured_from", "measured_until")
        )
        facts = {
            "CPU": ", ".join(filter(None, map(_text, (machine["cpu"], machine["architecture"])))),
            "Cores": "" if pd.isna(machine["cores"]) else units.number(machine["cores"]),
            "Memory": ""
            if pd.isna(machine["memory_bytes"])
            else units.memory(machine["memory_bytes"]),
            "GPUs": listed(gpus, 8) or "none",
            "System": _text(machine["system"]),
            "Measured (UTC)": " to ".join(filter(None, times)),
            "benchgrid": _text(machine["benchgrid_version"]),
        }
        parts += [
            subheading(_text(machine["machine"])),
            tag(
                "dl",
                *(join(tag("dt", name), tag("dd", fact)) for name, fact in facts.items() if fact),
            ),
            table(
                ["Environment", "Device", *_SOFTWARE.values(), "Variables"],
                map(_software, entries(own, "software")),
            ),
        ]
    return join(*parts)


def _software(entry: dict[str, Any]) -> list[Cell]:
    variables = [
        tag("li", f"{name}={value}") for name, value in (entry.get("variables") or {}).items()
    ]
    return [
        *(_text(entry.get(name)) for name in ["environment", "device", *_SOFTWARE]),
        folded(f"{len(variables)} set", tag("ul", *variables)) if variables else "",
    ]


def _repeat(report: Report) -> Markup:
    machines = report.machines
    several = len(machines) > 1
    configs = [
        folded(f"config.yaml{f' of {listed(list(own))}' if several else ''}", tag("pre", config))
        for config, own in machines.groupby("config", sort=False)["machine"]
    ]
    users: dict[str, list[str]] = {}
    for entry in entries(machines, "software"):
        if entry.get("recipe"):
            where = [entry["device"]] * (entry["device"] != "cpu") + [entry["machine"]] * several
            users.setdefault(entry["recipe"], []).append(
                " on ".join([entry["environment"], *where])
            )
    recipes = [folded(listed(names), tag("pre", recipe)) for recipe, names in users.items()]
    how = [
        paragraph(
            "Save the config as ", tag("code", "config.yaml"), " in an empty folder, and run there:"
        ),
        tag("pre", "benchgrid run --cores all --use-conda --configfile config.yaml"),
    ]
    if report.is_race:
        how = [paragraph("Call ", tag("code", "benchgrid.race"), " again, with these settings.")]
    files = (tag("li", tag("a", name, href=name), f": {what}") for name, what in _FILES.items())
    return join(
        *how,
        *configs,
        paragraph(
            "For the very same packages, save an environment's resolved recipe "
            "and name that file as its ",
            tag("code", "conda:"),
            " in the config.",
        )
        if recipes and not report.is_race
        else "",
        folded("Resolved recipes", *recipes),
        subheading("Files beside this page"),
        tag("ul", *files),
    )
