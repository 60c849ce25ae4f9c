"""Refusing YAML that is small as written, but too large to hold once its aliases are expanded.

It imports nothing of benchgrid, since profiles/default/config.yaml runs it by path, before the
Snakefile has chosen which benchgrid to import.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

MOST_BYTES = 2 * 2**20
MOST_LEVELS = 50


@dataclass
class _Extent:
    """A value's size with its aliases written out, and how deep its lists and mappings go."""

    characters: int = 1
    levels: int = 0
    is_complete: bool = False


def fault_in_file(path: Path) -> str | None:
    """A message, if the file passes a limit. Any other fault is for its reader to report."""
    with contextlib.suppress(OSError, UnicodeDecodeError):
        if path.stat().st_size > MOST_BYTES:
            return f"{path}: a config or recipe may hold 2 MiB at most. Is this the right file?"
        if path.is_file():  # a pipe can be read only once
            return fault_in_text(path.read_text(encoding="utf-8-sig"), str(path))
    return None


def fault_in_text(text: str, name: str) -> str | None:
    """It follows the parser's events, so that it builds no value and needs no recursion."""
    anchors: dict[str, _Extent] = {}
    enclosing, characters = [_Extent()], 0
    with contextlib.suppress(YAMLError):
        for event in YAML(typ="safe", pure=True).parse(text):
            place = f"{name}, line {event.start_mark.line + 1}"
            if isinstance(event, events.AliasEvent):
                value = anchors.get(event.anchor, _Extent(is_complete=True))
                if not value.is_complete:
                    return (
                        f"{place}: the alias *{event.anchor} is within its own anchor. Remove it."
                    )
                characters += value.characters
            elif isinstance(event, events.NodeEvent):
                is_scalar = isinstance(event, events.ScalarEvent)
                value = _Extent(1 + len(getattr(event, "value", "")), is_complete=is_scalar)
                anchors[event.anchor] = value
                characters += value.characters
            elif isinstance(event, events.CollectionEndEvent):
                value = enclosing.pop()
                value.is_complete = True
            else:
                continue
            if value.is_complete:
                enclosing[-1].characters += value.characters
                enclosing[-1].levels = max(enclosing[-1].levels, value.levels + 1)
            else:
                enclosing.append(value)
            if characters > MOST_BYTES:
                return f"{place}: with its aliases written out, it passes 2 MiB. Use fewer aliases."
            if len(enclosing) - 1 + value.levels > MOST_LEVELS:
                return f"{place}: it is nested more than {MOST_LEVELS} levels deep. Flatten it."
    return None


def fault_in_flags(flags: Sequence[str]) -> str | None:
    """The first fault in the YAML that these flags of Snakemake name or hold."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="*", action="extend", default=[])
    parser.add_argument("--config", "-C", nargs="*", action="extend", default=[])
    given = parser.parse_known_args(flags)[0]
    faults = [fault_in_file(Path(os.path.expanduser(file))) for file in given.configfile]
    for key, _, value in (entry.partition("=") for entry in given.config):
        faults.append(fault_in_text(value, f"--config {key}"))
    return next(filter(None, faults), None)


if __name__ == "__main__":
    if fault := fault_in_flags(sys.argv[1:]):
        print(fault, file=sys.stderr)
        sys.exit(2)
