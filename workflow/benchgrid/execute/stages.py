"""What the workflow's rules run: `launch.py benchgrid.execute.stages STAGE LOG ATTEMPT ARGS...`."""

from __future__ import annotations

import gc
import logging
import signal
import sys
from pathlib import Path
from typing import Callable

from benchgrid.execute.attempt import install
from benchgrid.execute.exits import explained
from benchgrid.execute.shard import measure_shard
from benchgrid.measure.machine import Machine, this_machine
from benchgrid.model.errors import UserError
from benchgrid.model.files import file_digest, write_json
from benchgrid.model.locations import REPORTS, RESULTS, Attempt
from benchgrid.model.records import read_record, write_record
from benchgrid.plan.schedule import Schedule
from benchgrid.tournament.progress import CLEAR_LINE
from benchgrid.worker.system import die_with_parent

# Python's own few hundred make it spend a fifth of a short stage on collecting.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_log = logging.getLogger(__name__)


def find_machine(attempt: Attempt, node: str) -> None:
    machine = this_machine()
    _log.info("%s", machine)
    write_record(attempt.machine(node), machine)


def schedule_jobs(attempt: Attempt) -> None:
    schedule = _read(attempt.plan)
    probes = {node: read_record(attempt.machine(node), Machine) for node in schedule.nodes}
    nodes = {node: probes[node] or machine for node, machine in schedule.nodes.items()}
    for name, by_kind in install(schedule, nodes).installations.items():
        for kind, found in by_kind.items():
            _log.info(
                "%s on the %s: %s", name, kind, found.failure or found.folder or "this Python"
            )


def measure(attempt: Attempt, shard: str) -> None:
    measure_shard(_read(attempt.schedule), shard)


def gather_results(attempt: Attempt) -> None:
    # Imported here, since pandas would add a second to every timed job.
    from benchgrid.results.runs import gather_into

    gather_into(attempt.folder, _read(attempt.schedule))
    _list_made(attempt, RESULTS)


def render_report(attempt: Attempt) -> None:
    from benchgrid.report.render import render

    _log.warning("Rendering the report")
    render(Path(), into=attempt.folder)
    from benchgrid.analysis.winners import winners_text
    from benchgrid.results.tables import read_tables

    winners = winners_text(read_tables(Path()))
    (attempt.folder / "winners.txt").write_text(winners, encoding="utf-8")
    _list_made(attempt, REPORTS)


def _list_made(attempt: Attempt, folder: Path) -> None:
    files = filter(Path.is_file, sorted((attempt.folder / folder).rglob("*")))
    made = {str(file.relative_to(attempt.folder)): file_digest(file) for file in files}
    _log.info("Made %s", ", ".join(made))
    write_json(attempt.listing(folder), made)


def _read(path: Path) -> Schedule:
    schedule = read_record(path, Schedule)
    if schedule is None:
        raise UserError(
            f"{path} was removed or damaged during the run. Run the same command again."
        )
    return schedule


_STAGES: list[Callable[..., None]] = [
    *(find_machine, schedule_jobs, measure, gather_results, render_report)
]


def main(stage: str, log: str, attempt: str, *arguments: str) -> None:
    die_with_parent(signal.SIGTERM)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    terminal, file = logging.StreamHandler(), logging.FileHandler(log, encoding="utf-8")
    terminal.setLevel(logging.WARNING)
    terminal.setFormatter(
        logging.Formatter((CLEAR_LINE if sys.stderr.isatty() else "") + "%(message)s")
    )
    file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logging.raiseExceptions = False  # a log that cannot be written must not hide the cause
    ours = logging.getLogger("benchgrid")
    ours.handlers, ours.level, ours.propagate = [terminal, file], logging.INFO, False
    # Snakemake's own process says that it was interrupted, once for all its jobs.
    with explained(if_interrupted=""):
        {one.__name__: one for one in _STAGES}[stage](Attempt(attempt), *arguments)
    gc.freeze()  # or Python would search all that was imported for garbage, as it exits
