import pytest

from benchgrid.model.contests import Task
from benchgrid.model.errors import UserError
from benchgrid.model.records import converter
from benchgrid.plan.config import load_config
from benchgrid.plan.plan import make_plan
from benchgrid.workloads.base import find

pytestmark = pytest.mark.quick
PLUGIN = """
import functools
import numpy as np
from benchgrid import workload

@workload(grid={{"a": {}}})
class Mine:
    def inputs(self, rng, a):
        return rng.standard_normal(a)

    def run(self, xp, x):
        return x
"""


def planned(folder, axis, override=None):
    (folder / "mine.py").write_text(PLUGIN.format(axis))
    grid = f"{{a: {override}}}" if override else "{}"
    (folder / "c.yaml").write_text(f"plugins: mine.py\nworkloads: {{mine: {grid}}}")
    tasks = make_plan(load_config([folder / "c.yaml"])).tasks
    assert converter.loads(converter.dumps(tasks), list[Task]) == tasks
    return find(tasks[0].source, "mine"), [task.case for task in tasks]


@pytest.mark.parametrize(
    ("axis", "override", "given"),
    [
        ("list(2 ** np.arange(8, 11))", None, "[256, 512, 1024]"),
        ("np.logspace(1, 3, 3)", None, "[10, 100, 1000]"),
        ("np.geomspace(8, 32, 3)", "[1e3]", "[1000]"),
        ("np.linspace(0, 1, 3)", None, "[0.0, 0.5, 1.0]"),
        ("np.float32(0.5)", "2", "[2.0]"),
        ("range(1, 3)", None, "[1, 2]"),
        ("(2**k for k in (1, 2))", None, "[2, 4]"),
        ("[np.True_, False]", "true", "[True]"),
        ("[(2, 3), (np.int64(4), 5)]", None, "[(2, 3), (4, 5)]"),
        ("[(2, 3)]", "[[4, 5], [6]]", "[(4, 5), (6,)]"),
        ("[(2, 3)]", "[4, 5]", "[(4, 5)]"),
        ("[None, 0]", None, "[None, 0]"),
        ("[None, 0]", "[None, null, 1]", "[None, 1]"),
        ("[None, 0]", "null", "[None]"),
        ("None", "[3]", "[3]"),
        ("['auto', 3]", "[AUTO, 4]", "['auto', 4]"),
        ("[1, 2, np.inf]", "[inf, 3]", "[inf, 3]"),
        ("[np.sin, np.cos]", None, "[<ufunc 'sin'>, <ufunc 'cos'>]"),
        ("[np.sin, np.cos, None]", "[Cos, null]", "[<ufunc 'cos'>, None]"),
        ("[np.int8, np.dtype('int16')]", None, "[<class 'numpy.int8'>, dtype('int16')]"),
        ("{'small': [1], 'large': [2]}", "large", "[[2]]"),
    ],
)
def test_an_axis_reaches_the_code_as_it_was_written(tmp_path, axis, override, given):
    workload, cases = planned(tmp_path, axis, override)
    assert repr([workload.arguments(case)["a"] for case in cases]) == given


@pytest.mark.parametrize(
    ("axis", "override", "message"),
    [
        ("[lambda x: x, lambda x: -x]", None, 'line 6.*both "lambda". Name its values'),
        ("[functools.partial(max, 1)]", None, "type partial, which has no name"),
        ("[np.nan]", None, "NaN"),
        ("[np.ones(2)]", None, "type ndarray"),
        ("range(0)", None, "has no values"),
        ("[1]", '"np.logspace(1, 3)"', "runs no Python"),
        ("[(2, 3)]", "[(4, 5)]", "runs no Python"),
        ("[np.sin, np.cos]", "tan", "Choose from sin, cos"),
        ("[None, 0]", "0.5", "must be None or a whole number"),
    ],
)
def test_an_axis_that_cannot_be_used_gets_one_message(tmp_path, axis, override, message):
    with pytest.raises(UserError, match=message):
        planned(tmp_path, axis, override)


def test_a_size_that_is_not_whole_is_explained(tmp_path):
    workload, cases = planned(tmp_path, "np.logspace(1, 2, 3)")
    with pytest.raises(TypeError, match=r"a is 10\.0\. If it is a size"):
        workload.inputs(cases[0])
