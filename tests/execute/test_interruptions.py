"""Whatever stops a run, nothing finished is lost and the same command resumes."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support import run_command

PLUGIN = """
import os, pathlib, time
import numpy
from benchgrid import Backend, Namespace, backend

HERE = pathlib.Path(__file__).parent

@backend()
class Stalling(Backend):
    xp = Namespace(numpy)

    def version(self):
        return "0"

    def prepare(self, case, function, inputs):
        with (HERE / "pids").open("a") as pids:
            print(os.getpid(), os.getppid(), file=pids)
        if case.params["n"] == 6 and not (HERE / "stalled").exists():
            (HERE / "stalled").touch()
            time.sleep(600)
        return super().prepare(case, function, inputs)
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


@pytest.fixture
def stalling(run, request):
    """With little memory each cell runs alone, so that the first finishes before the stall."""
    (run.folder / "stalling.py").write_text(PLUGIN)
    run.configure(
        environments=["stalling"],
        plugins=["stalling.py"],
        workloads={"matmul": {"n": [4, 6, 8]}},
        memory_gib=getattr(request, "param", 0.5),
    )
    return run


@pytest.mark.parametrize(
    "stop",
    [lambda pid: os.killpg(pid, signal.SIGINT), lambda pid: os.kill(pid, signal.SIGKILL)],
    ids=["ctrl-c", "kill -9"],
)
@pytest.mark.parametrize(
    ("stalling", "unfinished"),
    [(0.5, [6, 8]), (8, [4, 6, 8])],
    ids=["alone", "taking turns"],
    indirect=["stalling"],
)
def test_an_interrupted_run_leaves_no_worker_and_resumes(stalling, unfinished, stop):
    with (stalling.folder / "output").open("w") as output:
        driver = subprocess.Popen(
            stalling.command(),
            stdout=output,
            stderr=output,
            start_new_session=True,
            # A shell that runs the tests in the background would have it ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        wait_until((stalling.folder / "stalled").exists)
        assert "Another run is using" in stalling.snakemake(succeeds=False)
    finally:
        stop(driver.pid)
    assert driver.wait(60) != 0
    wait_until(lambda: not any(map(is_running, (stalling.folder / "pids").read_text().split())))
    assert "Traceback" not in (stalling.folder / "output").read_text()
    assert stalling.measured_by() == {("stalling", "matmul", n) for n in unfinished}
    assert list(stalling.table().status) == ["ok"] * 3


def test_a_truncated_raw_file_is_measured_again(run):
    run.configure(workloads={"matmul": {"n": [4, 6]}})
    run.snakemake()
    damaged = next(path for path in run.raw_files() if '"n": 6' in path.read_text())
    os.truncate(damaged, 50)
    assert run.measured_by() == {("numpy", "matmul", 6)}
    assert list(run.table().status) == ["ok"] * 2


FILL_AND_RESUME = """
set -e
folder=$1; shift
mount -t tmpfs -o size=2m tmpfs "$folder/results"
("$@" && echo UNEXPECTED) || true
cp -a "$folder/results" "$folder/kept"
"""


def test_a_full_disk_gets_one_message_and_loses_nothing(stalling):
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"]).returncode:
        pytest.skip("a small disk cannot be mounted here")
    results = stalling.folder / "results"
    results.mkdir()
    filling = """(HERE / "stalled").touch()
            os.system("cat /dev/zero >results/filler 2>/dev/null")
            return super().prepare(case, function, inputs)"""
    (stalling.folder / "stalling.py").write_text(
        PLUGIN.replace('(HERE / "stalled").touch()', filling)
    )
    script = ["unshare", "--map-root-user", "--mount", "bash", "-c", FILL_AND_RESUME, "bash"]
    output = run_command([*script, stalling.folder, *stalling.command()])
    assert "The disk is full" in output
    assert "UNEXPECTED" not in output
    assert "Traceback" not in output
    (stalling.folder / "kept" / "filler").unlink()
    (stalling.folder / "kept").replace(results)
    assert stalling.measured_by() == {("stalling", "matmul", 6), ("stalling", "matmul", 8)}
    assert list(stalling.table().status) == ["ok"] * 3
