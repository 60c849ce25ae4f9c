"""A static site: a folder for each published run, and an index of them all."""

from __future__ import annotations

import hashlib
import re
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from benchgrid.analysis.units import counted, listed, number
from benchgrid.errors import UserError
from benchgrid.files import read_json, write_json
from benchgrid.locations import REPORTS
from benchgrid.report.markup import Cell, Number, join, note, table, tag
from benchgrid.report.page import write_page
from benchgrid.report.privacy import Redactor
from benchgrid.report.render import render
from benchgrid.results.tables import Tables, read_tables, write_tables

_RUNS = "runs"
_ENTRY = "run.json"


def publish(run: Path, site: Path, title: str = "") -> Path:
    """Returns the run's page. It is rendered anew from redacted tables: nothing is copied."""
    tables = read_tables(run)
    if (site / "index.html").exists() and not (site / _RUNS).is_dir():
        raise UserError(
            f"{site} has an index.html that benchgrid did not publish. "
            f"Give --output a folder of its own, such as {site / 'benchmarks'}."
        )
    public = Redactor(tables).tables(tables)
    entry = _entry(public, title)
    # Named by its results, so that publishing a run twice gives one page, and a rerun another.
    content = tables.summary.to_csv(index=False) + entry["measured"]
    day = re.sub(r"[^\d-]", "", entry["measured"][:10]) or "undated"
    folder = site / _RUNS / f"{day}-{hashlib.sha256(content.encode()).hexdigest()[:10]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".publishing-", dir=site) as name:
        scratch = Path(name)
        write_tables(scratch, public)
        render(scratch)
        write_json(scratch / REPORTS / _ENTRY, entry)
        if folder.exists():
            folder.rename(scratch / "replaced")
        (scratch / REPORTS).rename(folder)
    # Otherwise GitHub Pages passes the site through Jekyll.
    (site / ".nojekyll").touch()
    write_page(site / "index.html", "benchgrid runs", [_index(site)])
    return folder / "index.html"


def _entry(tables: Tables, title: str) -> dict[str, Any]:
    summary = tables.summary
    return {
        "title": title,
        "measured": max(tables.machines["measured_until"].dropna(), default=""),
        "machines": list(summary["machine"].dropna().unique()),
        "environments": list(summary.loc[summary["status"] == "ok", "environment"].unique()),
        "workloads": list(summary["workload"].unique()),
        "cells": len(summary),
        "ok": int((summary["status"] == "ok").sum()),
    }


def _index(site: Path) -> Markup:
    found = {
        page.parent.name: read_json(page.with_name(_ENTRY)) or {}
        for page in site.glob(f"{_RUNS}/*/index.html")
    }
    names = sorted(found, key=lambda name: (found[name].get("measured", ""), name), reverse=True)
    return join(
        tag("h1", "Benchmark runs"),
        note(f"{counted(len(names), 'run')} measured with benchgrid, the newest first."),
        table(
            ["Measured (UTC)", "Title", "Machines", "Frameworks", "Workloads", "Cells ok", "Cells"],
            (_line(name, found[name]) for name in names),
            most=len(names),
        ),
    )


def _line(name: str, entry: dict[str, Any]) -> list[Cell]:
    """A run whose entry was lost keeps its link."""
    when = entry.get("measured", "")[:16].replace("T", " ") or name
    return [
        tag("a", when, href=f"{_RUNS}/{quote(name)}/index.html", class_="case"),
        entry.get("title", ""),
        *(listed(entry.get(key, [])) for key in ("machines", "environments", "workloads")),
        *(Number(entry.get(key), number) for key in ("ok", "cells")),
    ]
