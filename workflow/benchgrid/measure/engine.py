"""The engine: it takes contests, and yields their rounds until each is decided or time is up."""

from __future__ import annotations

import dataclasses
import itertools
import logging
import shutil
import time
from dataclasses import dataclass
from typing import Any, Callable, Collection, Generator, Iterator, Mapping, Sequence

from benchgrid.backends.catalog import BackendSpec
from benchgrid.judge import standings
from benchgrid.measure import effort, gpus, heats
from benchgrid.measure.first_calls import FirstCalls
from benchgrid.measure.lineups import Lineup
from benchgrid.measure.pool import Pool, file_name
from benchgrid.measure.processes import Worker
from benchgrid.measure.references import Folders, make_references
from benchgrid.measure.sensors import Sensors
from benchgrid.model.cells import Status, Target
from benchgrid.model.records import Contest, Entrant, Launch, Round, Rules
from benchgrid.worker import system

# The most memory for one contest's rivals beyond a pair, and for contests that go in rotation.
_GROUP_BYTES, _GROUP_SHARE, _ROTATION_BYTES, _MOST_IN_ROTATION = 4 * 2**30, 0.2, 3 * 2**30, 32
# Until then every entrant gets its second round, whatever the time limit.
_SHORT_RUN_S = 120
_log = logging.getLogger(__name__)
_Group = tuple[Lineup, list[tuple[Entrant, Worker]]]


@dataclass(frozen=True)
class Progress:
    decided: int
    doing: str
    # For the rounds that are certain to come, once the pace is known, and for any others.
    needed_s: float | None
    allowed_s: float


def cell_launch(
    backend: BackendSpec,
    target: Target,
    folder: str | None = None,
    variables: Mapping[str, str | None] | None = None,
    user_files: Sequence[str] = (),
) -> Launch:
    arguments = {"source": backend.source, "class_name": backend.class_name, "target": vars(target)}
    merged = {**backend.variables, **(variables or {}), **_pinned_variables(target)}
    service = "benchgrid.worker.cell:CellService"
    return Launch(service, arguments, target.threads, folder, merged, tuple(user_files))


def _pinned_variables(target: Target) -> dict[str, str | None]:
    """These would make a row's dtype or device untrue, so no shell or config may set them."""
    if target.device == "gpu":
        # cuBLAS and cuDNN obey it over any framework, and MXNet has no other switch.
        override = None if target.dtype == "tf32" else "0"
        return {"NVIDIA_TF32_OVERRIDE": override, "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": None}
    return {"PYTORCH_ENABLE_MPS_FALLBACK": None} if target.device == "mps" else {}


