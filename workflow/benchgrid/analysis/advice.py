"""Why a contest is undecided or its margin vague, and what would change that."""

from __future__ import annotations

import math
from collections.abc import Iterator

import pandas as pd

from benchgrid.analysis.cases import CONTEST
from benchgrid.analysis.units import counted, percent
from benchgrid.results.schema import FORMAT_VERSION
from benchgrid.results.settings import Settings, settings_of
from benchgrid.results.tables import Tables
from benchgrid.stats.sequence import FEWEST_ROUNDS, MOST_ROUNDS
from benchgrid.stats.stored import stored_estimate
from benchgrid.stats.verdicts import Verdict

# The most that a config accepts.
_WIDEST_RESOLUTION = 1
# A longer pause between two rounds is taken to lie between two invocations.
_LONGEST_PAUSE_S = 60


def advice(judged: pd.DataFrame, tables: Tables) -> list[str]:
    """Lines for the terminal. `judged` are the named verdicts of `tables`."""
    lines = []
    for machine in tables.machines.to_dict("records"):
        own, settings = (
            judged[judged["machine"] == machine["machine"]],
            settings_of(machine["config"]),
        )
        noisy = own[own["verdict"] == Verdict.TOO_NOISY]
        busy = noisy["busy"].isin([True])
        found = []
        if busy.any():
            which = "the contest" if len(judged) == 1 else counted(int(busy.sum()), "contest")
            found.append(
                f"The machine was busy, which left {which} undecided: "
                "rounds that other work tilted do not count. Run again when the machine is idle."
            )
        if not busy.all():
            found.append(_what_would_decide(noisy[~busy], judged, settings, tables))
        # Earlier releases stopped at the winner, whatever time was left.
        if machine["measured_format"] == FORMAT_VERSION and not settings.rounds:
            found += _vague_margins(own, judged, settings.resolution)
        where = f"On {machine['machine']}: " if len(tables.machines) > 1 else ""
        lines += [where + line for line in found]
    return lines


def _what_would_decide(
    noisy: pd.DataFrame, judged: pd.DataFrame, settings: Settings, tables: Tables
) -> str:
    # A guess that reaches the most rounds only says that no race would get there.
    hopeful = noisy[noisy["rounds"] + noisy["rounds_needed"] < MOST_ROUNDS - 1]
    ways = []
    if len(hopeful):
        ways.append(_more_rounds(hopeful, len(noisy), settings, tables))
    elif noisy["rounds_needed"].isna().any():
        ways.append(f"race again with more rounds, and {FEWEST_ROUNDS} at least")
    widest = noisy["widest"].max(skipna=False) - 1
    if widest <= _WIDEST_RESOLUTION:
        ways.append(
            f"settle for resolution={math.ceil(100 * widest) / 100:g}, which these rounds meet"
        )
    ways = ways or ["race on a steadier machine, since more rounds would hardly help"]
    noisy_ones = counted(len(noisy), "noisy contest")
    return f"To decide {'it' if len(judged) == 1 else f'the {noisy_ones}'}, {'; or '.join(ways)}."


def _more_rounds(hopeful: pd.DataFrame, noisy: int, settings: Settings, tables: Tables) -> str:
    most = int(hopeful["rounds_needed"].max())
    rounds = f"{'about' if noisy == 1 else 'up to about'} {counted(most, 'more round')}"
    if len(hopeful) < noisy:
        rounds += f" for {len(hopeful):,} of them"
    if settings.rounds:
        return f"allow {rounds}, with rounds={settings.rounds + most} or auto"
    return f"allow {rounds}, with time_limit_s={_time_limit_s(hopeful, settings, tables)}"


def _time_limit_s(noisy: pd.DataFrame, settings: Settings, tables: Tables) -> int:
    """Enough to race all again and then the further rounds, at the run's own pace."""
    spans = tables.samples[[*CONTEST, "started_at", "finished_at"]].drop_duplicates()
    spans = spans[spans["machine"].isin(noisy["machine"])].sort_values("started_at")
    spans["round_s"] = spans["finished_at"] - spans["started_at"]
    # Starting workers and making inputs lie between the rounds, and rounds can overlap.
    to_next_s = spans["started_at"].diff().shift(-1)
    spent_s = to_next_s.where(
        to_next_s < spans["round_s"] + _LONGEST_PAUSE_S, spans["round_s"]
    ).sum()
    last = noisy.merge(spans.drop_duplicates(CONTEST, keep="last"), on=CONTEST)
    further_s = (last["rounds_needed"] * last["round_s"]).sum() * spent_s / spans["round_s"].sum()
    seconds = max(spent_s, settings.time_limit_s or 0) + further_s
    step = 10 ** max(math.floor(math.log10(seconds)) - 1, 0)
    return int(math.ceil(seconds / step) * step)


def _vague_margins(own: pd.DataFrame, judged: pd.DataFrame, resolution: float) -> Iterator[str]:
    won = own[(own["verdict"] == Verdict.WINNER) & own["paired"].isin([True])]
    margins = map(stored_estimate, won["margin"], won["margin_low"], won["margin_high"])
    if vague := sum(not margin.is_sharp(resolution) for margin in margins):
        whose = "the margin" if len(judged) == 1 else f"the margin of {counted(vague, 'winner')}"
        yield (
            f"Time ran out before {whose} was known within {percent(resolution)}. "
            "Raise time_limit_s to narrow it."
        )
