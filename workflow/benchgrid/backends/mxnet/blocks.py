"""Each kind of layer as a Gluon block."""

from __future__ import annotations

import functools
import operator
from typing import Any, Callable, Sequence

from mxnet import autograd
from mxnet.gluon import HybridBlock, Parameter, nn, rnn

from benchgrid import layers
from benchgrid.backends.mxnet.concat import joined
from benchgrid.backends.mxnet.lrn import composed_lrn, fused_lrn
from benchgrid.model.cells import Target
from benchgrid.namespace import Array


class Composed(HybridBlock):
    """`function(F, *inputs)`, which calls the blocks in `parts`."""

    def __init__(self, function: Callable[..., Any], *parts: HybridBlock) -> None:
        super().__init__()
        self.function = function
        for part in parts:
            self.register_child(part)

    def hybrid_forward(self, F: Any, *inputs: Array) -> Any:
        return self.function(F, *inputs)


class EncoderDecoder(HybridBlock):
    def __init__(self, layer: layers.EncoderDecoder, builder: Builder) -> None:
        super().__init__()
        self.steps = layer.source_steps
        self.zero_state = lambda F: builder.zero_state(F, layer.depth, layer.units)
        self.source, self.encoder, self.target, self.decoder, self.output = map(
            builder.plain, layer.inner()
        )
        self.dtype = builder.dtype

    def hybrid_forward(self, F: Any, ids: Array) -> Array:
        given = F.slice_axis(ids, axis=1, begin=self.steps, end=None)
        y, _ = self.decoder(self.target(F.transpose(given)), self._encode(F, ids))
        return self.output(F.swapaxes(y, 0, 1))

    def translation_blocks(self) -> tuple[HybridBlock, HybridBlock]:
        """The first gives the decoder's (id, h, c); the second, the next of those and logits."""

        def start(F: Any, ids: Array) -> tuple[Array, ...]:
            first = F.slice_axis(ids, axis=1, begin=self.steps, end=self.steps + 1)
            return (F.transpose(first), *self._encode(F, ids))

        def advance(F: Any, ids: Array, h: Array, c: Array) -> tuple[Array, ...]:
            y, state = self.decoder(self.target(ids), [h, c])
            logits = self.output(y)
            # argmax answers in its input's dtype, and float16 cannot count past 2048.
            wide = F.cast(logits, "float32") if self.dtype == "float16" else logits
            return (F.cast(F.argmax(wide, axis=2), "int32"), *state, logits)

        return (
            Composed(start, self.source, self.encoder),
            Composed(advance, self.target, self.decoder, self.output),
        )

    def _encode(self, F: Any, ids: Array) -> Any:
        source = F.transpose(F.slice_axis(ids, axis=1, begin=0, end=self.steps))
        return self.encoder(self.source(source), self.zero_state(F))[1]


