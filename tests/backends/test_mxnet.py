import statistics
from pathlib import Path

from benchgrid.backends.catalog import all_backends
from benchgrid.measure.cells import Cell
from benchgrid.model.cells import Case, Status
from benchgrid.model.contests import Rules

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


def test_calls_reuse_their_memory_after_the_first_heap_has_filled(bench, monkeypatch):
    faults, take_turn = [], Cell.take_turn

    def counting(cell, heat):
        stat = Path(f"/proc/{cell.process.pid}/stat")
        before = int(stat.read_text().split()[9])
        turn = take_turn(cell, heat)
        faults.append(int(stat.read_text().split()[9]) - before)
        return turn

    monkeypatch.setattr(Cell, "take_turn", counting)
    products = [Case("gemm", {"m": 64, "k": 64, "n": n}) for n in (32_768, 100_000)]
    bench.race([bench.entrant("minpy")], products, Rules(1, 0.1, 0, 0.15, 60))
    assert statistics.median(faults) < 256  # the smaller result is 2,048 pages
