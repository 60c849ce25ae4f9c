"""A torch model's weights are part of what was measured, wherever they come from."""

import sys

import numpy as np
import pytest

from benchgrid.plan.config import load_config
from benchgrid.plan.installations import Installation, Site
from benchgrid.plan.plan import make_plan
from benchgrid.plan.weights import with_weights_in_keys
from tests.support import WITH_CONDA, environment_folder

PLUGIN = """
import os, pathlib
from benchgrid import torch_model

@torch_model(grid={"kept_as": ["parameter", "attribute", "seeded", "crash"]})
class Loaded:
    def model(self, kept_as):
        import torch

        if kept_as == "crash":
            os.abort()
        # Read by compiled code, as safetensors does, and chosen by what the folder holds.
        newest = max(pathlib.Path(__file__).parent.glob("*.weights"))
        weights = torch.from_file(str(newest), size=2, dtype=torch.float32).clone()
        model = torch.nn.Linear(2, 2)
        model.register_buffer("scalar", torch.tensor(1, dtype=torch.bfloat16), persistent=False)
        if kept_as == "parameter":
            model.bias = torch.nn.Parameter(weights)
        if kept_as == "attribute":
            model.offset = weights
        return model

    def inputs(self, rng):
        return rng.random((1, 2))
"""
SITE = Site(None, sys.executable, None)


@pytest.fixture
def with_model(run):
    (run.folder / "loaded.py").write_text(PLUGIN)
    np.float32([1, 2]).tofile(run.folder / "1.weights")
    return run


def plan_of(run, kept_as):
    workloads = {"loaded": {"kept_as": kept_as}}
    run.configure(environments=["pytorch"], plugins=["loaded.py"], workloads=workloads)
    return make_plan(load_config([run.folder / "suite.yaml"]))


def built():
    return {"pytorch": {"cpu": Installation(str(environment_folder("pytorch.yaml")))}}


def test_only_other_weights_are_measured_again(with_model):
    plan_of(with_model, ["parameter", "attribute", "seeded"])
    with_model.snakemake(*WITH_CONDA)
    assert list(with_model.table().status) == ["ok"] * 3
    np.float32([1, 3]).tofile(with_model.folder / "2.weights")
    assert "To be measured: 2 of" in with_model.snakemake(*WITH_CONDA, "--dry-run")


def test_a_model_that_crashes_is_like_none_before_and_spares_the_others(with_model, caplog):
    plan = plan_of(with_model, ["crash", "seeded"])
    first, second = (with_weights_in_keys(plan, SITE, built()).tasks for _ in range(2))
    assert [one.key == other.key for one, other in zip(first, second)] == [False, True]
    assert "loaded's weights could not be read" in caplog.text


def test_the_key_is_the_same_whether_or_not_the_environment_had_to_be_built(with_model):
    plan = plan_of(with_model, ["parameter"])
    unbuilt = {"pytorch": {"cpu": Installation(unbuilt=True)}}
    assert with_weights_in_keys(plan, SITE, unbuilt, more_will_be_built=True) == plan
    complete = with_weights_in_keys(plan, SITE, built(), more_will_be_built=True)
    assert complete.tasks != plan.tasks
    assert with_weights_in_keys(complete, SITE, built()) == complete
