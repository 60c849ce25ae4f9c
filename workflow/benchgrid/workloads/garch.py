from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Mapping

import numpy as np

from benchgrid.model.errors import UserError
from benchgrid.namespace import Array, Namespace
from benchgrid.workloads.array import workload

BUNDLED_FILE = Path(__file__).parents[1] / "data" / "bundled" / "garch-data.json"
BUNDLED_STEPS = 251
DEFAULT_STEPS = [25, BUNDLED_STEPS, 2510]
OMEGA, ALPHA, BETA = 1e-5, 0.09, 0.89
LOG_TWO_PI = math.log(2 * math.pi)


def next_variance(xp: Namespace, h: Array, square: Array, consts: Array) -> tuple[Array, Array]:
    omega, alpha, beta = consts
    return omega + alpha * square + beta * h, h


def simulate(rng: np.random.RandomState, steps: int) -> np.ndarray:
    returns = rng.standard_normal(steps)
    variance = OMEGA / (1 - ALPHA - BETA)
    for t in range(steps):
        returns[t] *= math.sqrt(variance)
        variance = OMEGA + ALPHA * returns[t] ** 2 + BETA * variance
    return returns


def users_returns(data: Mapping[str, str]) -> np.ndarray:
    with np.load(data["returns"]) as stored:
        return np.asarray(stored["returns"])


@workload(grid={"steps": DEFAULT_STEPS}, data=["returns"])
class Garch:
    """Log-likelihood of a GARCH(1,1) model of returns: a sequential loop over scalars."""

    def inputs(
        self, rng: np.random.RandomState, steps: int, data: Mapping[str, str]
    ) -> list[Array]:
        if data:
            returns = users_returns(data)[-steps:]
        elif steps == BUNDLED_STEPS:
            returns = np.array(json.loads(BUNDLED_FILE.read_bytes())["ret"])
        else:
            returns = simulate(rng, steps)
        return [returns, OMEGA, ALPHA, BETA]

    def run(self, xp: Namespace, y: Array, omega: Array, alpha: Array, beta: Array) -> Array:
        squares = y * y
        _, h = xp.scan(next_variance, xp.mean(squares), squares, (omega, alpha, beta))
        return -0.5 * ((y.shape[0] - 1) * LOG_TWO_PI + xp.sum(xp.log(h) + squares / h))

    def flops(self, steps: int) -> int:
        return 10 * steps

    def elements(self, steps: int) -> int:
        return steps

    def grid_for(self, data: Mapping[str, str]) -> dict[str, list[int]]:
        held = len(users_returns(data))
        return {"steps": sorted({min(steps, held) for steps in DEFAULT_STEPS})}

    def data_label(self, steps: int, data: Mapping[str, str]) -> str:
        if not data:
            return "bundled returns" if steps == BUNDLED_STEPS else "synthetic"
        held = len(users_returns(data))
        if steps > held:
            raise UserError(
                f"steps is {steps}, but data.returns holds {held} returns. Ask for {held} or fewer."
            )
        return "user's returns"
