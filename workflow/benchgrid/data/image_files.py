"""What the readers of labelled images share."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from benchgrid.model.errors import UserError

CLASSES = 10


def files_in(folder: Path, wanted: str) -> list[Path]:
    """The files in a folder and up to two levels below it, where unpacking tools leave them."""
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise UserError(f"{folder} {problem}. Give the folder that holds {wanted}.")
    levels = [sorted(folder.glob(pattern)) for pattern in ("*", "*/*", "*/*/*")]
    return [path for level in levels for path in level if path.is_file()]


def one_folder(found: list[Path]) -> list[Path]:
    """Those of `found` that are nearest the top, which must not be split between folders."""
    nearest = [path for path in found if len(path.parts) == len(found[0].parts)]
    for path in nearest:
        if path.parent != nearest[0].parent:
            raise UserError(
                f"{nearest[0].parent} and {path.parent} both hold data. Give one of them."
            )
    return nearest


def checked_labels(file: Path, labels: np.ndarray, image_count: int) -> np.ndarray:
    if labels.shape != (image_count,) or not image_count:
        raise UserError(
            f"{file} has {labels.size} labels for {image_count} images. "
            "Use the files of one download."
        )
    if labels.dtype.kind not in "iu" or labels.min() < 0 or labels.max() >= CLASSES:
        raise UserError(f"{file} has labels outside 0 to 9. Use a data set with ten classes.")
    return labels.astype(np.uint8)
