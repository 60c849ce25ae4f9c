"""The suites of real projects, unchanged, under benchgrid and under their own tools.

Usage, from the checkout: python -m benchmarks.real_suites [PART ...] [-k EXPRESSION] [--keep DIR]

  multidict, attrs, graphql-core, autograd
            whether every case runs that runs under its own tool, and how the mean times compare
  releases  `gate` from multidict 6.4.4 to 6.5.1, which has faster look-ups and slower adds

A shared host changes its speed between one whole run and the next. So the two tools also
take turns, on one core, on eight cases that are drawn by lot.

The source archives come from PyPI. Exits 1 if a case is missing, if the median case is not within
15% of its own tool's time, or if the gate misses a change. One case of attrs takes 100 s a call:
-k "not first_access" leaves it out. A short run: graphql-core -k kitchen_sink --turns 1
"""

from __future__ import annotations

import argparse
import itertools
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
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchgrid.revisions.keywords import matches
from benchgrid.worker.system import confined, usable_cpus
from tests.revisions.libraries import Library

# By each case's name under its own tool, its mean seconds; or None if it is not timed.
Times = dict[str, float | None]
# The cases on which the tools take turns, and the longest call that keeps a turn short.
DRAWN, LONGEST_S = 8, 0.1


def run(folder: Path, *command: object) -> None:
    # asv keeps a file in the home folder.
    variables = {**os.environ, "PYTHONPATH": "", "HOME": str(folder.parent)}
    subprocess.run(list(map(str, command)), cwd=folder, env=variables, stdout=sys.stderr)


def under_codspeed(folder: Path, bin_: Path, suite: str, keywords: str) -> Times:
    shutil.rmtree(folder / ".codspeed", ignore_errors=True)
    # At its defaults, each case takes four seconds.
    quicker = ["--codspeed-warmup-time=0.1", "--codspeed-max-time=0.4"]
    run(folder, bin_ / "pytest", suite, "-k", keywords, "--codspeed", "--no-cov", *quicker)
    [file] = folder.glob(".codspeed/results_*.json")
    found = json.loads(file.read_text())["benchmarks"]
    return {one["uri"]: one["stats"]["mean_ns"] / 1e9 for one in found}


def under_pytest_benchmark(folder: Path, bin_: Path, suite: str, keywords: str) -> Times:
    flags = ["--benchmark-enable", "--benchmark-json=times.json"]
    run(folder, bin_ / "pytest", suite, "-k", keywords, *flags)
    found = json.loads((folder / "times.json").read_text())["benchmarks"]
    return {one["fullname"]: one["stats"]["mean"] for one in found}


def under_asv(folder: Path, bin_: Path, suite: str, keywords: str) -> Times:
    config = {"version": 1, "repo": ".", "branches": ["main"], "benchmark_dir": suite}
    config["environment_type"] = "existing"
    (folder / "asv.conf.json").write_text(json.dumps(config))
    shutil.rmtree(folder / "results", ignore_errors=True)
    run(folder, bin_ / "asv", "machine", "--yes")
    flags = ["--python=same", "--set-commit-hash=main", "--record-samples"]
    words = keywords.split(" or ")
    pattern = "|".join(words) if all(map(str.isidentifier, words)) else "."
    run(folder, bin_ / "asv", "run", *flags, "--bench", pattern)
    [file] = folder.glob("results/*/*-existing*.json")
    stored = json.loads(file.read_text())
    times: Times = {}
    for name, values in stored["results"].items():
        its = dict(itertools.zip_longest(stored["result_columns"], values))
        if its["result"] and its["result"][0] is not None and matches(keywords, name):
            is_timed = name.rpartition(".")[2].startswith("time")
            times[name] = statistics.fmean(its["samples"][0]) if is_timed else None
    return times


@dataclass(frozen=True)
class Real:
    version: str
    suite: str
    tool: Callable[[Path, Path, str, str], Times]
    packages: tuple[str, ...]


CODSPEED = ("pytest-codspeed", "pytest-cov")
PROJECTS = {
    "multidict": Real("6.5.1", "tests", under_codspeed, (*CODSPEED, "objgraph")),
    "attrs": Real("26.1.0", "bench", under_codspeed, CODSPEED),
    "graphql-core": Real(
        "3.3.2", "tests/benchmarks", under_pytest_benchmark, ("pytest-benchmark",)
    ),
    "autograd": Real("1.9.1", "benchmarks", under_asv, ("asv",)),
}


def releases_of(folder: Path, name: str, *versions: str) -> Library:
    """A repository with a commit for each release's source archive."""
    library = Library(folder / "repository")
    for version in versions:
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        wanted = [f"--no-binary={name}", f"{name}=={version}", f"--dest={folder / version}"]
        subprocess.run([*download, *wanted], check=True)
        with tarfile.open(next((folder / version).glob("*.tar.gz"))) as archive:
            archive.extractall(folder / version, filter="data")
        library.git("rm", "-r", "--quiet", "--ignore-unmatch", ".")
        shutil.copytree(next((folder / version).glob("*/")), library.folder, dirs_exist_ok=True)
        library.git("add", "--all", "--force")
        library.commit(f"Release {version}")
    return library


