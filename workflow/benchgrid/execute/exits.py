"""How a command ends when the user, the input or the disk stops it: one message, no traceback."""

from __future__ import annotations

import contextlib
import errno
import logging
import os
import signal
import sys
from pathlib import Path
from typing import Iterator

from benchgrid.model.errors import UserError

_RESUME = "Finished measurements are kept, and the same command resumes."
INTERRUPTED = f"Interrupted. {_RESUME}"


@contextlib.contextmanager
def explained(catch_sigterm: bool = True, if_interrupted: str = INTERRUPTED) -> Iterator[None]:
    if catch_sigterm:
        _interrupt_on_signals()
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except UserError as error:
        _leave(str(error), 2)
    except KeyboardInterrupt:
        _leave(if_interrupted, 130)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            _leave(f"The disk is full. Free some space. {_RESUME}", 1)
        if error.errno == errno.EFBIG:
            name = error.filename or "A file"
            _leave(f"{name} is larger than `ulimit -f` allows. Raise that limit. {_RESUME}", 1)
        if error.filename is None:
            raise
        if folder := _read_only_folder(error):
            _leave(f"{folder} is read-only. Make it writable, or name another folder.", 2)
        _leave(f"{error.filename}: {error.strerror}. Correct that, and run the command again.", 1)


def _interrupt_on_signals() -> None:
    """As an exception, so that workers are stopped and partial files removed on the way out."""

    def interrupt(*_: object) -> None:
        # A SIGTERM often follows, from Snakemake or a scheduler, and must not cut that short.
        # A child would inherit SIG_IGN, which is why this is a handler that does nothing.
        signal.signal(signal.SIGTERM, lambda *_: None)
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, interrupt)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)


def _read_only_folder(error: OSError) -> Path | None:
    """The folder in which the error's file could not be made, if that is what went wrong."""
    if error.errno not in (errno.EROFS, errno.EACCES, errno.EPERM):
        return None
    path = Path(os.path.abspath(str(error.filename)))
    if os.path.exists(path) and not os.access(path, os.R_OK):
        return None
    folder = next((one for one in path.parents if os.path.exists(one)), path)
    return folder if os.access(folder, os.X_OK) and not os.access(folder, os.W_OK) else None


def _leave(message: str, code: int) -> None:
    logging.getLogger(__name__).info("%s", message or "Interrupted.")
    if message:
        with contextlib.suppress(OSError):
            print(message, file=sys.stderr, flush=True)
    sys.exit(code)
