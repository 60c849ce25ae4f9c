import pytest

from benchgrid import cli
from benchgrid.backends.catalog import all_backends
from benchgrid.model.errors import UserError
from benchgrid.model.locations import ROOT
from benchgrid.plan.config import load_config
from benchgrid.plan.plan import make_plan
from benchgrid.plan.variants import variants_of
from benchgrid.workloads.base import all_workloads
from benchgrid.workloads.families import KERNELS

pytestmark = pytest.mark.quick

PLUGIN = """
from benchgrid import workload

@workload(grid={{"width": [2, 4, 8]}}, name="{name}", family={family!r})
class Mine:
    def inputs(self, rng, width):
        return rng.rand(width)

    def run(self, xp, x):
        return x + x
"""


@pytest.fixture
def plan_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def plan_of(workloads, name="mine", family=None):
        (tmp_path / "my.py").write_text(PLUGIN.format(name=name, family=family))
        (tmp_path / "config.yaml").write_text(f"plugins: [my.py]\nworkloads: {workloads}")
        return make_plan(load_config())

    return plan_of


def cases(plan):
    return [str(one.case) for one in plan.tasks]


def test_a_family_stands_for_its_workloads(plan_of):
    plan = plan_of("[Networks, own, matmul]")
    families = {one.case.workload: one.work.family for one in plan.tasks}
    networks = [name for name, one in all_workloads().items() if one.kind == "network"]
    assert families == {**dict.fromkeys(networks, "networks"), "mine": "own", "matmul": "basics"}


def test_every_kind_of_workload_passes_its_family_on(plan_of):
    known = all_workloads()
    plan = plan_of(f"[{', '.join({one.family for one in known.values()})}]")
    assert {one.case.workload: one.work.family for one in plan.tasks} == {
        name: one.family for name, one in known.items()
    }


def test_a_familys_grid_reaches_the_members_that_it_fits(plan_of):
    assert cases(plan_of("{basics: {phase: backward, n: 5}}")) == ["add count=4 n=5 backward"]
    found = cases(plan_of("{basics: {size: large, n: 5}, garch: {steps: 9}}"))
    assert {"gemm m=600 k=1500 n=5", "matmul n=5", "garch steps=9"} <= set(found)
    assert [sum(name in one for one in found) for name in ("gemm", "garch", "activ")] == [1, 1, 7]


def test_a_plugin_names_its_own_family(plan_of):
    found = cases(plan_of("{imaging: {size: [small, medium]}}", family="imaging"))
    assert found == ["mine width=2", "mine width=4"]


def test_a_workload_goes_before_a_family_of_its_name(plan_of):
    assert set(plan_of("[softmax]", name="softmax").descriptions) == {"softmax"}


@pytest.mark.parametrize(
    ("workloads", "message"),
    [
        ("[netwroks]", 'Did you mean "networks"'),
        ("{networks: {size: tiny}}", "Choose from small, medium, large"),
        ("{networks: {size: []}}", "Choose from small, medium, large"),
        ("{networks: {bacth: 2}}", 'not an axis of the family networks. Did you mean "batch"'),
        ("{networks: {phase: to_host}}", "Choose from backward"),
    ],
)
def test_a_fault_is_named(plan_of, workloads, message):
    with pytest.raises(UserError, match=message):
        plan_of(workloads)


def test_a_plugin_cannot_take_a_founding_name(plan_of):
    with pytest.raises(UserError, match="already defined"):
        plan_of("[matmul]", name="matmul")


@pytest.mark.parametrize("name", ["attention", "nbody", "cholesky"])
def test_a_plugin_takes_any_other_name_and_nothing_that_goes_with_it(plan_of, name):
    plan = plan_of(f"{{{name}: {{width: 2}}}}", name=name)
    (task,) = plan.tasks
    assert (task.work.family, task.source) == ("own", plan.plugins[0])
    for choice in ("best", "all"):
        (only,) = variants_of(task, all_backends()["pytorch"], "cpu", plan.offered, choice)
        is_listed = f"{name} forward" in all_backends()["pytorch"].natives.get("cpu", ())
        # With no name, the trial would take the backend's native version.
        assert only.name == "portable" or (only.name is None and not is_listed)


def test_a_masked_form_has_its_own_row_but_only_if_asked(plan_of):
    plan, jax = plan_of("[cholesky]"), all_backends()["jax"]
    every = variants_of(plan.tasks[0], jax, "cpu", plan.offered, "all")
    assert [one.name for one in every] == ["portable", "masked", "library"]
    assert [one.source for one in variants_of(plan.tasks[0], jax, "cpu", plan.offered, "best")] == [
        None
    ]


def test_the_shipped_suites_hold_each_family_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kernels, parts = (
        make_plan(load_config([ROOT / "config" / f"{name}.yaml"]))
        for name in ("kernels", "transformer")
    )
    small = {"workloads": {family: {"size": "small"} for family in KERNELS}}
    assert sorted(cases(kernels)) == sorted(cases(make_plan(load_config(values=small))))
    due = {name for name, one in all_workloads().items() if one.family == "transformer"}
    assert set(parts.descriptions) == due
    assert all("sequence" in one.case.params for one in parts.tasks)


def test_list_groups_and_selects(plan_of, capsys):
    plan_of("[matmul]", family="imaging")
    assert cli.main(["list", "softmax", "Imaging", "gemm"]) == 0
    lines = capsys.readouterr().out.splitlines()[1:]
    assert [line.split()[0] for line in lines if line[:3].strip()] == [
        *("basics:", "gemm", "softmax:", "adaptive_softmax", "matmul_cost", "imaging:", "mine")
    ]
    with pytest.raises(SystemExit, match="2"):
        cli.main(["list", "netwroks"])
    assert 'Did you mean "networks"' in capsys.readouterr().err
