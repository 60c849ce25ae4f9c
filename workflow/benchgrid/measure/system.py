"""What the operating system allows this process: CPUs, memory, and a life tied to its parent's."""

from __future__ import annotations

import ctypes
import os
import sys
from pathlib import Path
from typing import Iterator

_PR_SET_PDEATHSIG = 1


def kernel_text(path: str | Path) -> str:
    """A file of /proc or /sys, or "" where this system has none."""
    try:
        return Path(path).read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""


def kernel_table(path: str | Path) -> dict[str, int]:
    """The `name number [kB]` lines of such a file, with sizes in bytes."""
    rows = (line.split() for line in kernel_text(path).splitlines())
    return {
        row[0].rstrip(":"): int(row[1]) * (1024 if row[-1] == "kB" else 1)
        for row in rows
        if len(row) > 1 and row[1].isdigit()
    }


def _cgroup_folders(controller: str, root: Path) -> Iterator[Path]:
    """This process's cgroup and its ancestors, in version 1 and 2, since each can set a limit."""
    for line in kernel_text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            for folder in [group, *group.parents]:
                yield root / "sys/fs/cgroup" / controllers / folder


def cpu_quota(root: Path = Path("/")) -> float | None:
    """How many CPUs' worth of time the cgroup allows, if it sets a limit."""
    quotas = []
    for folder in _cgroup_folders("cpu", root):
        words = kernel_text(folder / "cpu.max").split() or [
            kernel_text(folder / "cpu.cfs_quota_us"),
            kernel_text(folder / "cpu.cfs_period_us"),
        ]
        if words[0].isdigit():
            quotas.append(int(words[0]) / int(words[1]))
    return min(quotas, default=None)


def usable_cpus() -> list[int]:
    """The CPUs that affinity and quota allow, with one of each physical core first."""
    if not hasattr(os, "sched_getaffinity"):
        return list(range(os.cpu_count() or 1))
    seen: dict[str, int] = {}
    ranked = []
    for cpu in sorted(os.sched_getaffinity(0)):
        core = kernel_text(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        seen[core] = seen.get(core, 0) + 1
        ranked.append((seen[core], cpu))
    quota = cpu_quota()
    return [cpu for _, cpu in sorted(ranked)][: max(1, int(quota)) if quota else None]


def busy_seconds() -> float:
    """The time, since boot, for which any process has used the CPUs that this one may run on."""
    if not hasattr(os, "sched_getaffinity"):
        return 0.0
    ours = {f"cpu{cpu}" for cpu in os.sched_getaffinity(0)}
    rows = (line.split() for line in kernel_text("/proc/stat").splitlines())
    # user, nice and system, and steal, which is what the hypervisor gave to other guests.
    ticks = sum(int(row[column]) for row in rows if row[0] in ours for column in (1, 2, 3, 8))
    return ticks / os.sysconf("SC_CLK_TCK")


def total_memory_bytes() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def available_memory_bytes(root: Path = Path("/")) -> int:
    """What a new process could take without swapping, or passing its cgroup's limit."""
    limits = [kernel_table(root / "proc/meminfo").get("MemAvailable", total_memory_bytes())]
    for folder in _cgroup_folders("memory", root):
        limit = kernel_text(folder / "memory.max") or kernel_text(folder / "memory.limit_in_bytes")
        if limit.isdigit():
            used = kernel_table(folder / "memory.stat")
            limits.append(int(limit) - used.get("anon", used.get("total_rss", 0)))
    return min(limits)


def die_with_parent(signal_number: int) -> None:
    """Have the kernel send this signal when the parent ends, even by kill -9."""
    if sys.platform == "linux":
        parent = os.getppid()
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal_number))
        if os.getppid() != parent:
            os.kill(os.getpid(), signal_number)
