"""False alarms and misses on a suite of 100 cases: `gate`, pytest-benchmark and `asv continuous`.

Usage, from the checkout: python -m benchmarks.suite_gate [--tools VENV] [--tries 10] [--load idle]

Each tool judges a limit of 5% between equal commits, and where one case does 15% more work. It does
so on an idle machine, and beside programs that take every core in bursts. VENV is a virtual
environment with `pip install asv virtualenv pytest-benchmark`. Without it, only benchgrid runs.
A short run: --cases 10 --tries 1 --load idle
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from benchgrid.worker.system import usable_cpus
from benchmarks.calibration import BURSTS
from benchmarks.git_history import Asv, checked
from tests.revisions.libraries import Library

# The calls take from about ten microseconds to a few milliseconds.
INPUTS = """\
import random
import mylib

def values(kernel):
    return [random.Random(place).random() for place in range(200)] * 2 ** (kernel % 9)
"""
FOR_PYTEST = """
import pytest

@pytest.mark.parametrize("kernel", range({cases}))
def test_squares(benchmark, kernel):
    assert benchmark(mylib.squares, values(kernel), kernel) > 0
"""
FOR_ASV = """
VALUES = [values(kernel) for kernel in range({cases})]

def time_squares(kernel):
    mylib.squares(VALUES[kernel], kernel)

time_squares.params = list(range({cases}))
"""
SLOWED = 4
# A tool's verdict on two commits: the kernels that it calls slower, or None if it leaves that open.
Judge = Callable[[str, str], set[int] | None]


def with_benchgrid(library: Library, folder: Path) -> Judge:
    def judge(base: str, head: str) -> set[int] | None:
        command = [sys.executable, "-m", "benchgrid", "gate", base, head, "--suite", "bench"]
        command += ["--fail-if-slower", "5", "--format", "json", "--directory", str(folder)]
        done = subprocess.run(command, cwd=library.folder, capture_output=True, text=True)
        cases = json.loads(checked(done, 0, 1, 3).stdout)["cases"]
        failed = {one["params"]["kernel"] for one in cases if one["gate"] == "failed"}
        return None if done.returncode == 3 else failed

    return judge


def with_pytest_benchmark(library: Library, folder: Path, venv: Path) -> Judge:
    checkout = folder / "checkout"
    library.git("clone", "--quiet", ".", checkout)

    def run(commit: str, *flags: str) -> str:
        subprocess.run(["git", "checkout", "--quiet", commit], cwd=checkout, check=True)
        command = [venv / "bin" / "python", "-B", "-m", "pytest", "bench", *flags]
        variables = {**os.environ, "PYTHONPATH": ""}
        done = subprocess.run(command, cwd=checkout, env=variables, capture_output=True, text=True)
        assert " passed" in done.stdout or "regressed" in done.stderr, done.stdout + done.stderr
        return done.stdout + done.stderr

    def judge(base: str, head: str) -> set[int]:
        run(base, "--benchmark-autosave")
        text = run(head, "--benchmark-compare", "--benchmark-compare-fail=mean:5%")
        return set(map(int, re.findall(r"test_squares\[(\d+)\].* - Field", text)))

    return judge


def with_asv(library: Library, folder: Path, venv: Path, cases: int) -> Judge:
    asv = Asv(venv, folder, library, INPUTS + FOR_ASV.format(cases=cases))

    def judge(base: str, head: str) -> set[int]:
        done = asv.run("continuous", "--factor", "1.05", base, head)
        # It exits with 1 on its own errors too.
        checked(done, *[0, 1] * ("SIGNIFICANTLY" in done.stdout))
        return set(map(int, re.findall(r"^\| \+ .*time_squares\((\d+)\)", done.stdout, re.M)))

    return judge


@contextlib.contextmanager
def under(load: str) -> Iterator[None]:
    count = len(usable_cpus()) if load == "bursty" else 0
    programs = [subprocess.Popen([sys.executable, "-c", BURSTS]) for _ in range(count)]
    try:
        yield
    finally:
        for program in programs:
            program.kill()
            program.wait()


def row(judge: Judge, commits: list[str], tries: int) -> Iterator[str]:
    """Its cells, from the false alarms to the longest time."""
    base, equal, slowed = commits
    counts, seconds, blamed = Counter(), [], []
    for head, right in [(equal, set()), (slowed, {SLOWED})] * tries:
        start = time.perf_counter()
        named = judge(base, head)
        seconds.append(time.perf_counter() - start)
        print(f"  due {right}, named {named}, in {seconds[-1]:.0f} s", file=sys.stderr, flush=True)
        if head == equal:
            counts["passed" if named == right else "alarm" if named else "open"] += 1
        else:
            counts["named" if SLOWED in (named or ()) else "missed"] += 1
        blamed.append(len((named or right) - right))
    for name in ("passed", "alarm", "open", "named", "missed"):
        yield f"{counts[name]} of {tries}"
    yield f"{statistics.fmean(blamed):.1f}"
    yield from (f"{one(seconds):.0f}" for one in (statistics.median, max))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tools", metavar="VENV", type=Path)
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--tries", type=int, default=10, help="of each pair; 0 leaves gate out")
    parser.add_argument("--other-tries", type=int, help="for the other tools (default: as many)")
    parser.add_argument("--load", choices=["idle", "bursty"], help="default: both")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        library = Library(folder / "mylib")
        library.write({"bench/test_all.py": INPUTS + FOR_PYTEST.format(cases=options.cases)})
        commits = [library.add(), library.add(), library.add(extra={SLOWED: 0.15})]
        judges = {"benchgrid": (with_benchgrid(library, folder / "run"), options.tries)}
        if venv := options.tools and options.tools.absolute():
            tries = options.other_tries or options.tries
            judges["pytest-benchmark"] = with_pytest_benchmark(library, folder, venv), tries
            judges["asv"] = with_asv(library, folder / "asv", venv, options.cases), tries
        print(
            "| tool | load | equal: passed | false alarm | undecided | slowed: named | missed "
            "| unchanged cases blamed, a run | median, s | longest, s |\n|---|---|" + "--:|" * 8
        )
        for load in [options.load] if options.load else ["idle", "bursty"]:
            with under(load):
                for tool, (judge, tries) in judges.items():
                    if tries:
                        cells = [tool, load, *row(judge, commits, tries)]
                        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
