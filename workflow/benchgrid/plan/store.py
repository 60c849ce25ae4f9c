"""The stored rounds. They alone say what is done, so they are all our resuming."""

from __future__ import annotations

import dataclasses
import functools
import logging
import shutil
from pathlib import Path
from typing import Iterator

from benchgrid.judge import standings
from benchgrid.measure.machine import Machine
from benchgrid.model.files import changed_files, file_digest, read_json, write_json
from benchgrid.model.locations import RAW
from benchgrid.model.records import Contest, Round, Rules, read_record, write_record
from benchgrid.plan.schedule import Schedule

_log = logging.getLogger(__name__)


class Store:
    """`raw/<machine>/<contest>/<series>.<round>.json`, each written whole or not at all."""

    def __init__(self, run: Path = Path()) -> None:
        self._raw = run / RAW
        # Another folder's run is taken as it stands: its code may be on another host.
        self._checks_code = run == Path()
        self._digest_of = functools.cache(file_digest)

    def rounds(self, contest: Contest) -> list[Round]:
        """The newest series that all the starters have been in, or else just the newest."""
        series: dict[int, list[Round]] = {}
        for path in self._folder(contest).glob("[0-9]*.json"):
            stored = read_record(path, Round)
            if stored:
                series.setdefault(stored.series, []).append(self._without_stale(stored))
            else:
                _log.warning("%s is damaged, so that round is set aside.", path)
        wanted = {entrant.key for entrant in contest.starters}

        def preference(name: int) -> tuple[bool, int]:
            return wanted <= standings.latest_results(series[name]).keys(), name

        chosen = series[max(series, key=preference)] if series else []
        return sorted(chosen, key=lambda one: one.number)

    def _without_stale(self, stored: Round) -> Round:
        fresh = {
            key: result
            for key, result in stored.results.items()
            if not (self._checks_code and changed_files(result.imported, self._digest_of))
        }
        return dataclasses.replace(stored, results=fresh)

    def add(self, contest: Contest, finished: Round) -> Path:
        path = self._folder(contest) / f"{finished.series}.{finished.number}.json"
        write_record(path, finished)
        return path

    def is_done(self, contest: Contest, rounds: list[Round], rules: Rules) -> bool:
        if standings.untried(contest, rounds) or standings.rounds_owed(contest, rounds, rules):
            return False
        return self.is_closed(contest, rounds, rules) or not standings.contenders(
            contest, rounds, rules
        )

    def is_closed(self, contest: Contest, rounds: list[Round], rules: Rules) -> bool:
        noted = read_json(self._folder(contest) / "out-of-time.json")
        return bool(rounds) and noted == _limits(rounds, rules)

    def close(self, contest: Contest, rounds: list[Round], rules: Rules) -> None:
        """If it is undecided, its time is spent. Another limit or resolution opens it again."""
        if standings.contenders(contest, rounds, rules):
            write_json(self._folder(contest) / "out-of-time.json", _limits(rounds, rules))

    def forget(self, contest: Contest) -> None:
        shutil.rmtree(self._folder(contest), ignore_errors=True)

    def add_machine(self, machine: Machine) -> None:
        write_record(self._raw / machine.name / "machine.json", machine)

    def machines(self, schedule: Schedule, node: str) -> list[Machine]:
        """Those whose results count, the probed one first: on a cluster, any that a job met."""
        found = {schedule.nodes[node].name: schedule.nodes[node]}
        for path in sorted(self._raw.glob("*/machine.json")) if schedule.site.on_cluster else ():
            if machine := read_record(path, Machine):
                found.setdefault(machine.name, machine)
        return list(found.values())

    def contests(self, schedule: Schedule) -> Iterator[tuple[str, int, Contest, list[Round]]]:
        """Every contest with its node, task and rounds, on each machine that has some of them."""
        for node in schedule.nodes:
            met = set()
            probed, *others = self.machines(schedule, node)
            for machine in others:
                for index, contest in schedule.contests(node, machine):
                    if rounds := self.rounds(contest):
                        met.add(index)
                        yield node, index, contest, rounds
            for index, contest in schedule.contests(node, probed):
                if (rounds := self.rounds(contest)) or index not in met:
                    yield node, index, contest, rounds

    def peaks_file(self, machine: str, dtype: str, threads: int) -> Path:
        return self._raw / machine / f"roof.{dtype}.{threads}t.json"

    def gpu_peaks_file(self, machine: str, device: str, dtype: str) -> Path:
        return self._raw / machine / f"roof.{dtype}.{device.replace(':', '')}.json"

    def peaks_files(self, contest: Contest) -> list[Path]:
        gpus = dict.fromkeys(one.device for one in contest.starters if one.device != "cpu")
        return [
            self.peaks_file(contest.machine, contest.dtype, contest.threads),
            *(self.gpu_peaks_file(contest.machine, device, contest.dtype) for device in gpus),
        ]

    def _folder(self, contest: Contest) -> Path:
        return self._raw / contest.machine / contest.key


def _limits(rounds: list[Round], rules: Rules) -> list[float]:
    return [rounds[-1].series, rules.time_limit_s, rules.resolution]
