from __future__ import annotations

from typing import Any

from benchopt import BaseObjective


class Objective(BaseObjective):
    name = "cells"
    sampling_strategy = "run_once"

    def set_data(self, function: Any, arrays: Any) -> None:
        self.function, self.arrays = function, arrays

    def get_objective(self) -> dict[str, Any]:
        return {"function": self.function, "arrays": self.arrays}

    def evaluate_result(self, result: Any) -> dict[str, float]:
        return {"value": float(result.sum())}
