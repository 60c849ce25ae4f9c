"""A plugin with a tiny network for each kind of layer, loss and optimiser.

Sizes are odd and unequal, and constants exaggerated, so that no convention can be wrong unseen.
"""

from benchgrid import network
from benchgrid.layers import (
    Adam,
    AveragePool,
    BatchNorm,
    Concat,
    Conv,
    Dense,
    Embedding,
    EncoderDecoder,
    Examples,
    Flatten,
    Lrn,
    Lstm,
    MaxPool,
    MeanSquaredError,
    Network,
    Relu,
    Sgd,
    Sum,
)

IMAGE = (3, 9, 8)
HEAD = [Flatten(), Dense(4)]


class HeldOut(Examples):
    def epoch_sizes(self, batch):
        return 4 * batch + 1, 8 * batch


NETWORKS = {
    "dense": lambda: Network((7,), [Dense(6), Relu(), Dense(4)], examples=HeldOut()),
    "momentum": lambda: Network((7,), [Dense(4)], MeanSquaredError(), Sgd(0.1, momentum=0.7)),
    "adam": lambda: Network((7,), [Dense(4)], optimiser=Adam(0.02, 0.6, 0.8, epsilon=0.03)),
    "conv": lambda: Network(IMAGE, [Conv(5, 3, 2, 1), Conv(2, 2, bias=False), *HEAD]),
    # No ReLU, so that padding with zeros would win some windows.
    "max_pool": lambda: Network(
        IMAGE, [Conv(2, 1), Sum([MaxPool(3, 2)], [MaxPool(3, 1, 1), AveragePool(2, 2)]), *HEAD]
    ),
    "average_pool": lambda: Network(IMAGE, [Conv(2, 1), AveragePool(3, 2), *HEAD]),
    "lrn": lambda: Network(
        IMAGE, [Conv(7, 3), Relu(), Lrn(5, 1.5, alpha=1.0, beta=0.75), MaxPool(2, 2), *HEAD]
    ),
    "batch_norm": lambda: Network(
        IMAGE, [Conv(4, 3, bias=False), BatchNorm(epsilon=0.3, decay=0.7), Relu(), *HEAD]
    ),
    "sum": lambda: Network(
        IMAGE, [Conv(2, 3), Sum([], [Relu(), Conv(2, 3, 1, 1)], [Conv(2, 1)]), *HEAD]
    ),
    "concat": lambda: Network(IMAGE, [Concat([Conv(2, 1)], [], [Conv(4, 3, 1, 1)]), *HEAD]),
    "lstm": lambda: Network(
        (6, 3), [Lstm(5, depth=2), Lstm(4, last=True)], MeanSquaredError(), Sgd(1.0)
    ),
    "embedding": lambda: Network((6,), [Embedding(11, 3), Dense(4)]),
    "encoder_decoder": lambda: Network(
        (9,), [EncoderDecoder(13, 6, depth=2, source_steps=4)], optimiser=Adam()
    ),
}


@network(
    grid={"kind": list(NETWORKS), "batch": [5]},
    phases=["forward", "train_step", "backward", "epoch", "translate"],
)
def tiny(kind):
    return NETWORKS[kind]()
