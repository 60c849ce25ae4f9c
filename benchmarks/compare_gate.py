"""Check that `compare --fail-if-slower 25` passes a real unchanged run, and fails one slowed 2x.

Usage, from the checkout: python -m benchmarks.compare_gate [--rounds 3] [--keep DIR]

It measures with this Python's NumPy. Exits 1 if either answer is wrong.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

PLUGIN = '''
import os

from benchgrid import workload


@workload(grid={"n": [64, 128, 256, 384]})
class RepeatedProduct:
    """A matrix product, done as many times over as the environment says."""

    def inputs(self, rng, n):
        return rng.uniform(-0.5, 0.5, (2, n, n))

    def run(self, xp, a, b):
        for _ in range(int(os.environ.get("REPEATS", 1))):
            product = xp.matmul(a, b)
        return product
'''


def benchgrid(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "benchgrid", *map(str, arguments)], **options)


def measured(run, repeats, rounds):
    run.mkdir(parents=True)
    (run / "plugin.py").write_text(PLUGIN, encoding="utf-8")
    config = {
        "environments": [{"name": "numpy", "backend": "numpy", "variables": {"REPEATS": repeats}}],
        "devices": ["cpu"],
        "threads": [1],
        "rounds": rounds,
        "plugins": [str(run / "plugin.py")],
        "workloads": {"repeated_product": {}},
    }
    (run / "config.yaml").write_text(json.dumps(config), encoding="utf-8")
    benchgrid("run", "--cores", 1, cwd=run, check=True, stdout=subprocess.DEVNULL)
    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", metavar="DIR", type=Path, help="leave the runs here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        baseline, *others = (
            measured(folder / name, repeats, arguments.rounds)
            for name, repeats in [("baseline", "1"), ("unchanged", "1"), ("slowed", "2")]
        )
        codes = [
            benchgrid("compare", baseline, run, "--fail-if-slower", 25).returncode for run in others
        ]
    print(f"\nThe unchanged run exits {codes[0]} (should be 0), the slowed one {codes[1]} (1).")
    return 0 if codes == [0, 1] else 1


if __name__ == "__main__":
    sys.exit(main())
