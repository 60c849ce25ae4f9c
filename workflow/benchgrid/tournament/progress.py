"""The one line that says how far a tournament has come."""

from __future__ import annotations

import contextlib
import math
import shutil
import sys
import time
from dataclasses import dataclass

CLEAR_LINE = "\r\x1b[K"
# A terminal's line is rewritten in place. A file gets a new one now and then.
_REWRITE_S, _NEW_LINE_S = 0.25, 15
_NOTEBOOK_COLUMNS = 100


@dataclass(frozen=True)
class Progress:
    decided: int
    contests: int
    doing: str
    # For the rounds that are certain to come, once the pace is known, and for any others.
    needed_s: float | None
    allowed_s: float
    is_timing: bool = False

    def __str__(self) -> str:
        left = ""
        if self.needed_s is not None:
            least, most = duration(self.needed_s), duration(max(self.needed_s, self.allowed_s))
            left = f", about {least} left" if least == most else f", {least} to {most} left"
        line = f"{self.decided}/{self.contests} contests settled{left}: {self.doing}"
        return "".join(letter if letter.isprintable() else " " for letter in line)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} hours"


class ProgressLine(contextlib.AbstractContextManager["ProgressLine"]):
    """Shows progress in a terminal, a notebook or a log, and takes its line away at the end."""

    def __init__(self, logs_at_once: bool = False) -> None:
        """Unless it `logs_at_once`, a short run leaves nothing in a log."""
        self._in_notebook = type(sys.stdout).__module__.startswith("ipykernel")
        self._rewrites = self._in_notebook or sys.stderr.isatty()
        self._shown_at = -math.inf if self._rewrites or logs_at_once else time.monotonic()
        self._is_showing = False

    def __call__(self, progress: Progress) -> None:
        if time.monotonic() - self._shown_at >= (_REWRITE_S if self._rewrites else _NEW_LINE_S):
            self._write(str(progress))
            self._shown_at, self._is_showing = time.monotonic(), self._rewrites

    def __exit__(self, *_: object) -> None:
        self.clear()

    def clear(self) -> None:
        if self._is_showing:
            self._write("")
            self._is_showing = False

    def _write(self, text: str) -> None:
        with contextlib.suppress(OSError):  # nobody is reading any more
            if self._in_notebook:
                print(f"\r{text:<{_NOTEBOOK_COLUMNS}.{_NOTEBOOK_COLUMNS}}", end="\r", flush=True)
            elif self._rewrites:
                # The cursor goes back, so that any other message writes over the line.
                text = text[: shutil.get_terminal_size().columns - 1]
                print(CLEAR_LINE + text, end="\r", file=sys.stderr, flush=True)
            else:
                print(text, file=sys.stderr, flush=True)
