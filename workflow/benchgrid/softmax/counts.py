"""Word counts from a user's file: a table of them, or a text to count."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Sequence

from benchgrid.data.table import Table, is_number, parse_table, spelling
from benchgrid.data.text import quoted, read_blocks, read_lines
from benchgrid.model.errors import UserError
from benchgrid.softmax.vocabulary import MOST_WORDS

# On a tie the earlier wins, since the later ones also occur within words and numbers.
_SEPARATORS = "\t;| ,:="
_SAMPLED_ROWS = 300
_COUNT_TITLE = re.compile(
    r"(word|token|term|total|raw)?(counts?|cnt|freq(s|uency|uencies)?|occurrences?)"
    r"|n|total|weight|probability|value"
)
_WORD_TITLE = re.compile(r"(word|token|term|lemma|label|class)s?")
_TOTALS = ("total", "sum", "grand total")
_OR_CORPUS = "If it is running text, give it as --corpus."


@dataclass(frozen=True)
class Counts:
    counts: Counter[str]
    # What was skipped or merged, so that the user can tell whether that was right.
    notes: list[str]


def read_corpus(path: Path) -> Counts:
    """Words are whatever whitespace separates, in the case in which they are written."""
    counts: Counter[str] = Counter()
    # In blocks, since a corpus may be one line of gigabytes.
    unfinished = ""
    for block in read_blocks(path):
        words = (unfinished + block).split()
        unfinished = "" if block[-1].isspace() else words.pop()
        counts.update(words)
        _check_size(path, len(counts))
    counts.update(unfinished.split())
    if not counts:
        raise UserError(f"{path} is empty. Give a text with words in it.")
    return Counts(counts, [])


def read_counts(path: Path) -> Counts:
    lines = read_lines(path)
    if not lines:
        raise UserError(f"{path} is empty. Give a word and its count on each line.")
    _check_size(path, len(lines))
    table = parse_table(path, lines, _SEPARATORS, _is_header)
    word_column, count_column = _choose_columns(table)
    table = _counted_rows(table, lines, word_column, count_column)
    notes = [
        f"Line {number} was read as a title or header: {quoted(line)}."
        for number, line in islice(lines.items(), len(lines) - len(table.rows))
    ]
    words = table.cells(word_column)
    values = table.numbers(count_column, usually_whole=True).tolist()
    if min(values) < 0:
        row = values.index(min(values))
        written = quoted(table.rows[row][count_column])
        raise table.error(row, f"the count is {written}, which is below 0. Correct or remove it.")
    if not any(words):
        raise UserError(f"{path} has counts but no words. Give a word and its count on each line.")
    says_total = len(values) > 2 and words[-1].lower().rstrip(":") in _TOTALS
    if says_total and abs(sum(values[:-1]) - values[-1]) <= 1e-9 * values[-1]:
        notes.append(f"Line {table.line_numbers[-1]} was read as the total of the counts above it.")
        values.pop()
    totals: dict[str, float] = {}
    for word, value in zip(words, values):
        totals[word] = totals.get(word, 0) + value
    if len(totals) < len(values):
        repeated = next(word for word, times in Counter(words).items() if times > 1)
        notes.append(
            f"Words listed more than once, such as {quoted(repeated)}, had their counts added "
            f"(lines merged: {len(values) - len(totals):,})."
        )
    unseen = sum(not value for value in totals.values())
    if unseen:
        notes.append(f"Words with a count of 0 are kept, as the rarest classes ({unseen:,}).")
    return Counts(Counter(totals), notes)


def _is_header(row: list[str]) -> bool:
    titles = [spelling(cell) for cell in row if cell]
    if len(titles) < 2 or any(map(is_number, row)):
        return False
    return any(map(_COUNT_TITLE.fullmatch, titles[1:])) or bool(_WORD_TITLE.fullmatch(titles[-1]))


def _counted_rows(table: Table, lines: dict[int, str], word: int, count: int) -> Table:
    """Returns the table without its titles, having checked that each other row has a count."""
    width, headed = len(table.names), _is_header(table.names)
    kept = []
    for index, (number, row) in enumerate(zip(table.line_numbers, table.rows)):
        if len(row) > width and (any(row[width:]) or not row[count]):
            beside_count = " ".join(row[-2:] if word < count else row[:2])
            if re.fullmatch(r"\d{1,3} \d{3}", beside_count):
                raise table.error(
                    index, f"in {quoted(lines[number])} it is unclear where the count begins and "
                    "ends. Write it without thousands separators, or quote the word."
                )  # fmt: skip
            # An unquoted word may hold the separator, or be it.
            end = word + len(row) - width + 1
            row[word:end] = [table.separator.join(row[word:end])]
        if is_number(row[count]) and (row[word] or word < count):
            kept.append(index)
        # Above the first count a line is a title, unless it is below the header and holds words.
        elif kept or (headed and any(map(str.isalnum, lines[number]))):
            raise table.error(
                index, f"{quoted(lines[number])} is not a word and its count. Correct the line. "
                f"{_OR_CORPUS}"
            )  # fmt: skip
    return table.only(kept)


def _choose_columns(table: Table) -> tuple[int, int]:
    """Returns the places of the words and of the counts."""
    titles = [spelling(name) for name in table.names]
    sample = table.rows[:: 1 + len(table.rows) // _SAMPLED_ROWS]
    columns = list(zip(*(row for row in sample if not any(row[len(titles) :]))))[: len(titles)]
    numbers = [sum(is_number(cell) and "%" not in cell for cell in cells) for cells in columns]
    numeric = [place for place, found in enumerate(numbers) if found > 0.8 * max(numbers)]
    if len(columns) < 2 or not numeric:
        raise UserError(
            f"{table.path} does not have lines of a word and its count, such as `the 1234`. "
            f"{_OR_CORPUS}"
        )
    named = [place for place in numeric if _COUNT_TITLE.fullmatch(titles[place])]
    # Ranks and ids only rise.
    choices = named[:1] or [p for p in numeric if not _rises(columns[p])] or numeric[-1:]
    if len(choices) > 1 and sum(map(any, columns)) > 2:
        raise UserError(
            f"{table.path} has several columns of numbers. Add a header that names one `count`. "
            f"{_OR_CORPUS}"
        )
    word = min(
        (place for place in range(len(columns)) if place != choices[-1]),
        key=lambda p: (not _WORD_TITLE.fullmatch(titles[p]), not any(columns[p]), p in numeric),
    )
    return word, choices[-1]


def _rises(column: Sequence[str]) -> bool:
    ranks = [float(field) for field in column if field.isdecimal()]
    return len(ranks) == len(column) and all(a < b for a, b in zip(ranks, ranks[1:]))


def _check_size(path: Path, words: int) -> None:
    if words > MOST_WORDS:
        raise UserError(f"{path} has more than the limit of {MOST_WORDS:,} words. Drop the rarest.")
