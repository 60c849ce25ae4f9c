"""Every sentence of the first screen, against the run's tables, on a desktop and on a phone."""

import re
from collections import Counter
from urllib.parse import urlencode

import pandas as pd
import pytest

from benchgrid.analysis import units
from benchgrid.analysis.cases import annotate
from benchgrid.results.history import write_history
from benchgrid.results.tables import read_tables
from tests.report import synthetic
from tests.report.pages import (
    SUBJECT,
    drawn,
    history_rows,
    page_of,
    quick_page,
    sentences,
    shown_table,
)
from tests.report.synthetic import UNCHECKED, cell

WIDTHS = pytest.mark.parametrize("width", [1360, 360])
TO_WIN = "To win is to beat every rival by more than the noise between rounds."
APART = "rivals did not take turns, so the machine's drift may be in their ratios."
CASE = ["workload", "params"]
# As Back or Forward to another choice does, which is quicker than loading the page again.
GO = "(query) => (history.pushState({}, '', query), dispatchEvent(new PopStateEvent('popstate')))"
STRIPS = """(all) => all.map((line) => [line.firstChild.textContent, line.lastChild.textContent,
    [...line.querySelectorAll("i")].map((dot) => dot.title)])"""


def assert_is_short(page):
    assert page.evaluate("document.documentElement.scrollHeight / innerHeight") <= 6
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator("#answer .picture").count() == 1
    assert page.locator("#answer .picture").bounding_box()["y"] < page.viewport_size["height"]


def said(page, *parts):
    return [one for part in parts for one in sentences(page.locator(f"#{part}"))]


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """The default suite's shape: 20 workloads in 11 environments, some of which fail."""
    cells = list(synthetic.suite([f"workload{number}" for number in range(20)], [32, 256, 1024]))
    return quick_page(tmp_path_factory.mktemp("suite"), cells), cells


def expected_of_suite(tables):
    """From the stored verdicts alone."""
    verdicts, rows = tables.verdicts, annotate(tables.summary)
    wins = Counter(verdicts.loc[verdicts["verdict"] == "winner", "fastest"])
    (a, first), (b, second), *rest = sorted(wins.items(), key=lambda one: (-one[1], one[0]))
    others = [f"others {sum(count for _, count in rest[1:])}"] if rest[1:] else []
    ok, failed = rows[rows["status"] == "ok"], rows[rows["status"] == "crashed"]
    kinds = verdicts["verdict"].value_counts()
    rivalled = len(verdicts) - kinds.get("unopposed", 0)
    of = f"{rivalled} {'contested cases' if rivalled < len(verdicts) else 'cases'}"
    counts = [f"{a} wins {first} of {of}", f"{b} {second}", *(f"{x} {n}" for x, n in rest[:1])]
    clause = "; numba ran array code, not loops" if "numba" in set(ok["environment"]) else ""
    names = {"winner": "with a winner", "tie": "tied", "too noisy": "too noisy to call"}
    names["unopposed"] = "without a rival"
    outcomes = [f"{kinds[name]} {words}" for name, words in names.items() if name in kinds]
    return [
        f"No framework is fastest everywhere: {units.listed(counts + others)}{clause}.",
        f"This rests on {len(verdicts)} cases of 20 workloads: {units.listed(outcomes)}.",
        TO_WIN,
        f"In {units.counted(len(failed.drop_duplicates(CASE)), 'case')}, "
        f"{units.listed(list(failed['environment'].unique()))} failed, "
        "and might otherwise have won.",
        f"In {kinds['too noisy']} of {len(verdicts)} cases, "
        "the rounds do not tell the leaders apart.",
        "More rounds or a higher time_limit_s may.",
        f"In {'every case' if rivalled == len(verdicts) else f'{rivalled} of 60 cases'}, {APART}",
        f"{(ok['time_log_sd'] > 0.1).sum()} of {len(ok)} times varied by over 10% between rounds, "
        "or met other work.",
    ], wins


