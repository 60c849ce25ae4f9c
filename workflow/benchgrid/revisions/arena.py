"""A config's cases with revisions as their entrants, given to the engine a round at a time."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchgrid.environments.repository import Revision
from benchgrid.environments.wheels import Wheels, revisions_folder
from benchgrid.execute.attempt import build_recipe, find_site
from benchgrid.measure.engine import Engine
from benchgrid.measure.machine import this_machine
from benchgrid.measure.references import Folders, with_inputs_in_keys
from benchgrid.model.cells import Status
from benchgrid.model.errors import Unavailable, UserError
from benchgrid.model.files import changed_files, check_disk, digest
from benchgrid.model.records import Contest, Entrant, Result
from benchgrid.plan.config import Config
from benchgrid.plan.installations import find_environments
from benchgrid.plan.plan import make_plan
from benchgrid.plan.project import project_variables, repository_of
from benchgrid.plan.schedule import Schedule, usable_device_kinds
from benchgrid.plan.sources import imported_names
from benchgrid.revisions.evidence import MOST_ROUNDS, Evidence, estimate
from benchgrid.revisions.races import Race, Subject, is_disturbed
from benchgrid.tournament.locks import claim_run_folder, machine_to_ourselves

# A round's workers cost about this much to start, so a few cases get longer turns to be worth it.
_WORTH_STARTING_S, _MOST_BUDGETS = 0.3, 4
_log = logging.getLogger(__name__)


class Arena:
    """Making one reads the config and the repository. `opened` builds the environments."""

    def __init__(self, config: Config, conda_prefix: Path | None) -> None:
        if "project" not in config.values:
            raise config.error(
                "there is no `project`. Give --configfile a config in which that key names "
                "your library's git repository: see docs/history.md."
            )
        self.config, self.plan, self._site = config, make_plan(config), find_site(conda_prefix)
        self.rules, self.machine = self.plan.rules, this_machine()
        self.repository = repository_of(str(self.plan.project))
        self.subjects: list[Subject] = []
        self._has_warned = False
        self._builds: dict[tuple[Wheels, str], Path | Result] = {}
        self._wheels: dict[tuple[str, str], Wheels] = {}

    @contextlib.contextmanager
    def opened(self, hashes_inputs: bool = False) -> Iterator[None]:
        """Only what is stored needs keys that tell when a plugin's inputs have changed."""
        claim_run_folder()
        home = Path(os.path.relpath(revisions_folder()))
        self._folders = Folders(home / "scratch", home / "logs")
        shutil.rmtree(self._folders.scratch, ignore_errors=True)
        if hashes_inputs:
            tasks = with_inputs_in_keys(self.plan.tasks, self.rules, self.plan.plugins)
            self.plan = dataclasses.replace(self.plan, tasks=tasks)
        self._find_subjects()
        try:
            with machine_to_ourselves():
                yield
        finally:
            shutil.rmtree(self._folders.scratch, ignore_errors=True)

    def run(
        self,
        races: Sequence[Race],
        is_decided: Callable[[Race], bool],
        most_rounds: int = MOST_ROUNDS,
        has_time: Callable[[Race], bool] = lambda _: True,
    ) -> None:
        """A race goes on only while two run. The config's `rounds`, if a number, is exact."""

        def is_open(race: Race) -> bool:
            count = len(race.rounds)
            if count and len(race.running) < 2:
                return False
            if self.rules.rounds:
                return count < self.rules.rounds
            return not count or (count < most_rounds and has_time(race) and not is_decided(race))

        while waiting := list(filter(is_open, races)):
            self.round(waiting)

    def evidence(self, logs: Sequence[float], cases: int = 1) -> Evidence:
        return Evidence.of(logs, cases, is_fixed=bool(self.rules.rounds))

    def time_limit(self, default_s: float, suspect_from: float) -> Callable[[Race], bool]:
        """It starts after the first round, and so after the builds and the references.

        Its last part is for the races whose ratio is at least `suspect_from`. Where the config sets
        no limit, a large or slow suite still gets the rounds that a verdict needs.
        """
        is_given, moments = "time_limit_s" in self.config.given, list[float]()
        limit_s = self.rules.time_limit_s if is_given else default_s

        def has_time(race: Race) -> bool:
            moments.append(time.monotonic())
            is_suspect = estimate(race.logs()).ratio >= suspect_from
            share, fewest = (1, 12) if is_suspect else (2 / 3, 5)
            is_owed = len(race.rounds) < (2 if is_given else fewest)
            return is_owed or moments[-1] - moments[0] < share * limit_s

        return has_time

    def round(self, races: Sequence[Race]) -> None:
        contests = [self._contest(race, number) for number, race in enumerate(races)]
        budget_s = min(_WORTH_STARTING_S / len(races), _MOST_BUDGETS * self.rules.budget_s)
        rules = dataclasses.replace(
            self.rules, rounds=1, budget_s=max(self.rules.budget_s, budget_s)
        )
        startable = [contest for contest in contests if contest.starters]
        with _showing(f"Round {len(races[0].rounds) + 1}: {len(races)} to race"):
            raced = {
                one.key: its.results for one, its in Engine(rules, self._folders).race(startable)
            }
        for name in changed_files(self.plan.files):
            raise UserError(f"{name} changed during the race. Run the same command again.")
        for race, contest in zip(races, contests):
            results = [one.refusal or raced[contest.key][one.key] for one in contest.entrants]
            if any(one.status is not Status.OK for one in results):
                check_disk(self._folders.scratch)
            race.add(dict(zip(race.running, results)))
            if any(map(is_disturbed, results)) and not self._has_warned:
                self._has_warned = True
                _log.warning("Warning: another process is using the same CPUs, which adds noise.")

    def build_failure(self, revision: Revision) -> str | None:
        """Why it builds for no environment, if so."""
        builds = [self._built(wheels, revision) for wheels in self._wheels.values()]
        reasons = [one.reason for one in builds if isinstance(one, Result)]
        return reasons[0] if len(reasons) == len(builds) else None

    def require_build(self, revision: Revision, role: str) -> None:
        if reason := self.build_failure(revision):
            raise UserError(f"{role} is {revision.short}, and {reason}. Choose one that builds.")

    def _built(self, wheels: Wheels, revision: Revision) -> Path | Result:
        if (wheels, revision.key) not in self._builds:
            try:
                self._builds[wheels, revision.key] = wheels.build(revision)
            except Unavailable as error:
                self._builds[wheels, revision.key] = Result(Status.UNAVAILABLE, str(error), True)
        return self._builds[wheels, revision.key]

    def _contest(self, race: Race, number: int) -> Contest:
        subject, plain = race.subject, race.subject.contest
        entrants = [self._entrant(subject.entrant, race.revisions[n], n) for n in race.running]
        referees = plain.referees and tuple(
            made
            for place, revision in enumerate(race.revisions)
            for one in plain.referees
            if one.environment == subject.entrant.environment
            if (made := self._entrant(one, revision, place)).launch
        )
        # The key names the right answer's file.
        referee = plain.referees and [subject.entrant.environment, race.revisions[0].key]
        task = dataclasses.replace(plain.task, key=digest(plain.task.key, referee))
        key = digest(subject.key, [one.key for one in race.revisions], number)
        return dataclasses.replace(
            plain, task=task, entrants=tuple(entrants), key=key, referees=referees
        )

    def _entrant(self, plain: Entrant, revision: Revision, place: int) -> Entrant:
        """Its place is in its name, so that a revision can race itself."""
        assert plain.launch
        wheels = self._wheels[plain.environment, plain.device[:3]]
        name, built = (
            f"{plain.environment} {revision.key[:7]} {place}",
            self._built(wheels, revision),
        )
        key = digest(plain.key, revision.key, place)
        if isinstance(built, Result):
            return Entrant(name, plain.device, key, refusal=built)
        inner = {"service": plain.launch.service, "arguments": plain.launch.arguments}
        launch = dataclasses.replace(
            plain.launch,
            service="benchgrid.worker.project:with_project",
            arguments={**inner, "imports": self._imports},
            variables={**plain.launch.variables, **project_variables(built, wheels)},
        )
        return Entrant(name, plain.device, key, launch, variant=plain.variant)

    def _find_subjects(self) -> None:
        plan, nodes = self.plan, {"cpu": self.machine}
        found = find_environments(plan, self._site, usable_device_kinds(plan, nodes), build_recipe)
        self._imports = sorted(
            {
                name
                for file in plan.plugins
                for name, start in imported_names(Path(file))
                if not start
            }
        )
        contests = Schedule(plan, self._site, nodes, found).contests("cpu", self.machine)
        cells = [(contest, entrant) for _, contest in contests for entrant in contest.entrants]
        refusals = {f"{e.environment}: {e.refusal.reason}" for _, e in cells if e.refusal}
        cells = [(contest, entrant) for contest, entrant in cells if entrant.launch]
        if not cells:
            raise self.config.error(f"nothing in it can run here. {min(refusals)}")
        for refusal in sorted(refusals):
            _log.warning("Left out: %s", refusal)
        for _, entrant in cells:
            place = entrant.environment, entrant.device[:3]
            if place not in self._wheels:
                its = found[place[0]][place[1]]
                self._wheels[place] = Wheels(self.repository, its.folder, its.packages)
        words = [_words(*cell) for cell in cells]
        varying = [n for n, column in enumerate(zip(*words)) if len(set(column)) > 1]
        for (contest, entrant), its_words in zip(cells, words):
            told = ", ".join(filter(None, (its_words[n] for n in varying)))
            name = str(contest.task.case) + f" ({told})" * bool(told)
            self.subjects.append(Subject(contest, entrant, self._key(contest, entrant), name))

    def _key(self, contest: Contest, entrant: Entrant) -> str:
        environment = next(one for one in self.plan.environments if one.name == entrant.environment)
        recipe = self._site.conda_prefix and environment.conda[entrant.device[:3]]
        own = {k: v for k, v in environment.variables.items() if k not in environment.inherited}
        return digest(
            [contest.task.key, contest.dtype, contest.threads],
            [environment.name, environment.backend.name, self.plan.files.get(recipe or ""), own],
            [entrant.device, entrant.variant.name, entrant.variant.code],
        )


def _words(contest: Contest, entrant: Entrant) -> list[str]:
    has_rivals = len({one.variant for one in contest.entrants}) > 1
    dtype = contest.dtype * (contest.dtype != "any")
    return [
        (entrant.variant.name or "") * has_rivals,
        entrant.environment,
        entrant.device,
        dtype,
        f"threads={contest.threads}",
    ]


@contextlib.contextmanager
def _showing(text: str) -> Iterator[None]:
    show = sys.stderr.isatty()
    print(f"{text}\r" * show, end="", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        print(f"{' ' * len(text)}\r" * show, end="", file=sys.stderr, flush=True)
