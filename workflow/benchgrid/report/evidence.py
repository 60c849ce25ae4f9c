"""The stored verdicts and pairs, packed for the page to look up. It judges nothing itself."""

from __future__ import annotations

import itertools
import math
from typing import Any

from benchgrid.report.context import Report
from benchgrid.results.entrants import fields
from benchgrid.results.samples import round_means
from benchgrid.results.schema import RATIO_COLUMNS
from benchgrid.stats.verdicts import Standing

_STANDINGS = [standing.value for standing in Standing]


def evidence(report: Report) -> dict[str, Any]:
    """Each contest's cells, the least time first, and every pair of them in that order."""
    in_order, rows = fields(report.rows), report.rows
    verdicts = dict(zip(report.verdicts["contest"], report.verdicts["verdict"]))
    contests = rows["contest"].tolist()
    stored = _packed_pairs(report)
    times = round_means(report.samples, rows)
    return {
        "fields": in_order,
        "verdicts": [verdicts[contests[field[0]]] for field in in_order],
        "standings": _STANDINGS,
        "pairs": [stored[pair] for field in in_order for pair in itertools.combinations(field, 2)],
        "times": {cell: [float(f"{time:.4g}") for time in its] for cell, its in times.items()},
    }


def _packed_pairs(report: Report) -> dict[tuple[int, int], list[Any]]:
    """By the faster and the slower: what `pair` in assets/contests.js unpacks."""
    stored = report.pairs.stored
    logs = (map(_millionths, stored[name].tolist()) for name in RATIO_COLUMNS)
    # These are only drawn, and further digits would be most of a large page.
    each = (
        [round(1e4 * math.log(ratio)) for ratio in ratios] if paired else None
        for ratios, paired in zip(stored["round_ratios"], stored["paired"].tolist())
    )
    standings = map(_STANDINGS.index, stored["standing"].tolist())
    rounds = (stored["rounds"] + stored["tilted_rounds"]).tolist()
    cells = zip(stored["faster"].tolist(), stored["slower"].tolist())
    return dict(zip(cells, map(list, zip(*logs, standings, rounds, each))))


def _millionths(ratio: float) -> int | None:
    """The ratio's log, as a whole number."""
    return round(1e6 * math.log(ratio)) if 0 < ratio < math.inf else None
