"""An array workload on a backend."""

from __future__ import annotations

from typing import Any, Callable, Mapping

import numpy as np

from benchgrid.backends.base import Backend
from benchgrid.cells import Case
from benchgrid.errors import Wrong
from benchgrid.reference.expected import Expected, tolerance
from benchgrid.reference.sketch import sketch
from benchgrid.trials.base import Finding, Trial, fetch_checked
from benchgrid.workloads.array import ArrayWorkload, as_outputs, output_gradient


class ArrayTrial(Trial):
    def __init__(
        self,
        workload: ArrayWorkload,
        case: Case,
        inputs: Mapping[str, np.ndarray],
        expected: Expected,
        backend: Backend,
    ) -> None:
        self.workload, self.case, self.expected, self.backend = workload, case, expected, backend
        function, arrays = workload.function(case), list(inputs.values())
        if case.phase == "backward":
            gradient = output_gradient(case, expected.notes["gradient_shape"])
            self.call = backend.prepare_backward(function, arrays, gradient)
        else:
            self.call = backend.prepare(case, function, arrays)

    def check(self, run: Callable[[], Any]) -> Finding:
        outputs = self._fetch(as_outputs(run()))
        bound = tolerance(self.backend.target.dtype, self.workload.tolerance)
        fixed = self.workload.fixed_tolerances()
        errors = {
            name: self.expected.check(name, sketch(array), fixed.get(name, bound))
            for name, array in self.workload.compared(self.case, outputs).items()
        }
        rounding = max((error for name, error in errors.items() if name not in fixed), default=0.0)
        return Finding(rounding, next((float(one) for one in outputs if one.ndim == 0), None))

    def _fetch(self, results: list[Any]) -> list[np.ndarray]:
        shapes = [tuple(shape) for shape in self.expected.notes["shapes"]]
        if len(results) != len(shapes):
            raise Wrong(f"the call returned {len(results)} arrays, not {len(shapes)}")
        outputs = []
        for index, (result, shape) in enumerate(zip(results, shapes)):
            name = f"output {index}"
            output = fetch_checked(
                self.backend, name, result, self.expected.notes["is_float"][index]
            )
            # MXNet and cudamat have no 0-d arrays.
            if shape == () and output.size == 1:
                output = output.reshape(())
            if output.shape != shape:
                raise Wrong(f"{name} has shape {output.shape}, not {shape}")
            if output.dtype.kind == "f" and not np.isfinite(output).all():
                raise Wrong(f"{name} holds NaN or infinity")
            outputs.append(output)
        return outputs

    def details(self) -> dict[str, Any]:
        return {"elements": self.expected.notes["elements"]}


prepare = ArrayTrial
