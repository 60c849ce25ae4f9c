"""How soon, and how truly, does `race` tell close rivals apart? And how soon do bare rounds?

Usage, from the checkout: python -m benchmarks.sharpness [PART ...] [--races 10]

  quiet    at resolution=0.01: 1.5% more work within 20 s, and twins within 40 s
  bursts   the same at 0.02 for 3%, beside a program that is busy half of the time
  twins    200 contests of twins whose processes come in two speeds
  readme   the README's race, as a whole script
"""

from __future__ import annotations

import argparse
import contextlib
import os
import random
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable

import benchgrid
from benchgrid.stats import sequence
from benchgrid.stats.verdicts import standing_of
from benchmarks.calibration import bursts

STEPS = 2000
# One round with no harness: a new interpreter, and 20 heats of 2 ms.
BARE_ROUND = """
import math, random, statistics, sys, time
def work(steps):
    total = 0
    for step in range(steps):
        total ^= step & 127
def turn(steps, calls):
    start = time.perf_counter()
    for _ in range(calls):
        work(steps)
    return time.perf_counter() - start
sizes, logs = list(enumerate(map(int, sys.argv[1:]))), []
calls = round(0.002 * 200 / turn(sizes[0][1], 200))
for _ in range(20):
    times = {place: turn(steps, calls) for place, steps in random.sample(sizes, 2)}
    logs.append(math.log(times[1] / times[0]))
print(statistics.median(logs))
"""
README = """
import numpy as np
import benchgrid

entrants = {"loop": lambda x: sum(x * x), "square": lambda x: np.sum(x * x), "dot": lambda x: x @ x}
result = benchgrid.race(entrants, lambda rng, n: rng.random(n), {"n": [10, 1000, 10**4, 10**5]})
found = result.verdicts
print(max(*(found.margin_high / found.margin), *(found.margin / found.margin_low)) - 1)
"""


def working(steps: int) -> Callable[[], None]:
    def work() -> None:
        total = 0
        for step in range(steps):
            total ^= step & 127

    return work


def with_race(steps: int, resolution: float, limit_s: float) -> str:
    entrants = {"plain": working(STEPS), "other": working(steps)}
    result = benchgrid.race(entrants, check=False, resolution=resolution, time_limit_s=limit_s)
    [found] = result.verdicts.itertuples()
    return f"{found.fastest} wins" if found.verdict == "winner" else found.verdict


def with_bare_rounds(steps: int, resolution: float, limit_s: float) -> str:
    """By the same interval and the same rule."""
    logs, end = [], time.monotonic() + limit_s
    while time.monotonic() < end:
        command = [sys.executable, "-I", "-c", BARE_ROUND, str(STEPS), str(steps)]
        logs.append(float(subprocess.check_output(command)))
        mean, reach = statistics.fmean(logs), sequence.reach(len(logs), sequence.spread_of(logs))
        behind = sequence.Estimate.from_log(abs(mean), reach)
        standing = standing_of(behind, resolution)
        if standing != "undecided" and behind.is_sharp(resolution):
            return "tie" if standing == "tied" else f"{'plain' if mean > 0 else 'other'} wins"
    return "too noisy"


def close_rivals(resolution: float, races: int) -> None:
    for more, limit_s in [(1.5 * resolution, 20), (0, 40)]:
        for way in (with_race, with_bare_rounds):
            verdicts, seconds = Counter[str](), []
            for _ in range(races):
                start = time.monotonic()
                verdicts[way(round(STEPS * (1 + more)), resolution, limit_s)] += 1
                seconds.append(time.monotonic() - start)
            print(
                f"resolution={resolution}, {more:.1%} more work, {way.__name__}: {dict(verdicts)}; "
                f"median {statistics.median(seconds):.1f} s, most {max(seconds):.1f} s",
                flush=True,
            )


def twins(contests: int = 200) -> None:
    def of_two_speeds() -> Callable[[int], None]:
        own: list[Callable[[], None]] = []

        def work(copy: int) -> None:
            if not own:
                own.append(working(random.Random(os.urandom(8)).choice([STEPS, 17 * STEPS // 10])))
            own[0]()

        return work

    entrants = {"a": of_two_speeds(), "b": of_two_speeds()}
    result = benchgrid.race(entrants, grid={"copy": range(contests)}, check=False, time_limit_s=150)
    found = result.verdicts
    print(f"Twins of two speeds: {found['verdict'].value_counts().to_dict()}")
    print(f"{(found['margin_low'] <= 1).sum()} of {contests} intervals hold 1.", flush=True)


def readme(races: int) -> None:
    seconds, reaches = [], []
    for _ in range(races):
        start = time.monotonic()
        reaches.append(float(subprocess.check_output([sys.executable, "-c", README])))
        seconds.append(time.monotonic() - start)
    print(
        f"The README's race: median {statistics.median(seconds):.1f} s, most {max(seconds):.1f} s. "
        f"Every margin is known within {max(reaches):.1%}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", choices=["quiet", "bursts", "twins", "readme"])
    parser.add_argument("--races", type=int, default=10)
    arguments = parser.parse_args()
    for part in arguments.parts or ["quiet", "bursts", "twins", "readme"]:
        with bursts() if part == "bursts" else contextlib.nullcontext():
            if part == "twins":
                twins()
            elif part == "readme":
                readme(arguments.races)
            else:
                close_rivals(0.01 if part == "quiet" else 0.02, arguments.races)


if __name__ == "__main__":
    main()
