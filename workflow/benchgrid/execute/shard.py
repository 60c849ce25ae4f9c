"""A timed job: it races the contests of one shard, and stores each round as it ends."""

from __future__ import annotations

import dataclasses
import logging
import shutil

from benchgrid.execute.roofs import measure_disturbed_roofs, measure_roofs
from benchgrid.measure.engine import Engine, Progress
from benchgrid.measure.machine import this_machine
from benchgrid.measure.references import Folders
from benchgrid.model.cells import Status
from benchgrid.model.errors import UserError
from benchgrid.model.files import changed_files, check_disk, write_json
from benchgrid.model.locations import LOGS, RESULTS, Attempt
from benchgrid.model.records import Contest, Round, write_record
from benchgrid.plan.schedule import Schedule
from benchgrid.plan.store import Store
from benchgrid.tournament.locks import machine_to_ourselves

_log = logging.getLogger(__name__)


def measure_shard(schedule: Schedule, name: str) -> None:
    """Its output lists the rounds that it stored."""
    _check_sources(schedule)
    shard, rules, attempt = schedule.shards[name], schedule.plan.rules, Attempt(schedule.attempt)
    store, machine = Store(), this_machine()
    store.add_machine(machine)
    contests = [contest for _, contest in schedule.contests(shard.node, machine, shard.tasks)]
    stored = {contest.key: store.rounds(contest) for contest in contests}
    due = [one for one in contests if not store.is_done(one, stored[one.key], rules)]
    closed = {stored[c.key][-1].series for c in due if store.is_closed(c, stored[c.key], rules)}
    _log.info("%d of %d contests have work left, on %s", len(due), len(contests), machine.name)

    def show(progress: Progress) -> None:
        decided = progress.decided + max(shard.contests - len(due), 0)
        write_record(attempt.progress / name, dataclasses.replace(progress, decided=decided))

    folders, files = Folders(attempt.folder / "scratch" / name, LOGS), []
    try:
        with machine_to_ourselves():
            measure_roofs(due, store)
            share = dataclasses.replace(rules, time_limit_s=shard.time_limit_s)
            engine = Engine(share, folders, show)
            for contest, finished in engine.race(due, stored, closed):
                if any(one.status is not Status.OK for one in finished.results.values()):
                    check_disk(RESULTS)
                files.append(str(store.add(contest, finished)))
                _log.info("%s", _in_words(contest, finished))
            measure_disturbed_roofs(due, store)  # whatever disturbed one may have ended
    finally:
        shutil.rmtree(folders.scratch, ignore_errors=True)
    for contest in due:
        store.close(contest, engine.rounds[contest.key], rules)
    _check_sources(schedule)
    write_json(attempt.shard(shard.node, name), {"machine": machine.name, "rounds": files})


def _in_words(contest: Contest, finished: Round) -> str:
    results = (
        f"{entrant.environment} on {entrant.device} "
        + f"({entrant.variant.name}) " * bool(entrant.variant.name)
        + (
            f"{result.median_s:.3g} s"
            if result.heats
            else f"{result.status.value} ({result.reason})"
        )
        for entrant in contest.starters
        if (result := finished.results.get(entrant.key))
    )
    setting = f"{contest.dtype}, threads={contest.threads}"
    return f"{contest.task.case} ({setting}), round {finished.number}: {'; '.join(results)}"


def _check_sources(schedule: Schedule) -> None:
    """Results are filed under the hashes taken at the start, so the code must not have moved on."""
    for name in changed_files(schedule.plan.files):
        raise UserError(f"{name} changed during the run. Run the same command again.")
