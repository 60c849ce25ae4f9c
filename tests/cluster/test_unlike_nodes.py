"""Jobs of one run that land on two kinds of node."""

import dataclasses

from benchgrid.execute import attempts, jobs
from benchgrid.files import write_json
from benchgrid.locations import SCHEDULE
from benchgrid.measure.machine import this_machine
from benchgrid.plan.config import load_config
from benchgrid.plan.plan import make_plan
from benchgrid.plan.scheduling import make_schedule
from benchgrid.results.gather import gather


def test_results_from_unlike_nodes_are_never_pooled(run, monkeypatch):
    monkeypatch.chdir(run.folder)
    run.configure(
        rounds=3, threads=[1], dtypes=["float16"], workloads={"add": {"n": 4, "phase": "forward"}}
    )
    plan = make_plan(load_config([run.folder / "suite.yaml"]))
    site = attempts.find_site(None, on_cluster=True, afresh=False)
    old, new = (dataclasses.replace(this_machine(), name=name) for name in ("old", "new"))
    schedule = make_schedule("first", plan, site, {"cpu": old})
    write_json(SCHEDULE, schedule.to_json())
    jobs.make_references(schedule)
    for name, node in zip(schedule.jobs, [old, new, old], strict=True):
        monkeypatch.setattr(jobs, "this_machine", lambda node=node: node)
        jobs.measure_job(schedule, name)

    summary = gather(run.folder).summary
    assert dict(zip(summary.machine, summary.rounds)) == {"old": 2, "new": 1}
    assert not make_schedule("second", plan, site, {"cpu": new}).jobs
    newest = dataclasses.replace(new, name="newest")
    assert len(make_schedule("third", plan, site, {"cpu": newest}).jobs) == 3
