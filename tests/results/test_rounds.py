import numpy as np
import pytest

from benchgrid.model.cells import Status
from benchgrid.model.outcomes import Failure, Outcome
from benchgrid.results.rounds import MeanTime, combine_rounds, estimate
from benchgrid.results.schema import SUMMARY

pytestmark = pytest.mark.quick


def test_the_interval_is_students_t_on_the_logs():
    found = estimate([1.0, 2.0, 4.0])
    reach = 2 ** (4.302653 / 3**0.5)
    assert [found[name] for name in ("ci_low_s", "median_s", "ci_high_s")] == pytest.approx(
        [2 / reach, 2, 2 * reach]
    )


def test_one_round_has_no_interval():
    assert estimate([3.0]) == {"median_s": 3.0}


@pytest.mark.parametrize("rounds", [2, 3, 5])
def test_intervals_cover_the_truth_at_their_level(rounds):
    runs = np.exp(np.random.RandomState(0).normal(0, 0.1, (4000, rounds)))
    covered = [one["ci_low_s"] < 1 < one["ci_high_s"] for one in map(estimate, runs.tolist())]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.012)
    means = [MeanTime.alone(run).columns() for run in runs.tolist()]
    covered = [one["time_low_s"] < np.exp(0.1**2 / 2) < one["time_high_s"] for one in means]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.012)


def test_a_failure_in_a_later_round_leaves_no_time():
    good = Outcome(turns={0: 1.0}, heats={0: [1.0]}, first_call_s=2.0)
    row = combine_rounds([good, Outcome(Failure(Status.CRASHED, "killed"))])
    assert row["status"] == "crashed"
    assert not {"time_s", "median_s", "first_call_s"} & set(row)


def test_every_figure_of_a_cell_has_a_column():
    row = combine_rounds([Outcome(turns={0: 1.0}, heats={0: [1.0]})])
    assert set(row) - set(SUMMARY.names) == {"elements"}
