"""A plugin that uses all of `xp`, as users' workloads will and the built-in ones do not."""

from benchgrid import workload


def count_up(xp, carry, row, consts):
    total, last = carry
    return (total + xp.sum(row * consts[0]), xp.tanh(row + last)), last * total


def loss(xp, weights, x, rows):
    table, scale, _unused = weights
    start = (xp.sum(scale), xp.zeros_like(scale))
    _, ys = xp.scan(count_up, start, xp.take(table, rows, axis=0), (scale,))
    return xp.sum(ys) + xp.sum(table * x)


@workload(grid={"n": [7]}, phases=["forward", "gradients"])
class WholeNamespace:
    def inputs(self, rng, n):
        a, b = rng.uniform(0.5, 1.5, (2, n, 5))
        v, stack = rng.standard_normal(5), rng.standard_normal((3, 5, n))
        return [a, b, v, stack, rng.randint(5, size=n)]

    def run(self, xp, a, b, v, stack, labels):
        unary = "abs cos exp log log1p sin sqrt square tanh negative sigmoid relu softplus"
        binary = "add subtract multiply divide pow maximum minimum logaddexp"
        reductions = [getattr(xp, name) for name in ["max", "mean", "min", "sum"]]
        return [
            *(getattr(xp, name)(a) for name in unary.split()),
            *(getattr(xp, name)(a, b) for name in binary.split()),
            *(reduce(stack) for reduce in reductions),
            *(reduce(stack, axis=(0, -1), keepdims=True) for reduce in reductions),
            *(xp.maximum(0.1, v), xp.minimum(v, 0), xp.logaddexp(-1e9, v)),
            *(xp.where(v > 0, v, 0.1), xp.where(v > 0, 0.1, 0.3) * v, xp.sum(v > 0)),
            *(xp.matmul(stack, a), xp.matmul(a, stack), xp.matmul(v, stack), xp.matmul(a, v)),
            *(xp.matmul(stack, a[:, 0]), xp.matmul(v, v), xp.outer(v, a[:, 1])),
            xp.matmul(stack, xp.matrix_transpose(stack)),
            *(xp.permute_dims(stack, (-1, 0, 1)), xp.reshape(a, -1), xp.expand_dims(a, axis=-1)),
            *(xp.concat([a, b]), xp.concat((a, b), axis=1), xp.stack([a, b], axis=1)),
            *(xp.roll(a, 2), xp.roll(a, -1, axis=1), xp.ones_like(a), xp.zeros_like(v)),
            *(xp.take(a, labels - 5, axis=1), xp.take(a, labels), xp.add_n([a, b, v])),
            *(xp.softmax(stack, 1), xp.softmax(a, axis=-1), xp.cross_entropy(a, labels)),
            *(a[1:, ::2], stack[..., None, -1], a[::-1], xp.cumsum(a, axis=0)),
            xp.scan(count_up, (0.1, v), a, (v,))[1],
        ]

    def gradients(self, xp, a, b, v, stack, labels):
        # `a` is a constant too, one weight is gathered from, and one is not used.
        value, gradients = xp.value_and_grad(loss, (a, v, b), (a, labels))
        return [value, *gradients]
