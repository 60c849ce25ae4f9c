"""Runs requests in a worker, and turns a crash, a hang or exhausted memory into a status."""

from __future__ import annotations

import contextlib
import math
import os
import signal
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence

from benchgrid.cells import Status
from benchgrid.measure import system
from benchgrid.measure.connection import Connection, Launch

# Importing TensorFlow from a cold network file system can take minutes.
START_TIMEOUT_S = 600
_POLL_S = 0.05
_HAS_LOG = (Status.CRASHED, Status.TIMEOUT, Status.OUT_OF_MEMORY)
_LARGEST_GROUP, _GROUP_BYTES = 16, 3 * 2**30
_DISTURBED = "another process was using the same CPUs; stop it, and run again with --forceall"


@dataclass(frozen=True)
class Request:
    content: Mapping[str, Any]
    # Kept only if the outcome names it.
    log: Path
    # Roughly the memory that it needs. Without that, it runs alone.
    bytes: float = math.inf


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str | None = None
    values: dict[str, Any] = field(default_factory=dict)


@dataclass
class _Cell:
    """A request in a running group. Times are those of `time.monotonic`."""

    log: Path
    started_at: float = field(default_factory=time.time)
    pid: int = 0
    turns: int = 0
    spent_s: float = 0.0
    running_since: float | None = None
    # When its first turn began, and the CPU time that other programs had used by then.
    watched_since: tuple[float, float] = (0.0, 0.0)
    reply: dict[str, Any] | None = None
    outcome: Outcome | None = None


