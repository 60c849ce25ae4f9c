"""Runs requests in a worker, and turns a crash, a hang or exhausted memory into a status."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import select
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Mapping, Sequence

from benchgrid import launch
from benchgrid.cells import Status
from benchgrid.measure import system

# Importing TensorFlow from a cold network file system can take minutes.
START_TIMEOUT_S = 600
_POLL_S = 0.05
_THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "MKL_NUM_THREADS"),
    *("BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS"),
)
_HAS_LOG = (Status.CRASHED, Status.TIMEOUT, Status.OUT_OF_MEMORY)


@dataclass(frozen=True)
class Outcome:
    status: Status
    reason: str | None = None
    values: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Launch:
    """How to start a worker."""

    # "module:Class", made with `arguments`.
    service: str
    arguments: Mapping[str, Any]
    threads: int
    python: str = sys.executable
    # On top of the supervisor's own. None removes one; "{threads}" stands for the thread count.
    variables: Mapping[str, str | None] = field(default_factory=dict)
    memory_bytes: int | None = None
    # Plugins, whose line is named when an exception passes through them.
    user_files: Sequence[str] = ()

    def environ(self) -> dict[str, str]:
        merged = {**os.environ, **dict.fromkeys(_THREAD_VARIABLES, "{threads}"), **self.variables}
        spare = importlib.util.find_spec("threadpoolctl")
        merged[launch.SPARE_THREADPOOLCTL] = spare.origin if spare else None
        return {
            name: value.replace("{threads}", str(self.threads))
            for name, value in merged.items()
            if value is not None
        }


class _Stopped(Exception):
    def __init__(self, status: Status, reason: str) -> None:
        self.outcome = Outcome(status, reason)


class Supervisor:
    """A context manager. The worker starts with the first request, and again after it has died."""

    def __init__(self, how: Launch) -> None:
        self.how = how
        # A margin, because memory can grow between two looks at it.
        self.memory_limit = how.memory_bytes or int(0.8 * system.available_memory_bytes())
        self.facts: dict[str, Any] = {}
        self._process: subprocess.Popen[bytes] | None = None
        self._cannot_start: Outcome | None = None
        self._cell_pid = self._kills_before = 0

    def __enter__(self) -> Supervisor:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def run(self, request: Mapping[str, Any], timeout_s: float, log: Path) -> Outcome:
        """Answer one request. The log is kept only if the outcome names it."""
        log.parent.mkdir(parents=True, exist_ok=True)
        if self._process is None and self._cannot_start is None:
            self._cannot_start = self._start(log)
        if self._cannot_start is not None:
            return self._cannot_start
        try:
            outcome = self._ask({**request, "log": str(log)}, timeout_s)
        except _Stopped as stopped:
            outcome = stopped.outcome
        if outcome.status in _HAS_LOG:
            if self._process and self._cell_pid == self._process.pid:
                self._stop()  # the cell ran in the worker itself, whose state is now unknown
            return Outcome(outcome.status, f"{outcome.reason} (log: {log})")
        log.unlink()
        return outcome

    def _start(self, log: Path) -> Outcome | None:
        their_requests, requests = os.pipe()
        self._replies, their_replies = os.pipe()
        self._requests, self._unread = os.fdopen(requests, "wb"), b""
        ends = (their_requests, their_replies)
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [self.how.python, launch.__file__, "benchgrid.measure.worker", *map(str, ends)],
                env=self.how.environ(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=ends,
                start_new_session=True,  # so that Ctrl-C is not taken for a crash of the cell
                preexec_fn=self._pin,
            )
        for end in ends:
            os.close(end)
        self._cell_pid = self._process.pid
        setup = {"service": self.how.service, "arguments": self.how.arguments}
        try:
            self._send({**setup, "user_files": list(self.how.user_files)})
            reply = self._receive(time.monotonic() + START_TIMEOUT_S, START_TIMEOUT_S)
        except _Stopped as stopped:
            last_words = log.read_text(errors="replace").strip().rpartition("\n")[2][:300]
            reason = f"{stopped.outcome.reason}: {last_words}".rstrip(": ")
            reply = {"status": Status.UNAVAILABLE, "reason": reason}
        if reply["status"] == Status.OK:
            self.facts = reply["facts"]
            return None
        self._stop()
        if reply["status"] != Status.UNAVAILABLE:
            return Outcome(Status(reply["status"]), reply["reason"])
        return Outcome(
            Status.UNAVAILABLE, f"the framework did not load: {reply['reason']} (log: {log})"
        )

    def _pin(self) -> None:
        # The one limit that every framework obeys: JAX ignores all thread variables.
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, system.usable_cpus()[: self.how.threads])

    def _ask(self, request: Mapping[str, Any], timeout_s: float) -> Outcome:
        assert self._process is not None
        self._cell_pid = self._process.pid
        self._kills_before = _kernel_memory_kills()
        self._send(request)
        message = self._receive(time.monotonic() + START_TIMEOUT_S, START_TIMEOUT_S)
        self._cell_pid = message.get("pid", self._cell_pid)
        deadline = time.monotonic() + timeout_s
        reply = None
        while "exit" not in message:
            message = self._receive(deadline, timeout_s)
            reply = message if "status" in message else reply
        if reply is None:
            raise self._died(message["exit"])
        return Outcome(Status(reply.pop("status")), reply.pop("reason", None), reply)

    def _send(self, message: Mapping[str, Any]) -> None:
        with contextlib.suppress(BrokenPipeError):  # `_receive` finds out why
            self._requests.write(json.dumps(message).encode() + b"\n")
            self._requests.flush()

    def _receive(self, deadline: float, timeout_s: float) -> dict[str, Any]:
        while b"\n" not in self._unread:
            if time.monotonic() > deadline:
                self._kill_cell(show_stack=True)
                raise _Stopped(
                    Status.TIMEOUT, f"still running after {timeout_s:g} s; timeout_s sets the limit"
                )
            if select.select([self._replies], [], [], _POLL_S)[0]:
                received = os.read(self._replies, 1 << 20)
                if not received:
                    raise self._died(self._stop())
                self._unread += received
            elif self._held_bytes() > self.memory_limit:
                self._kill_cell(show_stack=False)
                raise _Stopped(
                    Status.OUT_OF_MEMORY,
                    f"stopped on passing {self.memory_limit / 2**30:.3g} GiB of memory",
                )
        line, _, self._unread = self._unread.partition(b"\n")
        message: dict[str, Any] = json.loads(line)
        return message

    def _held_bytes(self) -> int:
        status = system.kernel_table(f"/proc/{self._cell_pid}/status")
        return sum(status.get(part, 0) for part in ("RssAnon", "RssShmem", "VmSwap"))

    def _kill_cell(self, show_stack: bool) -> None:
        if show_stack:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._cell_pid, signal.SIGUSR1)
            time.sleep(0.1)
        # The whole group, since the cell may have started processes that would disturb the next.
        self._stop()

    def _died(self, code: int) -> _Stopped:
        if code == -signal.SIGKILL and _kernel_memory_kills() > self._kills_before:
            return _Stopped(Status.OUT_OF_MEMORY, "killed by the kernel for lack of memory")
        if code in (-signal.SIGTERM, -signal.SIGINT, -signal.SIGKILL):
            # A scheduler signals every process of a job. Ours is then on its way, and the cell,
            # which did nothing wrong, must not be recorded.
            time.sleep(1)
        if code < 0:
            return _Stopped(Status.CRASHED, f"killed by {signal.Signals(-code).name}")
        return _Stopped(Status.CRASHED, f"the process exited with status {code} and no result")

    def _stop(self) -> int:
        if self._process is None:
            return 0
        process, self._process = self._process, None
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        code = process.wait()
        # The pipe closes once a killed child, which may hold much memory, has really gone.
        while select.select([self._replies], [], [], 10)[0] and os.read(self._replies, 1 << 20):
            pass
        os.close(self._replies)
        with contextlib.suppress(BrokenPipeError):
            self._requests.close()
        return code


def _kernel_memory_kills() -> int:
    return system.kernel_table("/proc/vmstat").get("oom_kill", 0)
