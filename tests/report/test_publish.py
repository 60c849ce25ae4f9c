import contextlib
import hashlib
import json
import os
import shutil
import sys

import nbformat
import pandas as pd
import pytest

from benchgrid.model.errors import UserError
from benchgrid.model.locations import PACKAGE
from benchgrid.report.privacy import Redactor
from benchgrid.report.site import publish
from benchgrid.results.history import write_history
from benchgrid.results.tables import read_tables
from tests.report.pages import drawn, history_rows
from tests.report.synthetic import cell, write_run
from tests.support import WITH_CONDA, run_command

PRIVATE = ["wilhelmina", "/home/", "hunter2x", "s3cr3tvalue", "ghp_fromtheshell", "mirror.test"]
VARIABLES = {"ANYTHING": "s3cr3tvalue", "OPENBLAS_CORETYPE": "Haswell"}
PLUGIN = """
import numpy as np
from scales import FACTOR

from benchgrid import workload

API_TOKEN = "hunter2x"


@workload(grid={"n": [4]}, data=["points"])
class Scaled:
    def inputs(self, rng, n, data):
        tokens = np.loadtxt(data["points"])
        return (np.tile(tokens, (n, 1)),)

    def run(self, xp, x):
        return x * FACTOR
"""


@pytest.fixture(autouse=True)
def shell(monkeypatch):
    monkeypatch.setenv("LOGNAME", "ottoline")
    monkeypatch.setenv("GITHUB_TOKEN", "ghp_fromtheshell")


def test_the_site_keeps_earlier_runs_and_holds_nothing_private(tmp_path, open_page):
    recipe = "channels: ['https://me:hunter2x@mirror.test/c']\nprefix: /home/wilhelmina/env\n"
    environment = {
        "environment": "numpy",
        "device": "cpu",
        "variables": VARIABLES,
        "recipe": recipe,
    }
    reason = "/home/wilhelmina/my work/plugin.py, line 3: s3cr3tvalue ghp_fromtheshell"
    first = write_run(
        tmp_path / "wilhelmina",
        [
            cell(data="/home/wilhelmina/prices.csv"),
            cell("wilhelmina-np", backend="numpy", status="crashed", reason=reason),
        ],
        software=json.dumps([environment]),
        config=json.dumps({"environments": [environment], "plugins": ["/home/wilhelmina/p.py"]}),
    )
    second = write_run(tmp_path / "b", [cell(status="timeout")], measured_until="2026-03-04T05:06")
    site = tmp_path / "site"
    earlier = publish(first, site, "<b>first</b>")
    before = earlier.read_bytes()
    assert publish(second, site) == publish(second, site)
    assert earlier.read_bytes() == before

    files = [path for path in site.rglob("*") if path.is_file()]
    assert len(files) == 2 + 2 * 12
    for path in files:
        text = (
            pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text("utf-8")
        )
        assert [word for word in [*PRIVATE, str(tmp_path)] if word in text] == [], path

    page = open_page(site / "index.html")
    assert page.locator("tbody a").all_text_contents() == ["2026-03-04 05:06", "2026-01-02 03:14"]
    assert "<b>first</b>" in page.inner_text("tbody")
    page.locator("tbody a").last.click()
    page.wait_for_selector("[data-ready] main:not([aria-busy])")
    assert page.title() == page.inner_text("h1") == "<b>first</b>"
    for kept in ["OPENBLAS_CORETYPE=Haswell", "plugin.py, line 3"]:
        assert kept in page.inner_text("main")
    assert "You must supply the plugin p.py" in page.inner_text("#repeat")
    page.get_by_role("link", name="All runs").click()
    assert page.inner_text("h1") == "Benchmark runs"


def test_a_history_alone(tmp_path, open_page):
    write_history(tmp_path / "run", history_rows())
    index = publish(tmp_path / "run", tmp_path / "site")
    assert "wilhelmina" not in index.read_text(encoding="utf-8")
    page = open_page(index)
    assert page.locator("h2").all_text_contents() == ["History", "Files"]
    assert drawn(page.locator(".chart").first) == {"numpy": [1, 1, 2, 2, 2]}


