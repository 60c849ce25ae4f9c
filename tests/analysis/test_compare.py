import argparse
import json

import numpy as np
import pytest

from benchgrid.analysis.compare import compare
from benchgrid.commands import compare as command
from benchgrid.model.errors import UserError
from tests.report.synthetic import cell, machine, summary, write_run


@pytest.fixture
def compared(tmp_path, capsys):
    def run(before, after, *flags, **machine_after):
        runs = write_run(tmp_path / "a", before), write_run(tmp_path / "b", after, **machine_after)
        parser = argparse.ArgumentParser()
        command.add_arguments(parser)
        return command.run(parser.parse_args([*map(str, runs), *flags])), capsys.readouterr().out

    return run


def test_each_kind_of_change():
    pairs = {
        "slower": (cell(), cell(time_s=2e-3)),
        "faster": (cell(), cell(time_s=5e-4)),
        "same": (cell(), cell(time_s=1.01e-3)),
        "too noisy": (cell(log_sd=0.3), cell(log_sd=0.3)),
        "no longer ok": (cell(), cell(status="timeout")),
        "now ok": (cell(status="wrong"), cell()),
        "ok in neither": (cell(status="unsupported"), cell(status="crashed")),
        "only in A": (cell(), None),
        "only in B": (None, cell()),
    }
    cells = compare(
        *(
            summary({**pair[run], "workload": name} for name, pair in pairs.items() if pair[run])
            for run in (0, 1)
        )
    )
    assert dict(zip(cells["workload"], cells["change"])) == {name: name for name in pairs}


def test_two_machines_match_though_all_threads_means_another_count():
    cells = compare(summary([cell()]), summary([cell(time_s=1e-4, machine="big", threads=64)]))
    assert list(cells["change"]) == ["faster"]


def test_merged_runs_match_machine_by_machine():
    before = [cell(time_s=1, machine="x"), cell(time_s=2, machine="y")]
    assert list(compare(summary(before), summary(before[::-1]))["change"]) == ["same", "same"]


def trips(rng, slowdown, noise, rounds, runs):
    cells = summary(cell(n=n, rounds=rounds) for n in range(1, 201))

    def measured(time):
        logs = rng.normal(np.log(time), noise, (rounds, 200))
        return cells.assign(time_s=np.exp(logs.mean(axis=0)), time_log_sd=logs.std(axis=0, ddof=1))

    return np.mean(
        ["failed" in {*compare(measured(1), measured(slowdown), 10)["gate"]} for _ in range(runs)]
    )


def test_equal_runs_of_200_cells_seldom_trip_the_gate():
    assert (
        trips(np.random.default_rng(5), 1, np.geomspace(0.02, 0.4, 200), rounds=3, runs=100) <= 0.05
    )


def test_one_cell_in_200_that_doubles_trips_the_gate():
    assert trips(np.random.default_rng(6), np.r_[2, np.ones(199)], 0.05, rounds=5, runs=10) >= 0.9


@pytest.mark.parametrize(
    ("after", "flags", "code", "words"),
    [
        (cell(), ["--fail-if-slower", "25"], 0, "PASS"),
        (cell(time_s=1.2e-3), ["--fail-if-slower", "25%"], 0, "1 slower"),
        (cell(time_s=2e-3), ["--fail-if-slower", "25"], 1, "FAIL: 1 cell over 25% slower"),
        (cell(time_s=2e-3), [], 0, "2.00×"),
        (cell(time_s=2e-3, log_sd=0.9), ["--fail-if-slower", "25"], 3, "UNDECIDED: 1 cell"),
        (cell(status="crashed", reason="segfault"), ["--fail-if-slower", "25"], 1, "segfault"),
        (cell(status="unavailable"), [], 1, "ok in A but not in B"),
    ],
)
def test_exit_codes(compared, after, flags, code, words):
    found, text = compared([cell()], [after], *flags)
    assert found == code
    assert words in text


@pytest.mark.parametrize(("slowdown", "code"), [(10, 3), (1, 2)])
@pytest.mark.parametrize("rounds", [1, 2])
def test_too_few_rounds_never_pass(compared, rounds, slowdown, code):
    before, after = cell(rounds=rounds), cell(time_s=slowdown * 1e-3, rounds=rounds)
    found, text = compared([before], [after], "--fail-if-slower", "25")
    assert (found, "PASS" in text) == (code, False)


@pytest.mark.parametrize(
    ("other", "code"),
    [
        (cell(n=2, status="crashed", reason="a typo"), 2),
        (cell(n=2, status="unavailable", reason="a typo"), 2),
        (cell(n=2, status="unavailable", device="gpu:0"), 0),
        (cell("cupy", n=1, status="unavailable"), 0),
    ],
)
def test_a_case_that_runs_on_neither_side_fails_unless_it_does_not_apply(compared, other, code):
    found, text = compared([cell(n=1), other], [cell(n=1), other], "--fail-if-slower", "25")
    assert (found, "a typo" in text) == (code, bool(code))


def test_runs_with_nothing_in_common_are_refused(compared):
    with pytest.raises(UserError, match="no cell in common"):
        compared([cell(n=1)], [cell(n=2)])


@pytest.mark.parametrize("percent", ["-5", "nan", "inf", "ten"])
def test_a_bad_percentage_is_refused(compared, capsys, percent):
    with pytest.raises(SystemExit):
        compared([cell()], [cell()], f"--fail-if-slower={percent}")
    assert "is not a percentage" in capsys.readouterr().err


def test_markdown_names_the_versions_that_differ_and_keeps_text_as_text(compared):
    [software] = json.loads(machine()["software"])
    software.update(framework_version="2.0", recipe=software["recipe"] + "- mkl=2025=h0\n")
    after = cell(status="crashed", reason="<img src=x> a|b\n[x](y)", framework_version="2.0")
    _, text = compared([cell()], [after], "--format", "Markdown", software=json.dumps([software]))
    assert "| numpy | framework version | 1.0 | 2.0 |" in text
    assert "| numpy | mkl | none | 2025=h0 |" in text
    assert "python" not in text.split("differs")[1]
    assert r"| \<img src=x\> a\|b \[x\](y) |" in text
