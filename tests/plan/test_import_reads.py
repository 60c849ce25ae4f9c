"""A file that a plugin reads as it is imported is part of what was measured."""

import sqlite3
import sys

import numpy as np
import pandas as pd
import pytest

from benchgrid.plan.config import load_config
from benchgrid.plan.plan import make_plan

pytestmark = pytest.mark.quick
START = """
from pathlib import Path
import numpy as np
HERE = Path(__file__).parent
"""
WORKLOAD = """
from benchgrid import workload

@workload({"n": [1]})
class Own:
    def inputs(self, rng):
        return rng.random(3)

    def run(self, xp, x):
        return x
"""


@pytest.fixture
def key_of(tmp_path, monkeypatch):
    """Plans as a new process would, and gives the one task's key."""
    monkeypatch.setattr(sys, "path", [*sys.path])

    def key_of(code, neighbour=""):
        (tmp_path / "own.py").write_text(START + code + WORKLOAD)
        (tmp_path / "its_neighbour.py").write_text(START + neighbour)
        values = {"environments": ["numpy"], "workloads": ["own"], "plugins": [tmp_path / "own.py"]}
        try:
            return make_plan(load_config(values=values)).tasks[0].key
        finally:
            for name, module in list(sys.modules.items()):
                if vars(module).get("HERE") == tmp_path:
                    del sys.modules[name]

    return key_of


def write_data(folder, value):
    np.save(folder / "t1.npy", [value])
    (folder / "data").mkdir(exist_ok=True)
    pd.DataFrame({"x": [value]}).to_parquet(folder / "data" / "t.parquet")
    database = sqlite3.connect(folder / "t.db")
    database.execute(f"pragma user_version = {value}")
    database.close()


@pytest.mark.parametrize(
    ("code", "neighbour"),
    [
        ("T = np.load(HERE / f't{1}.npy')", ""),
        ("T = [one.read_bytes() for one in HERE.glob('*.npy')]", ""),
        ("import sqlite3\nsqlite3.connect(HERE / 't.db').close()", ""),
        ("import its_neighbour", "def get(n): return np.load(HERE / f't{n}.npy')\nT = get(1)"),
        ("def later():\n    import its_neighbour", "import absent\nT = np.load(HERE / 't1.npy')"),
        ("import pyarrow.parquet as pq\nD = HERE / 'data'\npq.read_table(D / 't.parquet')", ""),
    ],
    ids=["computed name", "glob", "sqlite", "neighbour", "only in a worker", "compiled reader"],
)
def test_other_content_gives_another_key(key_of, tmp_path, code, neighbour):
    write_data(tmp_path, 1)
    first = key_of(code, neighbour)
    assert key_of(code, neighbour) == first
    write_data(tmp_path, 2)
    assert key_of(code, neighbour) != first


@pytest.mark.parametrize(
    "code",
    [
        "with open(HERE / 'log', 'a') as log:\n    log.write('imported')",
        "LOG = HERE / 'log'\nLOG.write_text(str(np.random.random()))",
        "Path('/proc/uptime').exists() and Path('/proc/uptime').read_text()",
        "import its_neighbour",
    ],
    ids=["appended", "written", "the kernel's", "bytecode"],
)
def test_what_is_no_input_leaves_the_key_alone(key_of, code):
    assert key_of(code) == key_of(code) == key_of(code)