@WIDTHS
@pytest.mark.parametrize("chosen", [synthetic.ENVIRONMENTS, ["numpy", "mxnet", "pytorch", "jax"]])
def test_a_suite_and_a_subset_of_its_entrants(open_page, suite, width, chosen):
    index, cells = suite
    page = open_page(index, width, "?" + urlencode([("environment", name) for name in chosen]))
    tables = read_tables(index.parent)
    if chosen != synthetic.ENVIRONMENTS:
        # As if only these had entered.
        tables = synthetic.tables([one for one in cells if one["environment"] in chosen])
    expected, wins = expected_of_suite(tables)
    assert said(page, "answer", "doubts") == expected
    statuses = tables.summary["status"].value_counts()
    assert said(page, "failures")[:2] == [
        f"{statuses['ok']} results timed.",
        f"{statuses['crashed']} failed: {statuses['crashed']} crashed.",
    ]
    strips = page.locator(".strips div > .line").evaluate_all(STRIPS)
    assert sorted(name for name, *_ in strips) == sorted(chosen)
    for name, count, dots in strips:
        ratios = tables.summary.query("environment == @name and status == 'ok'")["ratio"]
        assert count == f"{wins[name]} of {len(ratios)}"
        shown = sorted(float(re.search(r": ([\d.,]+)×", dot)[1].replace(",", "")) for dot in dots)
        assert shown == pytest.approx(sorted(ratios), rel=0.01)
    assert_is_short(page)


def test_a_tie_within_one_framework_is_said_to_be_its_win(open_page, tmp_path):
    def case(workload, native_s):
        return [
            cell("numpy", 3e-3, workload=workload, implementation="portable"),
            cell("jax", 1e-3, workload=workload, implementation="portable"),
            cell("jax", native_s, workload=workload, implementation="native"),
        ]

    page = open_page(quick_page(tmp_path, case("level", 1.001e-3) + case("apart", 2e-3)), 1360)
    assert sorted(read_tables(tmp_path).verdicts["verdict"]) == ["tie", "winner"]
    assert said(page, "answer")[1:] == [
        "This rests on 2 cases of 2 workloads: each with a winner.",
        TO_WIN,
        "A framework also wins if only its own versions are not told apart, as in 1 case.",
    ]


def test_what_does_not_fit_six_screens_opens_on_demand(open_page, tmp_path):
    cells = synthetic.suite([f"w{n}" for n in range(70)], [8, 16, 32, 64], ["numpy", "jax"])
    page = open_page(quick_page(tmp_path, cells), 360)
    assert_is_short(page)
    page.get_by_role("button", name="Show all 70").press("Enter")
    assert page.locator(".winners > div").count() == 70
    assert page.locator(".winners > :focus").count() == 1


def function(name, time, **changes):
    return cell("here", time, backend="callables", implementation=name, **changes)


@WIDTHS
def test_a_race(open_page, tmp_path, width):
    times = {"loop": 9e-3, "vectorised": 1e-3, "einsum": 1.4e-3}
    cells = [*map(function, times, times.values()), function("hasty", 1e-6, status="wrong")]
    cells[-1]["reason"] = "it is off by 12%"
    cells.append(function("opaque", 1e-6, status="unchecked", checked=False, reason="a socket"))
    index = quick_page(tmp_path, cells)
    page, [verdict] = open_page(index, width), read_tables(tmp_path).verdicts.itertuples()
    ratio, ends = units.margin(verdict.margin, verdict.margin_low, verdict.margin_high)
    assert said(page, "answer", "doubts") == [
        f"{verdict.fastest} is fastest, {ratio} as fast as einsum.",
        f"vectorised takes 1 ms a call at n=64, and einsum {ratio} ({ends}) as long.",
        f"That rests on {verdict.rounds} rounds, and the range is its 95% interval.",
        "In 1 case, the answer of opaque could not be compared, "
        "so it has no time and wins nothing.",
        "In 1 case, hasty failed, and might otherwise have won.",
        f"In this case, {APART}",
    ]
    assert "wrong hasty in 1 case of matmul: it is off by 12%" in page.inner_text("#failures")
    bars = page.locator(".panel .track span").all()
    widths = [bar.bounding_box()["width"] for bar in bars]
    assert [9 * one / widths[-1] for one in widths] == pytest.approx([1, 1.4, 9], rel=0.02)
    assert_is_short(page)
    page.evaluate(GO, "?implementation=loop&implementation=einsum")
    assert said(page, "answer")[0] == "einsum is fastest, 6.43× as fast as loop."


