import csv
import json
from urllib.parse import quote

import pandas as pd
import pytest

from benchgrid.model.notes import BUSY_MACHINE, Code, Note
from tests.report.pages import drawn, quick_page, shown_table, unfolded
from tests.report.synthetic import cell, suite

HTML = '</svg></script><img src="x" id="planted"><a href="x">%{x}&amp;</a>$\\frac$'
FORMULA = '=HYPERLINK("x");@SUM(1)'
LONG = "an-environment-with-a-name-that-is-far-too-long-for-any-axis-" * 2
SIZES = [1, 10, 100, 1000, 10000]

# Labels that leave their figure or lie on one another, and boxes that their text does not fit.
LAYOUT_FAULTS = """() => {
  const faults = [];
  for (const svg of document.querySelectorAll(".chart:has(svg)")) {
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
      faults.push(`too wide: ${box.outerHTML.slice(0, 120)}`);
  return faults;
}"""


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    everything = {"devices": ["cpu", "gpu:0"], "threads": [1, 2]}
    odd = dict.fromkeys(["workload", "description", "data", "mode", "family"], HTML)
    odd["notes"] = [Note(Code.FALLBACK, HTML)]
    cells = [
        *suite(["matmul"], [32, 33, 256, 20000], ["numpy", "numpy-mkl", "jax"], **everything),
        *suite(["lstm"], [64], ["numpy", LONG, HTML, "__proto__"]),
        *suite(["many"], range(1, 40), ["numpy", "jax"]),
        *(cell(HTML, params=json.dumps({HTML: n, "x": HTML}), **odd) for n in (1, 2)),
        cell(FORMULA, status="crashed", reason=FORMULA),
        cell(HTML, status="wrong", reason=HTML),
    ]
    software = [{"environment": HTML, "device": "cpu", "variables": {HTML: HTML}, "recipe": HTML}]
    folder = tmp_path_factory.mktemp("a run")
    return quick_page(folder, cells, cpu=HTML, config=HTML, software=json.dumps(software))


def test_the_page_has_every_part_and_every_link_leads_somewhere(open_page, index):
    page = open_page(index)
    page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
    page.wait_for_function("() => document.querySelector('#noise [data-view]').firstChild")
    text = page.inner_text("main")
    for part in [
        *("Winner at each size", "Throughput", "takes over from", "CPU time over GPU time"),
        *("Efficiency", "Pays after", "Peak memory", "against error", "Limited by"),
        *("Cells that are not ok", "pip install .", "Times were measured with benchgrid 0.1.0"),
    ]:
        assert part in text
    assert [word for word in ["nan", "NaN", "None", "undefined", "null"] if word in text] == []
    assert page.locator(":is(h1, h2, h3):not(:has(a[href^='#']))").count() == 0
    links = set(page.eval_on_selector_all("a", "all => all.map((a) => a.getAttribute('href'))"))
    assert {"#roofline", "summary.csv", "samples.parquet"} <= links
    for link in links - {"report.ipynb"}:
        assert (
            page.locator(link).count() == 1 if link[0] == "#" else (index.parent / link).is_file()
        )
    page = open_page(index, query="?device=cpu#roofline")
    assert 0 < page.locator("#roofline").bounding_box()["y"] < 100


def test_tables_sort_by_value_and_keep_their_labels_on_a_phone(open_page, index):
    results = unfolded(open_page(index, 360), "Every result", "#workload-matmul")
    rows = pd.read_parquet(index.with_name("summary.parquet")).query("workload == 'matmul'")
    for ascending in (True, False):
        results.get_by_role("button", name="Time").press("Enter")
        expected = sorted(rows["time_s"].dropna(), reverse=not ascending)
        assert list(shown_table(results)["Time"]) == pytest.approx(expected, rel=1e-5)
    results.get_by_role("button", name="Case").click()
    sizes = shown_table(results)["Case"].str.extract(r"n=([\d,]*\d)")[0].unique()
    assert list(sizes) == ["32", "33", "256", "20,000"]
    results.locator(".scroll").evaluate("(box) => box.scrollTo(999, 0)")
    case, entrant, time = (results.locator("td").nth(n).bounding_box()["x"] for n in range(3))
    assert time < 0 < case < entrant < 180


@pytest.mark.parametrize("width", [1360, 360])
def test_no_label_overlaps_or_is_cut_off(open_page, index, width):
    page = open_page(index, width, "?threads=2")
    for chart in page.locator(".chart").all():
        drawn(chart)
    assert page.locator("figure text").count() > 60
    assert "\n".join(page.evaluate(LAYOUT_FAULTS)) == ""


def test_html_stays_text_in_names_tooltips_and_the_url(open_page, index):
    hostile = quote(HTML + "x")
    query = f"?environment={hostile}&baseline={hostile}&contest={hostile}&{hostile}=1#{hostile}"
    page = open_page(index, query=query)
    for place in ["h2", "nav a", "span.who", "#controls label", "option", "#statuses td"]:
        assert any(text.startswith(HTML) for text in page.locator(place).all_text_contents())
    chart = page.locator("section", has=page.get_by_role("heading", name=HTML, level=2))
    chart = chart.locator(".chart").first
    drawn(chart)
    chart.locator(".point").first.hover(force=True)
    assert chart.locator(".hovertext").text_content().count(HTML) == 6
    page.locator(".chip").last.click()
    drawn(page.locator("dialog .chart"))
    assert page.locator("#planted, .chart a").count() == 0
    page.keyboard.press("Escape")
    page.select_option("#baseline", HTML)
    assert open_page(index, query=page.url.partition(".html")[2]).input_value("#baseline") == HTML


