"""The built-in workloads as Numba's users write them: explicit loops, and BLAS for products.

Each function returns a Python function for `numba.njit`. Loops compile several times faster than
array expressions, which matters because every cell compiles afresh. Their constants are repeated
here, since importing a workload would make every Numba result depend on its source.
"""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np
from numba import njit, prange

from benchgrid.backends.numba.elementary import Elementary, Scalar, total
from benchgrid.workloads.garch import LOG_TWO_PI

Kernel = Callable[..., Any]


def unchanged(x: Any) -> Any:
    return x


def add(given: Any, *arrays: Any) -> Any:
    first = arrays[0]
    out = np.empty(first.shape, first.dtype) if given is None else given
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            entry = first[i, j]
            for k in range(1, len(arrays)):
                entry += arrays[k][i, j]
            out[i, j] = entry
    return out


def elementwise(function: Scalar) -> Kernel:
    def kernel(x: Any) -> Any:
        out = np.empty(x.shape, x.dtype)
        source, target = x.reshape(x.size), out.reshape(x.size)
        for i in prange(source.size):
            target[i] = function(source[i])
        return out

    return kernel


def softmax(maths: Elementary, strips: int) -> Kernel:
    """Down each column, times its count if there are any. A thread takes a strip of columns."""
    exp = maths.exp

    def kernel(x: Any, counts: Any) -> Any:
        rows, columns = x.shape
        out = np.empty(x.shape, x.dtype)
        for strip in prange(strips):
            # Unsigned, or each index is tested for wrapping around and no loop is vectorised.
            start = np.uint64(columns * strip // strips)
            width = np.uint64(columns * (strip + 1) // strips) - start
            top, scale = np.empty(width, x.dtype), np.empty(width, x.dtype)
            for j in range(width):
                top[j], scale[j] = x[0, start + j], 0
            for i in range(rows):
                for j in range(width):
                    top[j] = max(top[j], x[i, start + j])
            for i in range(rows):
                for j in range(width):
                    raised = exp(x[i, start + j] - top[j])
                    out[i, start + j] = raised
                    scale[j] += raised
            for j in range(width):
                scale[j] = (counts[0, start + j] if counts.size else 1) / scale[j]
            for i in range(rows):
                for j in range(width):
                    out[i, start + j] *= scale[j]
        return out

    return kernel


def garch(real: Any) -> Kernel:
    """`model` holds omega, alpha and beta, and then receives the result."""
    minus_half, log_two_pi = real(-0.5), real(LOG_TWO_PI)

    def kernel(y: Any, model: Any) -> None:
        omega, alpha, beta = model[0], model[1], model[2]
        terms = np.empty(y.size, y.dtype)
        for t in range(y.size):
            terms[t] = y[t] * y[t]
        h = total(terms) / real(y.size)
        for t in range(y.size):
            square = terms[t]
            terms[t] = math.log(h) + square / h
            h = omega + alpha * square + beta * h
        model[3] = minus_half * (real(y.size - 1) * log_two_pi + total(terms))

    return kernel


def logistic_regression(maths: Elementary, real: Any, learns: bool) -> Kernel:
    softplus, logistic, rate = maths.softplus, maths.logistic, real(0.01)

    def loss(w: Any, x: Any, y: Any) -> Any:
        z, labels = np.dot(x, w).reshape(y.size), y.reshape(y.size)
        for i in range(z.size):
            z[i] = softplus(z[i]) - labels[i] * z[i]
        return total(z)

    def train_step(w: Any, x: Any, y: Any) -> Any:
        z, labels = np.dot(x, w).reshape(y.size), y.reshape(y.size)
        losses = np.empty(z.size, z.dtype)
        for i in range(z.size):
            logit, label = z[i], labels[i]
            losses[i] = softplus(logit) - label * logit
            z[i] = logistic(logit) - label
        moved = np.dot(x.T, z.reshape(y.shape))
        for i in range(w.shape[0]):
            for j in range(w.shape[1]):
                moved[i, j] = w[i, j] - rate * moved[i, j]
        return total(losses), moved

    return train_step if learns else loss


def echo_state(maths: Elementary, real: Any) -> Kernel:
    tanh, half = maths.tanh, real(0.5)

    def kernel(w: Any, v: Any, b: Any, r: Any, u: Any) -> Any:
        a = np.zeros(b.size, b.dtype)
        out = np.empty((u.shape[0], r.shape[0]), b.dtype)
        for t in range(u.shape[0]):
            drive, signal = np.dot(w, a), np.dot(v, u[t])
            for i in range(a.size):
                a[i] = half * a[i] + half * tanh(drive[i] + signal[i] + b[i])
            np.dot(r, a, out[t])
        return out

    return kernel


def force(maths: Elementary, real: Any, steps: int) -> Kernel:
    tanh, keep, leak, one = maths.tanh, real(0.9), real(0.1), real(1)

    def kernel(m: Any, u: Any, x_start: Any, z: Any, p_start: Any, f_odd: Any) -> Any:
        n = u.size
        x, p = x_start.copy(), p_start.copy()
        r, w, zs = np.empty(n, u.dtype), np.zeros(n, u.dtype), np.empty(steps, u.dtype)
        for i in range(n):
            r[i] = tanh(x[i])
        for t in range(steps):
            drive = np.dot(m, r)
            for i in range(n):
                x[i] = keep * x[i] + leak * (drive[i] + u[i] * z)
                r[i] = tanh(x[i])
            z = zs[t] = np.dot(w, r)
            if t % 2:
                k = np.dot(p, r)
                c = one / (one + np.dot(r, k))
                for i in range(n):
                    ck = c * k[i]
                    w[i] -= (z - f_odd[t // 2]) * ck
                    for j in range(n):
                        p[i, j] -= ck * k[j]
        return zs, w

    return kernel


def adaptive_softmax(maths: Elementary, real: Any, learns: bool) -> Kernel:
    """The loss, and if it learns a list of the gradients and then the new weights."""
    exp, rate = maths.exp, real(0.01)

    @njit(error_model="numpy", fastmath={"contract", "nnan", "nsz"})
    def cross_entropy(logits: Any, labels: Any, share: Any) -> Any:
        """If it learns, `logits` is left holding the gradient."""
        losses = np.empty(labels.size, logits.dtype)
        for i in range(labels.size):
            row = logits[i]
            top = chosen = row[labels[i]]
            for j in range(row.size):
                top = max(top, row[j])
            for j in range(row.size):
                row[j] = exp(row[j] - top)
            whole = total(row)
            losses[i] = math.log(whole) + top - chosen
            if learns:
                scale = share / whole
                for j in range(row.size):
                    row[j] *= scale
                row[labels[i]] -= share
        return total(losses) * share

    def kernel(x: Any, weights: Any, indices: Any) -> Any:
        share = real(1 / x.shape[0])
        error = np.dot(x, weights[0])
        loss = cross_entropy(error, indices[0], share)
        results = [np.dot(x.T, error) if learns else x]
        for k in range(1, len(weights), 2):
            chosen = indices[k]
            rows = np.empty((chosen.size, x.shape[1]), x.dtype)
            for i in range(chosen.size):
                for j in range(x.shape[1]):
                    rows[i, j] = x[chosen[i], j]
            narrow = np.dot(rows, weights[k])
            error = np.dot(narrow, weights[k + 1])
            loss += cross_entropy(error, indices[k + 1], share)
            if learns:
                results.append(np.dot(rows.T, np.dot(error, weights[k + 1].T)))
                results.append(np.dot(narrow.T, error))
        if not learns:
            return loss
        for k in range(len(weights)):
            weight, gradient = weights[k], results[k]
            moved = np.empty(weight.shape, x.dtype)
            for i in range(weight.shape[0]):
                for j in range(weight.shape[1]):
                    moved[i, j] = weight[i, j] - rate * gradient[i, j]
            results.append(moved)
        return loss, results

    return kernel