# A workload's name -> its cells, and its answer. Their families choose them one at a time.
ANSWERS = {
    "tie": ([cell("a", 1), cell("b", 1.01)], "a and b are tied for fastest."),
    "noisy": (
        [cell("a", 1, 0.4), cell("b", 1.5, 0.4)],
        "The rounds are too noisy to say whether a or b is fastest.",
    ),
    "sweep": (
        [cell(name, time**n, n=n) for name, time in [("a", 1), ("b", 2)] for n in (1, 2, 3)],
        "a is fastest at all 3 sizes, 2.00× to 8.00× as fast as its nearest rival.",
    ),
    "long": (
        [cell(name, time, n=n) for n in range(1, 9) for name, time in [("a", n), ("b", 4)]],
        "It depends on the size: a is fastest from n=1 to n=3, and b from n=5 to n=8.",
    ),
    "mute": (
        [cell(name, time, checked=False, notes=[UNCHECKED]) for name, time in [("a", 1), ("b", 9)]],
        "a (not checked) is fastest, 9.00× as fast as b.",
    ),
    "arrays": (
        [cell("numpy", 1), cell("numba", 2)],
        "numpy is fastest, 2.00× as fast as numba; numba ran array code, not loops.",
    ),
    "loops": (
        [cell("numpy", 1), cell("numba", 2), cell("numba", 0.25, implementation="loops")],
        "numba (loops) is fastest, 4.00× as fast as numpy.",
    ),
}


def test_each_kind_of_answer(open_page, tmp_path):
    cells = [
        {**one, "family": name, "workload": name, "machine": name}
        for name, (own, _) in ANSWERS.items()
        for one in own
    ]
    page = open_page(quick_page(tmp_path, cells))
    assert "settings another wins more than" in page.inner_text(".basis")
    for name, (_, expected) in ANSWERS.items():
        page.evaluate(GO, f"?family={name}")
        assert page.text_content(".headline") == expected


def test_wins_by_other_code_are_told_and_can_be_left_out(open_page, tmp_path):
    ways = [("numpy", 1, "portable"), ("numba", 2, "portable"), ("numba", 0.25, "loops")]
    cells = [cell(a, b, implementation=c, workload=name) for name in "xyz" for a, b, c in ways]
    page = open_page(quick_page(tmp_path, cells))
    first, *_, forms, _ = said(page, "answer")
    assert first == "numba is fastest in all 3 cases, 4.00× as fast as its nearest rival."
    assert forms == "Not all ran the same code: in its wins, numba ran loops."
    page.get_by_role("button", name="Compare them on the same code").click()
    assert said(page, "answer")[0] == (
        "numpy is fastest in all 3 cases, 2.00× as fast as its nearest rival; "
        "numba ran array code, not loops."
    )
    page.go_back()
    page.get_by_text("in its wins").wait_for()


@WIDTHS
def test_serving_a_model(open_page, tmp_path, width):
    page = open_page(quick_page(tmp_path, synthetic.serving()), width)
    assert said(page, "answer", "doubts") == [
        "It depends on the size: pytorch (compiled) is fastest at batch=1, "
        "and pytorch (int8) (error up to 2.1%) at batch=8 and batch=32.",
        "This rests on 3 sizes of model: each with a winner.",
        TO_WIN,
        f"In 3 cases, no answer of pytorch (mute) was compared: {UNCHECKED.text}.",
        "It may be fast because it is wrong.",
        "In 3 cases, pytorch (int8) ran under a tolerance of its own, "
        "with a relative error of up to 2.1%.",
        f"In every case, {APART}",
    ]
    rows = read_tables(tmp_path).summary
    best = rows.loc[rows.groupby("params", sort=False)["time_s"].idxmin()]
    shown = shown_table(page.locator("#winners"))
    columns = {"Time": "time_s", "p99": "p99_s", "Error": "rel_error"}
    for title, name in {**columns, "Memory of a call": "call_memory_bytes"}.items():
        assert list(shown[title]) == pytest.approx(list(best[name]), rel=1e-5)
    times = page.locator("#winners td[data-title=Time]").all_text_contents()
    assert times == ["2.5 ms", "7 ms error 2.1%", "19 ms error 2.1%"]
    assert "8 ms not checked" in page.locator(".panel .time").all_text_contents()
    assert_is_short(page)
    page.locator("#winners [data-contest]").first.click()
    assert list(shown_table(page.locator("dialog"))["p95"]) == [3e-3, 4.2e-3, 7.2e-3, 9.6e-3]