def gated(library: Library, suite: str, keywords: str, *flags: str) -> list[dict]:
    ends = library.commits[0], library.commits[-1]
    command = [sys.executable, "-m", "benchgrid", "gate", *ends, "--suite", suite]
    command += ["-k", keywords, "--format=json", "--no-explain", "--directory=../run", *flags]
    done = subprocess.run(command, cwd=library.folder, stdout=subprocess.PIPE, text=True)
    return json.loads(done.stdout or sys.exit(done.returncode))["cases"]


def under_benchgrid(library: Library, real: Real, keywords: str) -> Times:
    cases = gated(library, real.suite, keywords, "--time-limit=0")
    return {
        one["id"].partition("::")[2] if real.tool is under_asv else one["id"]: one["time_s_b"]
        for one in cases
        if one["status_b"] == "ok"
    }


def in_turns(library: Library, real: Real, bin_: Path, times: Times, turns: int) -> list[float]:
    """For some of these cases, our mean time over that of their own tool, in order of size."""
    words = {case: re.split(r"::|\.", case)[-1] for case in times}
    quick = [case for case, its in sorted(times.items()) if its and its < LONGEST_S]
    # Other characters mean something to -k.
    choosable = [case for case in quick if re.fullmatch(r"[\w\[\]-]+", words[case])]
    drawn = random.Random(0).sample(choosable, min(DRAWN, len(choosable)))
    keywords = " or ".join(words[case] for case in drawn)
    ours, theirs = Counter(), Counter()
    for _ in range(turns):
        ours.update(under_benchgrid(library, real, keywords))
        # Our lone thread wakes on this core, and a virtual machine's cores differ in speed.
        with confined(usable_cpus()[:1]):
            theirs.update(real.tool(library.folder, bin_, real.suite, keywords))
    return sorted(ours[case] / theirs[case] for case in drawn)


def beside_own_tool(folder: Path, name: str, keywords: str, turns: int) -> bool:
    real = PROJECTS[name]
    library = releases_of(folder, name, real.version)
    ours = under_benchgrid(library, real, keywords)
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    bin_ = folder / "venv" / "bin"
    install = [bin_ / "pip", "install", "--quiet", "--editable", library.folder, *real.packages]
    subprocess.run(install, check=True)
    theirs = real.tool(library.folder, bin_, real.suite, keywords)
    missing = sorted(theirs.keys() - ours.keys())
    both = {case: its for case, its in theirs.items() if case in ours}
    whole = [ours[case] / its for case, its in both.items() if its]
    ratios = in_turns(library, real, bin_, both, turns)
    gaps = [statistics.median(abs(one - 1) for one in its) for its in (whole, ratios)]
    print(
        f"{name} {real.version}: {len(both)} of its {len(theirs)} cases run. Over its own tool's "
        f"mean time, the median case takes {statistics.median(whole):.2f} in the whole runs. In "
        f"turns it takes {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f}). "
        f"The median gaps are {gaps[0]:.0%} and {gaps[1]:.0%}.",
        *(f"\n  missing: {case}" for case in missing),
        flush=True,
    )
    return not missing and max(gaps) <= 0.15


def between_releases(folder: Path, keywords: str) -> bool:
    cases = gated(releases_of(folder, "multidict", "6.4.4", "6.5.1"), "tests", keywords)
    print(f"multidict 6.4.4 to 6.5.1: {dict(Counter(one['change'] for one in cases))}")
    shown = []
    for word, change in [("_get", "faster"), ("_add_", "slower")]:
        its = [one for one in cases if word in one["workload"] and one["change"] == change]
        shown.append(bool(its))
        for one in its:
            print(f"  {change}: {one['id'].partition('::')[2]} {one['ratio']:.2f}")
    return all(shown)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", metavar="PART", nargs="*", help="default: all")
    parser.add_argument("-k", dest="keywords", default="", help="only these cases")
    parser.add_argument("--turns", type=int, default=6, help="of each tool, for the times")
    parser.add_argument("--keep", metavar="DIR", type=Path, help="a new folder to leave it all in")
    options, parts = parser.parse_args(), [*PROJECTS, "releases"]
    if not set(options.parts) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    with tempfile.TemporaryDirectory() as scratch:
        home = (options.keep or Path(scratch)).resolve()
        met = [
            beside_own_tool(home / name, name, options.keywords, options.turns)
            if name in PROJECTS
            else between_releases(home / name, options.keywords)
            for name in options.parts or parts
        ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
