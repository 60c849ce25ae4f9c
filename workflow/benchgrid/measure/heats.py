"""Groups of rivals, alive together: they set up, take their turns heat by heat, and are checked."""

from __future__ import annotations

import dataclasses
import math
import random
from dataclasses import dataclass, field
from typing import Any, Sequence

from benchgrid.measure.effort import HOPELESS, Effort, Turn
from benchgrid.measure.processes import Process
from benchgrid.measure.sensors import Sensors
from benchgrid.model.cells import Status
from benchgrid.model.records import Entrant, Result
from benchgrid.worker import system
from benchgrid.worker.system import OtherWork, confine, thread_seconds, waiting_seconds

_FEWEST_TURNS = 3
# A call this slow averages out the short disturbances that more turns would guard against.
SLOW_CALL_S = 0.25
# A turn that lost more of its time than this to other programs has not been timed.
_MOST_LOST = 0.15
_SPARE_CORES = 0.3
_DISTURBED = "another process was using the same CPUs; stop it, and run again with --forceall"


@dataclass
class Cell:
    """An entrant in its group, for one round."""

    entrant: Entrant
    process: Process
    # The order that sets it up.
    preparation: dict[str, Any]
    effort: Effort
    sensors: Sensors | None = None
    first_call_s: float | None = None
    call_s: float = 0.0
    warming_s: float = 0.0
    sampling_s: float = 0.0
    turns_due: int = 0
    # The threads that do its work, at most one for each CPU.
    threads: list[int] = field(default_factory=list)
    heats: dict[int, list[float]] = field(default_factory=dict)
    # The heats in which another program held its CPU, or its GPU was throttled.
    disturbed: set[int] = field(default_factory=set)
    turns_s: float = 0.0
    turns_cpu_s: float = 0.0

    def warm_up(self, budget_s: float) -> None:
        pid, before = self.process.pid, thread_seconds(self.process.pid)
        self.call_s = self.process.ask("warm_up", budget_s=budget_s).get("call_s", 0.0)
        self.warming_s, self.sampling_s, turn_s = Turn.of(self.call_s, budget_s)
        fewest = 2 if self.call_s >= SLOW_CALL_S else _FEWEST_TURNS
        self.turns_due = max(fewest, int(self.effort.budget_s / turn_s)) if self.call_s else 0
        used = {one: spent - before.get(one, 0) for one, spent in thread_seconds(pid).items()}
        busiest = sorted(used, key=lambda one: -used[one])[: len(self.process.worker.cpus)]
        self.threads = sorted(one for one in busiest if used[one] > used[busiest[0]] / 10)
        if self.sensors and self.effort.details and self.call_s:
            self.sensors.measure_power(
                lambda seconds: self.process.ask(
                    "turn", warming_s=0, sampling_s=seconds, last=False
                )
            )

    def take_turn(self, heat: int) -> None:
        process, cpus = self.process, self.process.worker.cpus
        spent_s, cpu_s = process.spent_s, process.cpu_s
        # Threads that wake on one core can stay there for turns on end, at several times the cost.
        # And cores differ in speed from moment to moment, so a lone thread wakes on the first.
        for thread, cpu in zip(self.threads, cpus):
            confine(thread, [cpu])
        last = len(self.heats) + 1 == self.turns_due
        lengths = {"warming_s": self.warming_s, "sampling_s": self.sampling_s}
        waited_s = self._waited_s()
        if process.ask("turn", **lengths, last=last, free=[self.threads, cpus]):
            self.heats[heat] = process.reply["samples"]
            spent_s, cpu_s = process.spent_s - spent_s, process.cpu_s - cpu_s
            self.turns_s += spent_s
            self.turns_cpu_s += cpu_s
            # It wanted to run and none of its threads did: neither a sleep nor its own crowding.
            if min(self._waited_s() - waited_s, spent_s - cpu_s) > _MOST_LOST * spent_s:
                self.disturbed.add(heat)
            if self.sensors and self.sensors.note_turn(heat):
                self.disturbed.add(heat)

    def _waited_s(self) -> float:
        return math.fsum(waiting_seconds(self.process.pid, self.threads).values())

    def _unpinned(self) -> str | None:
        """Where threads cannot be pinned, a framework may ignore the count that it is given."""
        used, given = self.turns_cpu_s / self.turns_s, len(self.process.worker.cpus)
        # On Linux it cannot, and an excess is only CPU time that was counted a tick late.
        if system.IS_LINUX or used < given + _SPARE_CORES:
            return None
        return f"it used {used:.1f} cores, though its thread count is {given}"

    def finish(self, warning: str | None) -> Result:
        process, worker = self.process, self.process.worker
        # Libraries and their settings are slow to list, so one cell does it for its worker.
        found = process.ask("finish", observe=not worker.has_observed, details=self.effort.details)
        if found:
            worker.observed, worker.has_observed = (
                {**worker.observed, **found.pop("observed")},
                True,
            )
        if self.sensors:
            found = {**found, **self.sensors.findings(self.heats)}
            warning = "; ".join(filter(None, [warning, self.sensors.warning(self.heats)]))
        result = process.failure or Result(
            Status.OK,
            heats=self.heats,
            first_call_s=self.first_call_s,
            set_up_s=process.spent_s - self.turns_s,
            cpu_cores_used=self.turns_cpu_s / self.turns_s,
            warning="; ".join(filter(None, [found.pop("warning", None), warning, self._unpinned()]))
            or None,
            **found,
        )
        return dataclasses.replace(result, observed=worker.observed, imported={**process.imported})


