from pathlib import Path

from benchgrid.backends.catalog import all_backends
from benchgrid.cells import Case, Status

PLUGIN = Path(__file__).with_name("mxnet_threads_plugin.py")


def test_the_spare_team_is_there_for_products_and_gone_for_the_next_cell(bench, tmp_path):
    tanh = Case("activation", {"function": "tanh", "units": 600, "batch": 600})
    counts = tmp_path / "threads"
    outcomes = bench.measure(
        "counting-mxnet",
        [tanh, Case("matmul", {"n": 600}), tanh],
        plugin_files=[PLUGIN],
        recipe="mxnet.yaml",
        variables={**all_backends()["mxnet"].variables, "COUNTS": str(counts)},
    )
    assert [outcome.status for outcome in outcomes] == [Status.OK] * 3
    before, during, after = map(int, counts.read_text().split())
    assert before == after < during
