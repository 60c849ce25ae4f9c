"""The process that a supervisor starts: it answers requests, each in a child if it can.

Requests and replies are JSON lines on two pipes, apart from whatever the framework prints.
"""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import gc
import importlib
import json
import os
import signal
import sys
import traceback
from pathlib import Path
from typing import IO, Any

from benchgrid.cells import Status
from benchgrid.errors import Unavailable, Unsupported, Wrong, describe
from benchgrid.measure.system import die_with_parent
from benchgrid.measure.turns import Pause, Turns

_EXPLAINED = {Wrong: Status.WRONG, Unsupported: Status.UNSUPPORTED, Unavailable: Status.UNAVAILABLE}


def main(request_fd: str, reply_fd: str) -> None:
    die_with_parent(signal.SIGKILL)
    faulthandler.enable()  # a segfault would leave an empty log
    faulthandler.register(signal.SIGUSR1)  # the supervisor asks where a hung cell is
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # the kernel's first victim
    with open(int(request_fd), encoding="utf-8") as requests:
        with open(int(reply_fd), "w", encoding="utf-8") as replies:
            _serve(requests, replies)


def _serve(requests: IO[str], replies: IO[str]) -> None:
    setup = json.loads(requests.readline())
    try:
        module, name = setup["service"].split(":")
        service = getattr(importlib.import_module(module), name)(**setup["arguments"])
    except Exception as error:
        _send(replies, _failure(error, setup["user_files"], Status.UNAVAILABLE))
        return
    _send(replies, {"status": Status.OK, "facts": service.facts, "forks": service.forks})
    turns = Turns(functools.partial(_send, replies))
    answer = functools.partial(_answer, service, replies, setup["user_files"])
    for order in map(json.loads, requests):
        if "turn" in order:
            turns.give(order["turn"])
            continue
        for request in order["group"]:
            _log_to(request["log"])
            # Whatever fails here fails again in `handle`, where it is recorded.
            with contextlib.suppress(Exception):
                service.preload(request)
        # Garbage that a call makes is its own cost, but the objects alive now are not.
        gc.freeze()
        works = [functools.partial(answer, *numbered) for numbered in enumerate(order["group"])]
        if service.forks:
            turns.start(works, order["at_once"])
        else:
            turns.run_here(*works)


def _answer(
    service: Any,
    replies: IO[str],
    user_files: list[str],
    number: int,
    request: dict[str, Any],
    pause: Pause,
) -> None:
    has_turn = pause is None

    def await_turn() -> None:
        nonlocal has_turn
        assert pause is not None
        pause()
        has_turn = True

    _log_to(request["log"])
    try:
        values = service.handle(request, await_turn if pause else None)
        reply = json.dumps({"status": Status.OK, **values})
    except (Exception, SystemExit) as error:
        status = Status.OUT_OF_MEMORY if service.is_out_of_memory(error) else Status.CRASHED
        reply = json.dumps(_failure(error, user_files, status))
    sys.stdout.flush()
    if not service.forks:
        gc.collect()  # its arrays
    if not has_turn:
        await_turn()  # or two cells might write to the pipe at once
    print(f'{{"cell": {number}, "reply": {reply}}}', file=replies, flush=True)


def _failure(error: BaseException, user_files: list[str], otherwise: Status) -> dict[str, Any]:
    for kind, status in _EXPLAINED.items():
        if isinstance(error, kind):
            error_size = getattr(error, "rel_error", None)
            return {"status": status, "reason": str(error), "rel_error": error_size}
    traceback.print_exc()
    return {"status": otherwise, "reason": describe(error, user_files)}


def _send(replies: IO[str], message: dict[str, Any]) -> None:
    print(json.dumps(message), file=replies, flush=True)


def _log_to(path: str) -> None:
    sys.stdout.flush()
    log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)
