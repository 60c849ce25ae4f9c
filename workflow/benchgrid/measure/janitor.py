"""However this process ends, by kill -9 too, no child of its workers and no scratch folder stays.

The janitor is a small process that reads a pipe from us, and cleans up when the pipe closes.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Iterator

_SCRIPT = Path(__file__).with_name("sweep_up.py")
_VARIABLE, _PREFIX, _OWNED = "BENCHGRID_JANITOR", "benchgrid-scratch-", "owned"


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
                self._process.communicate()

    def watch_group(self, group: int) -> None:
        self._tell("group", group)

    def forget_group(self, group: int) -> None:
        """Before its number can go to some other process."""
        self._tell("ended", group)

    def watch_folder(self, folder: Path) -> None:
        self._tell("folder", str(folder))

    def _tell(self, *message: object) -> None:
        with contextlib.suppress(BrokenPipeError):  # somebody killed it, and we go on without
            self._process.stdin.write(json.dumps(message).encode() + b"\n")  # type: ignore[union-attr]


janitor = _Janitor()


@contextlib.contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new folder in `parent`, or among the temporary files, which is removed afterwards."""
    parent = (parent or Path(tempfile.gettempdir())).absolute()
    parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(parent)
    with contextlib.ExitStack() as undo:
        janitor.hire()
        undo.callback(janitor.dismiss)
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        janitor.watch_folder(folder)
        lock = os.open(folder, os.O_RDONLY)
        undo.callback(os.close, lock)
        undo.callback(shutil.rmtree, folder, ignore_errors=True)
        with contextlib.suppress(OSError):  # some network file systems have no locks
            fcntl.flock(lock, fcntl.LOCK_EX)
            (folder / _OWNED).touch()
        yield folder


def _remove_abandoned(parent: Path) -> None:
    """A power cut, or a scheduler that kills every process, leaves these: owned, but not locked."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):  # it is in use, or another user's
            if (folder / _OWNED).stat().st_uid == os.getuid():
                lock = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)
                finally:
                    os.close(lock)
