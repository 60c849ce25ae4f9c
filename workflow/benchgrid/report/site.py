"""A static site: a folder for each published run, and an index of them all."""

from __future__ import annotations

import hashlib
import re
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
import pyarrow as pa
from markupsafe import Markup

from benchgrid.analysis.units import counted, listed
from benchgrid.model.errors import UserError
from benchgrid.model.files import read_json, write_json
from benchgrid.model.locations import REPORTS, RESULTS
from benchgrid.report.context import ENTRY
from benchgrid.report.markup import join, note, plain_table, tag
from benchgrid.report.page import write_page
from benchgrid.report.privacy import Redactor
from benchgrid.report.render import render
from benchgrid.results.history import HISTORY, read_history, write_history
from benchgrid.results.repeat import PLUGINS, read_plugins
from benchgrid.results.tables import Tables, read_tables, write_tables

_RUNS = "runs"


def publish(run: Path, site: Path, title: str = "") -> Path:
    """Returns the run's page. It is rendered anew from redacted tables: nothing is copied."""
    history, plugins = read_history(run), read_plugins(run)
    tables = Tables.empty()
    if history is None or (run / RESULTS / "summary.parquet").exists():
        tables = read_tables(run)
    if (site / "index.html").exists() and not (site / _RUNS).is_dir():
        raise UserError(
            f"{site} has an index.html that benchgrid did not publish. "
            f"Give --output a folder of its own, such as {site / 'benchmarks'}."
        )
    commits = "" if history is None else history.to_csv(index=False)
    redactor = Redactor(tables, commits, str(plugins))
    public = redactor.tables(tables)
    history = None if history is None else redactor.table(history, HISTORY)
    entry = _entry(public, history, title)
    # Named by its results, so that publishing a run twice gives one page, and a rerun another.
    content = tables.summary.to_csv(index=False) + commits + entry["measured"]
    day = re.sub(r"[^\d-]", "", entry["measured"][:10]) or "undated"
    folder = site / _RUNS / f"{day}-{hashlib.sha256(content.encode()).hexdigest()[:10]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".publishing-", dir=site) as name:
        scratch = Path(name)
        if len(public.summary):
            write_tables(scratch, public)
            write_json(scratch / PLUGINS, redactor.plugins(plugins))
        if history is not None:
            write_history(scratch, pa.Table.from_pandas(history).to_pylist())
        write_json(scratch / REPORTS / ENTRY, entry)
        render(scratch)
        if folder.exists():
            folder.rename(scratch / "replaced")
        (scratch / REPORTS).rename(folder)
    # Otherwise GitHub Pages passes the site through Jekyll.
    (site / ".nojekyll").touch()
    write_page(site / "index.html", "benchgrid runs", _index(site))
    return folder / "index.html"


def _entry(tables: Tables, history: pd.DataFrame | None, title: str) -> dict[str, Any]:
    summary, moments = tables.summary, tables.machines["measured_until"].dropna()
    if summary.empty and history is not None:
        summary, moments = history, history["committed_at"].dropna().map(pd.Timestamp.isoformat)
    return {
        "title": title,
        "measured": max(moments, default=""),
        "machines": list(summary["machine"].dropna().unique()),
        "environments": list(summary.loc[summary["status"] == "ok", "environment"].unique()),
        "workloads": list(summary["workload"].unique()),
        "ok": int((summary["status"] == "ok").sum()),
    }


def _index(site: Path) -> Markup:
    found = {
        page.parent.name: read_json(page.with_name(ENTRY)) or {}
        for page in site.glob(f"{_RUNS}/*/index.html")
    }
    names = sorted(found, key=lambda name: (found[name].get("measured", ""), name), reverse=True)
    return join(
        tag("h1", "Benchmark runs"),
        note(f"{counted(len(names), 'run')} measured with benchgrid, the newest first."),
        plain_table(
            ["Measured (UTC)", "Title", "Machines", "Frameworks", "Workloads", "Cells timed"],
            (_line(name, found[name]) for name in names),
        ),
    )


def _line(name: str, entry: dict[str, Any]) -> list[str]:
    """A run whose entry was lost keeps its link."""
    when = entry.get("measured", "")[:16].replace("T", " ") or name
    return [
        tag("a", when, href=f"{_RUNS}/{quote(name)}/index.html"),
        entry.get("title", ""),
        *(listed(entry.get(key, [])) for key in ("machines", "environments", "workloads")),
        str(entry.get("ok", "")),
    ]
