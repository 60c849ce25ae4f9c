"""`bisect` and `history` on repositories whose changes are known, with asv beside them.

Usage, from the checkout: python -m benchmarks.git_history [PART ...] [--asv VENV] [--tries 10]

  bisect    64 commits with one step of 10%, and two commits that do not build
  history   a repository with two steps, and one with none
  real      ten successive releases of `packaging`, from their source archives on PyPI

VENV is a virtual environment with `pip install asv virtualenv`. Both tools keep their builds from
try to try, so the first try is the longest.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchgrid.results.history import read_history
from tests.revisions.libraries import Library, Suite

ASV_SQUARES = """\
import random
import mylib

VALUES = [random.Random(place).random() for place in range(5000)]

def time_squares(kernel):
    mylib.squares(VALUES, kernel)

time_squares.params = [0]
"""
RELEASES = ["21.3", "22.0", "23.0", "23.1", "23.2", "24.0", "24.1", "24.2", "25.0", "26.0"]
REAL_FUNCTIONS = """\
from packaging.requirements import Requirement
from packaging.version import Version

def time_requirements():
    return [Requirement(f"numpy[dev]>=1.{n},<3; os_name == 'posix'").name for n in range(5)]

def time_versions():
    return [str(one) for one in sorted(Version(f"{n % 7}.{n % 11}.{n}") for n in range(100))]
"""
REAL_RACES = """
import benchgrid

