"""What would disturb measurements on this machine, each with what to do about it."""

from __future__ import annotations

from pathlib import Path

from benchgrid.worker import system
from benchgrid.worker.system import cpu_quota, kernel_text

_CPU = "sys/devices/system/cpu"
# The shell and this check account for some load of their own.
_IDLE_LOAD = 0.5


def sources_of_noise(root: Path = Path("/")) -> list[str]:
    found = []
    load = kernel_text(root / "proc/loadavg").split()
    if load and float(load[0]) > _IDLE_LOAD:
        found.append(
            f"The load average is {load[0]}. Close other programs, or wait for them to finish."
        )
    files = (root / _CPU).glob("cpu[0-9]*/cpufreq/scaling_governor")
    governors = sorted({kernel_text(file) for file in files} - {"performance", ""})
    if governors:
        found.append(
            f"The CPU governor is {', '.join(governors)}, so the clock follows the load. "
            "Run `sudo cpupower frequency-set --governor performance`."
        )
    for switch, off in [("intel_pstate/no_turbo", "1"), ("cpufreq/boost", "0")]:
        if kernel_text(root / _CPU / switch) not in ("", off):
            found.append(
                "Turbo is on, so the clock follows the temperature. For steadier, slower times, "
                f"run `echo {off} | sudo tee /{_CPU}/{switch}`."
            )
    batteries = (root / "sys/class/power_supply").glob("BAT*/status")
    if any(kernel_text(status) == "Discharging" for status in batteries):
        found.append("The machine runs on its battery, which lowers the clock. Plug it in.")
    if cpu_quota(root):
        found.append(
            "A CPU quota is set, so other containers may share these cores. "
            "Ask for cores of your own (docker run --cpuset-cpus), or raise `rounds`."
        )
    if not system.IS_LINUX:
        found.append(
            "Threads cannot be pinned on this system, and other programs' load is not noticed. "
            "Close them, and keep `threads: [all]`, since JAX obeys only pinning."
        )
    return found
