"""Elementary functions that LLVM can vectorise.

Without Intel's SVML, which Numba's usual builds lack, `math.exp` is a call into libm for each
entry, and several times slower than NumPy's SIMD loops. These are branch-free series instead,
good to a few units in the last place for finite arguments.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Callable

import numba
import numpy as np

# ln 2 in two parts, the first so short that its product with an exponent is exact in float32.
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469058e-4
_BLOCK = 1024

Scalar = Callable[[Any], Any]


@dataclass(frozen=True)
class Elementary:
    exp: Scalar
    tanh: Scalar
    logistic: Scalar
    softplus: Scalar
    relu: Scalar


def elementary(real: Any) -> Elementary:
    """The functions for `real`, which is np.float32 or np.float64. Arithmetic stays in it."""
    limits = np.finfo(real)
    bits, exp_terms, log_terms = (np.int32, 7, 8) if real is np.float32 else (np.int64, 13, 17)
    mantissa, bias = int(limits.nmant), int(limits.maxexp) - 1
    widest = real((bias - 2) * math.log(2))
    exp_series = np.array([1 / math.factorial(k) for k in range(exp_terms, 0, -1)], real)
    log_series = np.array([2 / (2 * k + 1) for k in reversed(range(log_terms))], real)
    # Literals would be float64, and would widen everything that they touch.
    zero, half, one, two, saturated = map(real, (0, 0.5, 1, 2, 20))
    log2_e, ln2_high, ln2_low = map(real, (1 / math.log(2), _LN2_HIGH, _LN2_LOW))
    inlined = numba.njit(
        forceinline=True, error_model="numpy", fastmath={"contract", "nnan", "nsz"}
    )

    @inlined
    def split_exp(x: Any) -> Any:
        """(s, q) such that e^x = s (1 + q), where s is a power of two."""
        x = min(max(x, -widest), widest)
        n = np.floor(x * log2_e + half)
        r = x - n * ln2_high - n * ln2_low
        series = zero
        for k in range(exp_terms):
            series = series * r + exp_series[k]
        return bits((np.int32(n) + bias) << mantissa).view(real), series * r

    @inlined
    def exp(x: Any) -> Any:
        scale, rest = split_exp(x)
        return scale + scale * rest

    @inlined
    def tanh(x: Any) -> Any:
        scale, rest = split_exp(two * min(x, saturated))
        expm1 = scale * rest + (scale - one)
        return expm1 / (expm1 + two)

    @inlined
    def logistic(x: Any) -> Any:
        return one / (one + exp(-x))

    @inlined
    def softplus(x: Any) -> Any:
        # ln(1 + t) = 2 artanh(t / (2 + t))
        t = exp(-abs(x))
        s = t / (two + t)
        series = zero
        for k in range(log_terms):
            series = series * (s * s) + log_series[k]
        return max(x, zero) + series * s

    @inlined
    def relu(x: Any) -> Any:
        return max(x, zero)

    return Elementary(exp, tanh, logistic, softplus, relu)


@numba.njit(fastmath={"reassoc", "nsz"})
def total(vector: Any) -> Any:
    """A vector's sum, in blocks: Numba's own sum is one long chain, too inexact in float32."""
    whole = vector.dtype.type(0) + np.int64(0)  # in 64 bits
    for start in range(0, vector.size, _BLOCK):
        block = vector[start : start + _BLOCK]
        part = vector.dtype.type(0)
        for i in range(block.size):
            part += block[i]
        whole += part
    return vector.dtype.type(whole)
