"""`cuda.jit` kernels. Each function makes one for `real`, which is np.float32 or np.float64.

Constants are typed, since a literal would turn the arithmetic into float64.
"""

from __future__ import annotations

import math
from typing import Any

from numba import cuda

BLOCK = 256
TILE = 16
# A softmax block: 8 float32 columns fill a 32-byte memory sector, and its lanes share their rows.
COLUMNS, LANES = 8, 32


def elementwise(function: str, real: Any) -> Any:
    zero, one = real(0), real(1)
    formulas = {
        "tanh": lambda x: math.tanh(x),
        "relu": lambda x: max(x, zero),
        "logistic": lambda x: one / (one + math.exp(-x)),
        "softplus": lambda x: max(x, zero) + math.log1p(math.exp(-abs(x))),
    }
    formula = cuda.jit(device=True)(formulas[function])

    @cuda.jit
    def activate(x: Any, out: Any) -> None:
        i = cuda.grid(1)
        if i < x.size:
            out[i] = formula(x[i])

    return activate


def add() -> Any:
    @cuda.jit
    def add_all(arrays: Any, out: Any) -> None:
        i = cuda.grid(1)
        if i < out.size:
            entry = arrays[0][i]
            for k in range(1, len(arrays)):
                entry += arrays[k][i]
            out[i] = entry

    return add_all


def softmax(real: Any) -> Any:
    """Down each column, times that column's entry of the row `counts`."""
    zero, lowest = real(0), real(-math.inf)

    @cuda.jit
    def normalise(x: Any, counts: Any, out: Any) -> None:
        tops = cuda.shared.array((LANES, COLUMNS), real)
        sums = cuda.shared.array((LANES, COLUMNS), real)
        column, lane = cuda.threadIdx.x, cuda.threadIdx.y
        j = cuda.blockIdx.x * COLUMNS + column
        # A thread past the last column has no rows, but must reach the barriers.
        rows = x.shape[0] if j < x.shape[1] else 0
        top = lowest
        for i in range(lane, rows, LANES):
            top = max(top, x[i, j])
        tops[lane, column] = top
        cuda.syncthreads()
        for other in range(LANES):
            top = max(top, tops[other, column])
        total = zero
        for i in range(lane, rows, LANES):
            raised = math.exp(x[i, j] - top)
            out[i, j] = raised
            total += raised
        sums[lane, column] = total
        cuda.syncthreads()
        if lane < rows:
            total = zero
            for other in range(LANES):
                total += sums[other, column]
            scale = counts[0, j] / total
            for i in range(lane, rows, LANES):
                out[i, j] *= scale

    return normalise


def gemm(real: Any) -> Any:
    """A block computes one tile of the product, from tiles that it stages in shared memory."""
    zero = real(0)

    @cuda.jit
    def multiply(a: Any, b: Any, out: Any) -> None:
        left = cuda.shared.array((TILE, TILE), real)
        right = cuda.shared.array((TILE, TILE), real)
        (m, k), n = a.shape, b.shape[1]
        x, y = cuda.threadIdx.x, cuda.threadIdx.y
        # The grid has one dimension, because its second may not pass 65,535.
        across = (n + TILE - 1) // TILE
        i, j = cuda.blockIdx.x // across * TILE + y, cuda.blockIdx.x % across * TILE + x
        entry = zero
        for start in range(0, k, TILE):
            left[y, x] = a[i, start + x] if i < m and start + x < k else zero
            right[y, x] = b[start + y, j] if j < n and start + y < k else zero
            cuda.syncthreads()
            for step in range(TILE):
                entry += left[y, step] * right[step, x]
            cuda.syncthreads()
        if i < m and j < n:
            out[i, j] = entry

    return multiply