def test_the_published_notebook_runs_in_its_own_folder(raced, tmp_path):
    folder = shutil.copytree(raced, tmp_path / "copy")
    (folder / "index.html").unlink()
    notebook = nbformat.read(folder / "report.ipynb", as_version=4)
    nbformat.validate(notebook)
    cells = [one for one in notebook.cells if one.cell_type == "code"]
    assert all(one.execution_count for one in cells)
    with contextlib.chdir(folder):
        exec("\n".join(one.source for one in cells), {})
    assert (folder / "index.html").read_bytes() == (raced / "index.html").read_bytes()


def test_a_stranger_repeats_a_run_from_its_published_folder_alone(run, tmp_path):
    (run.folder / "scales.py").write_text("FACTOR = 3  # as in /home/wilhelmina/notes/a.txt\n")
    (run.folder / "mine.py").write_text(PLUGIN)
    (run.folder / "points.txt").write_text("1 2 3")
    run.configure(
        environments=[{"name": "plain", "backend": "numpy", "variables": VARIABLES}],
        plugins=[str(run.folder / "mine.py")],
        data={"points": str(run.folder / "points.txt")},
        workloads={"scaled": {}},
    )
    run.snakemake(*WITH_CONDA)
    published, first = publish(run.folder, tmp_path / "site").parent, read_tables(run.folder)
    kit = shutil.copytree(published, tmp_path / "empty") / "repeat"
    shutil.rmtree(run.folder)
    texts = "".join(path.read_text() for path in kit.rglob("*.*"))
    assert [word for word in [*PRIVATE, str(tmp_path)] if word in texts] == []
    assert hashlib.sha256(b"1 2 3").hexdigest()[:12] in (kit / "data.txt").read_text()

    (kit / "points.txt").write_text("1 2 3")
    command = [sys.executable, "-m", "benchgrid", "run", "results/summary.parquet", "--use-conda"]
    environment = {**os.environ, "PYTHONPATH": str(PACKAGE.parent)}
    run_command([*command, "--conda-prefix", tmp_path / "conda"], cwd=kit, env=environment)
    second, same = read_tables(kit), ["workload", "params", "environment", "status", "data_files"]
    assert list(second.summary["status"]) == ["ok"]
    pd.testing.assert_frame_equal(first.summary[same], second.summary[same])
    before, after = (json.loads(one.machines["software"][0])[0] for one in (first, second))
    assert before["recipe"] == after["recipe"]
    assert after["variables"]["OPENBLAS_CORETYPE"] == "Haswell"
    shutil.rmtree(tmp_path / "conda")


@pytest.mark.parametrize(
    ("reason", "public"),
    [
        ("see /scratch/lab 7/x/cell.log", "see …/cell.log"),
        ("PYTHONPATH=/a/b/c:/d/e", "PYTHONPATH=…/c:…/e"),
        ("no ../../elsewhere/x.csv", "no …/x.csv"),
        ("ask a.b@example.org", "ask [withheld]"),
        ("GET https://example.org/t/abc?sig=1 failed", "GET [withheld] failed"),
        ("bad api_key='abcdef123'", "bad api_key='[withheld]'"),
        ("Authorization: Bearer abcdef123", "Authorization: Bearer [withheld]"),
        ("2 GFLOP/s and/or 1/2/3, in results/logs/x.log",) * 2,
    ],
)
def test_redaction(tmp_path, reason, public):
    tables = read_tables(write_run(tmp_path, [cell(status="crashed", reason=reason)]))
    assert Redactor(tables).tables(tables).summary["reason"][0] == public


def test_environments_named_after_two_people_stay_two(tmp_path):
    cells = [cell("Ottoline-np"), cell("bo-np", data="/home/bo/x.csv"), cell("boson")]
    tables = read_tables(write_run(tmp_path, cells))
    names = list(Redactor(tables).tables(tables).summary["environment"])
    assert [name[:4] for name in names] == ["user", "user", "boso"]
    assert len(set(names)) == 3


def test_someone_elses_index_is_not_replaced(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(UserError, match="did not publish"):
        publish(write_run(tmp_path / "run", [cell()]), tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"