@WIDTHS
def test_a_history(open_page, tmp_path, width):
    rows = history_rows()
    rows[9] |= {"step_ratio": 0.25, "step_low": 0.2, "step_high": 0.3}
    write_history(tmp_path, rows)
    page = open_page(page_of(tmp_path), width)
    assert said(page, "answer", "doubts") == [
        "solve (n=1,024) became 4.00× as fast in one of the 2 commits of 1abcdef..3abcdef.",
        f"3abcdef is of 2026-01-04: “{SUBJECT}”.",
        "Its time is 0.25× (0.20× to 0.30×) that of 1abcdef.",
        "It is the largest of 2 confirmed steps.",
        "The history has 2 cases over 6 commits, from 2026-01-01 to 2026-01-06.",
        "Each commit raced against its case's anchor: 0abcdef of 2026-01-01.",
        "Some case did not run at 1 commit: 2abcdef.",
        "2 of 2 steps may lie in any commit of a range, since those between were left out or did "
        "not run.",
    ]
    assert drawn(page.locator("#answer .chart")) == {"numpy": [1, 1, 2, 2, 2]}
    assert_is_short(page)
    page.locator("#more").get_by_role("link", name="Every commit").click()
    page.get_by_text("Every result").click()
    page.wait_for_selector("#commits table")
    dates = pd.DataFrame(rows)["committed_at"].dt.strftime("%F")
    assert list(shown_table(page.locator("#commits"))["Date"]) == sorted(dates)


def test_a_step_in_a_sampled_history_is_a_range_until_it_is_narrowed(open_page, tmp_path):
    rows = [row for row in history_rows() if row["position"] != 2]
    for row, count in zip((row for row in rows if row["step"]), [40, 1]):
        row |= {"step_commits": count, "step_ratio": 2.0 + count / 40}
    write_history(tmp_path, rows)
    page = open_page(page_of(tmp_path))
    assert said(page, "answer")[0] == (
        "solve (n=64) became 3.00× as slow in one of the 40 commits of 1abcdef..3abcdef."
    )
    steps = shown_table(page.locator("#steps"))
    assert list(steps["Commit"]) == ["1abcdef..3abcdef", "3abcdef"]
    assert list(steps["Subject"]) == ["(any of 40 commits)", SUBJECT]


GPU_TIMES = {
    "matmul": [9, 1, 0.2, 0.02],
    "garch": [30, 20, 9],
    "lstm": [0.5, 0.1],
    "add": [5, 0.5, 2, 0.3],
    "scan": [0.5, 2],
}


@pytest.mark.parametrize(("width", "machine"), [(1360, "test-cpu"), (360, "a GPU node")])
def test_a_run_on_both_devices_opens_with_where_the_gpu_wins(open_page, tmp_path, width, machine):
    index = quick_page(tmp_path, synthetic.on_both_devices(GPU_TIMES, machine))
    page = open_page(index, width)
    assert said(page, "answer") == [
        "The GPU takes over in 3 of the 5 workloads, from the sizes shown below.",
        "This sets the fastest entrant on the GPU against the fastest on the CPU, in 15 cases: "
        "the GPU wins 7, the CPU 7, and neither 1.",
        "The data is already on the device, so transfers are not counted.",
    ]
    assert page.locator(".ladders .line b").all_text_contents() == [
        "GPU wins from n=100",
        "GPU wins at no size measured",
        "GPU wins at every size, from n=1",
        "GPU wins from n=1,000",
        "GPU wins only at n=1",
    ]
    tiles = page.locator(".ladders .line").first.locator(".rung").all_text_contents()
    assert tiles == ["n=1CPU 9.00×", "n=10neither", "n=100GPU 5.00×", "n=1,000GPU 50.0×"]
    assert_is_short(page)
    page.evaluate(GO, "?environment=jax")
    assert page.locator(".ladders .line b").first.text_content() == "GPU wins from n=10"
    page.evaluate(GO, "?device=cpu")
    assert said(page, "answer")[0].startswith("numpy is fastest in all 15 cases, 3.00×")
