"""One line for a whole run, from what its timed jobs last wrote, wherever those are running."""

from __future__ import annotations

import contextlib
import shutil
import sys
import threading
import time

from benchgrid.measure.engine import Progress
from benchgrid.model.locations import Attempt
from benchgrid.model.records import read_record
from benchgrid.plan.schedule import Schedule

# A terminal's line is rewritten in place. A file gets a new one now and then.
_LOOK_S, _NEW_LINE_S = 1, 15
CLEAR_LINE = "\r\x1b[K"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} hours"


def progress_line(schedule: Schedule) -> str | None:
    """None unless a timed job is at work."""
    attempt, doing = Attempt(schedule.attempt), None
    decided, needed_s, most_s = 0, 0.0, 0.0
    for name, shard in schedule.shards.items():
        seen = read_record(attempt.progress / name, Progress)
        if attempt.shard(shard.node, name).exists():
            decided += seen.decided if seen else shard.contests
            continue
        its_s = shard.seconds if seen is None or seen.needed_s is None else seen.needed_s
        needed_s += its_s
        most_s += max(its_s, seen.allowed_s if seen else shard.time_limit_s)
        if seen:
            decided, doing = decided + seen.decided, seen.doing
    if doing is None:
        return None
    total = sum(shard.contests for shard in schedule.shards.values())
    least, most = duration(needed_s), duration(most_s)
    left = f"about {least}" if least == most else f"{least} to {most}"
    verb = "done" if schedule.plan.rules.rounds else "decided"
    line = f"{decided}/{total} contests {verb}, {left} left: {doing}"
    return "".join(letter if letter.isprintable() else " " for letter in line)


def show_progress(schedule: Schedule) -> None:
    """From now until this process ends."""

    def keep_showing() -> None:
        shown, shown_at = None, -float("inf")
        with contextlib.suppress(OSError):  # nobody is reading any more
            while True:
                time.sleep(_LOOK_S)
                line = progress_line(schedule)
                if sys.stderr.isatty() and (line or shown):
                    # The cursor goes back, so that any other message writes over the line.
                    text = (line or "")[: shutil.get_terminal_size().columns - 1]
                    print(CLEAR_LINE + text, end="\r", file=sys.stderr, flush=True)
                    shown = line
                elif line and time.monotonic() - shown_at >= _NEW_LINE_S:
                    print(line, file=sys.stderr, flush=True)
                    shown_at = time.monotonic()

    threading.Thread(target=keep_showing, daemon=True).start()
