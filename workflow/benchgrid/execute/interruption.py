"""Making Snakemake's own process stop on SIGTERM as on Ctrl-C: at once, and with one message."""

from __future__ import annotations

import atexit
import contextlib
import logging
import signal
import sys
import threading
import time
from typing import Any

import psutil

from benchgrid.execute.exits import INTERRUPTED

STAGES = "benchgrid.execute.stages"
_LOOK_S = 0.1
_interrupted = threading.Event()


def stop_on_signals() -> None:
    """Snakemake's scheduler sets a handler that waits for its jobs, so call this after it too."""
    for number in (signal.SIGINT, signal.SIGTERM):
        # A shell's background job is meant to ignore Ctrl-C.
        if number == signal.SIGTERM or signal.getsignal(number) is not signal.SIG_IGN:
            with contextlib.suppress(ValueError):  # a caller's thread cannot have signals
                signal.signal(number, _interrupt)


def _interrupt(number: int, _: object) -> None:
    if not _interrupted.is_set():
        _interrupted.set()
        # Snakemake would report each stopped job as an error.
        logging.disable(logging.ERROR)
        sys.excepthook = _without_interruptions
        atexit.register(_say_so)
        threading.Thread(target=_stop_stages, daemon=True).start()
    elif number == signal.SIGTERM:
        return  # `timeout` sends it twice, and the second must not cut the cancelling short
    raise KeyboardInterrupt


def _stop_stages() -> None:
    """The signal may have come to us alone. It repeats, since a job may be about to start."""
    while True:
        for child in psutil.Process().children():
            with contextlib.suppress(psutil.Error):
                if STAGES in child.cmdline():
                    child.terminate()
        time.sleep(_LOOK_S)


def _without_interruptions(kind: type[BaseException], *details: Any) -> None:
    if not issubclass(kind, KeyboardInterrupt):
        sys.__excepthook__(kind, *details)


def _say_so() -> None:
    with contextlib.suppress(OSError):  # nobody is reading any more
        print(INTERRUPTED, file=sys.stderr, flush=True)
