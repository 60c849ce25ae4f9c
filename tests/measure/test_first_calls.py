"""A first call is cold, whatever a reference, another cell or an earlier run has left on disk."""

from tests.support import WITH_CONDA

KERNEL = """
import numba

@numba.njit(cache=True)
def total(n):
    return n * (n - 1) // 2
"""
PLUGIN = """
import benchgrid

def loads_from_disk(n):
    from kernel import total

    total(n)
    return sum(total.stats.cache_hits.values())

benchgrid.race([loads_from_disk], grid={"n": [3, 4]}, check=False)
"""


def test_a_users_own_numba_cache_is_empty_for_every_first_call(run):
    (run.folder / "kernel.py").write_text(KERNEL)
    (run.folder / "cases.py").write_text(PLUGIN)
    run.configure(environments=["numba"], plugins=["cases.py"], workloads=["race"])
    run.snakemake(*WITH_CONDA)
    assert list(run.table()["value"]) == [0, 0]
