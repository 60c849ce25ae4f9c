"""How a command ends when the user, the input or the disk stops it: one message, no traceback."""

from __future__ import annotations

import contextlib
import errno
import signal
import sys
from typing import Iterator

from benchgrid.errors import UserError

_RESUME = "Finished measurements are kept, and the same command resumes."


@contextlib.contextmanager
def explained(catch_sigterm: bool = True) -> Iterator[None]:
    if catch_sigterm:
        # As an exception, so that workers are stopped and partial files removed on the way out.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except UserError as error:
        _leave(str(error), 2)
    except KeyboardInterrupt:
        _leave(f"Interrupted. {_RESUME}", 130)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            _leave(f"The disk is full. Free some space. {_RESUME}", 1)
        if error.filename is None:
            raise
        _leave(f"{error.filename}: {error.strerror}. Correct that, and run the command again.", 1)


def _leave(message: str, code: int) -> None:
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr, flush=True)
    sys.exit(code)