class Supervisor:
    """A context manager. The worker starts with the first request, and again after it has died."""

    def __init__(self, how: Launch) -> None:
        self.how = how
        # A margin, because memory can grow between two looks at it.
        self.memory_limit = how.memory_bytes or int(0.8 * system.available_memory_bytes())
        self.facts: dict[str, Any] = {}
        self._worker: Connection | None = None
        self._cannot_start: Outcome | None = None
        self._forks, self._kills_before = False, 0

    def __enter__(self) -> Supervisor:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def run(self, content: Mapping[str, Any], timeout_s: float, log: Path) -> Outcome:
        [(_, outcome)] = self.run_all([Request(content, log)], timeout_s)
        return outcome

    def run_all(
        self, requests: Sequence[Request], timeout_s: float
    ) -> Iterator[tuple[int, Outcome]]:
        """Each request's position and outcome, as it finishes. No cell is timed meanwhile."""
        pending = {position: request.bytes for position, request in enumerate(requests)}
        for folder in {request.log.parent for request in requests}:
            folder.mkdir(parents=True, exist_ok=True)
        while pending:
            if self._worker is None and self._cannot_start is None:
                self._cannot_start = self._start(requests[next(iter(pending))].log)
            if self._cannot_start is not None:
                yield from ((position, self._cannot_start) for position in pending)
                return
            group = self._next_group(pending)
            for number, outcome in self._run_group([requests[one] for one in group], timeout_s):
                if outcome is None:
                    pending[group[number]] = math.inf
                else:
                    del pending[group[number]]
                    yield group[number], outcome

    def _next_group(self, pending: Mapping[int, float]) -> list[int]:
        most = math.ceil(len(pending) / math.ceil(len(pending) / _LARGEST_GROUP))
        room, group = min(_GROUP_BYTES, self.memory_limit / 4) * self._forks, list[int]()
        for position, needed in pending.items():
            if not group or (needed <= room and len(group) < most):
                group.append(position)
                room -= needed
        return group

    def _start(self, log: Path) -> Outcome | None:
        self._worker = Connection(self.how, log)
        try:
            reply = self._worker.receive(START_TIMEOUT_S)
            cause = f"still starting after {START_TIMEOUT_S} s"
        except EOFError:
            reply, cause = None, str(self._died(self._stop()).reason)
        if reply is None:
            last_words = log.read_text(errors="replace").strip().rpartition("\n")[2][:300]
            reply = {"status": Status.UNAVAILABLE, "reason": f"{cause}: {last_words}".rstrip(": ")}
        if reply["status"] == Status.OK:
            self.facts, self._forks = reply["facts"], reply["forks"]
            return None
        self._stop()
        if reply["status"] != Status.UNAVAILABLE:
            return Outcome(Status(reply["status"]), reply["reason"])
        return Outcome(
            Status.UNAVAILABLE, f"the framework did not load: {reply['reason']} (log: {log})"
        )

    def _run_group(
        self, requests: Sequence[Request], timeout_s: float
    ) -> Iterator[tuple[int, Outcome | None]]:
        """None for a cell that its company may have harmed, and that must run again alone.

        Those that are left when the worker has to be stopped get no answer.
        """
        assert self._worker is not None
        self._kills_before = _kernel_memory_kills()
        group = [{**request.content, "log": str(request.log)} for request in requests]
        self._worker.send({"group": group, "at_once": self.how.threads})
        cells = {number: _Cell(request.log) for number, request in enumerate(requests)}
        turn = -1
        while cells and self._worker:
            if all(cell.turns and cell.running_since is None for cell in cells.values()):
                turn = min((number for number in cells if number > turn), default=min(cells))
                self._worker.send({"turn": turn})
            harmed = self._await_halt(cells, timeout_s)
            for number, cell in list(cells.items()):
                if cell.outcome is not None:
                    del cells[number]
                    crowded = harmed or cell.outcome.status is Status.OUT_OF_MEMORY
                    yield number, None if crowded and len(group) > 1 else _logged(cell)

    def _await_halt(self, cells: Mapping[int, _Cell], timeout_s: float) -> bool:
        """Until a cell pauses, ends or is ended. Returns whether the worker itself failed."""
        assert self._worker is not None
        deadline = time.monotonic() + START_TIMEOUT_S
        while True:
            try:
                message = self._worker.receive(_POLL_S)
            except EOFError:
                failure = self._died(self._stop())
                break
            running = [cell for cell in cells.values() if cell.running_since is not None]
            if message is not None:
                if self._note(cells[message["cell"]], message):
                    return False
            elif any(self._stop_if_over_limit(cell, timeout_s) for cell in running):
                return False
            elif not running and time.monotonic() > deadline:
                self._stop()
                failure = Outcome(Status.TIMEOUT, f"still importing after {START_TIMEOUT_S} s")
                break
        for cell in cells.values():
            cell.outcome = failure
        return True

    def _note(self, cell: _Cell, message: Mapping[str, Any]) -> bool:
        """Returns whether the message says that the cell has halted."""
        now = time.monotonic()
        if "reply" in message:
            cell.reply = message["reply"]
        elif "pid" in message:
            cell.pid, cell.running_since, cell.turns = message["pid"], now, cell.turns + 1
            if cell.turns <= 2:  # the first is only for setting up, unless the cell is alone
                cell.watched_since = now, message["others_s"]
        else:
            cell.spent_s += now - (cell.running_since or now)
            cell.running_since = None
            if message["exit"] is not None:
                cell.outcome = self._ended(cell, message["exit"], message["others_s"])
        return "exit" in message

    def _ended(self, cell: _Cell, code: int, others_s: float) -> Outcome:
        if cell.reply is None:
            return self._died(code)
        status, reason = Status(cell.reply.pop("status")), cell.reply.pop("reason", None)
        if status in _HAS_LOG and not self._forks:
            self._stop()  # the cell ran in the worker itself, whose state is now unknown
        since, others_before_s = cell.watched_since
        # The kernel counts in ticks of 10 ms, so a few of them prove nothing.
        disturbed = others_s - others_before_s > max(0.035, 0.25 * (time.monotonic() - since))
        warning = _DISTURBED if disturbed and status is Status.OK else None
        return Outcome(
            status, reason, {**cell.reply, "started_at": cell.started_at, "warning": warning}
        )

    def _stop_if_over_limit(self, cell: _Cell, timeout_s: float) -> bool:
        assert cell.running_since is not None
        memory = system.kernel_table(f"/proc/{cell.pid}/status")
        if cell.spent_s + time.monotonic() - cell.running_since > timeout_s:
            with contextlib.suppress(ProcessLookupError):
                os.kill(cell.pid, signal.SIGUSR1)  # it logs its stack
            time.sleep(0.1)
            reason = f"still running after {timeout_s:g} s; timeout_s sets the limit"
            cell.outcome = Outcome(Status.TIMEOUT, reason)
        elif sum(memory.get(n, 0) for n in ("RssAnon", "RssShmem", "VmSwap")) > self.memory_limit:
            reason = f"stopped on passing {self.memory_limit / 2**30:.3g} GiB of memory"
            cell.outcome = Outcome(Status.OUT_OF_MEMORY, reason)
        else:
            return False
        # The whole worker, since the cell may have started processes that would disturb the next.
        self._stop()
        return True

    def _died(self, code: int) -> Outcome:
        if code == -signal.SIGKILL and _kernel_memory_kills() > self._kills_before:
            return Outcome(Status.OUT_OF_MEMORY, "killed by the kernel for lack of memory")
        if code in (-signal.SIGTERM, -signal.SIGINT, -signal.SIGKILL):
            # A scheduler signals every process of a job. Ours is then on its way, and the cell,
            # which did nothing wrong, must not be recorded.
            time.sleep(1)
        if code < 0:
            return Outcome(Status.CRASHED, f"killed by {signal.Signals(-code).name}")
        return Outcome(Status.CRASHED, f"the process exited with status {code} and no result")

    def _stop(self) -> int:
        worker, self._worker = self._worker, None
        return worker.close() if worker else 0


def _logged(cell: _Cell) -> Outcome:
    assert cell.outcome is not None
    if cell.outcome.status in _HAS_LOG:
        return Outcome(cell.outcome.status, f"{cell.outcome.reason} (log: {cell.log})")
    cell.log.unlink()
    return cell.outcome


def _kernel_memory_kills() -> int:
    return system.kernel_table("/proc/vmstat").get("oom_kill", 0)
