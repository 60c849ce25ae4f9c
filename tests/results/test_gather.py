import json

import pytest

from benchgrid.model.notes import BUSY_MACHINE, VIEW, Code, Note
from tests.results.races import outcome, tables_of

pytestmark = pytest.mark.quick


def test_the_time_is_the_mean_and_the_median_is_kept():
    found = tables_of({"steady": [3] * 3, "buffered": [outcome(*[1] * 9, 51)] * 3})
    assert list(found.summary["time_s"]) == pytest.approx([3, 6])
    assert list(found.summary["median_s"]) == pytest.approx([3, 1])
    assert list(found.summary["samples_per_s"]) == pytest.approx([10 / 3, 10 / 6])
    assert set(found.samples.query("implementation == 'buffered'")["turn_s"]) == {6}
    assert found.verdicts.loc[0, ["verdict", "fastest"]].tolist() == ["winner", "steady"]


def test_times_ratios_and_pairs_agree_though_the_machine_drifted():
    field = {
        "left": [2, 2.02, 1.98],
        "view": [outcome(0.01, view=True)] * 3,
        "best": [1, 1, 1, 9, 9, 9],
        "next": [1.5, 1.51, 1.49, 13.5, 13.4, 13.6],
    }
    found = tables_of(field)
    rows = found.summary.set_index("implementation")
    assert list(rows["time_s"] / rows["ratio"]) == pytest.approx([5] * 4, rel=1e-12)
    assert rows.loc["view", "ratio_high"] < 1
    assert len(found.pairs) == 6
    for pair in found.pairs.itertuples():
        faster, slower = rows.loc[pair.faster_implementation], rows.loc[pair.slower_implementation]
        assert 1 < pair.ratio == pytest.approx(slower["time_s"] / faster["time_s"], rel=1e-12)
        assert pair.ratio_low <= pair.ratio <= pair.ratio_high
        assert len(pair.round_ratios) == pair.rounds == min(faster["rounds"], slower["rounds"])


def test_a_cell_keeps_each_note_of_every_round_once():
    weak = Note(Code.WEAK_CHECK, "its check is weak")
    notes = [(VIEW,), (VIEW, BUSY_MACHINE), (weak,)]
    row = tables_of({"a": [outcome(1, notes=its) for its in notes]}).summary.iloc[0]
    assert [one["code"] for one in json.loads(row["notes"])] == [
        "view",
        "busy_machine",
        "weak_check",
    ]
    assert row["warning"] == f"{VIEW.text}; {BUSY_MACHINE.text}; {weak.text}"


def test_tilted_rounds_are_stored_but_do_not_count():
    found = tables_of({"one": [2] * 4, "two": [1, 1, *[outcome(7, tilted=True)] * 2]})
    row = found.summary.iloc[1]
    assert row[["time_s", "rounds", "counted_rounds"]].tolist() == [1, 4, 2]
    counted = found.samples.query("implementation == 'two'").groupby("round")["counted"].all()
    assert list(counted) == [True, True, False, False]
    assert found.verdicts.loc[0, ["verdict", "busy"]].tolist() == ["too noisy", True]
    assert found.pairs.loc[0, ["rounds", "tilted_rounds"]].tolist() == [2, 2]


def test_only_the_rivals_of_separate_jobs_are_unpaired():
    found = tables_of({"a": [2, 2.02, 2], "b": [3, 3.01, 3]}, {"c": [1, 1.01, 1]})
    assert list(found.summary["ratio"]) == pytest.approx([2, 3, 1], rel=0.01)
    assert found.verdicts.loc[0, ["verdict", "fastest", "paired"]].tolist() == [
        "winner",
        "c",
        False,
    ]
    assert list(found.pairs["paired"]) == list(found.pairs["faster_implementation"] != "c")