benchgrid.race([time_requirements], name="requirements")
benchgrid.race([time_versions], name="versions")
"""


class Asv:
    """At its defaults, but that it builds without isolation and keeps every build."""

    def __init__(self, venv: Path, folder: Path, library: Library, suite: str, *needs: str) -> None:
        self.venv, self.folder = venv, folder
        (folder / "suite").mkdir(parents=True)
        (folder / "suite" / "__init__.py").write_text(suite)
        build = (
            "python -m pip wheel --no-deps --no-build-isolation -w {build_cache_dir} {build_dir}"
        )
        config = {
            "version": 1,
            "project": library.folder.name,
            "repo": str(library.folder),
            "branches": ["main"],
            "environment_type": "virtualenv",
            "matrix": {"req": {name: [] for name in ["setuptools", *needs]}},
            "build_command": [build],
            "install_command": ["python -m pip install --no-deps --force-reinstall {wheel_file}"],
            "build_cache_size": 100,
            "benchmark_dir": "suite",
        }
        (folder / "asv.conf.json").write_text(json.dumps(config))
        self.run("machine", "--yes")

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        variables = {**os.environ, "HOME": str(self.folder), "PYTHONPATH": ""}
        command = [self.venv / "bin" / "asv", *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env=variables, capture_output=True, text=True
        )
        (self.folder / f"{arguments[0]}.log").write_text(done.stdout + done.stderr)
        return done

    def times(self, commit: str) -> dict[str, float]:
        (file,) = self.folder.glob(f"results/*/{commit[:8]}-*.json")
        return {name: its[0][0] for name, its in json.loads(file.read_text())["results"].items()}


def tally(what: str, tries: int, attempt: Callable[[], object]) -> None:
    outcomes, seconds = [], []
    for _ in range(tries):
        start = time.perf_counter()
        outcomes.append(attempt())
        seconds.append(time.perf_counter() - start)
        print(f"  {what}: {outcomes[-1]}, in {seconds[-1]:.0f} s", file=sys.stderr, flush=True)
    if tries:
        is_count = isinstance(outcomes[0], bool)
        found = f"{sum(outcomes)} of {tries}" if is_count else "; ".join(map(str, outcomes))
        print(
            f"| {what} | {found} | {statistics.median(seconds):.0f} | {max(seconds):.0f} |",
            flush=True,
        )


def checked(
    done: subprocess.CompletedProcess[str], *codes: int
) -> subprocess.CompletedProcess[str]:
    if done.returncode not in codes or "Traceback" in done.stderr:
        sys.exit(f"{done.args} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def asv_for(options, folder: Path, library: Library, suite: str, *needs: str) -> Asv | None:
    return options.asv and Asv(options.asv.resolve(), folder / "asv", library, suite, *needs)


def bisect(folder: Path, options) -> None:
    rng, library = random.Random(options.seed), Library(folder / "mylib")
    step = rng.randrange(3, 62)
    # One where every search looks first. Beside the step, either would leave it ambiguous.
    allowed = [n for n in range(2, 63) if n not in (step - 1, step)]
    middle = min(allowed, key=lambda n: abs(n - 32))
    broken = {middle, rng.choice([n for n in allowed if n != middle])}
    for number in range(64):
        library.add(extra={0: 0.1 * (number >= step)}, builds=number not in broken)
    good, bad, right = (library.commits[number] for number in (0, -1, step))
    suite = Suite(folder / "run", library)

    def ours() -> bool:
        return right in checked(suite.benchgrid("bisect", good, bad), 0, 1).stdout.splitlines()[-1]

    tally("bisect names the commit", options.tries, ours)
    # asv stops at a commit that does not build, so it also gets the same history without any.
    whole = Library(folder / "whole" / "mylib")
    for number in range(64):
        whole.add(extra={0: 0.1 * (number >= step)})
    for words, its in {"": library, ", if all commits build": whole}.items():
        asv = asv_for(options, its.folder.parent, its, ASV_SQUARES)

        def theirs(asv: Asv = asv, commits: list[str] = its.commits) -> bool:
            output = asv.run("find", f"{commits[0]}..{commits[-1]}", "time_squares").stdout
            named = re.search(r"Greatest regression found: (\w+)", output)
            return bool(named and commits[step].startswith(named[1]))

        tally(f"asv find names the commit{words}", options.asv_tries if asv else 0, theirs)


def history(folder: Path, options) -> None:
    count = options.commits
    for steps in ([count // 3, 3 * count // 4], []):
        home = folder / str(len(steps))
        library = Library(home / "mylib")
        for number in range(count):
            library.add(extra={0: round(1.1 ** sum(number >= one for one in steps) - 1, 3)})
        suite = Suite(home / "run", library)
        asv = asv_for(options, home, library, ASV_SQUARES)

        def ours(suite: Suite = suite) -> list[int]:
            checked(suite.benchgrid("history", "main"), 0)
            return list(read_history(suite.folder).query("step")["position"])

        def theirs(asv: Asv = asv, library: Library = library) -> list[int]:
            checked(asv.run("run", "ALL"), 0)
            checked(asv.run("publish"), 0)
            site = [
                json.loads((asv.folder / "html" / f"{name}.json").read_text())
                for name in ("index", "regressions")
            ]
            hashes = site[0]["revision_to_hash"]
            jumps = [jump for entry in site[1]["regressions"] for jump in entry[-1]]
            return sorted(library.commits.index(hashes[str(jump[1])]) for jump in jumps)

        tally(f"history's steps, where they are {steps}", 1, ours)
        tally(f"asv's regressions, where they are {steps}", bool(asv), theirs)


def real(folder: Path, options) -> None:
    library, archives = Library(folder / "packaging"), options.archives or folder
    for release in RELEASES:
        download = ["download", "--no-deps", "--no-binary", "packaging", "--dest", archives]
        command = [sys.executable, "-m", "pip", *download, f"packaging=={release}"]
        if not (archives / f"packaging-{release}.tar.gz").exists():
            checked(subprocess.run(command, capture_output=True, text=True), 0)
        with tarfile.open(archives / f"packaging-{release}.tar.gz") as archive:
            archive.extractall(folder, filter="data")
        library.git("rm", "-r", "--force", "--ignore-unmatch", ".")
        shutil.copytree(
            folder / f"packaging-{release}",
            library.folder,
            dirs_exist_ok=True,
            copy_function=shutil.copy,
        )
        library.commit(f"Release {release}")
    suite = Suite(folder / "run", library, REAL_FUNCTIONS + REAL_RACES)

    def ours() -> str:
        print(checked(suite.benchgrid("history", "main"), 0).stdout, file=sys.stderr)
        return "; ".join(
            f"{row.workload} {row.step_ratio:.2f}× ({row.step_low:.2f} to {row.step_high:.2f}) "
            f"at {RELEASES[row.position]}"
            for row in read_history(suite.folder).query("step").itertuples()
        )

    tally("history's steps in packaging", 1, ours)
    if asv := asv_for(options, folder, library, REAL_FUNCTIONS, "flit_core<4", "pyparsing"):

        def theirs() -> str:
            checked(asv.run("run", "ALL"), 0)
            times = list(map(asv.times, library.commits))
            return "; ".join(
                f"{name.removeprefix('time_')} {ratio:.2f}× at {release}"
                for name in times[0]
                for release, old, new in zip(RELEASES[1:], times, times[1:])
                if not 1 / 1.05 < (ratio := new[name] / old[name]) < 1.05
            )

        tally("asv's changes of over 5% in packaging", 1, theirs)


PARTS = {part.__name__: part for part in (bisect, history, real)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", metavar="PART", nargs="*", help="default: all")
    parser.add_argument("--asv", metavar="VENV", type=Path, help="without it, asv is left out")
    parser.add_argument("--tries", type=int, default=10, help="of bisect")
    parser.add_argument("--asv-tries", type=int, help="default: as many")
    parser.add_argument("--commits", type=int, default=20, help="in each repository of history")
    parser.add_argument("--seed", type=int, default=0, help="for the place of bisect's step")
    parser.add_argument("--archives", metavar="DIR", type=Path, help="keeps the downloads")
    parser.add_argument("--keep", metavar="DIR", type=Path, help="a new folder to leave it all in")
    options = parser.parse_args()
    if not set(options.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    options.asv_tries = options.tries if options.asv_tries is None else options.asv_tries
    print("| what | found | median, s | longest, s |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.parts or PARTS:
            PARTS[name]((options.keep or Path(scratch)).resolve() / name, options)


if __name__ == "__main__":
    main()
