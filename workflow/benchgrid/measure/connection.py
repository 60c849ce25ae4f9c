"""A worker's process, as its supervisor sees it: how it is started, spoken to and ended."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import select
import signal
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Mapping, Sequence

from benchgrid import launch
from benchgrid.measure import system

_THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "MKL_NUM_THREADS"),
    *("BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS"),
)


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


class Connection:
    def __init__(self, how: Launch, log: Path) -> None:
        def pin() -> None:
            # The one limit that every framework obeys: JAX ignores all thread variables.
            if hasattr(os, "sched_setaffinity"):
                os.sched_setaffinity(0, system.usable_cpus()[: how.threads])

        their_requests, requests = os.pipe()
        self._replies, their_replies = os.pipe()
        self._requests, self._unread = os.fdopen(requests, "wb"), b""
        ends = (their_requests, their_replies)
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [how.python, launch.__file__, "benchgrid.measure.worker", *map(str, ends)],
                env=how.environ(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=ends,
                start_new_session=True,  # so that Ctrl-C is not taken for a crash of the cell
                preexec_fn=pin,
            )
        self.pid = self._process.pid
        for end in ends:
            os.close(end)
        self.send(
            {"service": how.service, "arguments": how.arguments, "user_files": list(how.user_files)}
        )

    def send(self, message: Mapping[str, Any]) -> None:
        with contextlib.suppress(BrokenPipeError):  # `receive` finds out
            self._requests.write(json.dumps(message).encode() + b"\n")
            self._requests.flush()

    def receive(self, patience_s: float) -> dict[str, Any] | None:
        """The next message, if it comes in time. Raises EOFError once the worker has died."""
        while b"\n" not in self._unread:
            if not select.select([self._replies], [], [], patience_s)[0]:
                return None
            received = os.read(self._replies, 1 << 20)
            if not received:
                raise EOFError
            self._unread += received
        line, _, self._unread = self._unread.partition(b"\n")
        message: dict[str, Any] = json.loads(line)
        return message

    def close(self) -> int:
        """End the worker and all that it started. Returns its exit code."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        code = self._process.wait()
        # The pipe closes once a killed child, which may hold much memory, has really gone.
        while select.select([self._replies], [], [], 10)[0] and os.read(self._replies, 1 << 20):
            pass
        os.close(self._replies)
        with contextlib.suppress(BrokenPipeError):
            self._requests.close()
        return code
