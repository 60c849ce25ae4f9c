"""Is benchgrid's time that of hand-written code? The two race each other, in shared heats."""

from __future__ import annotations

import argparse
import dataclasses
import tempfile
from pathlib import Path

from benchgrid.backends.catalog import all_backends
from benchgrid.cells import Case, Status
from benchgrid.judge.standings import standings
from benchgrid.records import Entrant, Round, Rules
from benchgrid.results.rounds import estimate
from tests.support import CPU_BACKENDS, Bench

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


def by_hand(ours: Entrant) -> Entrant:
    module = f"with_{all_backends()[ours.environment].source.rpartition('.')[2]}"
    launch = dataclasses.replace(
        ours.launch,
        service="clock:ByHand",
        arguments={"module": module, "environment": ours.environment},
        variables={**ours.launch.variables, "PYTHONPATH": str(Path(__file__).with_name("by_hand"))},
    )
    return Entrant("by hand", "cpu", "by hand", launch)


def table_row(environment: str, workload: str, rounds: list[Round], rules: Rules) -> str:
    """benchgrid's time over the hand-written one, and its 95% interval."""
    found = standings([environment, "by hand"], rounds, rules)
    (gap,) = found.gaps.values()
    ratio = 1 / gap.ratio if found.fastest == environment else gap.ratio
    hand_s = estimate([one.results["by hand"].median_s for one in rounds])["median_s"]
    verdict = "within noise" if gap.low <= 1.05 else "MISSED"
    if abs(ratio - 1) <= 0.05 or abs(ratio - 1) * hand_s <= 0.3e-6:
        verdict = "met"
    cells = [environment, workload, f"{hand_s * 1e6:,.2f}", f"{ratio:.2f}"]
    return f"| {' | '.join(cells)} | {gap.high / gap.ratio - 1:.0%} | {verdict} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--environments", nargs="+", default=CPU_BACKENDS, choices=CPU_BACKENDS)
    parser.add_argument("--workloads", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--budget", type=float, default=0.2, help="budget_s")
    arguments = parser.parse_args()
    rules = Rules(arguments.rounds, 0.05, 0, arguments.budget, 900)
    cases = [CASES[name] for name in arguments.workloads]
    print("| environment | workload | by hand, µs | ratio | noise | target |")
    print("|---|---|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder)
        for environment in arguments.environments:
            ours = bench.entrant(environment)
            for case, rounds in zip(cases, bench.race([ours, by_hand(ours)], cases, rules)):
                results = [result for one in rounds for result in one.results.values()]
                if all(result.status is Status.OK for result in results):
                    print(table_row(environment, case.workload, rounds, rules), flush=True)
                for result in results:
                    if result.status not in (Status.OK, Status.UNSUPPORTED):
                        raise SystemExit(f"{environment}, {case}: {result.reason}")


if __name__ == "__main__":
    main()
