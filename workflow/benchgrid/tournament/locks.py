"""Locks that the kernel releases when their holder dies, so that kill -9 leaves none behind."""

from __future__ import annotations

import contextlib
import fcntl
import logging
import os
import tempfile
from typing import Iterator

from benchgrid.cleanup.scratch import remove_abandoned_folders
from benchgrid.model.errors import UserError


def claim_run_folder() -> None:
    """Hold the working directory until this process ends."""
    remove_abandoned_folders()
    try:
        fcntl.flock(os.open(".", os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UserError(
            f"Another run is using {os.getcwd()}. Wait for it, or choose another --directory."
        ) from None
    except OSError:
        return  # some network file systems have no locks


@contextlib.contextmanager
def machine_to_ourselves() -> Iterator[None]:
    """Keeps apart the timed jobs of separate runs, of which Snakemake knows nothing."""
    path = os.path.join(tempfile.gettempdir(), f"benchgrid-timing-{os.getuid()}.lock")
    lock = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            logging.getLogger(__name__).warning(
                "Waiting for another run's timed job on this machine to finish"
            )
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)
