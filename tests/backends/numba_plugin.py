"""Workloads as users write them, which Numba gets only by compiling their own code."""

import math

from benchgrid import workload

DECAY = 0.9


@workload(grid={"heads": [2], "n": [5]})
class Attention:
    def inputs(self, rng, heads, n):
        return rng.standard_normal((3, heads, n, 4))

    def run(self, xp, q, k, v):
        scores = xp.matmul(q, xp.matrix_transpose(k)) / math.sqrt(q.shape[-1])
        return xp.softmax(scores, -1) @ v


@workload(grid={"n": [7], "sweeps": [3]})
class Stencil:
    weight = 0.25

    def inputs(self, rng, n):
        return rng.standard_normal((n, n + 1))

    def sweep(self, a):
        return self.weight * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])

    def run(self, xp, a, *, sweeps):
        for _ in range(sweeps):
            a = self.sweep(a)
        return a


@workload(grid={"n": [300]})
class Centre:
    """Broadcasts an axis of length 1, which Numba's parallel loops refuse."""

    def inputs(self, rng, n):
        return [rng.standard_normal((n, n)), rng.standard_normal((n, 1))]

    def run(self, xp, a, column):
        return a - column


def smooth(xp, level, x, consts):
    level = DECAY * level + (1 - DECAY) * x / 2
    return level, level


@workload(grid={"n": [6], "form": ["loss"]})
class Scalars:
    def inputs(self, rng, n):
        return [rng.standard_normal((n, 3)), rng.randint(3, size=n)]

    def run(self, xp, logits, labels, *, form):
        if form != "loss" or xp.has_autodiff:
            return xp.value_and_grad(smooth, logits, ())
        rows = xp.where(logits > 0, xp.roll(logits, 1, axis=0), 0)
        means = xp.take(xp.mean(rows, axis=0), labels)
        last, levels = xp.scan(smooth, xp.zeros_like(means[0]), means, ())
        return xp.cross_entropy(logits, labels) / labels.shape[0], xp.concat([levels, means]), last


@workload(grid={"n": [3]})
class Einsum:
    def inputs(self, rng, n):
        return rng.standard_normal((n, n))

    def run(self, xp, a):
        return xp.einsum("ij,ij->i", a, a)
