"""What a race and a run print, and the paragraph of method."""

import dataclasses
import re

import pytest

from benchgrid.analysis.cases import annotate
from benchgrid.analysis.method import method
from benchgrid.analysis.race_table import race_table
from benchgrid.analysis.winners import winners_text
from benchgrid.model.notes import BUSY_MACHINE, Code, Note
from tests.report.synthetic import cell, tables
from tests.results.races import TIME_LIMIT_S, outcome, tables_of

pytestmark = pytest.mark.quick
NOISY = {"a": [1] * 4, "b": [0.9, 1.2, 1, 1.1]}
INTERVAL = r"\(\d\.\d+× to \d\.\d+×\)"


@pytest.fixture(params=[lambda found: race_table(found).text(), winners_text], ids=["race", "run"])
def printed(request):
    return lambda *jobs, **rules: request.param(tables_of(*jobs, **rules))


def test_a_small_margin_reads_as_one(printed):
    text = printed({"a": [1] * 3, "b": [1.014, 1.015, 1.016]}, resolution=0.01)
    assert "1.015× as fast as b (1.011× to 1.019×)" in text
    assert "time_limit_s" not in text


def test_a_tie_shows_the_runner_ups_interval(printed):
    text = printed({"a": [1] * 3, "b": [1, 1.01, 1.02]})
    assert re.search(f"tie: a and b; b takes 1.010× as long {INTERVAL}", text)


def test_too_noisy_says_what_would_decide_it_and_that_does(printed):
    text, needed = printed(NOISY), tables_of(NOISY).verdicts.loc[0, "rounds_needed"]
    assert re.search(f"too noisy: a and b; b takes 1.05× as long {INTERVAL}", text)
    assert f"about {needed} more rounds" in text
    assert "busy" not in text
    limit_s = int(re.search(r"time_limit_s=(\d+)", text)[1])
    assert limit_s == pytest.approx(TIME_LIMIT_S + 2 * needed, rel=0.15)
    assert "too noisy" not in printed(
        {name: its * (2 + needed // 4) for name, its in NOISY.items()}
    )
    assert "tie: a and b" in printed(
        NOISY, resolution=float(re.search(r"=([\d.]+),", text[text.index("resolution") :])[1])
    )


def test_a_fixed_number_of_rounds_is_told_the_number(printed):
    text, needed = printed(NOISY, rounds=4), tables_of(NOISY).verdicts.loc[0, "rounds_needed"]
    assert f"rounds={4 + needed}" in text
    assert "time_limit_s" not in text
    assert "rounds=3" in printed({"a": [1, 1], "b": [2, 2]}, rounds=2)


def test_load_that_cost_a_verdict_is_named(printed):
    text = printed({"a": [2] * 3, "b": [outcome(3, tilted=True)] * 3})
    assert "machine was busy" in text
    assert "idle" in text
    assert "time_limit_s" not in text


def test_a_vague_margin_is_owned_up_to(printed):
    field = {"a": [1] * 3, "b": [4, 4.4, 4.8]}
    assert "Time ran out before the margin was known within 10%" in printed(field)
    assert "Time ran out" not in printed(field, rounds=3)


def test_a_race_prints_each_note_once():
    lazy = Note(Code.LAZY_RESULT, "it is lazy; so it was read")
    rounds = [outcome(1, notes=its) for its in [(lazy,), (lazy, BUSY_MACHINE), ()]]
    assert race_table(tables_of({"a": rounds})).notes == [
        f"a: {lazy.text}",
        f"a: {BUSY_MACHINE.text}",
    ]


def test_the_terminal_table_names_winners_and_obeys_no_escape_code():
    text = winners_text(tables([cell("a\x1b[2J", 1e-3), cell("b", 2e-3)]))
    assert "2.00× as fast as b" in text
    assert "1 ms" in text
    assert "\x1b" not in text


def test_the_terminal_table_stays_short():
    text = winners_text(tables(cell(workload=name, n=n) for name in "xy" for n in range(1, 30)))
    assert [line.split()[1] for line in text.splitlines()[1:3]] == ["n=29", "n=29"]
    assert "all 58 cases" in text


def test_the_terminal_says_when_nothing_ran():
    assert "No cell is ok" in winners_text(tables([cell(status="unavailable")]))


def test_the_method_is_that_of_the_run():
    def paragraph(found):
        return method(annotate(found.summary), found.verdicts, found.machines.to_dict("records")[0])

    found = tables_of(NOISY, rounds=4, resolution=0.01)
    for words in [
        "its mean",
        "Lai's",
        "fewer than three rounds",
        "at least 0.5%",
        "over 1% slower",
    ]:
        assert words in paragraph(found)
    assert "at least 2%" in paragraph(tables_of(NOISY))
    apart = paragraph(tables([cell("a"), cell("b")]))
    assert "Welch" in apart
    assert "Lai" not in apart
    older = dataclasses.replace(found, machines=found.machines.assign(judged_format=2))
    assert "Student t" in paragraph(older)
