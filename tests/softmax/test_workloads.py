import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax

from benchgrid.cli import main
from benchgrid.model.cells import Case, Status
from benchgrid.namespace import Namespace
from benchgrid.workloads.base import all_workloads
from tests.support import CPU_BACKENDS


def test_the_loss_is_the_mean_over_labels_of_head_times_tail_probability():
    workload = all_workloads()["adaptive_softmax"]
    case = Case(workload.name, {"vocab": 301, "hidden": 64, "batch": 40, "tails": 2})
    x, head, head_labels, *tails = arrays = list(workload.inputs(case).values())
    likelihoods = log_softmax(x @ head, axis=1)[np.arange(40), head_labels]
    assert len(tails) == 8
    for number, (projection, rows, weight, labels) in enumerate([tails[:4], tails[4:]]):
        assert set(head_labels[rows]) == {head.shape[1] - 2 + number}
        own = log_softmax(x[rows] @ projection @ weight, axis=1)
        likelihoods[rows] += own[np.arange(len(rows)), labels]
    assert workload.function(case)(Namespace(np), *arrays) == pytest.approx(-likelihoods.mean())


@pytest.mark.parametrize("backend", [name for name in CPU_BACKENDS if name != "pytorch-compile"])
def test_every_backend_measures_a_cost_table(bench, backend):
    case = Case("matmul_cost", {"max_batch": 2, "max_hidden": 2, "max_classes": 3})
    (outcome,) = bench.measure(backend, [case])
    assert (outcome.status, outcome.reason) == (Status.OK, None)
    assert len(outcome.details["cost_values"]) == 12
    assert "gather_values" in outcome.details


def test_a_run_stores_the_costs_and_sets_the_prediction_beside_the_measurement(run, capsys):
    run.configure(
        rounds=2,
        workloads={
            "matmul_cost": {"max_batch": 32, "max_hidden": 64, "max_classes": 1000},
            "adaptive_softmax": {"vocab": 1000, "hidden": 64, "batch": 32},
        },
    )
    run.snakemake(report=True)
    summary = run.table()
    assert set(summary["status"]) == {"ok"}
    table = json.loads(summary.loc[summary["workload"] == "matmul_cost", "details"].item())
    points = pd.read_parquet(run.folder / "results" / "matmul_costs.parquet")
    kept = points[~points["held_out"]]
    assert list(1000 * kept["seconds"]) == pytest.approx(table["cost_values"])
    assert list(kept["batch"][: len(table["batch_sizes"])]) == table["batch_sizes"]
    assert points["held_out"].any()
    page = (run.folder / "reports" / "index.html").read_text(encoding="utf-8")
    assert "Predicted against measured" in page
    assert "The cost of a product" in page
    layer = ["--zipf", "1000", "--hidden", "64", "--batch", "32"]
    assert main(["softmax", *layer, "--costs", str(run.folder)]) == 0
    assert capsys.readouterr().out.startswith("cutoffs=[")
