"""The janitor: a small process that reads a pipe from us, and cleans up when the pipe closes.

The kernel closes it however we end.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Iterator

_SCRIPT = Path(__file__).with_name("sweep_up.py")
_VARIABLE = "BENCHGRID_JANITOR"


class _Janitor:
    """Its process lives from the first `hire` to the last `dismiss`."""

    def __init__(self) -> None:
        self._employers, self._lock = 0, threading.Lock()
        # Whatever has this in its environment is ours, even if it has left its process group.
        self.mark: dict[str, str] = {}

    def hire(self) -> None:
        with self._lock:
            if not self._employers:
                self.mark = {_VARIABLE: os.urandom(8).hex()}
                self._process = subprocess.Popen(
                    [sys.executable, "-I", "-S", _SCRIPT, f"{_VARIABLE}={self.mark[_VARIABLE]}"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    bufsize=0,
                    cwd="/",
                    start_new_session=True,  # a signal to our group must not end it
                )
            self._employers += 1

    def dismiss(self) -> None:
        with self._lock:
            self._employers -= 1
            if not self._employers:
                # A fork of ours may still hold the pipe, so closing it is not enough.
                self._tell("done", None)
                self._process.communicate()

    @contextlib.contextmanager
    def hired(self) -> Iterator[None]:
        self.hire()
        try:
            yield
        finally:
            self.dismiss()

    def watch(self, target: int, number: int = signal.SIGKILL) -> None:
        """At the end this process, or with a minus sign this process group, gets that signal."""
        self._tell("signal", [target, number])

    def forget(self, target: int) -> None:
        """Call it before the number can go to some other process."""
        self._tell("ended", target)

    def watch_folder(self, folder: Path) -> None:
        self._tell("folder", str(folder))

    def _tell(self, *message: object) -> None:
        with contextlib.suppress(BrokenPipeError):  # somebody killed it, and we go on without
            self._process.stdin.write(json.dumps(message).encode() + b"\n")  # type: ignore[union-attr]


janitor = _Janitor()
