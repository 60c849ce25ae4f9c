"""Child processes that end when this one does, even by kill -9.

A watcher waits for the end of a pipe that only this process holds, and the kernel closes that pipe
however we end. The watcher is this file, run by path, so it imports nothing of benchgrid.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
from typing import Any, Iterator, Sequence


@contextlib.contextmanager
def tethered(
    command: Sequence[str], gently: bool = False, **options: Any
) -> Iterator[subprocess.Popen[Any]]:
    """Start a command in a session of its own, all of which is killed when the block or we end.

    With `gently`, it shares our terminal, gets SIGTERM, and must stop its own children. The options
    are those of Popen, but each standard stream defaults to nothing.
    """
    streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    watching = [sys.executable, "-I", "-S", __file__, "terminate" if gently else "kill"]
    piped = {**streams, "stdin": subprocess.PIPE}
    with subprocess.Popen(watching, start_new_session=True, **piped) as watcher:
        assert watcher.stdin
        process = subprocess.Popen(command, start_new_session=not gently, **{**streams, **options})
        try:
            os.write(watcher.stdin.fileno(), b"%d\n" % process.pid)
            yield process
        finally:
            # We do not leave this to the watcher, whose pipe a fork of ours may still hold.
            if gently:
                process.terminate()
            else:
                _kill_session(process.pid)
            watcher.kill()
            process.communicate()


def _kill_session(leader: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    # Ninja gives each compiler a process group of its own.
    for name in os.listdir("/proc") if os.path.isdir("/proc") else ():
        with contextlib.suppress(OSError, ValueError):
            if os.getsid(int(name)) == leader:
                os.kill(int(name), signal.SIGKILL)


if __name__ == "__main__":
    for pid in map(int, sys.stdin.read().split()):
        if sys.argv[1] == "terminate":
            os.kill(pid, signal.SIGTERM)
        else:
            _kill_session(pid)
