"""MNIST's four IDX files, gzipped or not, or those of a look-alike such as Fashion-MNIST."""

from __future__ import annotations

import gzip
import math
import re
import struct
import zlib
from pathlib import Path

import numpy as np

from benchgrid.data.image_files import checked_labels, files_in, one_folder
from benchgrid.model.errors import UserError

_SHAPES = {"images": (28, 28), "labels": ()}
_PARTS = {"train": "train", "test": "t10k"}
# Some unpacking tools write train-images.idx3-ubyte.
_NAME = re.compile(r"(train|t10k)-(images|labels)[-.]idx[13][-.]ubyte(\.gz)?", re.IGNORECASE)
# An epoch holds them all in memory as floats: 3 GB.
MOST_EXAMPLES = 1_000_000


def read(path: Path) -> dict[str, np.ndarray]:
    everything = files_in(path, "MNIST's four IDX files")
    files = one_folder([file for file in everything if _NAME.fullmatch(file.name)])
    arrays = {}
    for part, prefix in _PARTS.items():
        images = _read_idx(_find(path, files, prefix, "images"), "images")
        file = _find(path, files, prefix, "labels")
        arrays[f"{part}_images"] = images
        arrays[f"{part}_labels"] = checked_labels(file, _read_idx(file, "labels"), len(images))
    return arrays


def _find(folder: Path, files: list[Path], prefix: str, kind: str) -> Path:
    for file in files:
        if file.name.lower().startswith(f"{prefix}-{kind}"):
            return file
    name = f"{prefix}-{kind}-idx{1 + len(_SHAPES[kind])}-ubyte"
    raise UserError(f"{folder} has no {name} or {name}.gz. Put all four IDX files there.")


def _read_idx(file: Path, kind: str) -> np.ndarray:
    rank = 1 + len(_SHAPES[kind])
    try:
        with file.open("rb") as stream:
            # Browsers may unpack a download and keep its name.
            opener = gzip.open if stream.read(2) == b"\x1f\x8b" else open
        with opener(file, "rb") as content:
            magic, *shape = struct.unpack(f">{1 + rank}I", content.read(4 + 4 * rank))
            _check_header(file, kind, magic, shape)
            body = content.read(math.prod(shape) + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile, struct.error) as error:
        raise UserError(f"{file} is truncated or damaged. Download it again.") from error
    except OSError as error:
        raise UserError(
            f"{file} cannot be read: {error.strerror}. Check its permissions."
        ) from error
    if len(body) != math.prod(shape):
        problem = "is truncated: it holds fewer" if len(body) < math.prod(shape) else "holds more"
        raise UserError(f"{file} {problem} than its {shape[0]} {kind}. Download it again.")
    return np.frombuffer(body, np.uint8).reshape(shape)


def _check_header(file: Path, kind: str, magic: int, shape: list[int]) -> None:
    # Two zero bytes, 8 for unsigned bytes, and the rank.
    if magic != 0x800 + len(shape):
        raise UserError(f"{file} is not an IDX file of {kind}. Download it again.")
    if tuple(shape[1:]) != _SHAPES[kind]:
        raise UserError(f"{file} has images of {shape[1]} x {shape[2]}. Use ones of 28 x 28.")
    if not 0 < shape[0] <= MOST_EXAMPLES:
        raise UserError(f"{file} has {shape[0]:,} {kind}. Use one with 1 to {MOST_EXAMPLES:,}.")
