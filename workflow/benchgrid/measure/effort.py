"""Where `rounds: auto` spends its time: on those whose verdict it can change."""

from __future__ import annotations

import itertools
import math
import statistics
from dataclasses import dataclass
from typing import NamedTuple, Sequence

from benchgrid.judge import standings
from benchgrid.model.records import Contest, Entrant, Result, Round, Rules

# The rounds that every entrant gets if time is plentiful, and that measure a kind's details.
USUAL_ROUNDS = 3
# A rival within the first ratio may take many rounds to beat. One past the second takes two.
_CLOSE, HOPELESS = 1.2, 3
_MOST_BUDGETS = 16
# Where a turn costs as much as setting up, this many heats a round decide a contest soonest.
_HEATS_AT_PAR = 3.2
# Caches and pools of threads take about ten calls to recover from the rivals' turns.
_WARMING_CALLS, _LEAST_WARMING_S, _MOST_WARMING_S = 10, 0.003, 0.012
_SAMPLING_S = 0.004
# Waking and stopping a process, and the last sample of each part, which runs over.
_TURN_OVERHEAD_S = 0.001
# Beside a call this long, refilling the caches is nothing, so its turn has no warming.
_LONG_CALL_S = 0.06

Field = tuple[Contest, list[Entrant]]


@dataclass(frozen=True)
class Effort:
    # The time for a cell's turns. It gets a few in any case.
    budget_s: float
    # Whether it measures the further results of its kind.
    details: bool = True
    # If not, it may compile while others do, and reuse what it compiled in an earlier round.
    times_first_call: bool = True


class Turn(NamedTuple):
    warming_s: float
    sampling_s: float
    # In all, since each part is at least one call.
    seconds: float

    @classmethod
    def of(cls, call_s: float, budget_s: float) -> Turn:
        sampling_s = min(_SAMPLING_S, budget_s / 5)
        if call_s >= _LONG_CALL_S:
            return cls(0, sampling_s, call_s)
        wanted_s = max(_WARMING_CALLS * call_s, _LEAST_WARMING_S)
        warming_s = min(wanted_s, _MOST_WARMING_S, budget_s / 5)
        calling_s = max(warming_s, call_s) + max(sampling_s, call_s)
        return cls(warming_s, sampling_s, calling_s + _TURN_OVERHEAD_S)


def efforts(
    entrants: Sequence[Entrant],
    rounds: Sequence[Round],
    rules: Rules,
    has_time: bool,
    importing_s: float,
) -> dict[str, Effort]:
    """By entrant, for the next round. `importing_s` is what new workers cost each cell."""
    keys, earlier = [entrant.key for entrant in entrants], standings.latest_results(rounds)
    if rules.rounds or not all(key in earlier and earlier[key].heats for key in keys):
        return dict.fromkeys(keys, Effort(rules.budget_s))
    found = standings.standings(keys, rounds, rules)
    ratios = {key: gap.ratio for key, gap in found.gaps.items()}
    ratios[found.fastest] = min(ratios.values(), default=_CLOSE)
    ratios.update(dict.fromkeys(found.aside, _CLOSE))
    close = {key: earlier[key] for key in keys if ratios[key] < _CLOSE}
    long_s = _close_budget_s(list(close.values()), rules, importing_s) if close else 0

    def budget_s(key: str) -> float:
        if key in close:
            return long_s
        return 0 if ratios[key] > HOPELESS and not has_time else rules.budget_s

    return {
        entrant.key: Effort(
            budget_s(entrant.key),
            details=has_time and len(rounds) < USUAL_ROUNDS,
            # A GPU's first call picks kernels by timing them.
            times_first_call=entrant.device != "cpu"
            or _is_cheap_to_time(entrant, rounds, has_time),
        )
        for entrant in entrants
    }


def _close_budget_s(last: Sequence[Result], rules: Rules, importing_s: float) -> float:
    """Noise falls with heats and with rounds. The best mix goes by the root of what each costs."""
    set_up_s = statistics.fmean(one.set_up_s - (one.first_call_s or 0) for one in last)
    turn_s = statistics.fmean(Turn.of(one.median_s, rules.budget_s).seconds for one in last)
    best_s = _HEATS_AT_PAR * math.sqrt(max(importing_s + set_up_s, 0) * turn_s)
    return max(rules.budget_s, min(best_s, _MOST_BUDGETS * rules.budget_s, rules.timeout_s / 10))


def _is_cheap_to_time(entrant: Entrant, rounds: Sequence[Round], has_time: bool) -> bool:
    """Whether its first call compiles nothing, or has no time yet and there is time to take one."""
    results = [one.results[entrant.key] for one in rounds if entrant.key in one.results]
    timed = next((one for one in results if one.first_call_s), None)
    return has_time if timed is None else (timed.first_call_s or 0) <= 0.05 + 3 * timed.median_s


def _round_s(last: Result, rules: Rules) -> float:
    return last.set_up_s + max(
        len(last.heats) * last.median_s, last.set_up_s / 2, 3 * rules.budget_s
    )


def affordable(
    fields: Sequence[Field], rounds: Sequence[Sequence[Round]], rules: Rules, allowed_s: float
) -> list[Field]:
    """Those that are cheapest to decide, as far as the time goes. `rounds` are each one's own."""

    def cost_s(field: Field, its: Sequence[Round]) -> float:
        contest, entrants = field
        if standings.rounds_owed(contest, its, rules):
            return 0.0
        latest = standings.latest_results(its)
        needed = standings.rounds_to_decide(contest, its, rules)
        return sum(_round_s(latest[one.key], rules) * needed.get(one.key, 1) for one in entrants)

    costs = sorted(zip(map(cost_s, fields, rounds), range(len(fields))))
    fitting = sum(total <= allowed_s for total in itertools.accumulate(cost for cost, _ in costs))
    # A third in any case, since new workers for only a few contests would be mostly importing.
    chosen = costs[: max(fitting, (len(fields) + 2) // 3)]
    return [fields[place] for place in sorted(place for _, place in chosen)]
