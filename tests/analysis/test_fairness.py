import pandas as pd
import pytest

from benchgrid.analysis.cases import annotate
from benchgrid.analysis.fairness import fairness_warnings
from benchgrid.report import overview
from benchgrid.report.context import Report
from tests.report.synthetic import cell, judged, machine

pytestmark = pytest.mark.quick
MACHINES = pd.DataFrame([machine(simd="AVX-512")])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"blas_kernel": "Haswell"}, "Haswell kernel (AVX2) on a CPU that has AVX-512"),
        ({"blas_kernel": "SkylakeX"}, None),
        ({"bytes": 2e7, "median_s": 25e-6}, "40.0× as fast as this machine's measured roofline"),
        ({"bytes": 2e5, "median_s": 1e-6}, None),
        ({"flops": 1e9}, "roofline"),
        ({"flops": 2e8}, None),
    ],
)
def test_what_tilts_a_contest_is_warned_of(changes, words):
    warnings = fairness_warnings(annotate(judged([cell(**changes)])[0]), MACHINES)
    assert [words in warning for warning in warnings] == [True] * bool(words)


def test_the_same_code_hand_tuning_networks_and_call_overhead_are_kept_apart():
    cells = [
        cell("numpy", 1e-3, flops=1),
        cell("numba", 2e-3, flops=1),
        cell("numba", 1e-4, flops=1, mode="native"),
        cell("numpy", 1e-3, workload="linear"),
        cell("numba", 1e-9, workload="linear"),
        cell("jax", 1e-3, workload="lstm", parameter_count=9),
        cell("pytorch", 3e-3, workload="lstm", parameter_count=9),
    ]
    answer, _, tuning = overview.sections(Report(*judged(cells), MACHINES))
    assert "numpy is fastest</b> on the same code, 2.00×" in answer.body
    assert "numba is fastest</b> when each runs its best implementation, 10.0×" in answer.body
    assert "jax is fastest</b> on networks, 3.00×" in answer.body
    assert "20.0×" in tuning.body
    best_only = overview.sections(Report(*judged(cells[::2]), MACHINES))[0].body
    assert "that of numba was hand-written in 1 of its 1 cases" in best_only
