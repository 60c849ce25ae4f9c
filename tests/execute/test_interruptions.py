"""Whatever stops a run, nothing finished is lost and the same command resumes."""

import contextlib
import os
import shutil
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
    ids=["alone", "in rotation"],
    indirect=["stalling"],
)
def test_an_interrupted_run_leaves_no_worker_and_resumes(stalling, unfinished, stop):
    with (stalling.folder / "output").open("w") as output:
        driver = subprocess.Popen(
            stalling.command(),
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        wait_until((stalling.folder / "stalled").exists)
        assert "Another run is using" in stalling.snakemake(succeeds=False)
    finally:
        stop(driver.pid)
    assert driver.wait(60) != 0
    wait_until(lambda: not any(map(is_running, (stalling.folder / "pids").read_text().split())))
    said = (stalling.folder / "output").read_text()
    assert "Traceback" not in said
    if driver.returncode != -signal.SIGKILL:
        assert said.count("the same command resumes") == 1
    assert stalling.measured_by() == {("stalling", "matmul", n) for n in unfinished}
    assert list(stalling.table().status) == ["ok"] * 3


def test_what_is_damaged_is_made_again_and_no_more(run):
    run.configure(workloads={"matmul": {"n": [4, 6]}})
    run.snakemake(report=True)
    before = run.table()
    for name in ("results/summary.parquet", "reports/index.html"):
        os.truncate(run.folder / name, 50)
    output = run.snakemake(report=True)
    assert "results/summary.parquet is missing or damaged" in output
    assert run.table().equals(before)
    assert "</html>" in (run.folder / "reports/index.html").read_text()

    for path in run.folder.glob("results/work/**/*.json"):
        os.truncate(path, 3)
    assert run.measured_by() == set()
    os.truncate(min(run.raw_files()), 50)
    assert len(run.measured_by()) == 1
    assert list(run.table().status) == ["ok"] * 2


@pytest.mark.parametrize(("kib", "new_tables"), [(12, False), (40, True)])
def test_a_failed_write_keeps_the_last_good_files(run, kib, new_tables):
    run.configure(workloads={"matmul": {"n": [4]}})
    run.snakemake(report=True)
    page = (run.folder / "reports/index.html").read_bytes()
    run.configure(workloads={"matmul": {"n": [4, 6]}})
    limited = ["bash", "-c", f'ulimit -f {kib}; exec "$@"', "bash", *run.command(report=True)]
    output = run_command(limited, succeeds=False)
    assert output.count("is larger than `ulimit -f` allows") == 1
    assert "Traceback" not in output
    assert len(run.table()) == 1 + new_tables
    assert (run.folder / "reports/index.html").read_bytes() == page
    run.snakemake()
    assert list(run.table().status) == ["ok"] * 2


FILL_AND_RESUME = """
set -e
folder=$1; shift
mount -t tmpfs -o size=2m tmpfs "$folder/results"
("$@" && echo UNEXPECTED) || true
cp -a "$folder/results" "$folder/kept"
"""


def test_a_full_disk_gets_one_message_and_loses_nothing(stalling):
    probe = ["unshare", "--map-root-user", "--mount", "true"]
    if not shutil.which("unshare") or subprocess.run(probe).returncode:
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
