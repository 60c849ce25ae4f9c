"""The workloads in cudamat's calls. Each overwrites its operand unless it is given a `target`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, Sequence

import cudamat
import numpy as np

from benchgrid.backends.base import Call
from benchgrid.model.cells import Case

Inputs = Sequence[np.ndarray]
Run = Callable[[], Any]


@dataclass(frozen=True)
class Held:
    """A CUDAMatrix, and the shape of the array that it, or its transpose, stands for."""

    matrix: Any
    shape: tuple[int, ...]
    transposed: bool = False


def _matrices(backend: Any, inputs: Inputs) -> list[Any]:
    return [backend.put(array).matrix for array in inputs]


def _columns(matrix: Any) -> list[Any]:
    """A view of each column. Of a single column, `slice` would take entries instead."""
    count = matrix.shape[1]
    return [matrix.slice(t, t + 1) for t in range(count)] if count > 1 else [matrix]


def _product(backend: Any, case: Case, inputs: Inputs) -> Run:
    a, b = _matrices(backend, inputs)
    out = backend.empty(a.shape[0], b.shape[1])

    def run() -> Held:
        cudamat.dot(a, b, target=out.matrix)
        return out

    return run


def _add(backend: Any, case: Case, inputs: Inputs) -> Run:
    first, *others = _matrices(backend, inputs)
    out = backend.empty(*first.shape) if others else Held(first, first.shape)

    def run() -> Held:
        total = first
        for other in others:
            total = total.add(other, target=out.matrix)
        return out

    return run


def _activation(backend: Any, case: Case, inputs: Inputs) -> Run:
    x, *counts = _matrices(backend, inputs)
    function, (units, batch) = case.params["function"], x.shape
    if function == "linear":
        same = Held(x, x.shape)
        return lambda: same
    out = backend.empty(units, batch)
    y = out.matrix
    row = backend.empty(1, batch).matrix if function.endswith("softmax") else None
    if row and units > cudamat.CUDAMatrix.ones.shape[0]:
        cudamat.cublas_init(units)  # a sum is a product with a vector of ones, which this makes

    def softmax() -> None:
        x.add_row_vec(x.max(axis=0, target=row).mult(-1.0), target=y)
        cudamat.exp(y).div_by_row(y.sum(axis=0, target=row))
        if counts:
            y.mult_by_row(counts[0])

    activate = {
        "logistic": lambda: cudamat.sigmoid(x, target=y),
        "tanh": lambda: cudamat.tanh(x, target=y),
        "relu": lambda: x.maximum(0.0, target=y),
        "softplus": lambda: cudamat.log_1_plus_exp(x, target=y),
    }.get(function, softmax)

    def run() -> Held:
        activate()
        return out

    return run


def _echo_state(backend: Any, case: Case, inputs: Inputs) -> Run:
    w, v, b, r, signal = _matrices(backend, [*inputs[:-1], inputs[-1].T])
    outputs, steps = r.shape[0], signal.shape[1]
    a, drive = (backend.empty(*b.shape).matrix for _ in range(2))
    out = Held(backend.empty(outputs, steps).matrix, (steps, outputs), transposed=True)
    columns = list(zip(_columns(signal), _columns(out.matrix)))

    def run() -> Held:
        a.assign(0.0)
        for u, y in columns:
            cudamat.dot(w, a, target=drive).add_dot(v, u).add(b)
            a.mult(0.5).add_mult(cudamat.tanh(drive), 0.5)
            cudamat.dot(r, a, target=y)
        return out

    return run


def _force(backend: Any, case: Case, inputs: Inputs) -> Run:
    m, u, x_start, z_start, p_start, f_odd = _matrices(backend, [*inputs[:-1], inputs[-1][None]])
    units, steps = case.params["units"], case.params["steps"]
    x, r, w, k, ck = (backend.empty(units).matrix for _ in range(5))
    p, scalar = backend.empty(units, units).matrix, backend.empty(1).matrix
    record = backend.empty(1, steps).matrix
    # Scalars are 1 x 1 matrices, since reading one on the host would stall every step.
    zs, fs = _columns(record), _columns(f_odd)
    result = (Held(record, (steps,)), Held(w, (units,)))

    def run() -> tuple[Held, Held]:
        cudamat.tanh(x.assign(x_start), target=r)
        p.assign(p_start)
        w.assign(0.0)
        z = z_start
        for t in range(steps):
            x.add_dot(m, r, mult=0.1, beta=0.9).add_dot(u, z, mult=0.1)
            z = cudamat.dot(w.T, cudamat.tanh(x, target=r), target=zs[t])
            if t % 2:
                cudamat.dot(p, r, target=k)
                k.div_by_row(cudamat.dot(r.T, k, target=scalar).add(1.0), target=ck)
                p.subtract_dot(ck, k.T)
                w.subtract_dot(ck, z.subtract(fs[t // 2], target=scalar))
        return result

    return run


def _waited(port: Callable[..., Run]) -> Callable[..., Call]:
    return lambda backend, case, inputs: Call(
        backend.waiting(port(backend, case, inputs)), backend.mode
    )


NATIVES = {
    ("matmul", "forward"): _waited(_product),
    ("gemm", "forward"): _waited(_product),
    ("add", "forward"): _waited(_add),
    ("activation", "forward"): _waited(_activation),
    ("echo_state", "forward"): _waited(_echo_state),
    ("force", "forward"): _waited(_force),
}
