"""The raw files: one for each round of each cell. Which of them exist is all our resuming."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from benchgrid.cells import Status
from benchgrid.files import read_json
from benchgrid.locations import RAW
from benchgrid.measure.machine import Machine
from benchgrid.plan.plan import PlannedCase
from benchgrid.plan.schedule import Lane, Schedule

Record = dict[str, Any]


def machine_file(machine: Machine) -> Path:
    return RAW / machine.name / "machine.json"


class LaneFiles:
    """The raw files of one lane on one machine."""

    def __init__(
        self, schedule: Schedule, lane: Lane, machine: Machine, run: Path = Path()
    ) -> None:
        self.schedule, self.lane, self.machine = schedule, lane, machine
        self.folder = run / schedule.lane_folder(lane, machine)

    def paths(self, planned: PlannedCase) -> dict[int, Path]:
        name = self.schedule.raw_name(self.lane, planned, self.machine)
        rounds = range(1, int(self.schedule.plan.config["rounds"]) + 1)
        return {number: self.folder / f"{name}.{number}.json" for number in rounds}

    def read(self, planned: PlannedCase) -> dict[int, Record]:
        """The cell's rounds that are stored whole, by number, up to its first failure."""
        records = {}
        for number, path in self.paths(planned).items():
            record = read_json(path)
            if isinstance(record, dict) and "status" in record:
                records[number] = record
                if record["status"] != Status.OK:
                    break
        return records


def lane_files(schedule: Schedule, lane: Lane, run: Path = Path()) -> list[LaneFiles]:
    """The lane's files on each machine whose results count: on a cluster, any that a job met."""
    probed = schedule.probed[lane.device_kind]
    machines = {probed.name: probed}
    if schedule.site.on_cluster:
        stored = map(read_json, sorted((run / RAW).glob("*/machine.json")))
        machines.update({one["name"]: Machine(**one) for one in stored if one})
    every = [LaneFiles(schedule, lane, machine, run) for machine in machines.values()]
    return [files for files in every if files.folder.is_dir()]


def missing_rounds(found: list[dict[int, Record]], rounds: int) -> list[int]:
    """Given a cell's records on each machine. A cell that failed is spared its later rounds."""
    if any(record["status"] != Status.OK for one in found for record in one.values()):
        return []
    return [number for number in range(1, rounds + 1) if not any(number in one for one in found)]
