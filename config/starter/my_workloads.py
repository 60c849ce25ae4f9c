"""An example plugin. Write the computation once, over `xp`, and every framework runs it."""

from benchgrid import workload


@workload(grid={"points": [64, 256, 1024], "features": [32]})
class Distances:
    """Squared distances between all pairs of two sets of points."""

    def inputs(self, rng, points, features):
        return rng.standard_normal((2, points, features))

    def run(self, xp, a, b):
        a_norms = xp.sum(a * a, axis=1, keepdims=True)
        b_norms = xp.sum(b * b, axis=1, keepdims=True)
        return a_norms + xp.matrix_transpose(b_norms) - 2 * xp.matmul(a, xp.matrix_transpose(b))

    def flops(self, points, features):
        return 2 * points**2 * features
