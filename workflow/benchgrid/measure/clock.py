"""A clock for time limits, which stands still while this process is stopped, as by Ctrl-Z."""

from __future__ import annotations

import time

_paused_s = 0.0


def seconds() -> float:
    return time.monotonic() - _paused_s


def leave_out(pause_s: float) -> None:
    global _paused_s
    _paused_s += pause_s
