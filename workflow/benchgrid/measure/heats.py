"""Groups of rivals, alive together, take their turns heat by heat."""

from __future__ import annotations

import dataclasses
import random
from typing import Sequence

from benchgrid.measure.cells import Cell
from benchgrid.measure.load import LoadWatch


def run_heats(groups: Sequence[Sequence[Cell]], first_heat: int = 0) -> None:
    """The groups go in rotation, which spreads each one's heats over time."""
    counts = [max(cell.turns.count for cell in group) for group in groups]
    for group, count in zip(groups, counts):
        # Near-equals are in all the heats, since only shared ones count.
        for cell in (one for one in group if 1.5 * one.turns.count >= count):
            cell.turns = dataclasses.replace(cell.turns, count=count)
    load = LoadWatch(groups[0][0].process.worker.cpus)
    # Each group's heats are spread evenly over the whole rotation, however few they are.
    order = sorted(((heat + 0.5) / n, g, heat) for g, n in enumerate(counts) for heat in range(n))
    for _, number, heat in order:
        # So are the turns of a cell that has fewer than its group.
        due = [
            cell
            for cell in groups[number]
            if len(cell.taken) + 0.5 < (heat + 1) * cell.turns.count / counts[number]
            and not cell.process.failure
        ]
        for cell in random.sample(due, len(due)):
            before_s = cell.process.cpu_s
            if turn := cell.take_turn(first_heat + heat):
                load.add(turn, cell.process.cpu_s - before_s)
    load.finish()
