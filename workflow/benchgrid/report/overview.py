"""The first screen: what to pick overall, and at each size."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import groupby, islice
from typing import Any

import pandas as pd
from markupsafe import Markup
from matplotlib.colors import LinearSegmentedColormap, to_hex

from benchgrid.analysis import units
from benchgrid.analysis.fairness import fairness_warnings
from benchgrid.analysis.ranking import Ranking, rank
from benchgrid.analysis.tuning import tuning_gains
from benchgrid.analysis.units import counted, listed
from benchgrid.judge.standings import Verdict
from benchgrid.report.context import Report
from benchgrid.report.headlines import headline, questions
from benchgrid.report.markup import (
    Cell,
    Number,
    Section,
    join,
    left_out,
    matrix,
    note,
    subheading,
    table,
    tag,
)

_MOST_NOISY_SHARE = 0.33
_MOST_SETTINGS = 12
_MOST_CHIPS_IN_ROW = 9
_MOST_CHIPS = 2400
# Dark is fast. One hue, so that it reads the same without colour vision.
_SHADES = LinearSegmentedColormap.from_list("", ["#5a9fe0", "#a9cdf0", "#e0ecf9", "#f7f9fb"])
_PALEST_SLOWDOWN = 10


def heading(report: Report) -> Markup:
    rows, machines = report.rows, report.machines
    faults = rows["status"].isin(["wrong", "crashed", "timeout", "out_of_memory"]).sum()
    noisy = (report.verdicts["verdict"] == Verdict.TOO_NOISY).sum()
    facts = [
        listed(list(rows["machine"].unique())),
        listed(list(report.timed["dtype"].unique())),
        max(machines["measured_until"].dropna(), default="")[:10],
        tag(
            "a",
            f"{(rows['status'] == 'ok').sum():,} of {counted(len(rows), 'cell')} ok",
            href="#statuses",
        ),
        tag("a", f"{faults:,} failed", href="#statuses") if faults else "",
        tag("a", f"{counted(noisy, 'contest')} too noisy", href="#noise") if noisy else "",
    ]
    alert = ""
    if report.timed.empty:
        alert = "No cell is ok, so there is nothing to rank. The reasons are below."
    elif (report.timed["rounds"] < 2).all():
        alert = "One round cannot measure noise, so this run names no winner. Set rounds to auto."
    elif noisy > _MOST_NOISY_SHARE * len(report.verdicts):
        alert = "Many contests are too noisy. Go on with rounds: auto and a longer time_limit_s."
    return tag(
        "header",
        tag("h1", f"Which {'function' if report.is_race else 'framework'} is fastest?"),
        note(Markup(" · ").join(filter(None, facts))),
        *(
            tag("p", text, class_="alert")
            for text in filter(None, [alert, *fairness_warnings(rows, machines)])
        ),
    )


def sections(report: Report) -> list[Section]:
    if report.timed.empty:
        return []
    settings = list(report.timed.groupby("setting", sort=False))
    overviews = [
        join(subheading(name), _overview(report, rows)) for name, rows in settings[:_MOST_SETTINGS]
    ]
    if settings[_MOST_SETTINGS:]:
        overviews.append(left_out(_MOST_SETTINGS, "settings"))
    key = note(
        "Time as a multiple of the best: 1 and dark is fastest. Each is a geometric mean over the "
        "cases that all in its column completed, so that all are judged on the same work. "
        "Bold is the best or within its noise; * did not complete every case; – too few to rank."
    )
    return [
        Section("overview", "Overview", join(*overviews, key), "Answer"),
        Section("winners", "Winner at each size", _winners(report), "Answer"),
        *_tuning(report),
    ]


def _overview(report: Report, rows: pd.DataFrame) -> Markup:
    asked = questions(rows)
    columns = {one.column: rank(one.rows) for one in asked}
    answers = [headline(one, columns[one.column]) for one in asked]
    judged = report.verdicts[report.verdicts["setting"] == rows["setting"].iloc[0]]
    wins = judged.loc[judged["verdict"] == Verdict.WINNER, "leaders"].map(min)
    if "Same code" in columns:
        wins = wins.map(dict(zip(rows["contender"], rows["framework"])))
        rows = rows[rows["implementation"] == "portable"]
    rankings = [*columns.items()] + [
        (name, rank(own))
        for name, own in rows.groupby("workload", sort=False)
        if name in report.workloads
    ]
    names = [name for _, one in rankings for name in [*one.slowdown, *one.completed]]
    lines: list[list[Cell]] = [
        [
            report.palette.name(name),
            Number((wins == name).sum(), units.number),
            *(_slowdown(ranking, name) for _, ranking in rankings),
        ]
        for name in dict.fromkeys(names)
    ]
    titles = ["Function" if report.is_race else "Framework", "Cases won"]
    same = note("Each workload's column is for the same code. Cases are won by any implementation.")
    return join(
        *answers,
        matrix([*titles, *(title for title, _ in rankings)], lines),
        same if "Same code" in columns else "",
    )


def _tuning(report: Report) -> list[Section]:
    gains = tuning_gains(report.timed)
    lines: Iterable[list[Cell]] = (
        [
            join(report.link(row.workload), tag("small", row.setting) if row.setting else ""),
            report.palette.name(row.contender),
            Number(row.gain, units.ratio),
            Number.between(row.least, row.most, units.ratio),
            Number(row.cases, units.number),
        ]
        for row in gains.itertuples()
    )
    body = join(
        note(
            "How many times as fast each hand-written version, or other algorithm, is as the "
            "portable code in the same framework: the geometric mean over its cases."
        ),
        table(["Workload", "Implementation", "Gain", "Least to most", "Cases"], lines),
    )
    return [Section("tuning", "What hand-tuning gains", body, "Answer")] if len(gains) else []


def _slowdown(ranking: Ranking, name: str) -> Number:
    if name not in ranking.slowdown:
        return Number(None, str)
    value = ranking.slowdown[name]
    paleness = min(1.0, math.log(value, _PALEST_SLOWDOWN)) ** 0.6
    style = f"background:{to_hex(_SHADES(paleness))}" + (
        ";font-weight:700" if name in ranking.leaders else ""
    )
    star = "*" if ranking.completed[name] < ranking.cases else ""
    text = (
        f"{value:.1f}"
        if value < 9.95
        else f"{value:.0f}"
        if value < 999.5
        else f"{value / 1000:.0f}k"
    )
    return Number(value, lambda _: text + star, style)


def _winners(report: Report) -> Markup:
    contested = report.verdicts[report.verdicts["workload"].isin(report.timed["workload"].unique())]
    contested = contested[contested["setting"].isin(report.timed["setting"].unique())]
    series = contested.groupby(["workload", "series", "setting"], sort=False)
    most = _MOST_CHIPS // _MOST_CHIPS_IN_ROW
    lines = (
        [
            join(report.link(workload), *(tag("small", part) for part in rest if part)),
            tag("div", *_chips(report, own), class_="chips"),
        ]
        for (workload, *rest), own in series
        if own["median_s"].notna().any()
    )
    return join(
        note(
            "A winner beat every rival by more than the noise between rounds. "
            "Its margin is over the runner-up."
        ),
        table(["Workload", "Fastest"], lines, most, kind="winners"),
    )


def _chips(report: Report, series: pd.DataFrame) -> list[Markup]:
    """One for each size or, where there are many, for each stretch with the same verdict."""
    rows = list(series.itertuples())
    if len(rows) <= _MOST_CHIPS_IN_ROW:
        return [_chip(report, [row]) for row in rows]
    stretches = [list(own) for _, own in groupby(rows, lambda row: (row.verdict, set(row.leaders)))]
    if len(stretches) <= _MOST_CHIPS_IN_ROW:
        return [_chip(report, stretch) for stretch in stretches]
    step = math.ceil(len(rows) / (_MOST_CHIPS_IN_ROW - 1))
    sampled = [_chip(report, [row]) for row in islice(reversed(rows), 0, None, step)][::-1]
    return [*sampled, note(f"{len(sampled)} of {len(rows):,} sizes")]


def _chip(report: Report, stretch: list[Any]) -> Markup:
    first, last = stretch[0], stretch[-1]
    outcome, leaders = first.verdict, first.leaders
    if len(stretch) > 1:
        label = f"{first.size_label} to {last.size_label}"
    else:
        label = " · ".join(
            filter(None, [first.size_label, leaders and units.seconds(first.median_s)])
        )
    if outcome == Verdict.WINNER:
        least = min(stretch, key=lambda row: row.margin)
        margin = f"{'≥ ' if len(stretch) > 1 else ''}{units.ratio(least.margin)}"
        verdict = join(
            report.palette.name(leaders[0]), margin, " ", tag("small", f"vs {least.runner_up}")
        )
    else:
        shown = leaders[:1] if outcome == Verdict.ONE_ROUND else leaders[:3]
        more = len(leaders) - 3 if outcome != Verdict.ONE_ROUND else 0
        word = "led the one round" if outcome == Verdict.ONE_ROUND else outcome
        verdict = join(
            tag("i", word),
            " ",
            *map(report.palette.name, shown),
            tag("small", f"+{more}") if more > 0 else "",
        )
    won = outcome == Verdict.WINNER
    return tag(
        "div",
        tag("small", label, class_="size"),
        verdict,
        class_="chip winner" if won else "chip",
        title=None if won else listed(leaders, 16),
    )
