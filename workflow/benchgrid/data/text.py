"""The text of a user's file."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

import webencodings

from benchgrid.model.errors import UserError


def read_blocks(path: Path, errors: str = "strict") -> Iterator[str]:
    """Yields UTF-8 text, or UTF-16 after a byte-order mark, a few megabytes at a time."""
    not_text = f"{path} is not UTF-8 text. Unpack it if it is compressed, and save it as UTF-8."
    try:
        with path.open("rb") as file:
            blocks, _ = webencodings.iter_decode(
                iter(lambda: file.read(2**22), b""), "utf8", errors
            )
            for number, block in enumerate(blocks):
                if number == 0 and "\0" in block[:1024].partition("\n")[0]:
                    raise UserError(not_text)
                yield block
    except UnicodeDecodeError as error:
        raise UserError(not_text) from error
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. Name a file that can be read.") from error


def read_lines(path: Path) -> dict[int, str]:
    """Returns the lines that hold more than separators, by their numbers."""
    # Escapes keep the words of another encoding distinct, and digits are the same in all.
    text = "".join(read_blocks(path, "backslashreplace")).replace("\r\n", "\n").replace("\r", "\n")
    return {n: line for n, line in enumerate(text.split("\n"), 1) if line.strip(' \t,;|"')}


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:57]}...")
