"""Real images as a network's examples."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping

import numpy as np
from numpy.random import RandomState

from benchgrid.workloads.network import Examples, Network


class Images(Examples):
    """From an .npz of bytes, as the readers in `benchgrid.data` give them, scaled to 0..1."""

    def __init__(self, file: str | Path, label: str, sizes: tuple[int, int] | None = None) -> None:
        """An epoch is the whole file, or else its images repeated up to `sizes`."""
        self.file, self.label, self.sizes = file, label, sizes

    def epoch_sizes(self, batch: int) -> tuple[int, int]:
        if self.sizes:
            return self.sizes
        with np.load(self.file) as stored:
            return len(stored["train_labels"]), len(stored["test_labels"])

    def draw(
        self, rng: RandomState, network: Network, count: int, held_out: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        part = "test" if held_out else "train"
        with np.load(self.file) as stored:
            images, labels = stored[f"{part}_images"], stored[f"{part}_labels"]
        chosen = np.resize(rng.permutation(len(labels)), count)
        return images[chosen].reshape(count, *network.input_shape) / np.float32(255), labels[chosen]


def cifar10(data: Mapping[str, str]) -> Examples:
    return Images(data["cifar10"], "your CIFAR-10 files") if data else Examples()
