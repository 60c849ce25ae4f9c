"""The stored rounds. They alone say what is done, so they are all our resuming."""

from __future__ import annotations

import dataclasses
import functools
import logging
import shutil
from pathlib import Path
from typing import Any, Iterator

from benchgrid.measure.machine import Machine
from benchgrid.model.contests import Contest, Rules
from benchgrid.model.files import changed_files, check_disk, file_digest, read_json, write_json
from benchgrid.model.format2 import upgraded_round
from benchgrid.model.locations import RAW
from benchgrid.model.outcomes import Round
from benchgrid.model.records import as_record, read_record, write_record
from benchgrid.tournament.race import Race

_log = logging.getLogger(__name__)
_OUT_OF_TIME = "out-of-time.json"


class Store:
    """`raw/<machine>/<contest>/<series>.<round>.json`, each written whole or not at all."""

    def __init__(self, run: Path = Path()) -> None:
        self._root = run / RAW
        # Another folder's run is taken as it stands: its code may be on another host.
        self._checks_code = run == Path()
        self._digest_of = functools.cache(file_digest)

    def race(self, contest: Contest, rules: Rules) -> Race:
        """With the newest series that all the starters have been in, or else just the newest."""
        wanted = {entrant.key for entrant in contest.starters}

        def preference(rounds: list[Round]) -> tuple[bool, int]:
            return wanted <= {key for one in rounds for key in one.outcomes}, rounds[0].series

        folder = self._folder(contest)
        race = Race(contest, rules, max(self._series_in(folder), key=preference, default=[]))
        race.is_out_of_time = bool(race.rounds) and read_json(folder / _OUT_OF_TIME) == _limits(
            race
        )
        return race

    def add(self, contest: Contest, finished: Round) -> None:
        if any(outcome.failure for outcome in finished.outcomes.values()):
            check_disk(self._root)
        write_record(self._folder(contest) / f"{finished.series}.{finished.number}.json", finished)

    def note_out_of_time(self, race: Race) -> None:
        """The same command then leaves it be. Another limit or resolution opens it again.

        So does any invocation, if load cost it its verdict.
        """
        if not race.field.standings().lost_to_load:
            write_json(self._folder(race.contest) / _OUT_OF_TIME, _limits(race))

    def forget(self, contest: Contest) -> None:
        shutil.rmtree(self._folder(contest), ignore_errors=True)

    def add_machine(self, machine: Machine) -> None:
        write_record(self._root / machine.name / "machine.json", machine)

    def machines(self) -> Iterator[Machine]:
        """Every machine that a timed job has met."""
        paths = sorted(self._root.glob("*/machine.json"))
        return filter(None, (read_record(path, Machine) for path in paths))

    def peaks_file(self, machine: str, dtype: str, threads: int) -> Path:
        return self._root / machine / f"roof.{dtype}.{threads}t.json"

    def gpu_peaks_file(self, machine: str, device: str, dtype: str) -> Path:
        return self._root / machine / f"roof.{dtype}.{device.replace(':', '')}.json"

    def peaks_files(self, contest: Contest) -> list[Path]:
        gpus = dict.fromkeys(one.device for one in contest.starters if one.device != "cpu")
        return [
            self.peaks_file(contest.machine, contest.dtype, contest.threads),
            *(self.gpu_peaks_file(contest.machine, device, contest.dtype) for device in gpus),
        ]

    def _folder(self, contest: Contest) -> Path:
        return self._root / contest.machine / contest.key

    def _series_in(self, folder: Path) -> list[list[Round]]:
        series: dict[int, list[Round]] = {}
        for path in folder.glob("[0-9]*.json"):
            if stored := as_record(upgraded_round(read_json(path)), Round):
                series.setdefault(stored.series, []).append(self._without_stale(stored))
            else:
                _log.warning("%s is damaged, so that round is set aside.", path)
        return [sorted(rounds, key=lambda one: one.number) for rounds in series.values()]

    def _without_stale(self, stored: Round) -> Round:
        fresh = {
            key: outcome
            for key, outcome in stored.outcomes.items()
            if not (self._checks_code and changed_files(outcome.imported, self._digest_of))
        }
        return dataclasses.replace(stored, outcomes=fresh)


class PortableStore(Store):
    """`<root>/<contest>/`, for ratios between commits, which any machine may add to.

    A commit's code cannot change, so nothing here goes stale.
    """

    def __init__(self, root: Path) -> None:
        self._root, self._checks_code = root, False

    def add(self, contest: Contest, finished: Round) -> None:
        lean = {
            key: dataclasses.replace(its, imported={}) for key, its in finished.outcomes.items()
        }
        super().add(contest, dataclasses.replace(finished, outcomes=lean))

    def note_out_of_time(self, race: Race) -> None:
        """Nothing is noted, so each invocation goes on with what the last left open."""

    def recall(self, name: str) -> Any:
        return read_json(self._root / f"{name}.json")

    def remember(self, name: str, value: Any) -> None:
        write_json(self._root / f"{name}.json", value)

    def series_of(self, prefix: str) -> list[list[Round]]:
        """Those of all the contests whose keys start so, the oldest first."""
        folders = self._root.glob(f"{prefix}*/")
        found = [rounds for folder in folders for rounds in self._series_in(folder)]
        return sorted(found, key=lambda rounds: rounds[0].series)

    def _folder(self, contest: Contest) -> Path:
        return self._root / contest.key


def _limits(race: Race) -> list[float]:
    return [race.rounds[-1].series, race.rules.time_limit_s, race.rules.resolution]
