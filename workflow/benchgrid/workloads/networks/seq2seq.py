from __future__ import annotations

import numpy as np
from numpy.random import RandomState

from benchgrid.layers import Adam, EncoderDecoder, Examples, Network
from benchgrid.workloads.network import network

LENGTH = 10
END = 1


class SentencePairs(Examples):
    def epoch_sizes(self, batch: int) -> tuple[int, int]:
        return 2048, 0

    def draw(
        self, rng: RandomState, network: Network, count: int, held_out: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        source, target = rng.randint(END + 1, network.translator.vocab, (2, count, LENGTH))
        end = np.full((count, 1), END)
        return np.hstack([source[:, ::-1], end, target]), np.hstack([target, end])


@network(
    grid={
        "units": [128],
        "layers": [2],
        "batch": [16],
        "vocab": [2000],
        "phase": ["forward", "train_step", "translate"],
    },
    phases=["forward", "train_step", "epoch", "translate"],
    minimum={"vocab": END + 2},
)
def seq2seq(units: int, layers: int, vocab: int) -> Network:
    """An LSTM encoder and decoder that translate sentences of ten words."""
    translator = EncoderDecoder(vocab, units, layers, source_steps=LENGTH)
    return Network((2 * LENGTH + 1,), [translator], optimiser=Adam(), examples=SentencePairs())
