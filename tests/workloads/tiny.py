"""A tiny case of each kernel, and of each part of the transformer."""

from benchgrid.model.cells import Case
from benchgrid.workloads.base import all_workloads
from benchgrid.workloads.families import KERNELS

# Odd and unequal where they may be, so that a transposed or truncated result cannot pass.
SIZES = {
    "n": 7,
    "steps": 3,
    "levels": 5,
    "order": 5,
    "length": 5,
    "stages": 4,
    "per_row": 3,
    "channels": 3,
    "features": 3,
    "clusters": 3,
    "sequence": 11,
    "heads": 3,
    "head_width": 8,
    "width": 20,
}


def tiny_case(workload, phase="forward", **sizes):
    return Case(workload.name, {axis: {**SIZES, **sizes}[axis] for axis in workload.axes}, phase)


def cases_in(families):
    chosen = (one for one in all_workloads().values() if one.family in families)
    return [tiny_case(one, phase) for one in chosen for phase in one.phases]


def kernel_cases():
    return cases_in(KERNELS)
