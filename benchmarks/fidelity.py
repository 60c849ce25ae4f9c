"""Is benchgrid's time that of hand-written code? The two race each other, in shared heats."""

from __future__ import annotations

import argparse
import dataclasses
import tempfile
from pathlib import Path

from benchgrid.backends.catalog import all_backends
from benchgrid.model.cells import Case, Status
from benchgrid.model.contests import Entrant, Rules, Variant
from benchgrid.tournament.race import Race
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
# Of different kinds, each at its middle size.
KERNELS = {
    case.workload: case
    for case in [
        Case("gemver", {"n": 512}),
        Case("cholesky", {"n": 256}),
        Case("tridiagonal", {"n": 4096, "levels": 32}),
        Case("conjugate_gradients", {"n": 512}),
        Case("jacobi_2d", {"n": 384, "steps": 10}),
        Case("nbody", {"n": 256, "steps": 4}),
        Case("mandelbrot", {"n": 256, "steps": 40}),
        Case("floyd_warshall", {"n": 256}),
        Case("spmv", {"n": 16384, "per_row": 16}),
        Case("black_scholes", {"n": 131072}),
    ]
}
KERNEL_ENVIRONMENTS = ["numpy", "numba", "pytorch", "jax"]
# JAX compiles no slice whose length changes, so its users write the masked form.
FORMS = {("jax", "cholesky"): Variant("masked", "benchgrid.workloads.solvers.cholesky", 0)}


def by_hand(ours: Entrant, prefix: str) -> Entrant:
    module = f"{prefix}_{all_backends()[ours.environment].source.rpartition('.')[2]}"
    launch = dataclasses.replace(
        ours.launch,
        service="clock:ByHand",
        arguments={"module": module, "environment": ours.environment},
        variables={**ours.launch.variables, "PYTHONPATH": str(Path(__file__).with_name("by_hand"))},
    )
    return Entrant("by hand", "cpu", "by hand", launch)


def table_row(race: Race) -> str:
    """benchgrid's time over the hand-written one, and its 95% interval."""
    ours, theirs = race.contest.entrants
    environment, workload, rules = ours.environment, race.contest.task.case.workload, race.rules
    found, hand_s = race.pair(ours, theirs).estimate(), race.field.times[theirs.key]
    ratio, most = found.ratio, 1 + rules.resolution
    verdict = "within noise" if found.low <= most and found.high >= 1 / most else "MISSED"
    if workload in KERNELS and ratio < 1:
        verdict = "met"
    if abs(ratio - 1) <= rules.resolution or abs(ratio - 1) * hand_s <= 0.3e-6:
        verdict = "met"
    cells = [environment, workload, f"{hand_s * 1e6:,.2f}", f"{ratio:.2f}"]
    return f"| {' | '.join(cells)} | {found.high / ratio - 1:.0%} | {verdict} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", action="store_true", help="race ten kernels, to within 10%%")
    parser.add_argument("--environments", nargs="+", choices=CPU_BACKENDS)
    parser.add_argument("--workloads", nargs="+", choices=[*CASES, *KERNELS])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--budget", type=float, default=0.2, help="budget_s")
    arguments = parser.parse_args()
    known, environments = (
        (KERNELS, KERNEL_ENVIRONMENTS) if arguments.kernels else (CASES, CPU_BACKENDS)
    )
    names, chosen = arguments.workloads or list(known), arguments.environments or environments
    if not ({*names} <= {*known} and {*chosen} <= {*environments}):
        parser.error(f"choose among {', '.join(known)}, in {', '.join(environments)}")
    rules = Rules(arguments.rounds, 0.1 if arguments.kernels else 0.05, 0, arguments.budget, 900)
    print("| environment | workload | by hand, µs | ratio | noise | target |")
    print("|---|---|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder)
        for environment in chosen:
            ours, contests = bench.entrant(environment), []
            rival = by_hand(ours, "kernels" if arguments.kernels else "with")
            for name in names:
                form = dataclasses.replace(ours, variant=FORMS.get((environment, name), Variant()))
                contests += bench.contests([form, rival], [known[name]])
            for race in bench.run(contests, rules):
                case, results = race.contest.task.case, race.latest.values()
                if all(result.status is Status.OK for result in results):
                    print(table_row(race), flush=True)
                elif arguments.kernels:
                    print(f"| {environment} | {case.workload} | | | | NOT RUN |", flush=True)
                for result in results:
                    if result.status not in (Status.OK, Status.UNSUPPORTED):
                        raise SystemExit(f"{environment}, {case}: {result.reason}")


if __name__ == "__main__":
    main()
