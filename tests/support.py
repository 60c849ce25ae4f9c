"""The real supervisor, environments and workflow, made easy to call."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchgrid import plugins
from benchgrid.backends.catalog import all_backends
from benchgrid.cells import Target
from benchgrid.environments.build import build
from benchgrid.environments.interpreter import entering
from benchgrid.errors import Unavailable
from benchgrid.files import digest, read_json
from benchgrid.locations import RECIPES, ROOT
from benchgrid.measure import bench
from benchgrid.measure.supervisor import Supervisor
from benchgrid.measure.system import usable_cpus
from benchgrid.plan.config import as_yaml
from benchgrid.results.tables import read_table
from benchgrid.workloads.base import all_workloads

# The workflow's own default, so that the tests and a run in the checkout share environments.
CONDA_PREFIX = Path(os.environ.get("SNAKEMAKE_CONDA_PREFIX", ROOT / ".snakemake" / "conda"))
EVERY_RECIPE_BUILDS_HERE = sys.platform == "linux" and os.uname().machine == "x86_64"
WITH_CONDA = ("--use-conda", "--conda-prefix", CONDA_PREFIX)
CPU_BACKENDS = [name for name, spec in all_backends().items() if "cpu" in spec.recipes]


def environment_folder(recipe):
    """Build a recipe of envs/ if need be. Only where it has no build is the test skipped."""
    try:
        return build(RECIPES / recipe, CONDA_PREFIX, CONDA_PREFIX / ".benchgrid" / f"{recipe}.log")
    except Unavailable as error:
        if EVERY_RECIPE_BUILDS_HERE:
            raise
        pytest.skip(str(error))


class Bench:
    """One round of each case, on a built-in backend or on one from `plugin_files`."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def measure(self, backend, cases, *, budget_s=0.005, timeout_s=180, **options):
        launch = self.launch(backend, **options)
        tasks = self.tasks(cases, launch.user_files)
        with Supervisor(launch) as supervisor:
            outcomes = dict(bench.measure_rounds(supervisor, tasks, budget_s, timeout_s))
        return [outcomes[position] for position in range(len(tasks))]

    def launch(
        self,
        backend,
        *,
        dtype="float32",
        device="cpu",
        threads=None,
        plugin_files=(),
        recipe=None,
        variables=None,
        memory_bytes=None,
    ):
        files = [str(path) for path in plugin_files]
        for file in files:
            plugins.load(file)
        spec = all_backends(files)[backend]
        recipe = recipe or spec.recipes.get("cpu")
        folder = environment_folder(recipe) if recipe else None
        return bench.cell_launch(
            spec,
            Target(device, dtype, threads or min(2, len(usable_cpus()))),
            {**(entering(folder) if folder else {}), **(variables or {})},
            python=str(folder / "bin" / "python") if folder else sys.executable,
            memory_bytes=memory_bytes,
            user_files=files,
        )

    def tasks(self, cases, files=()):
        """The cases with their references, which are kept for the whole test session."""
        workloads = all_workloads(files)
        tasks = []
        for case in cases:
            workload = workloads[case.workload]
            name = digest(vars(case), workload.source)
            names = (f"{name}.json", f"{name}-inputs.json", f"{os.urandom(4).hex()}.log")
            paths = (self.folder / one for one in names)
            elements = workload.work(case).elements
            tasks.append(bench.Task(case, workload.source, workload.kind, *paths, elements))
        new = {task.reference: task for task in tasks if not task.reference.exists()}
        with Supervisor(bench.reference_launch(user_files=files)) as supervisor:
            bench.make_references(supervisor, list(new.values()), 600, 2**32)
        return tasks


class Run:
    """A run's folder, and the real workflow over it."""

    def __init__(self, folder, checkout=ROOT):
        self.folder, self.checkout = Path(folder), checkout
        self.folder.mkdir(parents=True, exist_ok=True)

    def configure(self, **values):
        values = {"environments": ["numpy"], "rounds": 1, "budget_s": 0.005, **values}
        (self.folder / "suite.yaml").write_text(as_yaml(values))

    def command(self, *flags, report=False):
        return [
            *(sys.executable, "-m", "snakemake", *([] if report else ["results/summary.parquet"])),
            *("--cores", "all", "--snakefile", str(self.checkout / "Snakefile")),
            *("--configfile", str(self.folder / "suite.yaml"), "--directory", str(self.folder)),
            *map(str, flags),
        ]

    def snakemake(self, *flags, report=False, succeeds=True, **options):
        """Returns all that it printed."""
        return run_command(self.command(*flags, report=report), succeeds, **options)

    def table(self, name="summary"):
        return read_table(self.folder, name)

    def raw_files(self):
        """Each round's file, and when it was written."""
        return {
            path: path.stat().st_mtime_ns for path in self.folder.glob("results/raw/*/*/*.json")
        }

    def measured_by(self, *flags):
        """Run, and return the (environment, workload, params) of what it measured."""
        before = self.raw_files()
        self.snakemake(*flags)
        new = [
            read_json(path) for path, time in self.raw_files().items() if before.get(path) != time
        ]
        return {
            (one["environment"], one["case"]["workload"], *one["case"]["params"].values())
            for one in new
        }


def run_command(command, succeeds=True, **options):
    done = subprocess.run(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1200,
        **options,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout
