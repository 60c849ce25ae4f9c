"""Is benchgrid's time that of hand-written code? The two sides alternate, round after round."""

from __future__ import annotations

import argparse
import contextlib
import json
import math
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from subprocess import PIPE

from scipy import stats

from benchgrid.backends.catalog import all_backends
from benchgrid.cells import Case, Status, Target
from benchgrid.environments.interpreter import entering
from benchgrid.measure.bench import cell_launch, measure_rounds
from benchgrid.measure.supervisor import Supervisor
from benchgrid.measure.system import usable_cpus
from benchgrid.plan.config import load_config
from tests.support import CPU_BACKENDS, Bench, environment_folder

CASES = {
    case.workload: case
    for case in [
        Case("activation", {"function": "tanh", "units": 8, "batch": 8}),
        Case("matmul", {"n": 1024}),
        Case("garch", {"steps": 251}),
        Case("mnist_mlp", {"units": 100, "batch": 100}, "train_step"),
        Case("lstm", {"batch": 16, "steps": 20, "features": 32, "units": 32}, "train_step"),
        Case("resnet", {"batch": 4}, "train_step"),
    ]
}
THREADS = len(usable_cpus())


@contextlib.contextmanager
def by_hand(environment: str, workloads: list[str]) -> Iterator[Callable[[], dict[str, float]]]:
    """A process of the hand-written programs, and the function that has it time them."""
    spec = all_backends()[environment]
    folder = environment_folder(spec.recipes["cpu"])
    variables = cell_launch(spec, Target(threads=THREADS), entering(folder)).environ()
    clock = Path(__file__).with_name("by_hand") / "clock.py"
    module = f"with_{spec.source.rpartition('.')[2]}"
    command = [folder / "bin" / "python", clock, module, environment, *workloads]
    with subprocess.Popen(
        command, env=variables, stdin=PIPE, stdout=PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:

        def times() -> dict[str, float]:
            print(file=process.stdin, flush=True)
            chatter = []
            for line in process.stdout or []:
                if line.startswith("times "):
                    return json.loads(line.removeprefix("times "))
                chatter.append(line)
            raise SystemExit("".join(chatter))

        yield times


@contextlib.contextmanager
def by_benchgrid(bench: Bench, environment: str) -> Iterator[Callable[..., dict[str, float]]]:
    """Likewise a worker, which measures one round with the default budget."""
    budget_s = load_config().values["budget_s"]
    with Supervisor(bench.launch(environment, threads=THREADS)) as supervisor:

        def times(workloads: list[str]) -> dict[str, float]:
            tasks, found = bench.tasks(CASES[name] for name in workloads), {}
            for position, outcome in measure_rounds(supervisor, tasks, budget_s, 600):
                if outcome.status is not Status.OK:
                    raise SystemExit(f"{environment}: {outcome.reason}")
                found[workloads[position]] = statistics.median(outcome.values["per_call_s"])
            return found

        yield times


def table_row(environment: str, workload: str, hand: list[float], ours: list[float]) -> str:
    """The ratio of geometric means, and the 95% interval of the rounds' paired ratios."""
    hand_s, our_s = statistics.geometric_mean(hand), statistics.geometric_mean(ours)
    logs = [math.log(one / other) for one, other in zip(ours, hand)]
    noise = stats.t.ppf(0.975, len(logs) - 1) * stats.sem(logs) if len(logs) > 1 else 0.0
    verdict = "MISSED"
    if abs(our_s / hand_s - 1) <= 0.05 or abs(our_s - hand_s) <= 0.3e-6:
        verdict = "met"
    elif abs(statistics.fmean(logs)) <= noise:
        verdict = "within noise"
    return (
        f"| {environment} | {workload} | {hand_s * 1e6:,.2f} | {our_s * 1e6:,.2f} "
        f"| {our_s / hand_s:.2f} | {math.expm1(noise):.0%} | {verdict} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--environments", nargs="+", default=CPU_BACKENDS, choices=CPU_BACKENDS)
    parser.add_argument("--workloads", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument("--processes", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=3, help="in each pair of processes")
    arguments = parser.parse_args()
    print("| environment | workload | by hand, µs | benchgrid, µs | ratio | noise | target |")
    print("|---|---|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        for environment in arguments.environments:
            rounds = []
            for _ in range(arguments.processes):
                with (
                    by_hand(environment, arguments.workloads) as hand_times,
                    by_benchgrid(Bench(folder), environment) as our_times,
                ):
                    for _ in range(arguments.rounds):
                        hand = hand_times()
                        rounds.append((hand, our_times(list(hand))))
            for name in rounds[0][0]:
                sides = ([one[side][name] for one in rounds] for side in (0, 1))
                print(table_row(environment, name, *sides), flush=True)


if __name__ == "__main__":
    main()
