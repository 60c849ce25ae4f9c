"""The reference of a cost table's largest product. The trial checks the other points as it goes."""

from __future__ import annotations

from typing import Mapping

import numpy as np

from benchgrid.cells import Case
from benchgrid.reference.expected import Expected
from benchgrid.reference.sketch import sketch
from benchgrid.softmax.workloads.matmul_cost import filled, limits_of, probed
from benchgrid.workloads.base import Workload


def compute(workload: Workload, case: Case, inputs: Mapping[str, np.ndarray]) -> Expected:
    batch, hidden, classes = limits_of(case)
    left, right = filled(inputs["left"], batch, hidden), filled(inputs["right"], hidden, classes)
    return Expected({"the product": sketch(left @ probed(right))})