def test_a_formula_stays_text_in_the_csv(index):
    with index.with_name("summary.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[-2]["reason"] == rows[-2]["environment"] == "'=HYPERLINK(\"x\");'@SUM(1)"
    assert rows[-1]["reason"] == HTML
    assert len(rows) == len(pd.read_parquet(index.with_name("summary.parquet")))


def test_a_run_without_one_ok_cell(open_page, tmp_path):
    cells = [cell(n=n, device="gpu:0", status="unavailable", reason="no GPU") for n in SIZES]
    cells.append(cell(status="unsupported", reason="it has no layers"))
    page = open_page(quick_page(tmp_path, cells, peaks=None, software="[]", measured_until=None))
    for words in [
        "No cell is ok",
        "Nothing failed",
        "has no GPU",
        "1 unsupported: it has no layers",
    ]:
        assert words in page.inner_text("header")
    assert page.inner_text("#statuses").count("no GPU") == 1
    assert page.locator("#overview, #roofline, figure").count() == 0


def unbeaten(*steps):
    """For each size, those that tie for the lead, the fastest first."""
    return [
        cell(name, 1 + step.index(name) / 1000 if name in step else 2, n=n)
        for n, step in enumerate(steps, 1)
        for name in "abcd"
    ]


MIXED = [
    *(cell("numpy", 1e-3, flops=1), cell("numba", 2e-3, flops=1)),
    cell("numba", 1e-4, flops=1, mode="native"),
    *(cell("numpy", 1e-3, workload="linear"), cell("numba", 1e-9, workload="linear")),
    *(cell(name, time, workload="lstm", parameter_count=9) for name, time in [("j", 1), ("p", 3)]),
]
LEAN = [cell("lean", n, n=n) for n in SIZES]
# A family's name -> its cells, what the page must say of it, and what it must not.
FINDINGS = {
    "alone": ([cell()], ["numpy has no rival"], "Throughput|CPU against|Scaling|compiling|Peak"),
    "once": ([cell(rounds=1), cell("b", 9, rounds=1)], ["one round"], "fastest overall"),
    "twice": (
        [cell("a", 1, n=1), cell("b", 9, n=1), cell("a", 1, n=2), cell("b", 9, rounds=2, n=2)],
        ["a leads overall, 9.00×", "too few rounds to confirm"],
        "is fastest|within the noise",
    ),
    "unsure": (
        [cell("a", 1, n=1), cell("b", 1.2, n=1), cell("a", 1, 0.3, n=2), cell("b", 1, 0.3, n=2)],
        ["No clear winner overall: a and b"],
        "is fastest",
    ),
    "apart": ([cell(), cell("b", n=1)], ["cases in common"], "fastest overall"),
    "quitter": (
        [cell("a", 2, n=n) for n in (1, 2)]
        + [cell("b", 1, n=1), cell("c", 4, n=1), cell("c", 8, n=2)],
        ["b is fastest overall, 2.00×", "a is fastest of those that completed all 2"],
        "c is fastest",
    ),
    "lucky": (
        [*(cell(name, n=n) for name in "ab" for n in SIZES), cell("c", 1e-9, n=1)],
        ["No clear winner overall: a and b", "over the 5 cases"],
        "c is fastest",
    ),
    "mixed": (
        MIXED,
        [
            "numpy is fastest on the same code, 2.00×",
            "numba is fastest when each runs its best implementation, 10.0×",
            "j is fastest on networks, 3.00×",
        ],
        "Not all ran",
    ),
    "best": (MIXED[::2], ["that of numba was hand-written in 1 of its 1 cases"], "on the same"),
    "crossing": (
        LEAN + [cell("big", 300 + n / 10, n=n) for n in SIZES],
        ["big takes over from lean between n=100 and 1,000"],
        "lean takes",
    ),
    "meeting": (
        LEAN + [cell("big", 90 + n / 10, n=n) for n in SIZES],
        ["big takes over from lean between n=10 and 1,000"],
        "lean takes",
    ),
    "failed": (
        [cell("a", 1, n=1), cell("b", 2, n=1), cell("a", n=2, status="timeout"), cell("b", n=2)],
        ["unopposed"],
        "takes over",
    ),
    "ties": (unbeaten("a", "ab", "ac", "a"), ["2 winner, 2 tie"], "takes over"),
    "never-fastest": (unbeaten("ac", "bc", "d"), ["d takes over from b between"], "from c"),
}


def test_findings_say_only_what_they_know(open_page, tmp_path):
    cells = [
        {**one, "family": name, "workload": f"{name}-{one['workload']}"}
        for name, (own, _, _) in FINDINGS.items()
        for one in own
    ]
    page = open_page(quick_page(tmp_path, cells))
    for name, (_, present, absent) in FINDINGS.items():
        text = " ".join(page.locator(f"main [data-only*='\"{name}\"']").all_inner_texts())
        assert [words for words in present if words not in text] == [], text
        assert [words for words in absent.split("|") if words in text] == [], text


def test_noise_and_caveats_are_told_apart(open_page, tmp_path):
    cells = [
        cell("unsteady", log_sd=3, rounds=2),
        cell("disturbed", notes=[BUSY_MACHINE]),
        cell("weak", notes=[Note(Code.WEAK_CHECK, "another process checks it")]),
    ]
    page = open_page(quick_page(tmp_path, cells))
    noisy = shown_table(unfolded(page, "Noisy cells"))
    assert list(noisy["Entrant"]) == ["unsteady", "disturbed"]
    assert noisy["95% interval"][0] == "very wide"
    assert list(shown_table(page.locator("#caveats"))["Entrant"]) == ["weak"]
