"""The planner's own cost, and its predicted speed-ups against measured ones in PyTorch.

Usage, from the checkout: python -m benchmarks.softmax_planner [--rounds 5]
"""

from __future__ import annotations

import argparse
import json
import resource
import statistics
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchgrid.model.cells import Case
from benchgrid.results.rounds import combined_details
from benchgrid.softmax import build_zipf_vocab, measure_matmul_costs, optimise_split
from benchgrid.softmax.candidates import TIMED_FACTOR, timed_ends
from benchgrid.softmax.cost_table import interpolation_errors
from benchgrid.softmax.model import model_of, tail_widths
from benchgrid.softmax.vocabulary import cumulative_mass, zipf_counts
from tests.softmax.tables import rough_table
from tests.support import Bench, environment_folder, run_command

WORDS, HIDDEN, BATCH, TAILS = 50_000, 256, 256, 2


def optimiser_cost() -> None:
    """The table comes from a formula: only the search is measured."""
    table, counts = rough_table(0, 256, 1024, 800_000), build_zipf_vocab(800_000)
    start = time.perf_counter()
    optimise_split(table, counts, 4, 1024, 4, 256)
    gib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"Optimising 800,000 words, 4 tails: {time.perf_counter() - start:.1f} s, {gib:.2f} GiB")


def by_hand(hidden: int, words: int, batch: int, cutoffs: Sequence[int]) -> list[float]:
    """The seconds of a training step with PyTorch's full softmax, and with its adaptive layer."""
    python = environment_folder("pytorch.yaml") / "bin" / "python"
    script = Path(__file__).with_name("by_hand") / "pytorch_softmax.py"
    output = run_command([python, script, hidden, words, batch, *cutoffs])
    return json.loads(output.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    optimiser_cost()

    folder, start = environment_folder("pytorch.yaml"), time.perf_counter()
    # The median of three rounds, as a run stores it.
    table = combined_details(
        [
            measure_matmul_costs(BATCH, HIDDEN, WORDS, backend="pytorch", conda=folder)
            for _ in range(3)
        ]
    )
    errors, seconds = interpolation_errors(table), (time.perf_counter() - start) / 3
    print(
        f"A table of {len(table['cost_values']):,} points: {seconds:.0f} s a round; "
        f"interpolation error: median {np.median(errors):.0%}, worst {errors.max():.0%}"
    )

    counts = zipf_counts(WORDS)
    plan = optimise_split(table, counts, TAILS, HIDDEN, TIMED_FACTOR, BATCH)
    sizes = {"vocab": WORDS, "hidden": HIDDEN, "batch": BATCH}
    cases = [Case("adaptive_softmax", {**sizes, "tails": n}, "train_step") for n in (0, TAILS)]
    theirs, ours = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for _ in range(rounds):
            theirs.append(by_hand(HIDDEN, WORDS, BATCH, plan.cutoffs))
            outcomes = Bench(scratch).measure("pytorch", cases, budget_s=0.5)
            ours.append([statistics.fmean(one.turns.values()) for one in outcomes])

    print("| layer | cutoffs | full, ms | adaptive, ms | measured | predicted | products alone |")
    print("|---|---|--:|--:|--:|--:|--:|")
    widths = tail_widths(HIDDEN, TIMED_FACTOR, TAILS)
    models = [model_of(table, phase, BATCH, HIDDEN, widths) for phase in ("train_step", "matmul")]
    for name, times, ends in [
        ("PyTorch's own", theirs, (*plan.cutoffs, WORDS)),
        ("`adaptive_softmax`", ours, timed_ends(WORDS, HIDDEN, BATCH, TAILS)),
    ]:
        full, adaptive = 1000 * np.median(times, axis=0)
        mass = cumulative_mass(counts)
        predicted = [one.full(WORDS) / one.total(mass, np.array(ends)) for one in models]
        speed_ups = " | ".join(f"{one:.1f}×" for one in [full / adaptive, *predicted])
        print(f"| {name} | {list(ends[:-1])} | {full:.1f} | {adaptive:.2f} | {speed_ups} |")


if __name__ == "__main__":
    main()
