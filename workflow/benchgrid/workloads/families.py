"""Families: groups of workloads that are selected, listed and ranked together."""

from __future__ import annotations

from benchgrid import plugins
from benchgrid.model.cells import OWN_FAMILY

KERNELS = {
    "algebra": "Dense products of matrices and vectors.",
    "solvers": "Factorisations and linear systems.",
    "stencils": "Grids, fluids and weather.",
    "irregular": "Work that follows the data: particles, graphs, tables and bins.",
    "numerics": "Transforms, distances, sorting and pricing.",
}
# In the order in which they are shown.
FAMILIES = {
    "basics": "Single operations and small recurrent models.",
    "networks": "Neural networks, built from each framework's own layers.",
    "softmax": "What the softmax planner measures.",
    **KERNELS,
    "transformer": "The parts of a decoder-only transformer.",
    OWN_FAMILY: "Your plugins' workloads.",
}
# Their names are reserved. Any other built-in workload yields to a plugin's of the same name.
FOUNDING = ("basics", "networks", "softmax")


def family_of(source: str, named: str | None) -> str:
    """A built-in workload belongs to the family that its folder is named after."""
    if named is not None:
        if not (isinstance(named, str) and named.strip()):
            raise TypeError(f'family is {named!r}, but must be a name, as in family="imaging"')
        return named.strip()
    if plugins.is_plugin(source) or not source.startswith("benchgrid."):
        return OWN_FAMILY
    return next((folder for folder in source.split(".")[:-1] if folder in FAMILIES), "basics")
