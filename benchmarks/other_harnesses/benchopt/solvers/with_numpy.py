from __future__ import annotations

from typing import Any

from benchopt import BaseSolver


class Solver(BaseSolver):
    name = "numpy"

    def set_objective(self, function: Any, arrays: Any) -> None:
        self.function, self.arrays = function, list(arrays)

    def warm_up(self) -> None:
        self.run_once()

    def run(self, _: Any) -> None:
        self.result = self.function(*self.arrays)

    def get_result(self) -> dict[str, Any]:
        return {"result": self.result}
