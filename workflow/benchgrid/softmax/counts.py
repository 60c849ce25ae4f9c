"""Word counts from a user's file: a table of them, or a text to count."""

from __future__ import annotations

import contextlib
import csv
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence, TextIO

from benchgrid.model.errors import UserError
from benchgrid.softmax.vocabulary import MOST_WORDS

# On a tie the earlier wins, since the later ones also occur within words and numbers.
_SEPARATORS = ("\t", ";", "|", " ", ",", ":", "=")
_SAMPLED_LINES, _MOST_LINES_ABOVE = 300, 12
_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,'\u2019_ \xa0\u202f]*(?:[eE][-+]?\d+)?")
_PLAIN = str.maketrans("\u2212", "-", "'\u2019_ \xa0\u202f")
_COUNT_TITLE = re.compile(
    r"((word|token|term|total|raw)[ _]?)?(counts?|cnt|freq(s|uency|uencies)?|occurrences?)"
    r"|n|total|weight|probability|value"
)
_TOTALS = ("total", "sum", "grand total")
_WORD_TITLE = re.compile(r"(word|token|term|lemma|label|class)s?")


@dataclass(frozen=True)
class Counts:
    counts: Counter[str]
    # What was skipped or merged, so that the user can tell whether that was right.
    notes: list[str]


def read_corpus(path: Path) -> Counts:
    """Words are whatever whitespace separates, in the case in which they are written."""
    counts: Counter[str] = Counter()
    with _opened(path) as file:
        # In blocks, since a corpus may be one line of gigabytes.
        unfinished = ""
        for block in iter(lambda: file.read(2**22), ""):
            words = (unfinished + block).split()
            unfinished = "" if block[-1].isspace() else words.pop()
            counts.update(words)
            _check_size(path, len(counts))
        counts.update(unfinished.split())
    if not counts:
        raise UserError(f"{path} is empty. Give a text with words in it.")
    _check_is_text(path, "".join(word for word, _ in zip(counts, range(100))))
    return Counts(counts, [])


def read_counts(path: Path) -> Counts:
    with _opened(path) as file:
        lines = [(number, line.rstrip("\n")) for number, line in enumerate(file, 1)]
    lines = [(number, line) for number, line in lines if line.strip(' \t,;"|')]
    if not lines:
        raise UserError(f"{path} is empty. Give a word and its count on each line.")
    _check_size(path, len(lines))
    _check_is_text(path, lines[0][1])
    layout = _Layout(path, [line for _, line in lines])
    notes = [
        f"Line {number} was read as a title or header: {_quoted(line)}."
        for number, line in lines[: layout.first_row]
    ]
    lines = lines[layout.first_row :]
    words, written = zip(*(layout.word_and_count(number, line) for number, line in lines))
    values = _values(path, [number for number, _ in lines], written, layout.separator)
    if not any(words):
        raise UserError(f"{path} has counts but no words. Give a word and its count on each line.")
    says_total = len(values) > 2 and words[-1].lower().rstrip(":") in _TOTALS
    if says_total and abs(sum(values[:-1]) - values[-1]) <= 1e-9 * values[-1]:
        notes.append(f"Line {lines[-1][0]} was read as the total of the counts above it.")
        values.pop()
    totals: dict[str, float] = {}
    for word, value in zip(words, values):
        totals[word] = totals.get(word, 0) + value
    if len(totals) < len(values):
        repeated = next(word for word, times in Counter(words).items() if times > 1)
        notes.append(
            f"Words listed more than once, such as {_quoted(repeated)}, had their counts added "
            f"(lines merged: {len(values) - len(totals):,})."
        )
    unseen = sum(not value for value in totals.values())
    if unseen:
        notes.append(f"Words with a count of 0 are kept, as the rarest classes ({unseen:,}).")
    return Counts(Counter(totals), notes)


