"""A case's right answer, and the comparison of a result with it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from benchgrid.errors import Wrong
from benchgrid.reference.sketch import Sketch

# Relative L2 error of outputs. Each lies well above its dtype's honest rounding, and float64's
# and float32's lie below the rounding of the next narrower dtype, so that it is exposed.
TOLERANCES = {"float64": 1e-11, "float32": 5e-5, "tf32": 5e-3, "float16": 1e-2, "bfloat16": 5e-2}
# Scaling must never make a tolerance so wide that zeros would pass.
_WIDEST = 0.5


def tolerance(dtype: str, for_float32: float | None = None) -> float:
    """The dtype's tolerance, scaled as `for_float32` scales that of float32."""
    if for_float32 is None:
        return TOLERANCES[dtype]
    return min(_WIDEST, TOLERANCES[dtype] * for_float32 / TOLERANCES["float32"])


@dataclass(frozen=True)
class Expected:
    sketches: dict[str, Sketch]
    # Whatever else the kind's trial needs to know, as plain JSON.
    notes: dict[str, Any] = field(default_factory=dict)

    def check(self, name: str, found: Sketch, bound: float, floor: float = 0.0) -> float:
        """The relative error of one tensor; raises Wrong past `bound`.

        `floor` is the least norm to divide by, for tensors whose true value may be zero.
        """
        right = self.sketches[name]
        if found.shape != right.shape:
            raise Wrong(f"{name} has shape {found.shape}, not {right.shape}")
        if not math.isfinite(found.norm):
            raise Wrong(f"{name} holds NaN or infinity")
        error = found.distance(right) / (max(right.norm, floor) or 1.0)
        if not error <= bound:
            raise Wrong(
                f"{name} is off the float64 reference by {error:.2g}, relative; "
                f"{bound:.2g} is allowed",
                rel_error=error,
            )
        return error

    def to_json(self) -> dict[str, Any]:
        for name, one in self.sketches.items():
            if not math.isfinite(one.norm):
                raise ValueError(f"{name} holds NaN or infinity even in float64")
        sketches = {name: one.to_json() for name, one in self.sketches.items()}
        return {"sketches": sketches, "notes": self.notes}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Expected:
        sketches = {name: Sketch.from_json(one) for name, one in stored["sketches"].items()}
        return cls(sketches, stored["notes"])
