"""Layers that are made of layers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Iterator, Sequence

from benchgrid.model.errors import UserError
from benchgrid.workloads.network_layers import Dense, Embedding, Layer, Lstm, Shape, place


class Branches(Layer):
    """Lists of layers that all read the same input. An empty list passes it on."""

    def __init__(self, *branches: Sequence[Layer]) -> None:
        self.branches = branches

    def __repr__(self) -> str:
        return f"{type(self).__name__} of {len(self.branches)} branches"

    def inner(self) -> Sequence[Layer]:
        return [layer for branch in self.branches for layer in branch]

    def place_branches(self, numbers: Iterator[int], may_differ: int) -> list[Shape]:
        """The branches' output shapes, which must agree but for their first `may_differ` axes."""
        self.branches = tuple(place(branch, self.shape_in, numbers) for branch in self.branches)
        shapes = [branch[-1].shape_out if branch else self.shape_in for branch in self.branches]
        if len(shapes) < 2 or len({shape[may_differ:] for shape in shapes}) != 1:
            raise UserError(f"{self} needs two or more whose shapes fit, but has {shapes}.")
        return shapes


class Sum(Branches):
    """Adds its branches: Sum([], layers) is a residual block."""

    def fit(self, numbers: Iterator[int]) -> Shape:
        return self.place_branches(numbers, may_differ=0)[0]


class Concat(Branches):
    """Joins its branches' images along the channels."""

    rank = 3

    def fit(self, numbers: Iterator[int]) -> Shape:
        shapes = self.place_branches(numbers, may_differ=1)
        if len(shapes[0]) != 3:
            raise UserError(f"{self} joins images, but has the shapes {shapes}.")
        return (sum(shape[0] for shape in shapes), *shapes[0][1:])


@dataclass(eq=False)
class EncoderDecoder(Layer):
    """From a row of ids to (decoder's steps, vocab) logits.

    The first `source_steps` ids pass through `source` and `encoder`, whose final (h, c) at each
    level starts the decoder's. The other ids pass through `target`, `decoder` and `output`.
    To translate, the decoder reads the first of those ids and then its own likeliest ones, for
    `source_steps` steps in all.
    """

    vocab: int
    units: int
    depth: int
    source_steps: int
    rank = 1

    def fit(self, numbers: Iterator[int]) -> Shape:
        embedding, stack = Embedding(self.vocab, self.units), Lstm(self.units, self.depth)
        self.source = embedding.placed((self.source_steps,), numbers)
        self.encoder = stack.placed(self.source.shape_out, numbers)
        self.target = embedding.placed((self.shape_in[0] - self.source_steps,), numbers)
        self.decoder = stack.placed(self.target.shape_out, numbers)
        self.output = Dense(self.vocab).placed(self.decoder.shape_out, numbers)
        return self.output.shape_out

    def inner(self) -> Sequence[Layer]:
        return [self.source, self.encoder, self.target, self.decoder, self.output]
