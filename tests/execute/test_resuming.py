"""The same command measures what a change affects, and nothing else."""

import os
import shutil

import pandas as pd

from benchgrid.model.locations import ROOT
from tests.support import Run, run_command


def edit(path):
    path.write_text(path.read_text() + "\nEDITED = True\n")


def test_only_the_contests_that_a_change_touches_are_raced_again(tmp_path):
    checkout = tmp_path / "checkout"
    for part in ("workflow", "config", "envs", "profiles"):
        shutil.copytree(ROOT / part, checkout / part)
    shutil.copy(ROOT / "Snakefile", checkout)
    run, package = Run(tmp_path / "run", checkout), checkout / "workflow" / "benchgrid"
    shutil.copy(ROOT / "tests/measure/faulty_backends.py", run.folder)
    site = run.folder / "site"
    (site / "extra-1.0.dist-info").mkdir(parents=True)
    other = {"name": "other", "backend": "sound", "variables": {"PYTHONPATH": "site"}}

    def configure(environments, sizes):
        workloads = {"matmul": {"n": sizes}, "gemm": {"m": 2, "k": 3, "n": 4}}
        plugins = ["faulty_backends.py"]
        run.configure(environments=environments, workloads=workloads, plugins=plugins)

    def of_both(*cases):
        return {(name, *case) for name in ("numpy", "other") for case in cases}

    gemm = ("gemm", 2, 3, 4)
    everything = of_both(("matmul", 4), ("matmul", 6), gemm)
    configure(["numpy"], [4])
    assert run.measured_by() == {("numpy", "matmul", 4), ("numpy", *gemm)}
    configure([other, "numpy"], [4])
    assert run.measured_by() == of_both(("matmul", 4), gemm)  # the newcomer's rival too
    configure(["numpy", other], [6, 4])
    edit(package / "workloads" / "gemm.py")
    edit(package / "backends" / "jax" / "__init__.py")
    assert run.measured_by() == of_both(("matmul", 6), gemm)
    for file in ("backends/numpy.py", "measure/heats.py"):
        edit(package / file)
        assert run.measured_by() == everything
    (site / "extra-1.0.dist-info").rename(site / "extra-2.0.dist-info")
    assert run.measured_by() == everything
    assert run.measured_by("--forceall") == everything
    assert run.table("verdicts").paired.all()
    configure([other, "absent"], [6, 4])
    assert {name for name, *_ in run.measured_by()} == {"absent"}
    assert sorted(run.table().status) == ["ok"] * 3 + ["unavailable"] * 3


OWN_CODE = """
import pathlib
import pyarrow.parquet
from benchgrid import workload

@workload({"n": [1]})
class Own:
    def inputs(self, rng):
        # Read by compiled code, which no hook of Python's sees.
        file = pathlib.Path(__file__).with_name("numbers.parquet")
        return pyarrow.parquet.read_table(str(file))["x"].to_numpy()

    def run(self, xp, x):
        import mylib
        return mylib.total(x)
"""


def test_replaced_inputs_and_edits_to_an_editable_install_are_noticed(run, tmp_path):
    library, venv = tmp_path / "project" / "mylib.py", tmp_path / "venv"
    library.parent.mkdir()
    library.write_text("def total(x): return x.sum()")
    run_command(["python", "-m", "venv", "--without-pip", "--system-site-packages", venv])
    # What `pip install --editable` leaves.
    (next(venv.glob("lib/python3.*/site-packages")) / "mylib.pth").write_text(str(library.parent))
    (run.folder / "own.py").write_text(OWN_CODE + "    reference = lambda self, x: x.sum()\n")
    environments = [{"name": "numpy", "conda": str(venv)}]

    def outcome(numbers, rounds=1):
        pd.DataFrame({"x": numbers}).to_parquet(run.folder / "numbers.parquet")
        run.configure(
            environments=environments, plugins=["own.py"], workloads=["own"], rounds=rounds
        )
        measured = run.measured_by()
        (row,) = run.table().itertuples()
        return bool(measured), row.status, row.value if row.status == "ok" else None

    assert outcome([1.0, 2.0]) == (True, "ok", 3)
    assert outcome([1.0, 2.0]) == (False, "ok", 3)
    assert outcome([5.0, 2.0], rounds=2) == (True, "ok", 7)
    library.write_text("import ctypes\ndef total(x): ctypes.string_at(0)")
    assert outcome([5.0, 2.0]) == (True, "crashed", None)
    library.write_text("def total(x): return 2 * x.sum()")
    assert outcome([5.0, 2.0]) == (True, "wrong", None)


PASSING = """
import os
import numpy
from benchgrid import Backend, Namespace, backend

@backend()
class Unloadable(Backend):
    xp = Namespace(numpy)

    def version(self):
        if os.environ["FAULTY"]:
            raise ImportError("libmissing.so")
        return "0"

@backend()
class Hungry(Unloadable):
    def version(self):
        return "0"

    def start(self):
        if os.environ["FAULTY"]:
            raise MemoryError
"""


def test_a_failed_import_and_a_lack_of_memory_are_tried_again(run):
    (run.folder / "passing.py").write_text(PASSING)
    environments = ["numpy", "unloadable", "hungry"]
    run.configure(environments=environments, plugins=["passing.py"], workloads={"matmul": {"n": 4}})

    def table(faulty):
        run.snakemake(env={**os.environ, "FAULTY": faulty})
        return run.table()

    first, second = table("yes"), table("yes")
    assert list(second.status) == ["ok", "unavailable", "out_of_memory"]
    assert second.median_s[0] == first.median_s[0]
    assert list(table("").status) == ["ok"] * 3
    assert run.table("verdicts").paired.all()


def test_a_contest_that_ran_out_of_time_waits_for_a_longer_limit(run):
    twins = [{"name": name, "backend": "numpy"} for name in "ab"]

    def verdict(**values):
        workloads, values = {"matmul": {"n": 4}}, {"rounds": "auto", "resolution": 0.01, **values}
        run.configure(environments=twins, workloads=workloads, **values)
        measured = run.measured_by()
        (row,) = run.table("verdicts").itertuples()
        return bool(measured), row.rounds

    assert verdict(time_limit_s=0) == (True, 3)
    assert verdict(time_limit_s=0) == (False, 3)
    measured, rounds = verdict(time_limit_s=5)
    assert measured
    assert rounds > 3
    assert verdict(rounds=2) == (False, 2)
