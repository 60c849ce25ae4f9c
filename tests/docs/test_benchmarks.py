"""CI does not time `benchmarks/`, from which the manual has its figures. They must still run."""

import importlib

import pytest

from tests.support import ROOT

# `porting` needs a Python of its own, with several frameworks in it.
NAMES = {file.stem for file in ROOT.glob("benchmarks/*.py")} - {"__init__", "porting"}


@pytest.mark.quick
@pytest.mark.parametrize("name", sorted(NAMES))
def test_each_benchmark_can_be_started(name):
    assert callable(importlib.import_module(f"benchmarks.{name}").main)


def test_the_hand_written_softmax_gives_both_its_times():
    from benchmarks.softmax_planner import by_hand

    full, adaptive = by_hand(32, 100, 8, [10, 50])
    assert min(full, adaptive) > 0
