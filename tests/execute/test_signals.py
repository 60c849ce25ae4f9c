"""A signal to Snakemake alone, or the end of the program that called it, stops the whole run."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.execute.test_interruptions import PLUGIN, is_running, wait_until

STALLS_AT_IMPORT = """
import pathlib, time
pathlib.Path(__file__).with_name("stalled").touch()
time.sleep(600)
"""


def stopped(run, command, plugin, stop):
    """Returns all that the command printed, once every process that it started has gone."""
    (run.folder / "stalling.py").write_text(plugin)
    run.configure(
        environments=["stalling"], plugins=["stalling.py"], workloads={"matmul": {"n": 6}}
    )
    with (run.folder / "output").open("w") as output:
        driver = subprocess.Popen(
            command, stdout=output, stderr=output, cwd=run.folder, start_new_session=True
        )
    try:
        wait_until(lambda: (run.folder / "stalled").exists() or driver.poll() is not None)
        started = psutil.Process(driver.pid).children(recursive=True)
        stop(driver.pid)
        assert driver.wait(60) != 0
    finally:
        driver.kill()
    wait_until(lambda: not any(is_running(one.pid) for one in started))
    return (run.folder / "output").read_text()


def as_timeout_does(pid):
    os.kill(pid, signal.SIGTERM)
    os.killpg(pid, signal.SIGTERM)


@pytest.mark.parametrize(
    ("plugin", "stop"),
    [
        (PLUGIN, lambda pid: os.kill(pid, signal.SIGTERM)),
        (PLUGIN, lambda pid: os.kill(pid, signal.SIGINT)),
        (PLUGIN, as_timeout_does),
        (STALLS_AT_IMPORT, lambda pid: os.kill(pid, signal.SIGTERM)),
    ],
    ids=["SIGTERM", "SIGINT", "timeout", "while planning"],
)
def test_a_signal_stops_a_run_with_one_message(run, plugin, stop):
    command = [sys.executable, "-m", "benchgrid", "run", "--configfile", "suite.yaml"]
    said = stopped(run, command, plugin, stop)
    assert said.count("the same command resumes") == 1
    assert "Error" not in said
    assert "Traceback" not in said


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["SIGINT", "kill -9"])
def test_a_run_ends_with_the_program_that_called_it(run, number):
    command = [sys.executable, "-c", "import benchgrid; benchgrid.run('suite.yaml')"]
    stopped(run, command, PLUGIN, lambda pid: os.kill(pid, number))
