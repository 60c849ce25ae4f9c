"""CIFAR-10's batches: the binary ones, or the Python ones, whose pickles are never executed."""

from __future__ import annotations

import io
import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np

from benchgrid.data.image_files import checked_labels, files_in, one_folder
from benchgrid.model.errors import UserError

SHAPE = (3, 32, 32)
PIXELS = 3 * 32 * 32
_NAME = re.compile(r"(data_batch_\d+|test_batch)(\.bin)?", re.IGNORECASE)
_PARTS = {"train": ("data_batch", "data_batch_1"), "test": ("test_batch", "test_batch")}


def read(path: Path) -> dict[str, np.ndarray]:
    everything = files_in(path, "CIFAR-10's unpacked batches")
    files = one_folder([file for file in everything if _NAME.fullmatch(file.name)])
    # A batch that is there in both forms counts once.
    files = list({file.stem.lower(): file for file in files}.values())
    arrays = {}
    for part, (prefix, example) in _PARTS.items():
        batches = [_read_batch(file) for file in files if file.name.lower().startswith(prefix)]
        if not batches:
            raise UserError(f"{path} has no {example} or {example}.bin. Unpack CIFAR-10 there.")
        images, labels = map(np.concatenate, zip(*batches))
        arrays[f"{part}_images"], arrays[f"{part}_labels"] = images.reshape(-1, *SHAPE), labels
    return arrays


def _read_batch(file: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        content = file.read_bytes()
    except OSError as error:
        raise UserError(
            f"{file} cannot be read: {error.strerror}. Check its permissions."
        ) from error
    if file.suffix:
        if not content or len(content) % (1 + PIXELS):
            raise UserError(
                f"{file} is truncated or not CIFAR-10: its {len(content):,} bytes are no whole "
                f"number of {1 + PIXELS}-byte records. Download it again."
            )
        records = np.frombuffer(content, np.uint8).reshape(-1, 1 + PIXELS)
        images, labels = records[:, 1:], records[:, 0]
    else:
        images, labels = _unpickled(file, content)
    return images, checked_labels(file, labels, len(images))


def _unpickled(file: Path, content: bytes) -> tuple[np.ndarray, np.ndarray]:
    try:
        batch = _DataOnly(io.BytesIO(content), encoding="bytes").load()
        fields = {key.decode() if isinstance(key, bytes) else key: batch[key] for key in batch}
        return fields["data"].images(), np.array(fields["labels"])
    except _Forbidden as error:
        raise UserError(
            f"{file} asks to run {error}, which no CIFAR-10 batch does. Download it again."
        ) from error
    except _DAMAGE as error:
        raise UserError(
            f"{file} is truncated or not a CIFAR-10 batch. Download it again."
        ) from error


_DAMAGE = (
    pickle.UnpicklingError,
    EOFError,
    LookupError,
    AttributeError,
    TypeError,
    ValueError,
    OverflowError,
    MemoryError,
)


class _Forbidden(Exception):
    pass


class _Recorded:
    """Stands in for NumPy's constructors, and only keeps what they would have been given."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def images(self) -> np.ndarray:
        if hasattr(self, "state"):
            _, shape, dtype, is_fortran, content = self.state
            order: Any = "F" if is_fortran else "C"
        else:  # protocol 5
            content, dtype, shape, order = self.arguments
        if dtype.arguments[0] not in ("u1", b"u1") or tuple(shape[1:]) != (PIXELS,):
            raise ValueError("not rows of 3072 bytes")
        return np.frombuffer(content, np.uint8).reshape(shape, order=order)


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        is_array_part = name in ("_reconstruct", "_frombuffer", "ndarray", "dtype")
        if module.split(".")[0] == "numpy" and is_array_part:
            return _Recorded
        if (module, name) == ("_codecs", "encode"):  # bytes, as Python 3 writes protocol 2
            return lambda text, _: text.encode("latin-1")
        raise _Forbidden(f"{module}.{name}")
