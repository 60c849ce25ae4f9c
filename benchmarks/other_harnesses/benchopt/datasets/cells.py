from __future__ import annotations

import json
import os
from typing import Any, ClassVar

import numpy as np
from benchopt import BaseDataset


class Dataset(BaseDataset):
    name = "cells"
    parameters: ClassVar = {
        "workload": ["matmul", "activation"],
        "size": json.loads(os.environ["SIZES"]),
    }

    def get_data(self) -> dict[str, Any]:
        rng, n = np.random.RandomState(0), self.size
        if self.workload == "matmul":
            return {"function": np.matmul, "arrays": rng.uniform(-0.5, 0.5, (2, n, n)).astype("f")}
        return {"function": np.tanh, "arrays": rng.standard_normal((1, n, 128)).astype("f")}
