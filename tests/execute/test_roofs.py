import itertools
import subprocess
import sys

import pytest

from benchgrid.backends.catalog import all_backends
from benchgrid.execute.roofs import measure_disturbed_roofs, measure_roofs
from benchgrid.measure.launches import cell_launch
from benchgrid.model.cells import Case, Target
from benchgrid.model.contests import Entrant
from benchgrid.model.files import read_json, write_json
from benchgrid.tournament.store import Store
from benchgrid.worker.system import usable_cpus
from tests.support import Bench

pytestmark = pytest.mark.quick


def test_a_roof_that_other_work_disturbed_is_marked_and_measured_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    launch = cell_launch(all_backends()["numpy"], Target(threads=len(usable_cpus())))
    entrant = Entrant("numpy", "cpu", "key", launch)
    contests, store = Bench(tmp_path).contests([entrant], [Case("matmul", {"n": 4})]), Store()
    (file,) = store.peaks_files(contests[0])
    measure_disturbed_roofs(contests, store)
    assert not file.exists()
    loads = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in usable_cpus()]
    try:
        measure_roofs(contests, store)
    finally:
        for load in loads:
            load.kill()
            load.wait()
    assert read_json(file)["disturbed"]
    for measure, disturbed in itertools.product(
        (measure_roofs, measure_disturbed_roofs), (True, False)
    ):
        write_json(file, {"flops_per_s": 1, "disturbed": disturbed})
        measure(contests, store)
        assert (read_json(file)["flops_per_s"] > 1) == disturbed
