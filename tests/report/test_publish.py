import json

import pandas as pd
import pytest

from benchgrid.errors import UserError
from benchgrid.report.privacy import Redactor
from benchgrid.report.site import publish
from benchgrid.results.tables import read_tables
from tests.report.synthetic import cell, write_run

PRIVATE = ["wilhelmina", "/home/", "hunter2x", "s3cr3tvalue", "ghp_fromtheshell", "mirror.test"]
VARIABLES = {"ANYTHING": "s3cr3tvalue", "OPENBLAS_CORETYPE": "Haswell"}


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
    assert len(files) == 2 + 2 * 8
    for path in files:
        text = (
            pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text("utf-8")
        )
        assert [word for word in [*PRIVATE, str(tmp_path)] if word in text] == [], path

    page = open_page(site / "index.html")
    assert page.locator("tbody a").all_text_contents() == ["2026-03-04 05:06", "2026-01-02 03:14"]
    assert "<b>first</b>" in page.inner_text("tbody")
    page.locator("tbody a").last.click()
    for kept in ["OPENBLAS_CORETYPE=Haswell", "plugin.py, line 3"]:
        assert kept in page.locator("main").text_content()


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
