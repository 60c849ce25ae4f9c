"""A track of invented times, with a clock of its own, for the real loop to race on."""

import itertools
import random
from dataclasses import dataclass
from typing import Callable

from benchgrid.measure.turns import Turns
from benchgrid.model.cells import Case, Work
from benchgrid.model.contests import Contest, Entrant, Launch, Rules, Task
from benchgrid.model.outcomes import Failure, Outcome
from benchgrid.tournament.loop import Tournament
from benchgrid.tournament.policies import find_the_fastest
from benchgrid.worker.timing import parts_of_turn

AUTO = Rules(None, 0.1, 50, 0.04, 60)
SET_UP_S = 0.08


@dataclass(frozen=True)
class Program:
    """An entrant. Each of its processes draws its `luck`, and every so many calls one is slow."""

    call_s: float = 1e-3
    luck: Callable = lambda rng: rng.lognormvariate(0, 0.01)
    slow_every: int = 0
    slow_s: float = 0.0
    # Whether load tilts a round of it.
    is_tilted: Callable = lambda rng: False

    @property
    def mean_s(self):
        return self.call_s + (self.slow_s / self.slow_every if self.slow_every else 0)

    def calls(self, rng):
        luck = self.luck(rng)
        for number in itertools.count(1):
            is_slow = self.slow_every and number % self.slow_every == 0
            yield luck * (self.call_s + (self.slow_s if is_slow else 0))


@dataclass(frozen=True)
class Host:
    """Its speed in a heat, which all rivals meet, and in one turn, which only one does."""

    mood: Callable = lambda rng, now_s: 1
    hiccup: Callable = lambda rng: rng.lognormvariate(0, 0.02)


QUIET = Host()


class Simulation:
    """`programs(contest, entrant)` gives a Program, or a Failure, anew in each round."""

    importing_s = 0.0

    def __init__(self, programs, rules=AUTO, host=QUIET, seed=0, store=None):
        self.programs, self.rules, self.host = programs, rules, host
        self.rng, self.now_s = random.Random(seed), 0.0
        random.seed(seed)  # the loop draws the lead-in
        self.tournament = Tournament(rules, self, store, clock=lambda: self.now_s)

    def prepare(self, contests):
        pass

    def close(self):
        pass

    def run(self, lineups, admits):
        for lineup in filter(admits, lineups):
            lineup.started_at = self.now_s
            found = {one.key: self.programs(lineup.contest, one) for one in lineup.waiting}
            failed = {key: Outcome(its) for key, its in found.items() if isinstance(its, Failure)}
            running = {key: its for key, its in found.items() if key not in failed}
            lineup.outcomes.update({**failed, **self._heats(running, lineup.efforts)})
            self.now_s += SET_UP_S * len(found)
            lineup.finished_at = self.now_s
            yield lineup

    def _heats(self, programs, efforts):
        rng, rules = self.rng, self.rules
        plans = {
            key: Turns.of(efforts[key], rules.budget_s, rules.timeout_s, its.call_s, 1, True)
            for key, its in programs.items()
        }
        calls = {key: its.calls(rng) for key, its in programs.items()}
        warm_ups = {key: list(itertools.islice(its, 15)) for key, its in calls.items()}
        for key, plan in plans.items():
            lead_in = int(efforts[key].lead_in * plan.count * (plan.warming + plan.sampling))
            self.now_s += sum(warm_ups[key]) + sum(itertools.islice(calls[key], lead_in))
        heats, turns = ({key: {} for key in programs} for _ in range(2))
        spent_s, slow_s = (dict.fromkeys(programs, 0.0) for _ in range(2))
        count = max((plan.count for plan in plans.values()), default=0)
        for heat in range(count):
            mood = self.host.mood(rng, self.now_s)
            for key, plan in plans.items():
                if len(turns[key]) + 0.5 < (heat + 1) * plan.count / count:
                    warming = plan.warming and plan.warming + (rng.random() < 0.5)
                    speed = mood * self.host.hiccup(rng)
                    made = itertools.islice(calls[key], warming + plan.sampling)
                    samples = [speed * seconds for seconds in made]
                    heats[key][heat] = samples[warming:]
                    usual_s, its_slow_s = parts_of_turn(samples, warming, warm_ups[key])
                    turns[key][heat] = usual_s + its_slow_s
                    slow_s[key] += its_slow_s
                    spent_s[key] += sum(samples)
        self.now_s += sum(spent_s.values())
        return {
            key: Outcome(
                turns=turns[key],
                heats=heats[key],
                slow_share=slow_s[key] / sum(turns[key].values()),
                tilted=its.is_tilted(rng),
                set_up_s=SET_UP_S,
                turns_s=spent_s[key],
                first_call_s=its.call_s,
            )
            for key, its in programs.items()
        }


def contest_of(names, key="case"):
    entrants = tuple(Entrant(name, "cpu", name, Launch("", {}, 1)) for name in names)
    task = Task(Case(key, {}), "", "", Work(), key)
    return Contest(task, "any", 1, "machine", entrants, key)


def raced(programs, rules=AUTO, host=QUIET, seed=0, policy=find_the_fastest, store=None):
    """The race between these programs, by name, and the seconds that it took."""
    simulation = Simulation(lambda _, one: programs[one.key], rules, host, seed, store)
    [race] = simulation.tournament.run([contest_of(programs)], policy)
    return race, simulation.now_s
