import itertools
import subprocess
import sys
from pathlib import Path

from benchgrid.cells import Case, Status
from benchgrid.measure.bench import measure_rounds
from benchgrid.measure.supervisor import Supervisor
from benchgrid.measure.system import usable_cpus

PLUGIN = Path(__file__).with_name("diary_backend.py")
CASES = [Case("matmul", {"n": n}) for n in (3, 4, 5)]


def measured(bench, tmp_path, **variables):
    """The outcomes, and each stretch in which one cell ran, as its n and what of it ran."""
    diary = tmp_path / "diary"
    variables["DIARY"] = str(diary)
    outcomes = bench.measure(
        "diary", CASES, plugin_files=[PLUGIN], variables=variables, budget_s=0.5
    )
    lines = [line.split() for line in diary.read_text().splitlines()]
    stretches = itertools.groupby(lines, lambda line: int(line[1]))
    return outcomes, [(n, {what for what, _ in own}) for n, own in stretches]


def test_cells_take_turns_and_one_that_waits_runs_no_thread(bench, tmp_path):
    outcomes, stretches = measured(bench, tmp_path)
    assert [outcome.status for outcome in outcomes] == [Status.OK] * 3
    assert [n for n, _ in stretches][:6] == [3, 4, 5] * 2
    # A thread that ran on in another's turn would cut that into hundreds of stretches.
    assert len(stretches) <= 3 * 6


def test_a_finished_cell_is_reported_before_the_next_takes_its_turn(bench, tmp_path):
    diary = tmp_path / "diary"
    launch = bench.launch("diary", plugin_files=[PLUGIN], variables={"DIARY": str(diary)})
    with Supervisor(launch) as supervisor:
        # So small a budget is spent in one turn.
        position, outcome = next(measure_rounds(supervisor, bench.tasks(CASES), 0.001, 60))
    assert (position, outcome.status) == (0, Status.OK)
    assert {line.split()[1] for line in diary.read_text().splitlines()} == {"3"}


def test_a_cell_that_lacks_memory_in_company_is_measured_alone(bench, tmp_path):
    outcomes, stretches = measured(bench, tmp_path, DIES_IN_COMPANY="4")
    assert [outcome.status for outcome in outcomes] == [Status.OK] * 3
    assert [n for n, ran in stretches if "call" in ran].count(4) == 1


def test_time_spent_waiting_for_a_turn_is_no_part_of_the_timeout(bench, tmp_path):
    cases = [Case("matmul", {"n": n}) for n in range(3, 15)]
    options = {"plugin_files": [PLUGIN], "variables": {"DIARY": str(tmp_path / "diary")}}
    outcomes = bench.measure("diary", cases, budget_s=0.4, timeout_s=3, **options)
    assert {outcome.status for outcome in outcomes} == {Status.OK}


def test_another_program_on_the_same_cpus_is_a_warning(bench):
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            outcomes = bench.measure("numpy", CASES, threads=len(usable_cpus()), budget_s=0.3)
        finally:
            rival.kill()
    assert all("another process" in outcome.values["warning"] for outcome in outcomes)
