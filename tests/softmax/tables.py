"""Cost tables made from formulas."""

import numpy as np

from benchgrid.softmax.ladder import ladder


def product(batch, hidden, classes):
    return batch * hidden * classes


def table_of(*limits, cost=product):
    batches, hiddens, classes = map(ladder, limits)
    return {
        "batch_sizes": batches,
        "hidden_sizes": hiddens,
        "class_sizes": classes,
        "cost_values": [cost(b, h, c) for c in classes for h in hiddens for b in batches],
    }


def rough_table(seed, *limits):
    """With a fixed cost for each call, and jagged, as measured tables are."""
    rng = np.random.RandomState(seed)
    overhead = 10 ** rng.uniform(1, 5)
    return table_of(*limits, cost=lambda *s: (overhead + product(*s)) * rng.lognormal(0, 0.2))
