import csv
import json

import nbformat
import pandas as pd
import pytest

from benchgrid.errors import UserError
from benchgrid.report import overview, roofline, trust, workloads
from benchgrid.report.context import Report
from benchgrid.report.poster import save_figure
from benchgrid.report.render import render
from tests.report.synthetic import cell, judged, machine, suite, write_run

HTML = '</svg></table><img src="x" id="planted"><script>console.log(1)</script>$\\frac$'
FORMULA = '=HYPERLINK("x");@SUM(1)'
LONG = "an-environment-with-a-name-that-is-far-too-long-for-any-axis-" * 2

# Labels that leave their figure or lie on one another, and boxes that their text does not fit.
LAYOUT_FAULTS = """() => {
  document.querySelectorAll("details").forEach((one) => (one.open = true));
  const faults = [];
  for (const svg of document.querySelectorAll("figure > svg")) {
    const frame = svg.getBoundingClientRect();
    const labels = [...svg.querySelectorAll("text")]
      .map((t) => [t.textContent, t.getBoundingClientRect()]);
    labels.forEach(([text, a], place) => {
      const out = Math.max(frame.left - a.left, a.right - frame.right,
                           frame.top - a.top, a.bottom - frame.bottom);
      if (out > 1) faults.push(`cut off: ${text}`);
      for (const [other, b] of labels.slice(0, place)) {
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        if (across > 1 && down > 1) faults.push(`overlap: ${text}, ${other}`);
      }
    });
  }
  for (const box of document.querySelectorAll("html, .chip, td, figcaption"))
    if (box.scrollWidth > box.clientWidth + 1)
      faults.push(`too wide: ${box.textContent.slice(0, 80)}`);
  return faults;
}"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    everything = {"devices": ["cpu", "gpu:0"], "threads": [1, 2]}
    odd = {"workload": HTML, "description": HTML, "data": HTML, "mode": HTML, "warning": HTML}
    cells = [
        *suite(["matmul"], [32, 33, 256, 20000], ["numpy", "numpy-mkl", "jax"], **everything),
        *suite(["lstm"], [64], ["numpy", LONG, HTML]),
        *suite(["many"], range(1, 40), ["numpy", "jax"]),
        *(cell(HTML, params=json.dumps({HTML: n, "x": HTML}), **odd) for n in (1, 2)),
        cell(FORMULA, status="crashed", reason=FORMULA),
        cell(HTML, status="wrong", reason=HTML),
    ]
    software = [{"environment": HTML, "device": "cpu", "variables": {HTML: HTML}, "recipe": HTML}]
    folder = tmp_path_factory.mktemp("a run")
    render(write_run(folder, cells, cpu=HTML, config=HTML, software=json.dumps(software)))
    return folder


@pytest.fixture
def index(run):
    return run / "reports" / "index.html"


def test_the_page_has_every_part_and_no_code(open_page, index):
    text = open_page(index).locator("main").text_content()
    for part in [
        "Winner at each size",
        "Throughput",
        "takes over from",
        "CPU against GPU",
        "Scaling with threads",
        "when compiling pays",
        "Peak memory",
        "against error",
        "Roofline",
        "Cells that are not ok",
        "Resolved recipes",
    ]:
        assert part in text
    for leak in ["import ", "Warning:", "nan", "None"]:
        assert leak not in text


def test_every_link_leads_somewhere(open_page, index):
    page = open_page(index)
    links = set(page.eval_on_selector_all("a", "all => all.map((a) => a.getAttribute('href'))"))
    assert {"#roofline", "summary.csv", "report.ipynb", "samples.parquet"} <= links
    for link in links:
        assert (
            page.locator(link).count() == 1 if link[0] == "#" else (index.parent / link).is_file()
        )
    page.click("nav >> text=Roofline")
    assert abs(page.locator("#roofline").bounding_box()["y"]) < 2


def test_tables_sort_by_value_both_ways(open_page, run, index):
    page = open_page(index)
    results = page.locator("#workload-matmul details", has_text="Every result")
    results.locator("summary").click()
    rows = pd.read_parquet(run / "results" / "summary.parquet").query("workload == 'matmul'")
    for ascending in (True, False):
        results.get_by_role("button", name="Time").first.click()
        shown = results.locator("td:nth-child(3)").evaluate_all(
            "all => all.map((td) => +td.dataset.sort)"
        )
        assert shown == pytest.approx(
            sorted(rows["median_s"].dropna(), reverse=not ascending), rel=1e-5
        )
    results.get_by_role("button", name="Framework").click()
    assert results.locator("td:nth-child(2)").first.text_content() == "jax"


@pytest.mark.parametrize("width", [1360, 360])
def test_no_label_overlaps_or_is_cut_off(open_page, index, width):
    page = open_page(index, width)
    assert page.locator("figure text").count() > 100
    assert page.evaluate(LAYOUT_FAULTS) == []


def test_html_stays_text(open_page, index):
    page = open_page(index)
    assert page.locator("#planted").count() == 0
    assert page.locator("script").count() == 1
    for place in ["h2", "nav a", ".reason", "pre", ".legend li"]:
        assert HTML in page.locator(place).all_text_contents()


def test_a_formula_stays_text_in_the_csv(run):
    with (run / "reports" / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[-2]["reason"] == rows[-2]["environment"] == "'=HYPERLINK(\"x\");'@SUM(1)"
    assert rows[-1]["reason"] == HTML
    assert len(rows) == len(pd.read_parquet(run / "reports" / "summary.parquet"))


def test_the_notebook_was_executed_and_names_no_folder(run):
    path = run / "reports" / "report.ipynb"
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert all(one.execution_count for one in notebook.cells if one.cell_type == "code")
    assert str(run.parent) not in path.read_text(encoding="utf-8")


def test_a_run_without_one_ok_cell(open_page, tmp_path):
    cells = [
        cell(n=n, device="gpu:0", status="unavailable", reason="no GPU") for n in range(1, 1001)
    ]
    render(write_run(tmp_path, cells, peaks=None, software="[]", measured_until=None))
    page = open_page(tmp_path / "reports" / "index.html")
    assert "No cell is ok" in page.inner_text("header")
    assert page.inner_text("#statuses").count("no GPU") == 1
    assert page.locator("#overview, #roofline, figure").count() == 0


@pytest.mark.parametrize(
    ("cells", "present", "absent"),
    [
        ([cell()], "only framework", "Throughput|Roofline|CPU against|Scaling|compiling|Peak"),
        ([cell(rounds=1), cell("b", 9, rounds=1)], "names no winner", "fastest overall"),
        ([cell(log_sd=3, rounds=2, n=n) for n in (1, 2)], "very wide", "inf"),
        ([cell(), cell("b", n=1)], "cases in common", "fastest overall"),
        ([cell(log_sd=0.2)], "1 noisy cell", "other work was seen"),
        ([cell(warning="another process was using the same CPUs")], "1 noisy cell", "need a word"),
        ([cell(warning="its check is weak")], "need a word", "1 noisy cell"),
        (
            [cell("a", 2, n=n) for n in (1, 2)]
            + [cell("b", 1, n=1), cell("c", 4, n=1), cell("c", 8, n=2)],
            "a is fastest of those that completed all 2",
            "c is fastest",
        ),
    ],
)
def test_sparse_runs_say_only_what_they_know(cells, present, absent):
    report = Report(*judged(cells), pd.DataFrame([machine()]))
    parts = [
        one.body for part in (overview, workloads, roofline, trust) for one in part.sections(report)
    ]
    text = " ".join(part.striptags() for part in [overview.heading(report), *parts])
    assert present in text
    assert [word for word in absent.split("|") if word in text] == []


def test_one_figure_as_a_file(run, tmp_path):
    save_figure(run, ["matmul", "many"], tmp_path / "figure.png")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(UserError, match='Did you mean "matmul"'):
        save_figure(run, ["matmull"], tmp_path / "other.png")
