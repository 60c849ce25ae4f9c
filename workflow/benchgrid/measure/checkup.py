"""Whether a backend starts in an environment. It is asked in a worker, as a cell would be."""

from __future__ import annotations

from typing import Any

from benchgrid.errors import Unavailable
from benchgrid.measure.cell import CellService
from benchgrid.measure.turns import Pause


class CheckupService(CellService):
    def preload(self, request: dict[str, Any]) -> None:
        """No workload is run."""

    def handle(self, request: dict[str, Any], pause: Pause) -> dict[str, Any]:
        self.backend.start()
        if self.backend.simulated():
            raise Unavailable("the device is simulated, so it has no times")
        return {}
