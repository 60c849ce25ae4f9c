"""One contest with its rounds so far."""

from __future__ import annotations

import functools
from typing import Iterable, Sequence

from benchgrid.model.contests import Contest, Entrant, Rules
from benchgrid.model.outcomes import Failure, Outcome, Round
from benchgrid.stats.paired import Pair
from benchgrid.stats.verdicts import Field


class Race:
    def __init__(self, contest: Contest, rules: Rules, rounds: Iterable[Round] = ()) -> None:
        self.contest, self.rules, self.rounds = contest, rules, list(rounds)
        # How many of the rounds this invocation has raced.
        self.added = 0
        # Whether an earlier invocation spent the same time limit on it.
        self.is_out_of_time = False

    def add(self, finished: Round) -> None:
        self.rounds.append(finished)
        self.added += 1
        self._forget_judgements()

    def restart(self) -> None:
        """Begin a new series, since the rounds so far lack an entrant."""
        self.rounds, self.added, self.is_out_of_time = [], 0, False
        self._forget_judgements()

    @functools.cached_property
    def latest(self) -> dict[str, Outcome]:
        """Each entrant's last outcome."""
        return {key: outcome for one in self.rounds for key, outcome in one.outcomes.items()}

    def failure_of(self, entrant: Entrant) -> Failure | None:
        last = self.latest.get(entrant.key)
        return entrant.refusal or (last.failure if last else None)

    @property
    def survivors(self) -> list[Entrant]:
        """The starters that have not failed."""
        return [one for one in self.contest.starters if not self.failure_of(one)]

    @property
    def untried(self) -> list[Entrant]:
        """The starters that are new to these rounds, or whose failure in them may have passed."""

        def is_untried(entrant: Entrant) -> bool:
            failure = self.failure_of(entrant)
            return failure.retryable if failure else entrant.key not in self.latest

        return list(filter(is_untried, self.contest.starters))

    def outcomes_of(self, entrant: Entrant) -> list[Outcome]:
        return [one.outcomes[entrant.key] for one in self.rounds if entrant.key in one.outcomes]

    def rounds_of(self, entrants: Sequence[Entrant]) -> list[Round]:
        """The rounds in which all of these ran to the end."""
        keys = {entrant.key for entrant in entrants}
        return [
            one
            for one in self.rounds
            if all(key in one.outcomes and not one.outcomes[key].failure for key in keys)
        ]

    @property
    def counted_rounds(self) -> list[Round]:
        """The rounds that the figures come from. A number of `rounds` is exact."""
        if not self.rules.rounds:
            return self.rounds
        chosen = sorted(self.rounds_of(self.survivors), key=_is_tilted)[: self.rules.rounds]
        return sorted(chosen, key=lambda one: one.number)

    @functools.cached_property
    def field(self) -> Field:
        """The survivors that have times, judged."""
        rounds = self.counted_rounds
        timed = {key for one in rounds for key, outcome in one.outcomes.items() if outcome.turns}
        keys = [entrant.key for entrant in self.survivors if entrant.key in timed]
        return Field(keys, rounds, self.rules.resolution)

    def pair(self, one: Entrant, other: Entrant) -> Pair:
        """The time of one over that of the other."""
        return Pair(one.key, other.key, self.rounds)

    def _forget_judgements(self) -> None:
        for name in ("latest", "field"):
            vars(self).pop(name, None)


def _is_tilted(its: Round) -> bool:
    return any(outcome.tilted for outcome in its.outcomes.values())
