"""Rival algorithms, and a version for one framework, checked against one reference."""

from benchgrid import implementation, workload


@workload(grid={"points": [100, 1000], "dimensions": [32]})
class Nearest:
    """The squared distance from each query to its nearest point."""

    def inputs(self, rng, points, dimensions):
        return rng.standard_normal((200, dimensions)), rng.standard_normal((points, dimensions))

    def run(self, xp, queries, points):
        gaps = xp.expand_dims(queries, axis=1) - points
        return xp.min(xp.sum(gaps * gaps, axis=2), axis=1)


@implementation(Nearest)
def by_products(xp, queries, points):
    across = xp.sum(points * points, axis=1) - 2 * xp.matmul(queries, xp.matrix_transpose(points))
    return xp.min(across, axis=1) + xp.sum(queries * queries, axis=1)


@implementation(Nearest, backend="pytorch")
def cdist(xp, queries, points):
    return xp.cdist(queries, points).amin(1) ** 2
