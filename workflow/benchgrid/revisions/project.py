"""A config's cases, with the revisions of its project as their entrants."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchgrid.environments.repository import Revision
from benchgrid.environments.wheels import Wheels, revisions_folder
from benchgrid.execute.attempt import build_recipe, find_site
from benchgrid.measure.machine import this_machine
from benchgrid.measure.references import with_inputs_in_keys
from benchgrid.model.cells import Status
from benchgrid.model.contests import Contest, Entrant
from benchgrid.model.errors import Unavailable, UserError
from benchgrid.model.files import changed_files, check_disk, digest
from benchgrid.model.notes import BUSY_MACHINE
from benchgrid.model.outcomes import Failure
from benchgrid.plan.config import Config
from benchgrid.plan.installations import find_environments, find_installations
from benchgrid.plan.plan import make_plan
from benchgrid.plan.project import project_variables, repository_of
from benchgrid.plan.schedule import Schedule, usable_device_kinds
from benchgrid.plan.sources import imported_names
from benchgrid.plan.weights import with_weights_in_keys
from benchgrid.revisions.matches import Entry, Match, Subject, entrant_key
from benchgrid.tournament.locks import claim_run_folder
from benchgrid.tournament.loop import open_tournament
from benchgrid.tournament.policies import Question
from benchgrid.tournament.progress import ProgressLine
from benchgrid.tournament.store import Store

_log = logging.getLogger(__name__)


class Project:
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
        self.has_time_limit = "time_limit_s" in config.given
        self._line, self._has_warned = ProgressLine(), False
        self._builds: dict[tuple[Wheels, str], Path | Failure] = {}
        self._wheels: dict[tuple[str, str], Wheels] = {}

    @contextlib.contextmanager
    def opened(self, store: Store | None = None) -> Iterator[None]:
        claim_run_folder()
        # Only what is stored needs keys that tell when inputs or weights have changed.
        if store:
            tasks = with_inputs_in_keys(self.plan.tasks, self.rules, self.plan.plugins)
            self.plan = dataclasses.replace(self.plan, tasks=tasks)
        if store and self.plan.awaiting_weights:
            kinds = usable_device_kinds(self.plan, {"cpu": self.machine})
            found = find_installations(self.plan, self._site, kinds, build_recipe)
            self.plan = with_weights_in_keys(self.plan, self._site, found)
        self._find_subjects()
        home = Path(os.path.relpath(revisions_folder()))
        with (
            self._line,
            open_tournament(self.rules, home / "logs", store, self._line, home) as self.tournament,
        ):
            yield

    def time_limit_s(self, default_s: float) -> float:
        return self.rules.time_limit_s if self.has_time_limit else default_s

    def race(
        self,
        entries: Sequence[Entry],
        policy: Callable[[Match], Sequence[Question]],
        time_limit_s: float = 0,
    ) -> list[Match]:
        """Build the revisions, and race them on their cases."""
        contests = list(map(self.contest, entries))
        by_key = {contest.key: entry for contest, entry in zip(contests, entries)}
        races = self.tournament.run(
            contests, lambda race: policy(Match(by_key[race.contest.key], race)), time_limit_s
        )
        self._line.clear()
        self._check_sources()
        new = [one for race in races for one in race.rounds[len(race.rounds) - race.added :]]
        outcomes = [outcome for one in new for outcome in one.outcomes.values()]
        if any(outcome.failure for outcome in outcomes):
            check_disk(Path())
        if any(BUSY_MACHINE in outcome.notes for outcome in outcomes) and not self._has_warned:
            self._has_warned = True
            _log.warning("Warning: %s, which adds noise.", BUSY_MACHINE.text)
        return list(map(Match, entries, races))

    def _check_sources(self) -> None:
        for name in changed_files(self.plan.files):
            raise UserError(f"{name} changed during the race. Run the same command again.")

    def build_failure(self, revision: Revision) -> str | None:
        """Why it builds for no environment, if so."""
        builds = [self._built(wheels, revision) for wheels in self._wheels.values()]
        reasons = [one.reason for one in builds if isinstance(one, Failure)]
        return reasons[0] if len(reasons) == len(builds) else None

    def require_build(self, revision: Revision, role: str) -> None:
        if reason := self.build_failure(revision):
            raise UserError(f"{role} is {revision.short}, and {reason}. Choose one that builds.")

    def _built(self, wheels: Wheels, revision: Revision) -> Path | Failure:
        if (wheels, revision.key) not in self._builds:
            try:
                self._builds[wheels, revision.key] = wheels.build(revision)
            except Unavailable as error:
                self._builds[wheels, revision.key] = Failure(Status.UNAVAILABLE, str(error), True)
        return self._builds[wheels, revision.key]

    def contest(self, entry: Entry) -> Contest:
        subject, plain, revisions = entry.subject, entry.subject.contest, entry.revisions
        entrants = [self._entrant(subject.entrant, one, n) for n, one in enumerate(revisions)]
        referees = plain.referees and tuple(
            made
            for place, revision in enumerate(revisions)
            for one in plain.referees
            if one.environment == subject.entrant.environment
            if (made := self._entrant(one, revision, place, one.key)).launch
        )
        # The key names the right answer's file.
        referee = plain.referees and [subject.entrant.environment, revisions[0].key]
        task = dataclasses.replace(plain.task, key=digest(plain.task.key, referee))
        return dataclasses.replace(
            plain, task=task, entrants=tuple(entrants), key=entry.key, referees=referees
        )

    def _entrant(self, plain: Entrant, revision: Revision, place: int, role: str = "") -> Entrant:
        """Its place is in its name, so that a revision can race itself."""
        assert plain.launch
        wheels = self._wheels[plain.environment, plain.device[:3]]
        name, built = (
            f"{plain.environment} {revision.key[:7]} {place}",
            self._built(wheels, revision),
        )
        key = entrant_key(revision, place) + role
        if isinstance(built, Failure):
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
