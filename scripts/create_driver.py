"""Usage: create_driver.py PREFIX SPEC...   Makes a conda environment where there is no conda."""

from __future__ import annotations

import asyncio
import sys

import rattler


async def create(prefix: str, specs: list[str]) -> None:
    here = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=here)
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
