"""Running a command that must not outlive this process."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
from typing import Any, Iterator, Mapping, Sequence

from benchgrid.cleanup.janitor import janitor


@contextlib.contextmanager
def tethered(
    command: Sequence[str],
    gently: bool = False,
    env: Mapping[str, str] | None = None,
    **options: Any,
) -> Iterator[subprocess.Popen[Any]]:
    """Start a command in a session of its own, all of which is killed when the block or we end.

    With `gently`, it shares our terminal, gets SIGTERM, and must stop its own children. The options
    are those of Popen, but each standard stream defaults to nothing.
    """
    options = {**dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL), **options}
    with janitor.hired():
        variables = {**(os.environ if env is None else env), **({} if gently else janitor.mark)}
        process = subprocess.Popen(command, env=variables, start_new_session=not gently, **options)
        target, number = (process.pid, signal.SIGTERM) if gently else (-process.pid, signal.SIGKILL)
        janitor.watch(target, number)
        try:
            yield process
        finally:
            if gently:
                process.terminate()
            else:
                with contextlib.suppress(OSError):
                    os.kill(target, number)
            janitor.forget(target)
            # Not `communicate`: a child in a group of its own may hold the pipes until the sweep.
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                pipe.close()
            process.wait()