def close(cells: Sequence[Cell]) -> None:
    for cell in (one for one in cells if one.process.ends_with_its_case):
        cell.process.kill()
    for cell in cells:
        cell.process.close()


def spare_the_hopeless(group: Sequence[Cell]) -> None:
    """Those that their warm-up puts far behind two rivals get the fewest turns."""
    for second_s in sorted(cell.call_s for cell in group if cell.call_s)[1:2]:
        for cell in (one for one in group if one.call_s > HOPELESS * second_s):
            cell.turns_due = _FEWEST_TURNS if cell.warming_s else 1


def drop_disturbed(group: Sequence[Cell]) -> None:
    """From every rival alike, and only where enough heats were quiet to stand for the round."""
    taken = {heat for cell in group for heat in cell.heats}
    disturbed = {heat for cell in group for heat in cell.disturbed}
    if len(taken - disturbed) >= max(_FEWEST_TURNS, len(taken) / 5):
        for heat in sorted(disturbed):
            rivals = [cell for cell in group if heat in cell.heats]
            if all(len(cell.heats) > _FEWEST_TURNS for cell in rivals):
                for cell in rivals:
                    del cell.heats[heat]


def run_heats(groups: Sequence[Sequence[Cell]], first_heat: int = 0) -> str | None:
    """The groups go in rotation, which spreads each one's heats over time. Returns any warning."""
    cells = [cell for group in groups for cell in group]
    others = OtherWork(cells[0].process.worker.cpus)
    counts = [max(cell.turns_due for cell in group) for group in groups]
    for group, count in zip(groups, counts):
        for cell in (one for one in group if 1.5 * one.turns_due >= count):
            cell.turns_due = count  # near-equals are in all the heats, since only shared ones count
    # Each group's heats are spread evenly over the whole rotation, however few they are.
    order = sorted(((heat + 0.5) / n, g, heat) for g, n in enumerate(counts) for heat in range(n))
    for _, number, heat in order:
        # So are the turns of a cell that has fewer than its group.
        count = counts[number]
        due = [
            cell
            for cell in groups[number]
            if len(cell.heats) + 0.5 < (heat + 1) * cell.turns_due / count
            and not cell.process.failure
        ]
        for cell in random.sample(due, len(due)):
            cell.take_turn(first_heat + heat)
    for group in groups:
        drop_disturbed(group)
    return _DISTURBED if others.has_disturbed(sum(cell.turns_cpu_s for cell in cells)) else None
