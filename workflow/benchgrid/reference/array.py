"""The reference of an array workload: the same function, in NumPy float64."""

from __future__ import annotations

from typing import Any, Callable, Mapping, Sequence

import autograd
import autograd.numpy
import numpy as np

from benchgrid.cells import Case
from benchgrid.errors import Unsupported
from benchgrid.namespace import Array, Namespace
from benchgrid.reference.expected import Expected
from benchgrid.reference.sketch import sketch
from benchgrid.workloads.array import ArrayWorkload, as_outputs, output_gradient


class _Differentiable(Namespace):
    has_autodiff = True

    def value_and_grad(
        self, function: Callable[..., Array], x: Array, consts: Sequence[Array]
    ) -> tuple[Array, Array]:
        value, gradient = autograd.value_and_grad(lambda x: function(self, x, *consts))(x)
        return value, gradient

    def take(self, x: Array, indices: Array, axis: int = 0) -> Array:
        # autograd differentiates indexing, but not np.take.
        return x[(slice(None),) * (axis % len(x.shape)) + (indices,)]

    def softplus(self, x: Array) -> Array:
        # The composed form has kinks at zero, where autograd's gradients do not add up.
        return self.logaddexp(0, x)


def compute(workload: ArrayWorkload, case: Case, inputs: Mapping[str, np.ndarray]) -> Expected:
    arrays = [
        a.astype(np.float64, copy=False) if a.dtype.kind == "f" else a for a in inputs.values()
    ]
    function = workload.reference_function(case)
    notes: dict[str, Any] = {}
    if case.phase == "backward":
        xp = _Differentiable(autograd.numpy)
        pull_back, output = autograd.make_vjp(lambda each: function(xp, *each))(tuple(arrays))
        notes["gradient_shape"] = np.shape(output)
        result = pull_back(output_gradient(case, np.shape(output)))
    else:
        try:
            result = function(Namespace(np), *arrays)
        except Unsupported:
            result = function(_Differentiable(autograd.numpy), *arrays)
    if result is None or not as_outputs(result):
        raise ValueError("the workload returned nothing, so there is nothing to check")
    outputs = [np.asarray(output) for output in as_outputs(result)]
    if any(output.dtype.kind not in "fiub" for output in outputs):
        raise ValueError("the workload must return arrays of real numbers")
    notes["shapes"] = [output.shape for output in outputs]
    notes["is_float"] = [output.dtype.kind == "f" for output in outputs]
    notes["elements"] = sum(array.size for array in [*arrays, *outputs])
    compared = workload.compared(case, outputs)
    return Expected({name: sketch(array) for name, array in compared.items()}, notes)
