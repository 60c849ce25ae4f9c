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

from benchgrid.model.files import digest


@contextlib.contextmanager
def temporary_folder(purpose: str) -> Iterator[Path]:
    """Its process holds a lock on it, which is how a later one tells that it was abandoned."""
    remove_abandoned_folders()
    folder, lock = _locked_folder(purpose)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(lock)


def remove_abandoned_folders() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_prefix()}*"):
        with contextlib.suppress(OSError):  # it is in use, or another process has removed it
            lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if os.fstat(lock).st_uid == os.getuid():
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder, ignore_errors=True)
            finally:
                os.close(lock)


def _locked_folder(purpose: str) -> tuple[Path, int]:
    # Until it is locked, another process may take it for abandoned.
    while True:
        folder = Path(tempfile.mkdtemp(prefix=f"{_prefix()}{purpose}-"))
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