class Engine:
    def __init__(
        self, rules: Rules, folders: Folders, watch: Callable[[Progress], None] = lambda _: None
    ) -> None:
        self._rules, self._folders, self._watch = rules, folders, watch
        # By contest: the series so far.
        self.rounds: dict[str, list[Round]] = {}
        self._decided: set[str] = set()
        self._cells_raced = self._cells_owed = 0
        self._started_s = self._racing_since_s = time.monotonic()
        # What starting the workers cost each cell in the last sweep.
        self._importing_s = 0.0
        self._first_calls = FirstCalls(may_share=not rules.rounds)

    def race(
        self,
        contests: Sequence[Contest],
        stored: Mapping[str, Sequence[Round]] | None = None,
        closed: Collection[int] = (),
    ) -> Generator[tuple[Contest, Round], None, None]:
        """Each round as it ends. No entrant runs until the next is asked for.

        `stored` are each contest's earlier rounds, and `closed` the series whose time is spent.
        """
        self.rounds = {one.key: list((stored or {}).get(one.key, ())) for one in contests}
        self._closed = closed
        self._prepare(contests)
        try:
            yield from self._try_newcomers(contests)
            for sweep in itertools.count():
                fields = [(one, field) for one in contests if (field := self._field(one, sweep))]
                rounds = [self.rounds[contest.key] for contest, _ in fields]
                fields = effort.affordable(fields, rounds, self._rules, self._allowed_s())
                if not fields:
                    return self._report("finished")
                for lineup in self._sweep(fields):
                    yield self._add_round(lineup)
        finally:
            self._pool.end()

    def _prepare(self, contests: Sequence[Contest]) -> None:
        self._report("computing inputs and float64 references")
        starters = [entrant for contest in contests for entrant in contest.starters]
        user_files = {file for one in starters if one.launch for file in one.launch.user_files}
        self._references = make_references(contests, self._rules, self._folders, sorted(user_files))
        devices = {entrant.device for entrant in starters} - {"cpu"}
        found = gpus.gpus_by_device() if devices else {}
        self._gpus = {device: gpu for device, gpu in found.items() if device in devices}
        self._pool = Pool(self._folders.logs, self._rules.memory_bytes, self._gpus)
        self._free_bytes = 0.8 * system.available_memory_bytes()
        self._racing_since_s = time.monotonic()

    def _try_newcomers(self, contests: Sequence[Contest]) -> Iterator[tuple[Contest, Round]]:
        """One that runs is raced against its rivals anew. One that fails costs them nothing."""
        fields = [
            (contest, newcomers)
            for contest in contests
            if (rounds := self.rounds[contest.key])
            if (newcomers := standings.untried(contest, rounds))
        ]
        for lineup in self._sweep(fields, is_trial=True):
            if any(result.status is Status.OK for result in lineup.results.values()):
                self.rounds[lineup.contest.key] = []
            else:
                yield self._add_round(lineup)

    def _field(self, contest: Contest, sweep: int) -> list[Entrant]:
        """Who is in the contest's next round."""
        rounds, rules = self.rounds[contest.key], self._rules
        everyone = standings.survivors(contest, rounds)
        if standings.rounds_owed(contest, rounds, rules):
            return standings.within_reach(contest, rounds, rules) if self._hurries() else everyone
        # Two rounds give a time only a very wide interval.
        if self._has_time() and 0 < sweep == len(rounds) < effort.USUAL_ROUNDS:
            return everyone
        is_open = self._allowed_s() and rounds and rounds[-1].series not in self._closed
        return standings.contenders(contest, rounds, rules) if is_open else []

    def _has_time(self) -> bool:
        return self._allowed_s() > 2 / 3 * self._rules.time_limit_s

    def _hurries(self, coming_s: float = 0) -> bool:
        """Whether time is short, or will be when what is certain to come has been done."""
        spent_s = time.monotonic() - self._started_s + coming_s
        return not self._rules.rounds and spent_s > max(self._rules.time_limit_s / 3, _SHORT_RUN_S)

    def _needed_s(self) -> float | None:
        racing_s = time.monotonic() - self._racing_since_s
        return racing_s / self._cells_raced * self._cells_owed if self._cells_raced else None

    def _allowed_s(self) -> float:
        spent_s = time.monotonic() - self._started_s
        return 0.0 if self._rules.rounds else max(self._rules.time_limit_s - spent_s, 0.0)

    def _sweep(self, fields: Sequence[effort.Field], is_trial: bool = False) -> Iterator[Lineup]:
        """One round of each."""
        self._pool.importing_s = 0.0
        self._cells_owed = sum(len(field) * max(self._owed(one), 1) for one, field in fields)
        by_setting: dict[tuple[str, int], list[Lineup]] = {}
        for contest, field in fields:
            rounds = self.rounds[contest.key]
            efforts = effort.efforts(
                field, rounds, self._rules, self._has_time(), self._importing_s
            )
            lineup = Lineup(contest, field, efforts, standings.latest_results(rounds))
            by_setting.setdefault((contest.dtype, contest.threads), []).append(lineup)
        for waiting in by_setting.values():
            # Now, while no worker of ours is using them.
            self._gpu_warnings = {name: gpus.other_users(gpu) for name, gpu in self._gpus.items()}
            for warning in filter(None, self._gpu_warnings.values()):
                _log.warning("Warning: %s", warning)
            runnable = filter(self._has_reference, waiting)
            self._pool.start(entrant for lineup in runnable for entrant in lineup.waiting)
            while waiting:
                if not is_trial and not self._allowed_s() and not self._rules.rounds:
                    waiting = [one for one in waiting if one.results or self._owed(one.contest)]
                yield from self._race_next(waiting)
                waiting = [lineup for lineup in waiting if lineup.waiting]
            self._pool.end()
        cells = sum(len(field) for _, field in fields)
        self._importing_s = self._pool.importing_s / max(cells, 1)

    def _owed(self, contest: Contest) -> int:
        return standings.rounds_owed(contest, self.rounds[contest.key], self._rules)

    def _has_reference(self, lineup: Lineup) -> bool:
        return self._references[lineup.contest.key].status is Status.OK

    def _race_next(self, waiting: Sequence[Lineup]) -> Iterator[Lineup]:
        """Race one rotation from the front of the queue, and yield those that it completes."""
        if not waiting:
            return
        reference = self._references[waiting[0].contest.key]
        if reference.status is not Status.OK:
            for entrant in waiting[0].waiting:
                waiting[0].record(entrant, reference, in_company=False)
            yield waiting[0]
            return
        groups = self._next_rotation(waiting)
        first, more = groups[0][0], f" and {len(groups) - 1} more" * (len(groups) > 1)
        number = len(self.rounds[first.contest.key]) + 1
        self._report(f"round {number} of {first.contest.task.case}{more}")
        cells = [[self._open(lineup, *one) for one in group] for lineup, group in groups]
        everyone = [cell for group in cells for cell in group]
        self._first_calls.make(everyone)
        for cell in everyone:
            cell.warm_up(self._rules.budget_s)
        # Half, since a second round takes far less than the first, which set the pace.
        hurries = self._hurries((self._needed_s() or 0) / 2)
        for (lineup, group), its_cells in zip(groups, cells):
            # Not where groups are linked by an anchor, which needs its turns.
            if hurries and not lineup.earlier and len(group) == len(lineup.efforts):
                heats.spare_the_hopeless(its_cells)
        taken = (heat for one, _ in groups for its in one.results.values() for heat in its.heats)
        warning = heats.run_heats(cells, first_heat=max(taken, default=-1) + 1)
        for (lineup, group), its_cells in zip(groups, cells):
            imported = self._references[lineup.contest.key].imported
            for (entrant, _), cell in zip(group, its_cells):
                result = cell.finish(self._gpu_warnings.get(entrant.device) or warning)
                result = dataclasses.replace(result, imported={**imported, **result.imported})
                lineup.record(entrant, result, in_company=len(everyone) > 1)
            heats.close(its_cells)
            self._cells_raced += len(group)
            self._cells_owed -= len(group)
            if not lineup.waiting:
                yield lineup

    def _next_rotation(self, waiting: Sequence[Lineup]) -> list[_Group]:
        room = max(_GROUP_BYTES, _GROUP_SHARE * self._free_bytes)
        spare = min(_ROTATION_BYTES, system.memory_limit(self._rules.memory_bytes) / 8)
        groups: list[_Group] = []
        for lineup in waiting[:_MOST_IN_ROTATION]:
            group = lineup.next_group(min(room, self._free_bytes), self._free_bytes)
            has_reference = self._has_reference(lineup)
            if groups and (lineup.bytes_of(group) > spare or lineup.crowded or not has_reference):
                continue
            if lineup.crowded:
                self._pool.end()  # an idle worker may be keeping what its last case took
            held = [worker for _, its in groups for _, worker in its]
            if workers := self._pool.take(group, held, len(waiting)):
                spare = 0 if lineup.crowded else spare - lineup.bytes_of(group)
                lineup.started_at = lineup.started_at if lineup.results else time.time()
                groups.append((lineup, list(zip(group, workers))))
        return groups

    def _open(self, lineup: Lineup, entrant: Entrant, worker: Worker) -> heats.Cell:
        task, its_effort = lineup.contest.task, lineup.efforts[entrant.key]
        name = f"{file_name(entrant)}.{lineup.contest.key}"
        log, kept = self._folders.logs / "cells" / f"{name}.log", self._folders.scratch / name
        order: dict[str, Any] = {"do": "prepare", "case": vars(task.case), "source": task.source}
        order.update(self._folders.files(lineup.contest), variant=vars(entrant.variant))
        if its_effort.times_first_call:
            shutil.rmtree(kept, ignore_errors=True)
        order.update(scratch=str(kept), keeps_compiled=not self._rules.rounds)
        order.update(gpu_cache=self._rules.gpu_cache)
        has_code = any(file.is_file() for file in kept.rglob("*"))
        process = worker.open(task, log, self._rules.timeout_s, compiles=not has_code)
        gpu = self._gpus.get(entrant.device)
        return heats.Cell(entrant, process, order, its_effort, Sensors(gpu.uuid) if gpu else None)

    def _add_round(self, lineup: Lineup) -> tuple[Contest, Round]:
        rounds = self.rounds[lineup.contest.key]
        series, number = (rounds[-1].series, rounds[-1].number) if rounds else (time.time_ns(), 0)
        rounds.append(Round(series, number + 1, lineup.results, lineup.started_at, time.time()))
        contest = lineup.contest
        is_open = self._owed(contest) or standings.contenders(contest, rounds, self._rules)
        (self._decided.discard if is_open else self._decided.add)(contest.key)
        return contest, rounds[-1]

    def _report(self, doing: str) -> None:
        self._watch(Progress(len(self._decided), doing, self._needed_s(), self._allowed_s()))
