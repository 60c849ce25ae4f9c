import json

import pandas as pd
import pytest

from benchgrid.analysis.cases import annotate
from benchgrid.analysis.fairness import fairness_warnings
from tests.report.synthetic import cell, judged, machine

pytestmark = pytest.mark.quick
MACHINES = pd.DataFrame([machine(simd="AVX-512")])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"blas_kernel": "Haswell"}, "Haswell kernel (AVX2) on a CPU that has AVX-512"),
        ({"blas_kernel": "SkylakeX"}, None),
        ({"bytes": 2e7, "time_s": 25e-6}, "40.0× as fast as this machine's measured roofline"),
        ({"bytes": 2e5, "time_s": 1e-6}, None),
        ({"flops": 1e9}, "roofline"),
        ({"flops": 2e8}, None),
    ],
)
def test_what_tilts_a_contest_is_warned_of(changes, words):
    warnings = fairness_warnings(annotate(judged([cell(**changes)])[0]), MACHINES)
    assert [words in warning for warning in warnings] == [True] * bool(words)


def test_a_disturbed_roof_accuses_nobody():
    (peak,) = json.loads(machine()["peaks"])
    machines = pd.DataFrame([machine(peaks=json.dumps([{**peak, "disturbed": True}]))])
    assert fairness_warnings(annotate(judged([cell(flops=1e9)])[0]), machines) == []
