"""The frame around a report or a site's index: one file that asks the network for nothing."""

from __future__ import annotations

import base64
import gzip
import hashlib
import importlib.util
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from benchgrid.analysis.failures import failure_groups
from benchgrid.analysis.plain import for_spreadsheets
from benchgrid.model.files import atomically
from benchgrid.report import history, overview, views
from benchgrid.report.context import Report
from benchgrid.report.evidence import evidence
from benchgrid.report.markup import Section, anchor
from benchgrid.report.palette import looks
from benchgrid.results.schema import SUMMARY

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = [
    f"{name}.js"
    for name in ("format", "contests", "ranks", "charts", "answers", "statuses", "controls")
]


def write_report(report: Report, sections: Sequence[Section]) -> None:
    """index.html, summary.csv and the folders that repeat the run, beside the tables."""
    files = {
        f"{kit.folder}/{name}": text for kit in report.kits for name, text in kit.files.items()
    }
    if len(report.summary):
        counts = {field.name: "Int64" for field in SUMMARY if field.type == "int64"}
        safe = for_spreadsheets(report.summary.astype(counts))
        files["summary.csv"] = "\ufeff" + safe.to_csv(index=False, lineterminator="\r\n")
    for name, text in files.items():
        with atomically(report.folder / name) as partial:
            partial.write_bytes(text.encode())
    script = "".join((_ASSETS / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    # Found without importing Plotly, of which only this file is needed.
    package = Path(str(importlib.util.find_spec("plotly").origin)).parent  # type: ignore[union-attr]
    library = (package / "package_data" / "plotly.min.js").read_bytes()
    write_page(
        report.folder / "index.html",
        (report.entry or {}).get("title") or "benchgrid report",
        overview.heading(report),
        sections=sections,
        data=_data(report),
        script=Markup(script),
        evidence=_packed(json.dumps(evidence(report), separators=(",", ":")).encode()),
        library=_packed(library),
        hashes=[_text(hashlib.sha256(code).digest()) for code in (script.encode(), library)],
    )


def write_page(path: Path, title: str, header: Markup, **parts: Any) -> None:
    template, style = ((_ASSETS / f"page.{end}").read_text("utf-8") for end in ("html", "css"))
    page = jinja2.Template(template, autoescape=True)
    with atomically(path) as partial:
        html = page.render(title=title, header=header, style=Markup(style), **parts)
        partial.write_text(html, encoding="utf-8")


def _text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _packed(content: bytes) -> str:
    return _text(gzip.compress(content, 4, mtime=0))


def _data(report: Report) -> dict[str, Any]:
    rows = report.rows.assign(group=-1)
    for number, group in enumerate(failure_groups(rows)):
        rows.loc[group.index, "group"] = number
    both = pd.concat([rows, history.named(report)]) if len(report.history) else rows
    return {
        "cells": views.columns(rows, [*views.FIELDS, "group"]),
        "axes": [(axis, list(map(str, both[axis].dropna().unique()))) for axis in views.AXES],
        "looks": list(looks(both).items()),
        "anchors": [(name, anchor("workload", name)) for name in report.workloads],
    }
