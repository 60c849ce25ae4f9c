"""How long each entrant's turns are, from invented rounds."""

import pytest

from benchgrid.measure.effort import efforts
from benchgrid.model.cells import Status
from benchgrid.model.records import Entrant, Result, Round, Rules

pytestmark = pytest.mark.quick
AUTO = Rules(None, 0.1, 1200, 0.06, 60)


def budgets(call_s=1e-4, set_up_s=0.4, first_call_s=None, rules=AUTO):
    results = {
        name: Result(
            Status.OK, heats={0: [ratio * call_s]}, set_up_s=set_up_s, first_call_s=first_call_s
        )
        for name, ratio in {"leader": 1, "close": 1.05, "behind": 1.5, "hopeless": 9}.items()
    }
    field = [Entrant(name, "cpu", name) for name in results]
    found = efforts(field, [Round(1, 1, results, 0, 0)], rules, has_time=False, importing_s=0)
    return {name: effort.budget_s for name, effort in found.items()}


def test_only_the_close_get_more_than_the_budget():
    found = budgets()
    assert found["leader"] == found["close"] > found["behind"] == AUTO.budget_s
    assert found["hopeless"] == 0


def test_their_time_grows_with_the_root_of_what_a_set_up_and_a_turn_cost():
    assert budgets(set_up_s=1.6)["close"] == pytest.approx(2 * budgets()["close"])
    assert budgets(0.08, 0.1)["close"] == pytest.approx(budgets(0.32, 0.1)["close"] / 2)


def test_a_first_call_that_will_not_be_repeated_buys_no_heats():
    assert budgets(set_up_s=9.4, first_call_s=9) == pytest.approx(budgets())


def test_a_number_of_rounds_gives_all_the_same():
    assert set(budgets(rules=Rules(3, 0.1, 0, 0.06, 60)).values()) == {0.06}
