"""A stand-in for cudamat, with the habits that its documentation describes.

Matrices are float32 and column-major, a call overwrites its operand unless it has a `target`,
shapes never broadcast, slices are views, and new memory is not initialised.
"""

import os
import types

import numpy as np

_FAULT = os.environ.get("CUDAMAT_FAULT")


class CUDAMatException(Exception):
    pass


def _require(condition, message="Incompatible matrix dimensions."):
    if not condition:
        raise CUDAMatException(message)


def _store(target, values):
    _require(_FAULT != "old build", "CUDA error: no error")
    _require(target.shape == np.shape(values))
    target.device[...] = values
    return target


class _Transposed:
    """Good only as a factor of a product."""

    def __init__(self, matrix):
        self.device = matrix.device.T


class CUDAMatrix:
    ones = None

    def __init__(self, array, copy_to_device=True, copy_on_host=True):
        assert type(array) is np.ndarray
        assert array.ndim == 2
        convert = np.array if copy_on_host else np.asarray
        self.numpy_array = convert(array, np.float32, order="F")
        self.device = self.numpy_array.copy(order="F")
        self.mat = types.SimpleNamespace(on_device=int(copy_to_device))

    shape = property(lambda self: self.device.shape)
    T = property(_Transposed)

    def asarray(self):
        self.numpy_array[...] = self.device
        return self.numpy_array

    def slice(self, first_col, last_col):
        view = empty((1, 1))
        is_column = self.shape[1] == 1
        _require(first_col < last_col <= self.shape[0 if is_column else 1])
        cut = slice(first_col, last_col)
        view.device = self.device[cut] if is_column else self.device[:, cut]
        return view

    def _operand(self, value, shape=None):
        if isinstance(value, CUDAMatrix):
            _require(value.shape == (shape or self.shape))
            return value.device
        if shape or not isinstance(value, (int, float)):
            raise ValueError("Value must be of type CUDAMatrix, int, or float.")
        return np.full(self.shape, value, np.float32)

    def _row(self, vector):
        return self._operand(vector, (1, self.shape[1]))

    def assign(self, val):
        return _store(self, self._operand(val))

    def add(self, val, target=None):
        return _store(target or self, self.device + self._operand(val))

    def subtract(self, val, target=None):
        return _store(target or self, self.device - self._operand(val))

    def mult(self, val, target=None):
        return _store(target or self, self.device * self._operand(val))

    def maximum(self, val, target=None):
        return _store(target or self, np.maximum(self.device, self._operand(val)))

    def add_mult(self, mat2, alpha=1.0):
        return _store(self, self.device + alpha * self._operand(mat2, self.shape))

    def add_row_vec(self, vec, target=None):
        return _store(target or self, self.device + self._row(vec))

    def mult_by_row(self, vec, target=None):
        return _store(target or self, self.device * self._row(vec))

    def div_by_row(self, vec, target=None):
        return _store(target or self, self.device / self._row(vec))

    def max(self, axis, target=None):
        found = self.device.max(axis, keepdims=True)
        return _store(target or empty(found.shape), found)

    def sum(self, axis, target=None, mult=1.0):
        _require(self.shape[axis] <= self.ones.shape[0], "Not enough memory for reduction.")
        found = mult * self.device.sum(axis, keepdims=True)
        return _store(target or empty(found.shape), found)

    def add_dot(self, m1, m2, mult=1.0, beta=1.0):
        return dot(m1, m2, self, beta, mult)

    def subtract_dot(self, m1, m2, mult=1.0, beta=1.0):
        return dot(m1, m2, self, beta, -mult)


def dot(m1, m2, target=None, beta=0.0, alpha=1.0):
    _require(CUDAMatrix.ones is not None, "CUBLAS error.")
    _require(m1.device.shape[1] == m2.device.shape[0])
    product = alpha * (m1.device @ m2.device)
    target = target or empty(product.shape)
    # cuBLAS leaves the result undefined if it overlaps a factor.
    assert not any(np.shares_memory(target.device, factor.device) for factor in (m1, m2))
    _require(target.shape == product.shape)
    return _store(target, product + beta * target.device if beta else product)


def _elementwise(function):
    return lambda mat, target=None: _store(target or mat, function(mat.device))


exp = _elementwise(np.exp)
tanh = _elementwise(np.tanh)
sigmoid = _elementwise(lambda x: 1 / (1 + np.exp(-x)))
log_1_plus_exp = _elementwise(lambda x: np.logaddexp(0, x))


def empty(shape):
    rows, columns = shape
    _require(_FAULT != "small card" or rows * columns < 100, "CUBLAS error.")
    return CUDAMatrix(np.full((rows, columns), np.nan))


def cuda_set_device(dev_id):
    _require(dev_id == 0 and _FAULT != "no card", "CUDA error: no CUDA-capable device")


def cublas_init(max_ones=1024 * 256):
    CUDAMatrix.ones = CUDAMatrix(np.ones((max_ones, 1)))


def cuda_sync_threads():
    pass
