import math

from benchgrid import workload


@workload(grid={"tokens": [32, 128, 512], "heads": [4], "width": [64]})
class Attention:
    """Scaled dot-product attention over several heads."""

    def inputs(self, rng, tokens, heads, width):
        return rng.standard_normal((3, heads, tokens, width))

    def run(self, xp, q, k, v):
        scores = xp.matmul(q, xp.matrix_transpose(k)) / math.sqrt(q.shape[-1])
        return xp.matmul(xp.softmax(scores, 2), v)

    def flops(self, tokens, heads, width):
        return 4 * heads * tokens**2 * width
