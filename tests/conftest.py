import os
import shutil
import signal
import tempfile

import pytest
from hypothesis import settings

from benchgrid.worker import system
from tests.support import Bench, Run, require_program

# Thousands of processes would each compile benchgrid anew, and some of them pandas.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# A shell's background job ignores Ctrl-C, and so would the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """First a file that builds the environments, and beside it those that need none. The quick ones
    come last, so that no process is left alone with a long file."""
    early = (
        "tests/backends/test_contract",
        "tests/report/",
        "tests/api/",
        "tests/execute/test_inter",
    )

    def rank(item):
        place = next(
            (n for n, start in enumerate(early) if item.nodeid.startswith(start)), len(early)
        )
        return item.get_closest_marker("quick") is not None, place

    items.sort(key=rank)


def pytest_runtest_setup(item):
    if "pytorch-compile" in item.name:
        require_program("g++")


@pytest.fixture(scope="session", autouse=True)
def _own_temporary_folder(tmp_path_factory):
    """It holds the lock on timing, for which the tests' processes need not wait on one another."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(tmp_path_factory.mktemp("t")))
        patch.setattr(tempfile, "tempdir", None)
        yield


@pytest.fixture(scope="session", autouse=True)
def _own_first_cpu(worker_id):
    """Or every process would pin its cells of one thread to the same CPU."""
    usable, number = system.usable_cpus, int(worker_id.replace("master", "0").removeprefix("gw"))

    def rotated():
        cpus = usable()
        first = number % len(cpus)
        return cpus[first:] + cpus[:first]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(system, "usable_cpus", rotated)
        yield


@pytest.fixture(scope="session")
def bench(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    # The tests' processes share cores, and a thread would spin while its partner waits for one.
    sleeping = {"OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": "0", "OPENBLAS_THREAD_TIMEOUT": "4"}
    yield Bench(folder, sleeping)
    shutil.rmtree(folder / "scratch", ignore_errors=True)


@pytest.fixture
def run(tmp_path):
    # With a space, so that every test of the workflow also tests its quoting.
    return Run(tmp_path / "my run")
