"""A GPU's clock, throttling and power during one cell, from NVML. What it cannot say is None."""

from __future__ import annotations

import statistics
import threading
import time
from typing import Any, Callable, Collection

from benchgrid.model.notes import Code, Note

# The energy counter moves about ten times a second, so this holds a few of its steps.
POWER_WINDOW_S, _POLL_S = 0.4, 0.005


class Sensors:
    def __init__(self, uuid: str) -> None:
        import pynvml  # here, since a host without a GPU need not have it

        self._nvml = pynvml
        self._ask(pynvml.nvmlInit)
        self._card = self._ask(pynvml.nvmlDeviceGetHandleByUUID, uuid)
        # Not the power cap: a call that draws the most allowed would meet it in any program.
        self._slowdowns = (
            pynvml.nvmlClocksEventReasonHwSlowdown
            | pynvml.nvmlClocksEventReasonSwThermalSlowdown
            | pynvml.nvmlClocksEventReasonHwThermalSlowdown
            | pynvml.nvmlClocksEventReasonHwPowerBrakeSlowdown
        )
        self._clocks_mhz: dict[int, int | None] = {}
        self._throttled: dict[int, bool] = {}
        self._watts: float | None = None

    def _ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except self._nvml.NVMLError:  # an old card, a MIG instance, or no driver
            return None

    def _read(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return None if self._card is None else self._ask(function, self._card, *arguments)

    def note_turn(self, heat: int) -> bool:
        """Call it as a turn ends. Returns whether the GPU was throttled."""
        nvml = self._nvml
        self._clocks_mhz[heat] = self._read(nvml.nvmlDeviceGetClockInfo, nvml.NVML_CLOCK_SM)
        # By its old name, which drivers before 535 know too.
        reasons = self._read(nvml.nvmlDeviceGetCurrentClocksThrottleReasons)
        if reasons is not None:
            self._throttled[heat] = bool(reasons & self._slowdowns)
        return self._throttled.get(heat, False)

    def measure_power(self, keep_busy: Callable[[float], object]) -> None:
        """Between steps of the counter, since a reading at any other moment is stale."""
        counter = self._nvml.nvmlDeviceGetTotalEnergyConsumption
        steps, ended = [(time.monotonic(), self._read(counter))], threading.Event()
        if steps[0][1] is None:
            return

        def poll() -> None:
            while not ended.wait(_POLL_S):
                if (millijoules := self._read(counter)) not in (None, steps[-1][1]):
                    steps.append((time.monotonic(), millijoules))

        poller = threading.Thread(target=poll)
        poller.start()
        try:
            keep_busy(POWER_WINDOW_S)
        finally:
            ended.set()
            poller.join()
        if len(steps) > 2:
            (start_s, first), (end_s, last) = steps[1], steps[-1]
            self._watts = (last - first) / 1000 / (end_s - start_s)

    def findings(self, kept: Collection[int]) -> dict[str, Any]:
        """Fields of the cell's result, given the heats that count."""
        clocks = [mhz for heat in kept if (mhz := self._clocks_mhz.get(heat))]
        return {
            "gpu_clock_mhz": statistics.median(clocks) if clocks else None,
            "gpu_watts": self._watts,
            "throttled_heats": sum(self._throttled.values()) if self._throttled else None,
        }

    def note(self, kept: Collection[int]) -> Note | None:
        throttled = {heat for heat, was in self._throttled.items() if was}
        if not throttled:
            return None
        fate = "too many to drop, so let it cool" if throttled & set(kept) else "which were dropped"
        share = f"{len(throttled)} of {len(self._throttled)} heats"
        return Note(Code.THROTTLED, f"the GPU was throttled in {share}, {fate}")
