"""The real nvidia-ml-py, over a stand-in for the driver's library."""

import ctypes
import dataclasses
from pathlib import Path

import pynvml
import pytest

from benchgrid.model.contests import Rules
from benchgrid.results.rounds import combine_rounds
from tests.gpu.test_honest_times import MATMUL, PLUGIN
from tests.support import require_program, run_command

pytestmark = pytest.mark.quick


@pytest.fixture
def measure(bench, two_gpus, tmp_path, monkeypatch):
    def measure(hot_every):
        if hot_every is not None:
            source, library = Path(__file__).with_name("doubles") / "nvml.c", tmp_path / "nvml.so"
            require_program("gcc")
            run_command(["gcc", "-shared", "-fPIC", "-o", library, source])
            monkeypatch.setattr(pynvml, "nvmlLib", ctypes.CDLL(library))
            monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})
            ctypes.c_int.in_dll(pynvml.nvmlLib, "hot_every").value = hot_every
        entrant = bench.entrant("queued", device="gpu", threads=1, plugin_files=[PLUGIN])
        second_card = dataclasses.replace(entrant, device="gpu:1")
        [[only]] = bench.race([second_card], [MATMUL], Rules(1, 0.1, 0, 0.8, 60))
        result = only.outcomes[entrant.key]
        return result, combine_rounds([result])

    return measure


def test_throttled_heats_are_dropped_and_the_cell_says_so(measure, monkeypatch):
    monkeypatch.setattr("benchgrid.measure.sensors.POWER_WINDOW_S", 1)
    result, row = measure(hot_every=4)
    assert row["throttled_heats"] >= 1
    assert not any(heat % 4 == 3 for heat in result.heats)
    assert "which were dropped" in row["warning"]
    assert row["gpu_clock_mhz"] == 1410
    assert row["gpu_joules"] == pytest.approx(200 * row["median_s"], rel=0.15)


def test_a_card_that_is_always_hot_keeps_its_heats_with_a_warning(measure):
    result, row = measure(hot_every=1)
    assert row["throttled_heats"] >= len(result.heats) > 0
    assert "too many to drop" in row["warning"]


def test_without_the_library_a_cell_has_its_time_alone(measure):
    _, row = measure(hot_every=None)
    assert row["median_s"] > 0
    assert [row[key] for key in ("gpu_clock_mhz", "gpu_joules", "throttled_heats")] == [None] * 3
