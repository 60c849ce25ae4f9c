"""Jobs of one run that land on several kinds of node."""

import dataclasses

import pytest

from benchgrid.execute import attempt, shard
from benchgrid.measure.machine import this_machine
from benchgrid.plan.config import load_config
from benchgrid.plan.plan import make_plan
from benchgrid.results.gather import gather
from benchgrid.tournament.store import Store
from tests.gpu.test_honest_times import PLUGIN

pytestmark = pytest.mark.quick


@pytest.fixture
def on_cluster(run, monkeypatch):
    """Measures what is due on a node of this name, and returns the shards and the tables."""
    monkeypatch.chdir(run.folder)

    def measure(name, kinds=("cpu",), everything=False, **changes):
        node = dataclasses.replace(this_machine(), name=name, **changes)
        for module in (attempt, shard):
            monkeypatch.setattr(module, "this_machine", lambda: node)
        plan = make_plan(load_config([run.folder / "suite.yaml"]))
        schedule, _ = attempt.survey(plan, attempt.find_site(on_cluster=True), kinds, everything)
        attempt.begin(schedule)
        schedule = attempt.install(schedule, dict.fromkeys(kinds, node))
        for job in schedule.shards:
            shard.measure_shard(schedule, job)
        return schedule.shards, gather(schedule, Store())

    return measure


def test_results_from_unlike_nodes_are_never_pooled(run, on_cluster):
    workloads = {"add": {"n": 4, "phase": "forward"}}
    run.configure(rounds=2, threads=[1], dtypes=["float16"], workloads=workloads)
    on_cluster("old")
    shards, tables = on_cluster("new")
    assert (shards, list(tables.summary.machine)) == ({}, ["old"])
    summary = on_cluster("new", everything=True)[1].summary
    assert dict(zip(summary.machine, summary.rounds)) == {"old": 2, "new": 2}


def test_entrants_that_share_no_node_are_judged_unpaired(run, on_cluster, monkeypatch):
    # The other tests' load would keep the GPU's rounds from counting.
    monkeypatch.setattr("benchgrid.worker.system.OtherWork.cores", lambda *_: 0.0)
    run.configure(
        environments=["numpy", "queued"],
        plugins=[str(PLUGIN)],
        devices=["cpu", "gpu"],
        rounds=3,
        threads=[1],
        workloads={"matmul": {"n": 5}},
    )
    shards, tables = on_cluster(
        "alike", ["cpu", "gpu"], gpus=[{"name": "imaginary", "driver": "0"}]
    )
    assert sorted(one.node for one in shards.values()) == ["cpu", "gpu"]
    (verdict,) = tables.verdicts.itertuples()
    assert (verdict.verdict, verdict.fastest, verdict.paired) == ("winner", "numpy", False)
