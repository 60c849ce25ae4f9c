"""Race two revisions of the config's `project` side by side, as a check for a pull request.

Each case is faster, slower, same or too noisy in HEAD, allowing for the number of cases.
Exits 1 if a case that is ok in BASE is not in HEAD, or if --fail-if-slower trips.
"""

from __future__ import annotations

import argparse
import logging
from collections.abc import Iterable

from benchgrid.analysis.plain import terminal_text
from benchgrid.commands.compare import add_verdict_arguments
from benchgrid.model.errors import UserError
from benchgrid.revisions.options import add_run_arguments, arena_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE", help="the baseline: a branch, a tag or a commit")
    parser.add_argument(
        "head", metavar="HEAD", nargs="?", help="the one to judge (default: the working tree)"
    )
    add_verdict_arguments(parser)
    add_run_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from benchgrid.analysis.compare import Change, Difference, slower_than
    from benchgrid.analysis.compare_text import comparison_text
    from benchgrid.revisions.gate import gate

    arena, percent = arena_of(arguments), arguments.fail_if_slower
    base, tree = arena.repository.revision(arguments.base), arena.repository.working_tree()
    head = tree if arguments.head is None else arena.repository.revision(arguments.head)
    if tree.changes and tree.commit == head.commit and not head.changes:
        logging.getLogger(__name__).warning(
            "Note: uncommitted changes are not measured. Leave HEAD out to include them."
        )
    with arena.opened():
        cells = gate(arena, base, head, percent)
    if (cells["change"] == Change.NEITHER).all():
        reason = terminal_text(cells["reason_b"][0])
        raise UserError(f"Neither revision can run any case: {reason}. Correct that first.")
    failed = (cells["change"] == Change.BROKEN).any()
    if percent is not None:
        # A gate that could never trip must not look as if it had been passed.
        if not failed and cells["least"].isna().all():
            raise UserError(
                "--fail-if-slower needs cases that are ok in both revisions, with enough rounds "
                "for an interval, and there are none. " + _remedy(cells["reason_a"])
            )
        failed |= slower_than(cells, percent).any()
    sides = [
        f"{one.commit[:7]} " + ("with uncommitted changes" if one.changes else one.subject[:60])
        for one in (base, head)
    ]
    print(
        comparison_text(
            (arguments.base, arguments.head or "the working tree"),
            cells,
            [Difference("project", "revision", *sides)] * (base != head),
            percent,
            markdown=arguments.format == "markdown",
            everything=arguments.all,
        )
    )
    return int(failed)


def _remedy(reasons: Iterable[str]) -> str:
    if all(reasons):
        return f"Choose a later BASE, since this one fails: {terminal_text(min(reasons))}"
    return "Raise `time_limit_s` or `rounds` in the config."
