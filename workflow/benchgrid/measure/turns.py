"""A group of cells in children of one worker. They set up side by side, and then take turns.

A machine's speed wanders from one tenth of a second to the next. A cell that samples in several
short turns meets more of its moods than one that samples in one stretch.
"""

from __future__ import annotations

import mmap
import os
import signal
import time
from typing import Any, Callable, Optional, Sequence

from benchgrid.measure.system import busy_seconds, die_with_parent

# Returns at the cell's next turn. None for a cell that has no company.
Pause = Optional[Callable[[], None]]


class Turns:
    """Tells `report` whenever a cell starts to run, and whenever it halts."""

    def __init__(self, report: Callable[[dict[str, Any]], None]) -> None:
        self._report = report
        self._pids: list[int] = []
        self._cpu_s: dict[int, float] = {}
        # Shared with the children: one more than the number of the cell whose turn it is.
        self._whose = mmap.mmap(-1, 1)

    def run_here(self, work: Callable[[Pause], None]) -> None:
        self._tell(0, pid=os.getpid())
        work(None)
        self._tell(0, exit=0)

    def start(self, works: Sequence[Callable[[Pause], None]], at_once: int) -> None:
        """Fork for each, and return once all have paused or ended."""
        self._pids, self._cpu_s, self._whose[0] = [], {}, 0
        running: set[int] = set()
        while running or len(self._pids) < len(works):
            number = len(self._pids)
            if number < len(works) and len(running) < at_once:
                self._pids.append(self._fork(works[number], number, len(works) == 1))
                running.add(self._pids[-1])
                self._tell(number, pid=self._pids[-1])
                continue
            pid, status, usage = os.wait4(-1, os.WUNTRACED)
            if pid in running:
                running.remove(pid)
                self._halted(pid, status, usage)
            elif pid in self._pids and not os.WIFSTOPPED(status):
                self._halted(pid, status, usage)

    def give(self, number: int) -> None:
        """Let one cell run until it pauses or ends."""
        pid, self._whose[0] = self._pids[number], number + 1
        self._tell(number, pid=pid)
        os.kill(pid, signal.SIGCONT)
        self._halted(*os.wait4(pid, os.WUNTRACED))

    def _fork(self, work: Callable[[Pause], None], number: int, alone: bool) -> int:
        def pause() -> None:
            self._whose[0] = 0
            while self._whose[0] != number + 1:  # a scheduler that resumes a job wakes us all
                # Stopped, since the idle threads of a process that merely waits would spin on.
                os.kill(os.getpid(), signal.SIGSTOP)

        pid = os.fork()
        if pid == 0:
            try:
                die_with_parent(signal.SIGKILL)
                work(None if alone else pause)
            finally:
                os._exit(0)
        return pid

    def _halted(self, pid: int, status: int, usage: Any) -> None:
        self._cpu_s[pid] = usage.ru_utime + usage.ru_stime
        code = None
        if not os.WIFSTOPPED(status):
            code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        self._tell(self._pids.index(pid), exit=code)

    def _tell(self, number: int, **news: int | None) -> None:
        others_s = busy_seconds() - time.process_time() - sum(self._cpu_s.values())
        self._report({"cell": number, "others_s": others_s, **news})
