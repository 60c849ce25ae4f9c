"""Every function of `xp`, and the slices that users write, each with its gradient."""

import numpy as np

from benchgrid.namespace import Namespace
from benchgrid.workloads.array import workload


def accumulate(xp, total, row, consts):
    total = xp.tanh(total + row * consts[0])
    return total, xp.sum(total)


# a and b are 4 x 3, t is 2 x 3 x 4, v has 3 entries, and i holds 4 integers below 3.
EXPRESSIONS = {
    "elementwise": [
        lambda xp, a, b, **_: xp.abs(a) + xp.cos(a) * xp.sin(b) + xp.exp(a) - xp.tanh(b),
        lambda xp, a, b, **_: xp.log(xp.square(a) + 1) + xp.log1p(xp.sqrt(b * b + 1)),
        lambda xp, a, b, **_: xp.sigmoid(a) + xp.relu(b) + xp.softplus(a) / (2 + b**2),
        lambda xp, a, b, v, **_: xp.maximum(a, v) + xp.minimum(a, b) + xp.logaddexp(a, b),
        lambda xp, a, b, **_: xp.maximum(a, 0.1) + xp.minimum(0.2, b) + xp.logaddexp(0.0, a),
        lambda xp, a, b, v, **_: xp.where(a > 0, b, v) + xp.where(a <= b, 0.5, a),
        lambda xp, a, b, **_: xp.where(a < 0, a, 0.0) * xp.where(b >= 0, b, -1.0),
        lambda xp, a, b, **_: xp.add_n([a, b, a]) * xp.ones_like(a) + xp.zeros_like(b),
    ],
    "reductions": [
        lambda xp, t, **_: xp.sum(t, axis=1) + xp.mean(t, axis=-2) + xp.max(t, axis=1),
        lambda xp, t, **_: xp.min(t, axis=(0, 2), keepdims=True) * xp.sum(t, keepdims=True),
        lambda xp, a, v, **_: xp.stack([xp.max(a), xp.min(a), xp.mean(a), xp.sum(v, axis=0)]),
        lambda xp, a, t, **_: xp.softmax(a, 0) + xp.softmax(t, -1)[0].T,
        lambda xp, a, i, **_: xp.cross_entropy(a, i),
    ],
    "products": [
        lambda xp, a, b, **_: xp.matmul(a, xp.matrix_transpose(b)),
        lambda xp, a, b, v, **_: xp.matmul(xp.matmul(a, v), b) * xp.matmul(v, v),
        lambda xp, t, **_: xp.matmul(t, xp.matrix_transpose(t)),
        lambda xp, t, a, **_: xp.matmul(t, a),
        lambda xp, t, a, **_: xp.matmul(a, t),
        lambda xp, t, v, **_: xp.matmul(v, t),
        lambda xp, a, v, **_: xp.outer(a[:, 0], v),
    ],
    "shapes": [
        lambda xp, t, **_: xp.reshape(xp.permute_dims(t, (2, 0, 1)), (-1, 6)),
        lambda xp, a, b, **_: xp.concat([a, b[1:]]),
        lambda xp, a, v, **_: xp.concat((a.T, xp.expand_dims(v, axis=1)), axis=-1),
        lambda xp, a, b, **_: xp.stack((a, b), axis=1),
        lambda xp, a, b, **_: xp.roll(a, 1, axis=0) + xp.roll(b, -2, axis=1) + xp.roll(a, 5),
        lambda xp, a, i, **_: xp.take(a, i, axis=0),
        lambda xp, a, i, **_: xp.take(a, i, axis=1),
    ],
    "slices": [
        lambda xp, a, **_: a[1:-1, 1:] - a[:-2, :-1],
        lambda xp, t, **_: t[1, ::2, ::-1],
        lambda xp, a, v, **_: xp.stack([a[1, 2], xp.exp(v[-1])]) * a[-1][0],
        lambda xp, a, v, **_: a * v[None, :] + a[..., 1:2],
        lambda xp, a, i, **_: a[i],
        lambda xp, a, v, **_: xp.scan(accumulate, xp.zeros_like(v), a, (v,))[1],
    ],
}


def evaluate(xp, floats, i, group):
    named = dict(zip("abtv", floats))
    return [expression(xp, i=i, **named) for expression in EXPRESSIONS[group]]


def total(xp, floats, i, group):
    return xp.add_n([xp.sum(xp.sin(one)) for one in evaluate(xp, floats, i, group)])


@workload(grid={"group": list(EXPRESSIONS)})
class Expressions:
    """Each expression of a group, then the gradients of them all."""

    def inputs(self, rng, group):
        shapes = [(4, 3), (4, 3), (2, 3, 4), (3,)]
        return [*(rng.uniform(-1, 1, shape) for shape in shapes), np.array([2, 0, 2, 1])]

    def run(self, xp, a, b, t, v, i, *, group):
        _, gradients = xp.value_and_grad(lambda xp, x, i: total(xp, x, i, group), (a, b, t, v), [i])
        return [*evaluate(xp, (a, b, t, v), i, group), *gradients]

    def reference(self, a, b, t, v, i, *, group):
        xp, floats, step = Namespace(np), [a.copy(), b.copy(), t.copy(), v.copy()], 1e-6
        gradients = [np.zeros_like(one) for one in floats]
        for array, gradient in zip(floats, gradients):
            for index, entry in np.ndenumerate(array.copy()):
                for sign in (1, -1):
                    array[index] = entry + sign * step
                    gradient[index] += sign * total(xp, floats, i, group) / (2 * step)
                array[index] = entry
        return [*evaluate(xp, floats, i, group), *gradients]