class Builder:
    """Makes blocks, and notes each weight's Parameter by its name."""

    def __init__(self, batch: int, target: Target) -> None:
        self.batch, self.dtype, self.on_cpu = batch, target.storage_dtype, target.device == "cpu"
        self.parameters: dict[str, Parameter] = {}

    def chain(self, chain: Sequence[layers.Layer]) -> nn.HybridSequential:
        sequence = nn.HybridSequential()
        sequence.add(*map(self._block, chain))
        return sequence

    def plain(self, layer: layers.Layer) -> HybridBlock:
        """Gluon's own block. An LSTM's takes its steps first."""
        if isinstance(layer, layers.Lstm):
            return self._lstm(layer, range(layer.depth))
        block = _PLAIN[type(layer)](layer)
        for weight in layer.weights():
            self.parameters[weight.name] = getattr(block, _ATTRIBUTES.get(weight.role, weight.role))
        return block

    def zero_state(self, F: Any, depth: int, units: int) -> list[Array]:
        return [F.zeros((depth, self.batch, units), dtype=self.dtype) for _ in ("h", "c")]

    def _lstm(self, layer: layers.Lstm, levels: range) -> rnn.LSTM:
        inputs = layer.units if levels[0] else layer.shape_in[1]
        block = rnn.LSTM(layer.units, len(levels), input_size=inputs)
        for index, level in enumerate(levels):
            for role, part in _LSTM_ATTRIBUTES.items():
                self.parameters[f"{layer.name}.{role}{level}"] = getattr(block, f"l{index}_{part}")
            # A second bias would learn twice as fast.
            getattr(block, f"l{index}_h2h_bias").grad_req = "null"
        return block

    def _lrn(self, layer: layers.Lrn, F: Any, x: Array) -> Array:
        # Between oneDNN's other layers, the gradient of its LRN is wrong.
        is_fit = self.dtype == "float32" and not (self.on_cpu and autograd.is_recording())
        return (fused_lrn if is_fit else composed_lrn)(F, x, layer)

    def _block(self, layer: layers.Layer) -> HybridBlock:
        if isinstance(layer, (layers.Sum, layers.Concat)):
            return self._branches(layer)
        if isinstance(layer, layers.EncoderDecoder):
            return EncoderDecoder(layer, self)
        if isinstance(layer, layers.Lstm):
            return self._recurrent(layer)
        if isinstance(layer, layers.Lrn):
            return Composed(functools.partial(self._lrn, layer))
        return self.plain(layer)

    def _branches(self, layer: layers.Sum | layers.Concat) -> HybridBlock:
        branches = [self.chain(branch) for branch in layer.branches]

        def join(F: Any, x: Array) -> Array:
            ys = [branch(x) for branch in branches]
            if isinstance(layer, layers.Concat):
                return joined(layer, ys, lambda parts: F.concat(*parts, dim=1), F.reshape)
            return functools.reduce(operator.add, ys)

        return Composed(join, *branches)

    def _recurrent(self, layer: layers.Lstm) -> HybridBlock:
        # Without oneDNN, a stack whose input needs no gradient passes none between its levels.
        depth = 1 if self.on_cpu and self.dtype != "float32" else layer.depth
        stacks = [self._lstm(layer, range(at, at + depth)) for at in range(0, layer.depth, depth)]

        def run(F: Any, x: Array) -> Array:
            y = F.swapaxes(x, 0, 1)
            for stack in stacks:
                y, _ = stack(y, self.zero_state(F, depth, layer.units))
            if not layer.last:
                return F.swapaxes(y, 0, 1)
            # Not SequenceLast, whose gradient corrupts the heap unless it is given lengths.
            return F.squeeze(F.slice_axis(y, axis=0, begin=-1, end=None), axis=0)

        return Composed(run, *stacks)


_ATTRIBUTES = {"scale": "gamma", "shift": "beta", "mean": "running_mean", "variance": "running_var"}
_LSTM_ATTRIBUTES = {"input": "i2h_weight", "recurrent": "h2h_weight", "bias": "i2h_bias"}

_PLAIN: dict[type, Callable[[Any], HybridBlock]] = {
    layers.Relu: lambda _: nn.Activation("relu"),
    layers.Flatten: lambda _: nn.Flatten(),
    layers.Dense: lambda it: nn.Dense(it.units, flatten=False, in_units=it.shape_in[-1]),
    layers.Conv: lambda it: nn.Conv2D(
        it.filters, it.kernel, it.stride, it.padding, use_bias=it.bias, in_channels=it.shape_in[0]
    ),
    # Rounding up can rule out the faster kernels, so ask for it only where it matters.
    layers.MaxPool: lambda it: nn.MaxPool2D(
        it.kernel, it.stride, it.padding, ceil_mode=any(it.overhang)
    ),
    layers.AveragePool: lambda it: nn.AvgPool2D(it.kernel, it.stride),
    layers.BatchNorm: lambda it: nn.BatchNorm(
        momentum=it.decay, epsilon=it.epsilon, in_channels=it.shape_in[0]
    ),
    layers.Embedding: lambda it: nn.Embedding(it.vocab, it.units),
}
