"""Each array workload against a known answer or an independent statement of its formula."""

import json

import numpy as np
import pytest
from scipy import special

from benchgrid.model.cells import Case
from benchgrid.namespace import Namespace
from benchgrid.plan import grids
from benchgrid.workloads import force, garch
from benchgrid.workloads.base import all_workloads

WORKLOADS = all_workloads()
XP = Namespace(np)


def compute(name, phase="forward", **params):
    case = Case(name, params, phase)
    inputs = list(WORKLOADS[name].inputs(case).values())
    return inputs, WORKLOADS[name].function(case)(XP, *inputs)


@pytest.mark.parametrize("name", [name for name, one in WORKLOADS.items() if one.kind == "array"])
def test_the_default_grid_spans_100x_in_three_sizes(name):
    workload = WORKLOADS[name]
    points = grids.points(workload, [{**grid, "phase": ["forward"]} for grid in workload.grids])
    flops = {workload.work(Case(name, params)).flops for params, _ in points} - {None}
    assert len(flops) >= 3
    assert max(flops) >= 100 * min(flops)


@pytest.mark.parametrize("workload", WORKLOADS.values(), ids=WORKLOADS)
def test_every_workload_describes_itself(workload):
    assert workload.description.endswith(".")
    assert all(set(grid) - {"phase"} == set(workload.axes) for grid in workload.grids)


def test_garch_known_answers():
    assert garch.Garch().run(XP, np.array([1, -2, 0.5]), 0.1, 0.2, 0.7) == pytest.approx(
        -4.327786113, abs=1e-9
    )
    _, value = compute("garch", steps=251)
    assert value == pytest.approx(774.6182959, abs=1e-7)
    assert value == pytest.approx(json.loads(garch.BUNDLED_FILE.read_text())["llh"], rel=1e-6)


@pytest.mark.parametrize(
    ("function", "formula"),
    [
        ("logistic", special.expit),
        ("tanh", np.tanh),
        ("relu", lambda x: x.clip(0)),
        ("softplus", lambda x: np.log(1 + np.exp(x))),
        ("linear", lambda x: x),
        ("softmax", lambda x: special.softmax(x, axis=0)),
        ("replicated_softmax", lambda x, counts: special.softmax(x, axis=0) * counts),
    ],
)
def test_activations(function, formula):
    inputs, output = compute("activation", function=function, units=5, batch=3)
    np.testing.assert_allclose(output, formula(*inputs), rtol=1e-12)


def test_logistic_regression():
    sizes = {"batch": 256, "features": 500, "classes": 250}
    (w, x, y), (_, stepped) = compute("logistic_regression", "train_step", **sizes)
    np.testing.assert_allclose(stepped, w - 0.01 * x.T @ (special.expit(x @ w) - y))
    forward = WORKLOADS["logistic_regression"].function(Case("logistic_regression", sizes))
    assert forward(XP, 0 * w, x, y) == pytest.approx(44361.42, abs=0.01)


def test_echo_state():
    (w, v, b, r, signal), outputs = compute("echo_state", units=10, steps=4)
    assert np.abs(np.linalg.eigvals(w)).max() == pytest.approx(1)
    assert (w == 0).sum() == 50
    state = np.zeros(10)
    for u, output in zip(signal, outputs, strict=True):
        state = (state + np.tanh(w @ state + v @ u + b)) / 2
        np.testing.assert_allclose(output, r @ state)


@pytest.mark.parametrize("steps", [8, 9])
def test_force_step_by_step(steps):
    (m, u, x, z, p, _), (zs, final_w) = compute("force", units=20, steps=steps)
    r, w, f = np.tanh(x), np.zeros(20), force.target_signal(steps)
    for t in range(steps):
        x = 0.9 * x + 0.1 * (m @ r + u * z)
        r = np.tanh(x)
        z = w @ r
        assert zs[t] == pytest.approx(z)
        if t % 2:
            k = p @ r
            c = 1 / (1 + r @ k)
            p, w = p - c * np.outer(k, k), w - c * (z - f[t]) * k
    np.testing.assert_allclose(final_w, w)


def test_a_long_force_run_is_checked_by_its_start_and_its_tracking_error(bench):
    (outcome,) = bench.measure("numpy", [Case("force", {"units": 100, "steps": 1500})], threads=1)
    assert outcome.status == "ok", outcome.reason
    compared = force.Force().compared([force.target_signal(1500) + 0.5, None], 1500)
    assert (len(compared["z"]), compared[force.TRACKING_ERROR]) == (1000, pytest.approx(0.5))