class _Layout:
    """The separator, the lines above the data, and the columns of words and of counts."""

    def __init__(self, path: Path, lines: Sequence[str]) -> None:
        self.path = path
        sample = lines[:: 1 + len(lines) // _SAMPLED_LINES]
        self.separator = max(
            _SEPARATORS, key=lambda one: sum(_is_row(_fields(line, one)) for line in sample)
        )
        top = [_fields(line, self.separator) for line in lines[:_MOST_LINES_ABOVE]]
        header = next((index for index, row in enumerate(top) if _is_header(row)), -1)
        starts = [index for index, row in enumerate(top) if index > header and _is_row(row)]
        if not starts:
            raise UserError(
                f"{path} does not start with lines of a word and its count, such as `the 1234`. "
                "If it is running text, give it as --corpus."
            )
        self.first_row = starts[0]
        data = lines[self.first_row :]
        rows = [_fields(line, self.separator) for line in data[:: 1 + len(data) // _SAMPLED_LINES]]
        self.width = Counter(len(row) for row in rows if _is_row(row)).most_common(1)[0][0]
        titles = [title.lower() for title in top[header]] if header >= 0 else []
        self._choose_columns(
            titles if len(titles) == self.width else [],
            list(zip(*(row for row in rows if len(row) == self.width))),
        )
        if header >= 0:
            # Under a header, a line with words in it is data, and a bad one must not be skipped.
            below = range(header + 1, self.first_row + 1)
            self.first_row = next(at for at in below if any(map(str.isalnum, lines[at])))
            return
        while not self._has_count(_fields(lines[self.first_row], self.separator)):
            self.first_row += 1  # a title that holds a number

    def _choose_columns(self, titles: list[str], columns: list[tuple[str, ...]]) -> None:
        numbers = [sum(map(_is_number, column)) for column in columns]
        numeric = [place for place, count in enumerate(numbers) if count > 0.8 * max(numbers)]
        named = [place for place in numeric if titles and _COUNT_TITLE.fullmatch(titles[place])]
        # Ranks and ids only rise.
        choices = named[:1] or [p for p in numeric if not _rises(columns[p])] or numeric[-1:]
        if len(choices) > 1 and self.width > 2:
            raise UserError(
                f"{self.path} has several columns of numbers. Add a header that names one `count`. "
                "If it is running text, give it as --corpus."
            )
        self.count = choices[-1]
        others = [place for place in range(self.width) if place != self.count]
        named = [place for place in others if titles and _WORD_TITLE.fullmatch(titles[place])]
        self.word = (named or [place for place in others if place not in numeric] or others)[0]

    def _has_count(self, fields: list[str]) -> bool:
        fields = self._joined(fields)
        return len(fields) == self.width and _is_number(fields[self.count])

    def _joined(self, fields: list[str]) -> list[str]:
        """An unquoted word may hold the separator, or be it."""
        extra = len(fields) - self.width
        if extra <= 0:
            return fields
        whole = self.separator.join(fields[self.word : self.word + extra + 1])
        return [*fields[: self.word], whole, *fields[self.word + extra + 1 :]]

    def word_and_count(self, number: int, line: str) -> tuple[str, str]:
        fields = _fields(line, self.separator)
        if len(fields) > self.width and _splits_a_number(fields, self.word < self.count):
            raise UserError(
                f"{self.path}, line {number}: in {_quoted(line)} it is unclear where the count "
                "begins and ends. Write it without thousands separators, or quote the word."
            )
        if not self._has_count(fields):
            raise UserError(
                f"{self.path}, line {number}: {_quoted(line)} is not a word and its count. "
                "Correct the line or, if the file is running text, give it as --corpus."
            )
        fields = self._joined(fields)
        return fields[self.word], fields[self.count]


def _fields(line: str, separator: str) -> list[str]:
    line = line.strip(" \t") if separator == " " else line.rstrip(f" {separator}")
    if '"' in line:
        # A word may also be a bare quotation mark, which is no CSV.
        with contextlib.suppress(csv.Error):
            reader = csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True)
            return [field.strip(" \t") for field in next(reader)]
    if separator == " ":
        return [field for field in line.replace("\t", " ").split(" ") if field]
    return [field.strip(" \t") for field in line.split(separator)]


def _is_number(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field.strip("\xa0")))


def _is_row(fields: Sequence[str]) -> bool:
    return len(fields) > 1 and any(map(_is_number, fields))


def _is_header(fields: Sequence[str]) -> bool:
    named = any(_COUNT_TITLE.fullmatch(field.lower()) for field in fields[1:]) or (
        len(fields) > 1 and _WORD_TITLE.fullmatch(fields[-1].lower())
    )
    return bool(named) and not _is_row(fields)


def _rises(column: Sequence[str]) -> bool:
    ranks = [int(field) for field in column if field.isdecimal()]
    return len(ranks) == len(column) and all(a < b for a, b in zip(ranks, ranks[1:]))


def _splits_a_number(fields: Sequence[str], count_is_last: bool) -> bool:
    first, second = fields[-2:] if count_is_last else fields[:2]
    return bool(re.fullmatch(r"[0-9]{1,3} [0-9]{3}", f"{first} {second}"))


def _values(
    path: Path, lines: Sequence[int], written: Sequence[str], separator: str
) -> list[float]:
    plain = [text.translate(_PLAIN) for text in written]
    for mark in ",.":
        marked = [index for index, text in enumerate(plain) if mark in text]
        grouped = re.compile(rf"[-+]?[1-9][0-9]{{0,2}}(\{mark}[0-9]{{3}})+([^\{mark}0-9][0-9]+)?")
        if not marked or not all(grouped.fullmatch(plain[index]) for index in marked):
            continue
        certain = any(len(re.findall("[.,]", plain[index])) > 1 for index in marked)
        # If every count has the mark, either reading gives the same probabilities.
        if not (certain or len(marked) == len(plain) or (mark == "," and separator != ";")):
            raise UserError(
                f"{path}, line {lines[marked[0]]}: {written[marked[0]]} may be a fraction or over "
                "a thousand. Write the counts without thousands separators."
            )
        plain = [text.replace(mark, "") for text in plain]
        break
    values = []
    for line, text, original in zip(lines, plain, written):
        try:
            values.append(float(text.replace(",", ".")))
        except ValueError:
            values.append(-1)
        if not 0 <= values[-1] < float("inf"):
            raise UserError(
                f"{path}, line {line}: the count is {_quoted(original)}, but must be a number "
                "from 0 up. Correct the line, or remove it."
            )
    return values


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise UserError(_not_text(path)) from error
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. Name a file that can be read.") from error


def _check_is_text(path: Path, start: str) -> None:
    if "\0" in start:
        raise UserError(_not_text(path))


def _not_text(path: Path) -> str:
    return f"{path} is not UTF-8 text. Unpack it if it is compressed, and save it as UTF-8."


def _check_size(path: Path, words: int) -> None:
    if words > MOST_WORDS:
        raise UserError(f"{path} has more than the limit of {MOST_WORDS:,} words. Drop the rarest.")


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
