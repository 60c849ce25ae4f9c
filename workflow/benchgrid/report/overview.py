"""The first screen: what to pick in each family of workloads, and at each size."""

from __future__ import annotations

from markupsafe import Markup

from benchgrid.analysis.fairness import fairness_warnings
from benchgrid.analysis.method import outcome
from benchgrid.analysis.tuning import mean_gains
from benchgrid.analysis.units import counted, listed
from benchgrid.report.context import Report
from benchgrid.report.markup import Section, folded, join, note, only, subheading, tag
from benchgrid.report.views import WHO, WORKLOAD, Column, table, view
from benchgrid.stats.verdicts import Verdict

_MOST_NOISY_SHARE = 0.33


def heading(report: Report) -> Markup:
    rows, machines = report.rows, report.machines
    question = f"Which {'function' if report.is_race else 'framework'} is fastest?"
    title = (report.entry or {}).get("title") or (question if len(rows) else "Speed over commits")
    back = note(tag("a", "← All runs", href="../../index.html")) if report.entry else ""
    top = join(back, tag("h1", tag("a", title, href="#top")))
    if rows.empty:
        return top
    facts = [
        listed(list(rows["machine"].unique())),
        listed(list(report.timed["dtype"].unique())),
        max(machines["measured_until"].dropna(), default="")[:10],
    ]
    alerts = fairness_warnings(rows, machines)
    noisy = report.verdicts["verdict"] == Verdict.TOO_NOISY
    busy = report.verdicts["busy"].isin([True])
    if report.timed.empty:
        alerts.append("No cell is ok, so there is nothing to rank. The reasons are below.")
    elif (report.timed["rounds"] < 2).all():
        alerts.append("One round cannot measure noise, so it names no winner. Set rounds to auto.")
    elif (noisy & ~busy).mean() > _MOST_NOISY_SHARE:
        alerts.append("Many contests are too noisy. Go on with rounds: auto and more time_limit_s.")
    if (noisy & busy).any():
        alerts.append(
            f"The machine was busy, which left {counted(int((noisy & busy).sum()), 'contest')} "
            "undecided. Run again when it is idle."
        )
    return join(
        top,
        note(" · ".join(filter(None, facts))),
        note(outcome(rows, machines), " ", tag("a", "What ran", href="#statuses")),
        *(tag("p", text, class_="alert") for text in alerts),
    )


def sections(report: Report) -> list[Section]:
    if report.timed.empty:
        return []
    families = list(report.ok.groupby("family", sort=False))

    def by_family(kind: str) -> Markup:
        return join(
            *(
                only(
                    {"family": name},
                    subheading(kind, str(name) * bool(families[1:])),
                    view(kind, own),
                )
                for name, own in families
            )
        )

    key = note(
        "Time as a multiple of the baseline's: small and dark is fast. Each is a geometric mean "
        "over the cases that all in its column completed, so that all are judged on the same work. "
        "Bold is the best or within its noise; * did not complete every case; – is not ranked."
    )
    how = note(
        "A winner beat every chosen rival by more than the noise between rounds. The bar is the "
        "95% interval of its margin over the runner-up, and the tick is 1×. "
        "Open a contest to see its rounds."
    )
    means = table(
        mean_gains(report.gains),
        *(WORKLOAD, Column("Setting", "setting"), WHO, Column("Which is", "what")),
        *(Column("Over", "base", "who"), Column("Gain", "gain", "ratio")),
        *(Column("Least to most", "gain", "ratio", True), Column("Cases", "cases", "number")),
    )
    tuning = join(
        note(
            "How many times as fast each hand-written or compiled version is as the plain portable "
            "code in the same framework: the geometric mean over its cases."
        ),
        folded("Every workload", means, opened=len(report.workloads) <= 20),
    )
    return [
        Section("overview", "Overview", join(by_family("ranks"), key), "Answer"),
        Section("winners", "Winner at each size", join(how, by_family("winners")), "Answer"),
        *([Section("tuning", "What hand-tuning gains", tuning, "Answer")] if means else []),
    ]
