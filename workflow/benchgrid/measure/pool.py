"""The workers of one round. None outlives it, since a child inherits its parent's luck."""

from __future__ import annotations

import dataclasses
import os
import re
import time
from typing import Iterable, Mapping, Sequence

from benchgrid.measure import processes
from benchgrid.measure.folders import Folders
from benchgrid.measure.gpus import Gpu
from benchgrid.model.contests import Entrant, Launch

# A worker that does not fork holds one case at a time, so a rotation may need several of it.
_MOST_COPIES = 4
# Each copy costs an import, which only a long queue of contests repays.
_CONTESTS_PER_COPY = 4


class Pool:
    def __init__(self, folders: Folders, memory_bytes: int | None, gpus: Mapping[str, Gpu]) -> None:
        self._folders, self._memory_bytes, self._gpus = folders, memory_bytes, gpus
        self._workers: dict[tuple[str, str, int], processes.Worker] = {}
        self.importing_s = 0.0

    def start(self, entrants: Iterable[Entrant]) -> None:
        """Side by side. Each would otherwise be imported alone, when its first contest came."""
        on_cpu = {one.environment: one for one in entrants if one.device == "cpu"}
        self._take_distinct(list(on_cpu.values()), [], 0)

    def take(
        self, entrants: Sequence[Entrant], held: Sequence[processes.Worker], queue: int
    ) -> list[processes.Worker] | None:
        """A worker for each, unless `held`, those of the rotation so far, leave one without."""
        firsts: dict[tuple[str, str], Entrant] = {}
        for entrant in entrants:
            firsts.setdefault((entrant.environment, entrant.device), entrant)
        found = self._take_distinct(list(firsts.values()), held, queue)
        if found is None:
            return None
        by_name, workers = dict(zip(firsts, found)), list[processes.Worker]()
        for entrant in entrants:
            worker = by_name[entrant.environment, entrant.device]
            # Two implementations in one environment need two workers, unless it forks.
            if worker in workers and not worker.forks:
                others = self._take_distinct([entrant], [*held, *workers], queue, len(entrants))
                if others is None:
                    return None
                worker = others[0]
            workers.append(worker)
        return workers

    def _take_distinct(
        self,
        entrants: Sequence[Entrant],
        held: Sequence[processes.Worker],
        queue: int,
        extra: int = 0,
    ) -> list[processes.Worker] | None:
        names = []
        for entrant in entrants:
            name = (entrant.environment, entrant.device)
            on_cpu = entrant.device == "cpu"  # a GPU's memory is scarce
            most = _MOST_COPIES if on_cpu else 1
            repaid = min(most, 1 + queue // _CONTESTS_PER_COPY)
            started = sum((*name, copy) in self._workers for copy in range(most))
            for copy in range(max(repaid + extra, started)):
                worker = self._workers.get((*name, copy))
                if worker is None or worker not in held or (worker.forks and on_cpu):
                    names.append((*name, copy))
                    break
            else:
                return None
        started_s, new = time.monotonic(), []
        for entrant, place in zip(entrants, names):
            old = self._workers.get(place)
            # One that ended with its last case is replaced. One that could not start is not.
            if old is None or (old.channel.closed and old.has_started):
                self._workers[place] = self._new(entrant, place[2])
                new.append(self._workers[place])
        processes.start(new)
        self.importing_s += time.monotonic() - started_s
        return [self._workers[place] for place in names]

    def _new(self, entrant: Entrant, copy: int) -> processes.Worker:
        log = self._folders.output / "workers" / f"{file_name(entrant)}.{os.getpid()}.{copy}.log"
        launch = on_its_device(entrant, self._gpus)
        variables = {**launch.variables, **self._folders.cache_variables}
        launch = dataclasses.replace(launch, variables=variables)
        return processes.Worker(launch, log, self._memory_bytes)

    def end(self) -> None:
        for worker in self._workers.values():
            worker.kill()
        while self._workers:
            self._workers.popitem()[1].end()


def on_its_device(entrant: Entrant, gpus: Mapping[str, Gpu]) -> Launch:
    """Its launch, in which no other GPU can be seen."""
    assert entrant.launch is not None
    gpu, variables = gpus.get(entrant.device), dict(entrant.launch.variables)
    if not entrant.launch.sees_gpus:
        variables["CUDA_VISIBLE_DEVICES"] = gpu.uuid if gpu else ""
    return dataclasses.replace(entrant.launch, variables=variables)


def file_name(entrant: Entrant) -> str:
    """Safe, whatever the user called the environment."""
    plain = re.sub(r"\W+", "-", f"{entrant.environment}-{entrant.device}", flags=re.ASCII)
    return f"{plain.strip('-')}.{entrant.key[:6]}"
