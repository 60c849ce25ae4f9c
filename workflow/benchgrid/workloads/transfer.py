from __future__ import annotations

import numpy as np

from benchgrid.model.cells import Case, Work
from benchgrid.model.errors import UserError
from benchgrid.workloads.base import Workload, register

# A prime, so that a part of the array that is moved to the wrong place differs from what is due.
PATTERN_LENGTH = 65521
_WIDEST_DTYPE_BYTES = 8


class Transfer(Workload):
    """Moving one contiguous array between ordinary host memory and a GPU."""

    kind = "transfer"

    def inputs(self, case: Case) -> dict[str, np.ndarray]:
        """The values to repeat: how many entries fill `bytes` depends on the dtype."""
        return {"pattern": np.random.RandomState(case.seed).uniform(-0.5, 0.5, PATTERN_LENGTH)}

    def work(self, case: Case) -> Work:
        size = case.params["bytes"]
        if size % _WIDEST_DTYPE_BYTES:
            raise UserError(
                f"bytes is {size}, which is no whole number of entries in every dtype. "
                f"Use a multiple of 8, such as {size + -size % _WIDEST_DTYPE_BYTES}."
            )
        return Work(elements=size / 4, bytes=size, family=self.family)


register(Transfer(Transfer, {"bytes": [2**12, 2**18, 2**24]}, phases=["to_device", "to_host"]))
