"""How `compare` and `gate` end. In doubt, neither passes."""

from __future__ import annotations

import enum
from dataclasses import dataclass

import pandas as pd

from benchgrid.analysis.compare import Change
from benchgrid.analysis.units import counted
from benchgrid.model.cells import Status
from benchgrid.stats.changes import Gate

_NOT_APPLICABLE = [Status.UNSUPPORTED.value, Status.UNAVAILABLE.value]


class Exit(enum.IntEnum):
    """In the order in which one takes precedence over the next."""

    FAILED = 1
    COULD_NOT_RUN = 2
    UNDECIDED = 3
    PASSED = 0


@dataclass(frozen=True)
class Conclusion:
    exit_code: Exit
    lines: list[str]


def never_ran(cells: pd.DataFrame) -> pd.Series:
    """The cells that fail on both sides, and those of a case that nothing could run on a CPU.

    A cell that merely does not apply, as on a GPU that is not there, is none of them.
    """
    neither = cells["change"] == Change.NEITHER
    is_faulty = ~cells["status_a"].isin(_NOT_APPLICABLE) | ~cells["status_b"].isin(_NOT_APPLICABLE)
    case = [cells[name] for name in ("workload", "params", "phase")]
    is_missing = (cells["status_b"] == Status.UNAVAILABLE.value) & (cells["device"] == "cpu")
    is_lost = neither.groupby(case).transform("all") & (is_missing | neither.all())
    return neither & (is_faulty | is_lost)


def conclusion_of(
    cells: pd.DataFrame, percent: float | None, passed: str, remedy: str
) -> Conclusion:
    """`passed` says what a pass means, given {percent}, and `remedy` what would decide a cell."""
    said: dict[Exit, list[str]] = {code: [] for code in Exit}
    if broken := (cells["change"] == Change.BROKEN).sum():
        said[Exit.FAILED].append(f"FAIL: {counted(broken, 'cell')} ok in A but not in B.")
    if slow := (cells["gate"] == Gate.FAILED.value).sum():
        said[Exit.FAILED].append(f"FAIL: {counted(slow, 'cell')} over {percent:g}% slower in B.")
    if unrun := never_ran(cells).sum():
        said[Exit.COULD_NOT_RUN].append(
            f"ERROR: {counted(unrun, 'cell')} ran on neither side. Correct that, or leave it out."
        )
    undecided = cells[cells["gate"] == Gate.UNDECIDED.value]
    if len(undecided):
        if undecided["busy"].any():
            remedy = "The machine was busy: run it again when it is idle."
        said[Exit.UNDECIDED].append(
            f"UNDECIDED: {counted(len(undecided), 'cell')} may be over {percent:g}% slower in B. "
            + remedy
        )
    if percent is not None and cells["low"].isna().all() and not any(said.values()):
        # A gate that could never trip must not look as if it had been passed.
        said[Exit.COULD_NOT_RUN].append(
            "ERROR: --fail-if-slower needs cells that are ok on both sides, with three rounds or "
            "more, and there are none."
        )
    if percent is not None and not any(said.values()):
        said[Exit.PASSED].append(f"PASS: {passed.format(percent=percent)}.")
    exit_code = next((code for code, lines in said.items() if lines), Exit.PASSED)
    return Conclusion(exit_code, [line for lines in said.values() for line in lines])
