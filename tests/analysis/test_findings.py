import json
import math

import pandas as pd
import pytest

from benchgrid.analysis import units
from benchgrid.analysis.cases import annotate, timed
from benchgrid.analysis.failures import failure_groups
from benchgrid.analysis.gains import (
    BEST_OF_EACH,
    break_even,
    gpu_gains,
    thread_gains,
)
from benchgrid.analysis.pairs import Pairs
from benchgrid.analysis.roofline import rooflines
from tests.report.pages import raced_tables
from tests.report.synthetic import cell, judged, machine, summary, tables

pytestmark = pytest.mark.quick
SIZES = [1, 10, 100, 1000, 10000]


def ok(cells):
    return timed(annotate(judged(cells)[0]))


def gains_of(find, stored):
    rows = annotate(stored.summary)
    return find(timed(rows), Pairs(rows, stored))


@pytest.mark.parametrize(
    ("points", "axis", "sizes", "series"),
    [
        ([{"n": 9}, {"n": 10}, {"n": 2}], "n", [2, 9, 10], {""}),
        ([{"m": 1, "k": 5}, {"m": 9, "k": 7}], "m (with k)", [1, 9], {""}),
        ([{"b": b, "n": n} for b in (1, 2) for n in (3, 4, 5)], "n", [3, 4, 5] * 2, {"b=1", "b=2"}),
        ([{"tails": 0}, {"tails": 2}], "", [1, 1], {"tails=0", "tails=2"}),
        ([{"arch": "x", "b": 4}, {"arch": "y", "b": 4}], "", [1, 1], {"arch=x", "arch=y"}),
        ([{"arch": "x", "b": 4}, {"arch": "y", "b": 8}], "b", [4, 8], {"arch=x", "arch=y"}),
        ([{}], "", [1], {""}),
    ],
)
def test_the_size_axis(points, axis, sizes, series):
    rows = ok(cell(params=json.dumps(point)) for point in points)
    assert (set(rows["size_axis"]), list(rows["size"])) == ({axis}, sizes)
    assert set(rows["series"]) == series


@pytest.mark.parametrize(
    ("first", "later", "calls"),
    [(102, 1, 51), (103, 1, 52), (1, 1, 1), (102, 6, math.inf), (102, 3.01, math.nan)],
)
def test_break_even(first, later, calls):
    cells = [
        cell("jit", later, first_call_s=first, mode="jit"),
        cell("eager", 3, first_call_s=2),
        cell("slow", 9, first_call_s=9),
    ]
    [row] = gains_of(break_even, tables(cells)).itertuples()
    assert row.base_contender == "eager"
    assert row.calls == pytest.approx(calls, nan_ok=True)


def test_gpu_ratio():
    cells = [cell("a", n, n=n) for n in SIZES]
    cells += [cell("a", 300 + n / 10, n=n, device="gpu:0") for n in SIZES]
    gains = gains_of(gpu_gains, tables(cells))
    assert gains["speed_up"].iloc[-1] == pytest.approx(10000 / 1300)
    assert list(gains["faster"]) == [False, False, False, True, True]


def test_a_gpu_only_framework_meets_the_fastest_cpu_of_its_own_machine():
    cells = [cell("a", 8), cell("b", 6), cell("a", 1, machine="z"), cell("g", 2, device="gpu:0")]
    [row] = gains_of(gpu_gains, tables(cells)).itertuples()
    assert (row.environment, row.base_contender) == (BEST_OF_EACH, "b")
    assert row.speed_up == pytest.approx(3)


def test_a_gpu_node_meets_the_cpu_nodes():
    [row] = gains_of(
        gpu_gains, tables([cell("a", 8), cell("a", 2, device="gpu:0", machine="z")])
    ).itertuples()
    assert (row.base_machine, row.speed_up) == ("test-cpu", pytest.approx(4))


def test_thread_scaling():
    gains = gains_of(
        thread_gains, tables(cell("a", time, threads=n) for n, time in [(8, 3), (2, 9), (4, 4.5)])
    )
    assert list(gains["speed_up"]) == pytest.approx([2, 3])
    assert list(gains["efficiency"]) == pytest.approx([1, 0.75])


def test_shares_of_the_roof():
    cells = [
        cell(n=1, time_s=1, flops=5e10, bytes=1e9),
        cell(n=2, time_s=1, flops=1e9, bytes=5e9),
    ]
    [roof] = rooflines(ok([*cells, cell(n=3, time_s=1, flops=1e10)]), pd.DataFrame([machine()]))
    assert list(roof.rows["share"]) == pytest.approx([0.5, 0.25, 0.1])
    assert list(roof.rows["bound"]) == ["arithmetic", "memory", "arithmetic"]
    assert roof.arithmetic.raised_by is None


def test_a_result_over_the_roof_raises_it_and_a_gpu_has_only_its_results():
    cells = [cell(time_s=1, flops=2e11, bytes=1), cell(time_s=1, flops=1e9, device="gpu:0")]
    cpu, gpu = rooflines(ok(cells), pd.DataFrame([machine()]))
    assert (cpu.arithmetic.per_second, cpu.arithmetic.probed) == (2e11, 1e11)
    assert cpu.arithmetic.raised_by == "numpy on matmul (n=64)"
    assert (gpu.arithmetic.per_second, gpu.arithmetic.probed, gpu.bandwidth) == (1e9, None, None)


def test_a_disturbed_roof_does_not_count():
    (peak,) = json.loads(machine()["peaks"])
    machines = pd.DataFrame([machine(peaks=json.dumps([{**peak, "disturbed": True}]))])
    [roof] = rooflines(ok([cell(time_s=1, flops=1e9)]), machines)
    assert (roof.arithmetic.per_second, roof.arithmetic.probed) == (1e9, None)


@pytest.mark.parametrize("find", [break_even, gpu_gains])
def test_cells_that_met_in_heats_are_set_against_each_other_by_their_stored_pair(find):
    stored = raced_tables([("laptop", "float32", 2)], ["matmul"])
    ends = stored.pairs[["ratio_low", "ratio_high"]].to_numpy().ravel()
    gains = gains_of(find, stored)
    assert len(gains) >= 3
    assert set(gains["speed_up_low"]) <= {*ends, *(1 / ends)}


def test_failures_that_are_alike_share_a_row_and_the_worst_come_first():
    cells = [cell(n=n, status="unavailable", reason="no GPU") for n in SIZES]
    cells += [
        cell("b", n=n, status="wrong", reason=f"off by {n}.5e-3, see x{n}.log") for n in SIZES
    ]
    cells += [cell("c", status="wrong", reason="no result"), cell("d")]
    groups = failure_groups(annotate(summary(cells)))
    found = [(group["status"].iloc[0], len(group)) for group in groups]
    assert found == [("wrong", 5), ("wrong", 1), ("unavailable", 5)]


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (units.seconds, 0.00099996, "1 ms"),
        (units.seconds, 1.234e-7, "123 ns"),
        (units.seconds, 4321, "4,320 s"),
        (units.memory, 3 * 2**20, "3 MiB"),
        (units.ratio, 0.0043, "0.0043×"),
        (units.ratio, 1234.5, "1,234×"),
        (units.error, 3e-7, "3e-7"),
        (units.percent, 1e-5, "<0.1%"),
    ],
)
def test_units(show, value, text):
    assert show(value) == text
