"""The overview's answer in words, with each question apart."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from benchgrid.analysis import units
from benchgrid.analysis.ranking import Ranking, rank
from benchgrid.analysis.units import counted, listed
from benchgrid.report.markup import join, paragraph, tag


@dataclass(frozen=True)
class Question:
    column: str
    # How its answer is scoped, as in "numpy is fastest overall".
    scope: str
    rows: pd.DataFrame


def questions(rows: pd.DataFrame) -> list[Question]:
    """Of one setting's timed rows."""
    is_network = rows["parameter_count"].notna()
    arrays = rows[~is_network]
    # A call that computes and moves nothing measures only the calling.
    works = arrays[["flops", "bytes"]].notna().any(axis=1)
    arrays = arrays[works] if works.any() else arrays
    found = [Question("Overall", "overall", arrays)]
    same = arrays[arrays["implementation"] == "portable"]
    varies = arrays.duplicated(["workload", "params", "phase", "environment", "device"]).any()
    if varies and same["contender"].nunique() > 1:
        best = arrays.sort_values("ratio", kind="stable").assign(contender=arrays["framework"])
        best = best.drop_duplicates(["workload", "params", "phase", "contender"])
        found = [
            Question("Same code", "on the same code", same),
            Question("At its best", "when each runs its best implementation", best),
        ]
    found.append(Question("Networks", "on networks", rows[is_network]))
    return [one for one in found if len(one.rows)]


def headline(question: Question, overall: Ranking) -> Markup:
    rows, scope = question.rows, question.scope
    if len(overall.completed) == 1:
        name = tag("b", next(iter(overall.completed)))
        where = "" if question.column == "Overall" else f" {scope}"
        return paragraph(name, f" is the only framework with results{where}, so it has no rival.")
    if len(overall.slowdown) == 1:
        return paragraph(f"The frameworks have too few cases in common to be ranked {scope}.")
    common = f"over the {counted(overall.common_cases, 'case')} that all completed"
    answer = [_lead(overall, scope, f", {common}.")]
    # The common cases may leave out the very ones that matter.
    complete = [name for name, count in overall.completed.items() if count == overall.cases]
    everything = f"completed all {overall.cases:,} cases"
    if overall.common_cases < overall.cases and len(complete) > 1:
        among = rank(rows[rows["contender"].isin(complete)])
        if set(among.leaders) != set(overall.leaders):
            answer.append(_lead(among, f"of those that {everything}", "."))
    elif overall.common_cases < overall.cases:
        answer.append(
            join(f"Only {complete[0]} {everything}." if complete else f"No framework {everything}.")
        )
    if question.column == "Overall" and rows["environment"].nunique() > 1:
        tuned = rows.loc[rows["implementation"] != "portable", "contender"].value_counts()
        for name, count in tuned.head(1).items():
            answer.append(
                join(
                    f"Not all ran the same code: that of {name} was hand-written in {count:,} of "
                    f"its {overall.completed[str(name)]:,} cases. ",
                    tag("code", "implementations: all"),
                    " tells the two apart.",
                )
            )
    return paragraph(Markup(" ").join(answer))


def _lead(ranking: Ranking, scope: str, end: str) -> Markup:
    first, second, *_ = ranking.slowdown
    if len(ranking.leaders) > 1:
        leaders = tag("b", listed(ranking.leaders))
        return join(f"No clear winner {scope}: ", leaders, " are within the noise", end)
    margin = units.ratio(ranking.slowdown[second])
    return join(tag("b", f"{first} is fastest"), f" {scope}, {margin} as fast as {second}", end)
