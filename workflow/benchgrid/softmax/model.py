"""What a full and an adaptive softmax cost, given what their parts cost."""

from __future__ import annotations

import math
from typing import Any, Callable, Sequence

import numpy as np

from benchgrid.softmax.cost_table import MatmulCost, Table, term_cost, times
from benchgrid.softmax.ladder import check_whole

ProductCost = Callable[[Any, Any, Any], Any]

# What a model counts -> the further terms that it needs, the fullest first.
TERMS = {
    "train_step": ("softmax_gradient", "update", "gather"),
    "forward": ("softmax", "gather"),
    "matmul": (),
}


def tail_widths(hidden_size: int, factor: float, num_tails: int) -> list[int]:
    check_whole(hidden_size=hidden_size, num_tails=num_tails)
    if not 1 <= factor < math.inf:
        raise ValueError(f"The factor is {factor}, but must be a number from 1 up.")
    widths: list[int] = []
    for tail in range(1, num_tails + 1):
        width = 8 if widths[-1:] == [8] else 8 * max(1, round(hidden_size / factor**tail / 8))
        if widths[-1:] == [width]:
            raise ValueError(
                f"With hidden size {hidden_size} and factor {factor:g}, tails {tail - 1} and "
                f"{tail} would both be {width} wide. Use at most {tail - 1}, or another factor."
            )
        widths.append(width)
    return widths


def tail_rows(batch_size: int, mass: Any) -> Any:
    """The rows that a tail can expect, moved off the multiples of 8 at which kernels do best."""
    rows = np.floor(batch_size * mass).astype(np.int64)
    return rows + (rows % 8 == 0)


class ProductModel:
    """The cost of the forward products alone. Sizes may be arrays, if `g` takes them."""

    phase = "matmul"

    def __init__(
        self, g: ProductCost, batch_size: int, hidden_size: int, widths: Sequence[int]
    ) -> None:
        self.g, self.batch, self.hidden, self.widths = g, batch_size, hidden_size, widths

    def full(self, classes: Any) -> Any:
        return self.g(self.batch, self.hidden, classes)

    def head(self, words: Any) -> Any:
        return self.full(words + len(self.widths))

    def tail(self, index: int, mass: Any, words: Any) -> Any:
        rows, width = tail_rows(self.batch, mass), self.widths[index]
        return self.g(rows, self.hidden, width) + self.g(rows, width, words)

    def total(self, mass: np.ndarray, ends: np.ndarray) -> Any:
        """The cost of a split, or of each row of splits, given where each of its clusters ends."""
        cost = self.head(ends.T[0])
        for index, (start, end) in enumerate(zip(ends.T, ends.T[1:])):
            cost = cost + self.tail(index, mass[end] - mass[start], end - start)
        return cost


class PhaseModel(ProductModel):
    """The products and the measured cost of all else in a forward pass or a training step.

    A product of the backward pass is taken to cost what the forward one does.
    """

    def __init__(
        self, table: Table, phase: str, batch_size: int, hidden_size: int, widths: Sequence[int]
    ) -> None:
        super().__init__(MatmulCost(table), batch_size, hidden_size, widths)
        self.phase, self.learns = phase, phase == "train_step"
        self.terms = {name: term_cost(table, name) for name in TERMS[phase]}
        # Every measurement holds the cost of entering a compiled function, which a step pays once.
        self.entry = times(table, "call_values", 1)[0]

    def full(self, classes: Any) -> Any:
        dense = self._dense(self.batch, self.hidden, classes, passes_gradient_on=False)
        return self.entry + dense + self._loss(self.batch, classes)

    def tail(self, index: int, mass: Any, words: Any) -> Any:
        rows, width = tail_rows(self.batch, mass), self.widths[index]
        return (
            self._net(self.terms["gather"](rows * self.hidden))
            + self._dense(rows, self.hidden, width, passes_gradient_on=False)
            + self._dense(rows, width, words, passes_gradient_on=True)
            + self._loss(rows, words)
        )

    def _dense(self, rows: Any, inputs: int, outputs: Any, passes_gradient_on: bool) -> Any:
        product = self._net(self.g(rows, inputs, outputs))
        if not self.learns:
            return product
        update = self._net(self.terms["update"](inputs * outputs))
        return (3 if passes_gradient_on else 2) * product + update

    def _loss(self, rows: Any, classes: Any) -> Any:
        return self._net(
            self.terms["softmax_gradient" if self.learns else "softmax"](rows * classes)
        )

    def _net(self, cost: Any) -> Any:
        return np.maximum(cost - self.entry, 0)


def phases_of(table: Table) -> list[str]:
    """What the table has the terms for, the fullest first."""
    return [
        phase for phase, terms in TERMS.items() if all(f"{name}_values" in table for name in terms)
    ]


def model_of(
    table: Table, phase: str | None, batch_size: int, hidden_size: int, widths: Sequence[int]
) -> ProductModel:
    check_whole(batch_size=batch_size)
    known = phases_of(table)
    phase = phase or known[0]
    if phase not in known:
        raise ValueError(f"This cost table can predict {' or '.join(known)}, but not {phase}.")
    if phase == "matmul":
        return ProductModel(MatmulCost(table), batch_size, hidden_size, widths)
    return PhaseModel(table, phase, batch_size, hidden_size, widths)


def adaptive_split_cost(
    g: ProductCost,
    probs_accum: Sequence[float] | np.ndarray,
    split: Sequence[int],
    batch_size: int,
    hidden_size: int,
    factor: float,
) -> float:
    """The cost of the products of a head and tails of the sizes in `split`, commonest first.

    `g(batch, hidden, classes)` is the cost of one product, and `probs_accum[i - 1]` the
    probability of the i commonest words.
    """
    check_whole(batch_size=batch_size, **{f"split[{i}]": size for i, size in enumerate(split)})
    if sum(split) != len(probs_accum):
        raise ValueError(
            f"The split holds {sum(split):,} words, but the vocabulary {len(probs_accum):,}."
        )
    model = ProductModel(
        g, batch_size, hidden_size, tail_widths(hidden_size, factor, len(split) - 1)
    )
    return float(model.total(np.concatenate([[0.0], probs_accum]), np.cumsum(split)))
