"""Any timed cell against any other, so that any subset of a contest can be judged anew."""

from __future__ import annotations

import contextlib
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from benchgrid.judge import standings as judge
from benchgrid.judge.standings import Gap, Standings
from benchgrid.model.cells import Status
from benchgrid.model.records import Result, Round, Rules
from benchgrid.results.schema import ROW_COLUMNS
from benchgrid.results.verdicts import FORMAT_1_RESOLUTION, set_aside
from benchgrid.stats.unpaired import TIMING, beats, contrast

# How a cell stands against a faster one. An outclassed one is far behind after its only round.
UNDECIDED, CLOSE, BEATEN, OUTCLASSED = range(4)


class Pairs:
    """`rows` is an annotated summary. A cell is named by its number there."""

    def __init__(self, rows: pd.DataFrame, samples: pd.DataFrame, machines: pd.DataFrame) -> None:
        self._rows, self._contest = rows, rows["contest"].to_numpy()
        self._aside = set_aside(rows).to_numpy()
        by_machine = dict(zip(machines["machine"], map(rules_of, machines["config"])))
        self._rules = [by_machine.get(name) or rules_of(None) for name in rows["machine"]]
        keys = [*ROW_COLUMNS, "implementation"]
        # Format 1 names no implementation, and has one for each environment.
        keys = keys if samples["implementation"].notna().all() else ROW_COLUMNS
        samples = samples.merge(rows.loc[rows["status"] == "ok", [*keys, "cell"]], on=keys)
        medians = samples.groupby(["cell", "round"])["seconds"].median()
        # Each cell's time in each of its rounds.
        self.times: dict[int, list[float]] = defaultdict(list)
        for cell, seconds in zip(medians.index.get_level_values(0).tolist(), medians.tolist()):
            self.times[cell].append(seconds)
        self._rounds = self._paired_rounds(samples)

    def _paired_rounds(self, samples: pd.DataFrame) -> dict[int, list[Round]]:
        """Of the contests whose entrants all met. Only its start names a round across cells."""
        turns = samples.groupby(["started_at", "cell", "heat"])["seconds"].median().reset_index()
        views, contest_of = self._rows["view"].isin([True]).tolist(), self._contest.tolist()
        found: dict[int, dict[float, Round]] = defaultdict(dict)
        for start, cell, heat, seconds in zip(*(turns[name].tolist() for name in turns)):
            rounds, key = found[contest_of[cell]], str(cell)
            if start not in rounds:
                rounds[start] = Round(0, len(rounds), {}, start, start)
            if key not in rounds[start].results:
                rounds[start].results[key] = Result(Status.OK, view=views[cell])
            rounds[start].results[key].heats[heat] = [seconds]
        sizes = self._rows.loc[self._rows["status"] == "ok", "contest"].value_counts()
        return {
            contest: list(rounds.values())
            for contest, rounds in found.items()
            if any(len(one.results) == sizes[contest] for one in rounds.values())
        }

    def compare(self, cells: Sequence[int], bases: Sequence[int]) -> pd.DataFrame:
        """A row for each cell against its base: paired if they met, and else by Welch's test.

        log_ratio, reach    of its time over the base's; the 95% interval is log_ratio ± reach
        behind, ahead       how it stands if the base is the fastest, and how the base does if it is
        logs                each shared round's log ratio; None for those that never met
        """
        own, base = (self._rows[TIMING].iloc[list(side)] for side in (cells, bases))
        apart = contrast(own, base)
        resolution = np.array([self._rules[cell].resolution for cell in cells])
        low, high = apart.interval(0.9)
        with np.errstate(divide="ignore"):
            behind = np.where(beats(base, own), BEATEN, high < 1 + resolution)
            ahead = np.where(beats(own, base), BEATEN, 1 / low < 1 + resolution)
        reach = np.log(apart.interval()[1]) - apart.log_ratio
        lines = zip(apart.log_ratio, reach, behind, ahead, [None] * len(own))
        return pd.DataFrame(
            [self._paired(a, b) or line for a, b, line in zip(cells, bases, lines)],
            columns=["log_ratio", "reach", "behind", "ahead", "logs"],
        ).astype({"log_ratio": float, "reach": float})

    def _paired(self, cell: int, base: int) -> tuple[float, float, int, int, list[float]] | None:
        rounds, rules = self._rounds.get(self._contest[cell]), self._rules[cell]
        if not rounds or self._contest[cell] != self._contest[base]:
            return None
        a, b = str(cell), str(base)
        shared = [one for one in rounds if a in one.results and b in one.results]
        pair = judge.compared(a, b, shared, rules)
        behind, ahead = (
            _standing(judge.gap_of(pair._replace(log_ratio=sign * pair.log_ratio), rules), rules)
            for sign in (1, -1)
        )
        logs = [judge.round_log_ratio(one, a, b)[0] for one in shared]
        return pair.log_ratio, math.nan if pair.reach is None else pair.reach, behind, ahead, logs

    def ratios(self, cells: Sequence[int], bases: Sequence[int]) -> np.ndarray:
        """Three rows: each cell's time over its base's, and the ends of the interval."""
        found = self.compare(cells, bases)
        reach = found["reach"].mask(np.equal(cells, bases), 0).to_numpy()
        logs = found["log_ratio"].to_numpy()
        return np.exp([logs, logs - reach, logs + reach])

    def standings(self, cells: Sequence[int]) -> Standings[int]:
        """Of some timed cells of one contest, as if the others had not entered."""
        if rounds := self._rounds.get(self._contest[cells[0]]):
            found = judge.standings(list(map(str, cells)), rounds, self._rules[cells[0]])
            gaps = {int(key): gap for key, gap in found.gaps.items()}
            return Standings(int(found.fastest), gaps, found.paired)
        field = [cell for cell in cells if not self._aside[cell]] or cells
        fastest, *rivals = sorted(field, key=lambda cell: self._rows["median_s"].iloc[cell])
        gaps = {}
        for cell, one in zip(rivals, self.compare(rivals, [fastest] * len(rivals)).itertuples()):
            ends = np.exp(one.log_ratio + np.array([-1, 1]) * one.reach)
            low, high = (None, None) if np.isnan(one.reach) else ends
            beaten, close = one.behind == BEATEN, one.behind == CLOSE
            gaps[cell] = Gap(math.exp(one.log_ratio), low, high, beaten, close)
        return Standings(fastest, gaps, paired=False)


def _standing(gap: Gap, rules: Rules) -> int:
    if gap.low is None and not rules.rounds and gap.ratio >= judge.OUTCLASSED:
        return OUTCLASSED
    return BEATEN if gap.beaten else CLOSE if gap.close else UNDECIDED


def rules_of(config: object) -> Rules:
    """As far as judging needs them. A format 1 config has no `resolution`."""
    values = {}
    with contextlib.suppress(YAMLError, TypeError, ValueError):
        values = dict(YAML(typ="safe").load(str(config)))
    rounds = values.get("rounds")
    resolution = values.get("resolution", FORMAT_1_RESOLUTION)
    return Rules(rounds if isinstance(rounds, int) else None, resolution, 0, 0, 0)
