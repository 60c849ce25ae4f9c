"""Run in the numba-gpu environment: prints the PTX of every kernel, which needs no GPU."""

import json
import types

import numba
import numpy as np
from numba import cuda
from numba.cuda import dispatcher

from benchgrid.backends.numba import kernels


def main():
    # A device function is compiled for the current GPU, of which only this is asked.
    dispatcher.get_current_device = lambda: types.SimpleNamespace(compute_capability=(8, 0))
    ptx = {}
    for real in (np.float32, np.float64):
        vector, matrix = (numba.typeof(np.empty((2,) * rank, real)) for rank in (1, 2))
        signatures = {
            name: (kernels.elementwise(name, real), (vector, vector))
            for name in ("tanh", "relu", "logistic", "softplus")
        }
        signatures["add"] = (kernels.add(), (numba.types.UniTuple(vector, 3), vector))
        signatures["softmax"] = (kernels.softmax(real), (matrix,) * 3)
        signatures["gemm"] = (kernels.gemm(real), (matrix,) * 3)
        ptx[real.__name__] = {
            name: cuda.compile_ptx(kernel.py_func, signature, cc=(8, 0))[0]
            for name, (kernel, signature) in signatures.items()
        }
    print(json.dumps(ptx))
