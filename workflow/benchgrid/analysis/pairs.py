"""Any timed cell against any other: their stored pair, or else the unpaired estimate."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import pandas as pd

from benchgrid.results.schema import CONTEST_COLUMNS, ENTRANT_COLUMNS, RATIO_COLUMNS, SIDES
from benchgrid.results.settings import resolutions
from benchgrid.results.tables import Tables
from benchgrid.stats import unpaired
from benchgrid.stats.sequence import Estimate
from benchgrid.stats.stored import reversed_gap, stored_estimate
from benchgrid.stats.verdicts import Gap, Standing, Standings

_ITSELF = Gap(Estimate(1, 1, 1), Standing.TIED, 0, paired=True)


class Pairs:
    """`rows` is the annotated summary of `tables`. A cell is named by its number there."""

    def __init__(self, rows: pd.DataFrame, tables: Tables) -> None:
        self._rows, self._resolutions = rows, resolutions(rows, tables.machines).tolist()
        keys = [*CONTEST_COLUMNS, *ENTRANT_COLUMNS]
        cells = rows.loc[rows["status"] == "ok", [*keys, "cell"]].drop_duplicates(keys)
        # The pairs table, with the numbers of its cells as `faster` and `slower`.
        self.stored = tables.pairs
        for side in SIDES:
            names = {"cell": side, **{name: f"{side}_{name}" for name in ENTRANT_COLUMNS}}
            self.stored = self.stored.merge(cells.rename(columns=names))

    def gaps(self, cells: Sequence[int], bases: Sequence[int]) -> list[Gap]:
        """Each cell against its base."""
        found = list(map(self._stored_gap, cells, bases))
        apart = [place for place, gap in enumerate(found) if gap is None]
        own, base = (self._rows.iloc[[side[place] for place in apart]] for side in (cells, bases))
        resolution = (self._resolutions[cells[place]] for place in apart)
        estimated = iter(unpaired.gaps(own, base, resolution))
        return [gap or next(estimated) for gap in found]

    def ratios(self, cells: Sequence[int], bases: Sequence[int]) -> pd.DataFrame:
        """Each cell's time over its base's: RATIO_COLUMNS, `beaten` by the base, and `paired`."""
        lines = [
            (*gap.estimate.for_tables(), gap.standing is Standing.BEATEN, gap.paired)
            for gap in self.gaps(cells, bases)
        ]
        kinds = {**dict.fromkeys(RATIO_COLUMNS, float), "beaten": bool, "paired": bool}
        return pd.DataFrame(lines, columns=list(kinds)).astype(kinds)

    def standings(self, cells: Sequence[int]) -> Standings[int]:
        """The standings of some timed cells of one contest, as if the others had not entered."""
        own = self._rows.iloc[list(cells)].sort_values(["time_s", "ratio_high"], kind="stable")
        times = dict(zip(own["cell"], own["time_s"]))
        views = set(own.loc[own["view"].isin([True]), "cell"])
        return Standings.of(times, lambda rival, base: self.gaps([rival], [base])[0], views)

    def _stored_gap(self, cell: int, base: int) -> Gap | None:
        if cell == base:
            return _ITSELF
        if (base, cell) in self._figures:
            return reversed_gap(self._gap(base, cell), self._resolutions[cell])
        return self._gap(cell, base) if (cell, base) in self._figures else None

    def _gap(self, slower: int, faster: int) -> Gap:
        ratio, low, high, standing, *rest = self._figures[slower, faster]
        return Gap(stored_estimate(ratio, low, high), Standing(standing), *rest)

    @functools.cached_property
    def _figures(self) -> dict[tuple[int, int], tuple[Any, ...]]:
        names = [*RATIO_COLUMNS, "standing", "rounds", "tilted_rounds", "paired"]
        cells = zip(self.stored["slower"].tolist(), self.stored["faster"].tolist())
        return dict(zip(cells, zip(*(self.stored[name].tolist() for name in names))))
