"""A network that computes anything else is `wrong`, for the right reason, and has no time."""

from pathlib import Path

import pytest

from benchgrid import plugins
from benchgrid.model.cells import Case, Status

PLUGIN = Path(__file__).with_name("faulty_pytorch.py")
FAULTS = plugins.load(str(PLUGIN)).FAULTS


@pytest.fixture(scope="module")
def outcomes(bench):
    cases = [Case("faulty", {"fault": name, "batch": 5}, row[1]) for name, row in FAULTS.items()]
    measured = bench.measure(
        "faulty-pytorch", cases, plugin_files=[PLUGIN], recipe="pytorch.yaml", threads=1
    )
    return dict(zip(FAULTS, measured))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught_and_an_honest_neighbour_is_not(outcomes, fault):
    outcome, reason = outcomes[fault], FAULTS[fault][-1]
    assert outcome.status is (Status.WRONG if reason else Status.OK), outcome.reason
    assert bool(outcome.samples) == (reason is None)
    assert reason is None or reason in outcome.reason
