"""A stand-in for CuPy, whose arrays are never scalars and never mix with NumPy's.

It runs a kernel's C code as Python, so it checks the formulas and the calls but not the compiler.
"""

import os
import types

import numpy as np

__version__ = "0"
_FAULT = os.environ.get("CUPY_FAULT")


def _unwrapped(value):
    if isinstance(value, (list, tuple)):
        return type(value)(map(_unwrapped, value))
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    return value.data if isinstance(value, ndarray) else value


def _on_device(function):
    return lambda *args, **options: ndarray(function(*_unwrapped(args), **options))


class ndarray:
    def __init__(self, data):
        self.data = np.asarray(data)
        self.shape, self.dtype = self.data.shape, self.data.dtype
        self.ndim, self.size = self.data.ndim, self.data.size

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def get(self):
        return self.data.copy()


for _name in ("add", "sub", "mul", "truediv"):
    for _method in (f"__{_name}__", f"__r{_name}__", f"__i{_name}__"):
        setattr(ndarray, _method, _on_device(getattr(np.ndarray, _method)))
for _method in ("__getitem__", "__setitem__", "dot", "max", "mean", "sum"):
    setattr(ndarray, _method, _on_device(getattr(np.ndarray, _method)))
for _name in ("arange", "ones", "zeros_like", "reshape", "stack", "take", "transpose"):
    globals()[_name] = _on_device(getattr(np, _name))
for _name in ("exp", "log", "matmul", "max", "maximum", "sum", "tanh"):
    globals()[_name] = _on_device(getattr(np, _name))

asnumpy = ndarray.get


def may_share_memory(a, b):
    return np.may_share_memory(a.data, b.data)


def asarray(host):
    return ndarray(np.array(host))


def dot(a, b):
    if _FAULT == "old build":
        raise RuntimeError("CUBLAS_STATUS_ARCH_MISMATCH")
    return a.dot(b)


class ElementwiseKernel:
    def __init__(self, in_params, out_params, operation, name):
        assert name.isidentifier()
        self.inputs, self.outputs = (
            [one.split()[1] for one in params.split(",")] for params in (in_params, out_params)
        )
        assert not {"i", "n"} & {*self.inputs, *self.outputs}, "CuPy reserves these names"
        self.operation = operation

    def __call__(self, *arrays):
        arrays = np.broadcast_arrays(*_unwrapped(arrays))
        (dtype,) = {array.dtype for array in arrays}
        scope = dict(zip(self.inputs, arrays, strict=True), T=dtype.type)
        exec(self.operation, {n: getattr(np, n) for n in ("exp", "fabs", "log1p", "tanh")}, scope)
        results = tuple(ndarray(scope[name]) for name in self.outputs)
        return results if len(results) > 1 else results[0]


def get_default_memory_pool():
    return types.SimpleNamespace(free_all_blocks=lambda: None, total_bytes=lambda: 512)


cuda = types.SimpleNamespace(
    Device=lambda: types.SimpleNamespace(compute_capability="75"),
    runtime=types.SimpleNamespace(runtimeGetVersion=lambda: 12090, deviceSynchronize=lambda: None),
    compiler=types.SimpleNamespace(CompileException=type("CompileException", (Exception,), {})),
)
