"""Where to cut a vocabulary for an adaptive softmax, from what products cost on a device."""

from benchgrid.softmax.candidates import estimate_best_splits
from benchgrid.softmax.measuring import measure_matmul_costs
from benchgrid.softmax.model import adaptive_split_cost
from benchgrid.softmax.optimise import SplitPlan, optimise_split
from benchgrid.softmax.table import interpolate_matmul_cost
from benchgrid.softmax.vocabulary import build_zipf_vocab

__all__ = [
    "SplitPlan",
    "adaptive_split_cost",
    "build_zipf_vocab",
    "estimate_best_splits",
    "interpolate_matmul_cost",
    "measure_matmul_costs",
    "optimise_split",
]
