"""Files that are either whole or absent, and the hashes that name them."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping


@contextlib.contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a name to write to, which becomes `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        yield partial
        os.replace(partial, path)
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)  # a failed write does not say where
        raise
    finally:
        if partial.exists():
            partial.unlink()


def write_json(path: Path, content: Any) -> None:
    with atomically(path) as partial:
        partial.write_text(json.dumps(content), encoding="utf-8")


def read_json(path: Path) -> Any:
    """The content, or None where the file is missing or damaged and so must be made again."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def check_disk(path: Path) -> None:
    """A failure for lack of space is not the cell's, and must not be stored as if it were."""
    folder = next(one for one in [path, *path.parents] if one.exists())
    if shutil.disk_usage(folder).free < 2**16:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def file_digest(path: str | Path) -> str:
    """Empty where there is no such file."""
    state = hashlib.sha256()
    try:
        with open(path, "rb") as file:
            for block in iter(lambda: file.read(2**20), b""):
                state.update(block)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    return state.hexdigest()[:20]


def changed_files(
    digests: Mapping[str, str], digest_of: Callable[[str], str] = file_digest
) -> list[str]:
    return [path for path, known in digests.items() if digest_of(path) != known]
