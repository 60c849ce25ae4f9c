"""The progress of a whole run, from what its timed jobs last wrote, wherever those are running."""

from __future__ import annotations

import threading
import time

from benchgrid.model.locations import Attempt
from benchgrid.model.records import read_record
from benchgrid.plan.schedule import Schedule
from benchgrid.tournament.progress import Progress, ProgressLine

_LOOK_S = 1


def whole_progress(schedule: Schedule) -> Progress | None:
    """None unless a timed job is at work."""
    attempt, doing = Attempt(schedule.attempt), None
    undecided, needed_s, most_s = 0, 0.0, 0.0
    for name, shard in schedule.shards.items():
        seen = read_record(attempt.progress / name, Progress)
        is_finished = attempt.shard(shard.node, name).exists()
        if seen:
            undecided += seen.contests - seen.decided
        elif not is_finished:
            undecided += shard.contests
        if not is_finished:
            its_s = shard.seconds if seen is None or seen.needed_s is None else seen.needed_s
            needed_s += its_s
            most_s += max(its_s, seen.allowed_s if seen else shard.time_limit_s)
            doing = seen.doing if seen else doing
    total = sum(shard.contests for shard in schedule.shards.values())
    return Progress(max(total - undecided, 0), total, doing, needed_s, most_s) if doing else None


def show_progress(schedule: Schedule) -> None:
    """From now until this process ends."""

    def keep_showing() -> None:
        line = ProgressLine(logs_at_once=True)
        while True:
            time.sleep(_LOOK_S)
            if progress := whole_progress(schedule):
                line(progress)
            else:
                line.clear()

    threading.Thread(target=keep_showing, daemon=True).start()
