"""Check that no honest network cell of the default grids is `wrong`, whatever the seed.

Usage, from the checkout: python -m benchmarks.seed_sweep [--seeds 0 1 2] [--backends ...]

Each cell is built and checked as in a run, but hardly sampled. Exits 1 if any cell fails.
"""

import argparse
import collections
import itertools
import sys
import tempfile

from benchgrid.model.cells import Case, Status
from benchgrid.workloads.base import all_workloads
from tests.networks.frameworks import FRAMEWORKS, lacks
from tests.support import Bench


def default_cases(workloads, seed):
    for workload in workloads:
        for grid in workload.grids:
            for values in itertools.product(*grid.values()):
                params = dict(zip(grid, values))
                phase = params.pop("phase")
                yield Case(workload.name, params, phase, seed)


def main():
    networks = {name: one for name, one in all_workloads().items() if one.kind == "network"}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(10))
    parser.add_argument("--backends", nargs="+", choices=FRAMEWORKS, default=FRAMEWORKS)
    parser.add_argument("--workloads", nargs="+", choices=networks, default=list(networks))
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    tally = collections.Counter()
    for seed in arguments.seeds:
        cases = list(default_cases([networks[name] for name in arguments.workloads], seed))
        # One seed's weights at a time, since they take most of a gigabyte.
        with tempfile.TemporaryDirectory() as folder:
            for backend in arguments.backends:
                outcomes = Bench(folder).measure(
                    backend, cases, threads=arguments.threads, budget_s=0, timeout_s=1800
                )
                for case, outcome in zip(cases, outcomes):
                    passed = outcome.status is Status.OK or lacks(backend, case, outcome)
                    tally[outcome.status.value if passed else "failed"] += 1
                    if not passed:
                        print(f"  {case}: {outcome.status.value}: {outcome.reason}")
                print(f"seed {seed}, {backend}: so far {dict(tally)}", flush=True)
    return 1 if tally["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
