"""Temporary folders that do not pile up, even when their process is ended by kill -9."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import socket
import tempfile
from pathlib import Path
from typing import Iterator

from benchgrid.cleanup.janitor import janitor
from benchgrid.model.files import digest


@contextlib.contextmanager
def temporary_folder(purpose: str, parent: Path | None = None) -> Iterator[Path]:
    """A new folder in `parent`, or among the temporary files, which is removed afterwards.

    A power cut, or a scheduler that kills the janitor too, leaves it. Its process holds a lock on
    it, which is how a later one tells that it was abandoned.
    """
    parent = (parent or Path(tempfile.gettempdir())).absolute()
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned_folders(parent)
    with janitor.hired():
        folder, lock = _locked_folder(purpose, parent)
        janitor.watch_folder(folder)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            os.close(lock)


def remove_abandoned_folders(parent: Path | None = None) -> None:
    for folder in (parent or Path(tempfile.gettempdir())).glob(f"{_prefix()}*"):
        with contextlib.suppress(OSError):  # it is in use, or another process has removed it
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if os.fstat(lock).st_uid == os.getuid():
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder, ignore_errors=True)
            finally:
                os.close(lock)


def _locked_folder(purpose: str, parent: Path) -> tuple[Path, int]:
    # Until it is locked, another process may take it for abandoned.
    while True:
        folder = Path(tempfile.mkdtemp(prefix=f"{_prefix()}{purpose}-", dir=parent))
        with contextlib.suppress(FileNotFoundError):
            lock = os.open(folder, os.O_RDONLY)
            with contextlib.suppress(OSError):  # some network file systems have no locks
                fcntl.flock(lock, fcntl.LOCK_EX)
            if folder.exists():
                return folder, lock
            os.close(lock)


def _prefix() -> str:
    """It names the host, since another host's lock on a shared folder may not be seen here."""
    return f"benchgrid-{digest(socket.gethostname())[:6]}-"
