"""Usage: python sweep_up.py NAME=VALUE   the janitor's own process. See janitor.py.

When its input ends, it signals the processes that were named there, kills every process with that
variable, and then removes the folders. It imports nothing of benchgrid, so that it starts at once.
"""

import contextlib
import glob
import json
import os
import shutil
import signal
import sys
import time

# Processes can fork while they are being killed, and a large one takes a moment to end.
_MOST_PASSES, _PASS_S = 100, 0.02


def _marked(mark: bytes) -> list[int]:
    found = []
    for path in glob.glob("/proc/[0-9]*/environ"):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            if mark in file.read().split(b"\0"):
                found.append(int(path.split("/")[2]))
    return found


def main(mark: str) -> None:
    signals, folders = {}, []
    for kind, what in map(json.loads, sys.stdin):
        if kind == "done":
            break
        if kind == "folder":
            folders.append(what)
        elif kind == "signal":
            signals[what[0]] = what[1]
        else:
            signals.pop(what, None)
    for target, number in signals.items():
        with contextlib.suppress(OSError):
            os.kill(target, number)
    for _ in range(_MOST_PASSES):
        if not (left := _marked(mark.encode())):
            break
        for pid in left:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(_PASS_S)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
