"""How a command ends when the user, the input or the disk stops it: one message, no traceback."""

from __future__ import annotations

import contextlib
import errno
import logging
import os
import signal
import sys
from typing import Iterator

from benchgrid.model.errors import UserError

_RESUME = "Finished measurements are kept, and the same command resumes."
INTERRUPTED = f"Interrupted. {_RESUME}"


@contextlib.contextmanager
def explained(catch_sigterm: bool = True, if_interrupted: str = INTERRUPTED) -> Iterator[None]:
    if catch_sigterm:
        # As an exception, so that workers are stopped and partial files removed on the way out.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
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
        _leave(f"{error.filename}: {error.strerror}. Correct that, and run the command again.", 1)


def _leave(message: str, code: int) -> None:
    logging.getLogger(__name__).info("%s", message or "Interrupted.")
    with contextlib.suppress(OSError):
        print(message, end="\n" * bool(message), file=sys.stderr, flush=True)
    sys.exit(code)
