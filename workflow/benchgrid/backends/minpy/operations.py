"""Each kind of layer as minpy.nn.layers has it or, where that has none, as an MXNet symbol."""

from __future__ import annotations

import functools
import operator
from typing import Any, Callable, ClassVar, Sequence

import minpy.core
import minpy.numpy
import minpy.tape
import numpy as np
from minpy.array_variants import ArrayType
from minpy.nn import layers as nn
from mxnet import nd, sym

from benchgrid import layers
from benchgrid.backends.minpy import MinpyBackend
from benchgrid.backends.mxnet.concat import joined
from benchgrid.backends.mxnet.lrn import fused_lrn
from benchgrid.layout import c_ordered_copy
from benchgrid.model.errors import Unsupported
from benchgrid.namespace import Array
from benchgrid.workloads.network_layers import Weight

_LSTM_ROLES = ("input", "recurrent", "bias")
_SYMBOLS: dict[type, Callable[..., Any]] = {
    layers.Conv: lambda it, x, **weights: sym.Convolution(
        x,
        **weights,
        num_filter=it.filters,
        no_bias=not it.bias,
        pad=(it.padding,) * 2,
        **_window(it),
    ),
    layers.MaxPool: lambda it, x: sym.Pooling(
        x,
        pool_type="max",
        pooling_convention="full" if any(it.overhang) else "valid",
        pad=(it.padding,) * 2,
        **_window(it),
    ),
    layers.AveragePool: lambda it, x: sym.Pooling(x, pool_type="avg", **_window(it)),
    layers.Lrn: lambda it, x: fused_lrn(sym, x, it),
    layers.BatchNorm: lambda it, x, scale, shift, mean, variance: sym.BatchNorm(
        x, scale, shift, mean, variance, eps=it.epsilon, momentum=it.decay, fix_gamma=False
    ),
}


def _window(layer: Any) -> dict[str, tuple[int, int]]:
    return {"kernel": (layer.kernel,) * 2, "stride": (layer.stride,) * 2}


def _rnn(units: int, x: Any, state: Sequence[Any], w: Any, r: Any, b: Any, **options: bool) -> Any:
    second_bias = sym.zeros((4 * units,))
    flat = sym.concat(w.reshape((-1,)), r.reshape((-1,)), b, second_bias, dim=0)
    return sym.RNN(x, flat, *state, state_size=units, num_layers=1, mode="lstm", **options)


def _fused_lstm(units: int, x: Any, h: Any, c: Any, w: Any, r: Any, b: Any) -> Any:
    """Every step's h and then the last c: MinPy differentiates only a symbol of one output."""
    state = (h.expand_dims(0), c.expand_dims(0))
    y, _, last_c = _rnn(units, x, state, w, r, b, state_outputs=True)
    return sym.concat(y, last_c, dim=0)


def _whole_lstm(layer: layers.Lstm, batch: int, x: Any, **weights: Any) -> Any:
    """Batch first, from a zero state. Each step taken outside the symbol would go on the tape."""
    y, zeros = sym.swapaxes(x, 0, 1), sym.zeros((1, batch, layer.units))
    for level in range(layer.depth):
        y = _rnn(layer.units, y, [zeros] * 2, *(weights[f"{role}{level}"] for role in _LSTM_ROLES))
    if layer.last:
        return sym.slice_axis(y, axis=0, begin=-1, end=None).reshape((batch, layer.units))
    return sym.swapaxes(y, 0, 1)


class RunningStatistic(nd.NDArray):
    """MinPy copies a statistic back as soon as it has queued the pass that updates it.

    oneDNN's batch norm does not declare that write to the engine, so the copy could come first,
    and is put off. Being bare, it also spares the trip through the host that a MinPy array takes.
    """

    __slots__ = ()
    _pending: ClassVar[list[tuple[Array, Array]]] = []

    def __setitem__(self, index: Any, value: Array) -> None:
        self._pending.append((self, value))

    @classmethod
    def copy_back(cls) -> None:
        if cls._pending:
            nd.waitall()
        while cls._pending:
            statistic, value = cls._pending.pop()
            value.copyto(statistic)


class Operations:
    """Applies layers to MinPy arrays. `held` maps each weight's name to its present array."""

    def __init__(self, backend: MinpyBackend, chain: Sequence[layers.Layer]) -> None:
        self.backend, self.xp = backend, backend.xp
        self.has_symbols = backend.xp.variant == ArrayType.MXNET
        self.held: dict[str, Array] = {}
        self.training = True
        self._functions: dict[str, minpy.core.Function] = {}
        # By the layer's id. Listing them anew would be 3% of a ResNet's step.
        self._weights: dict[int, Sequence[Weight]] = {}
        for layer in chain:
            if type(layer) in _SYMBOLS and not self.has_symbols:
                raise Unsupported(
                    f"MinPy has the layer {type(layer).__name__} only as an MXNet symbol, "
                    "which would not run in NumPy"
                )

    def load(self, weight: Weight, canonical: np.ndarray) -> None:
        relaid = self.relaid(weight, canonical, to_canonical=False)
        array = self.backend.put(relaid if relaid.flags.c_contiguous else c_ordered_copy(relaid))
        if not weight.trained:
            array = array.get_data(ArrayType.MXNET)
            array.__class__ = RunningStatistic
        self.held[weight.name] = array

    def relaid(self, weight: Weight, array: np.ndarray, to_canonical: bool) -> np.ndarray:
        """Between the canonical layout and MinPy's, whose matrices are (inputs, units)."""
        if isinstance(weight.layer, layers.Dense):
            return array.T
        if not isinstance(weight.layer, layers.Lstm) or self.has_symbols:
            return array
        i, f, g, o = np.split(array.T if to_canonical else array, 4)
        swapped = np.concatenate([i, f, o, g])
        return swapped if to_canonical else swapped.T

    def chain(self, chain: Sequence[layers.Layer], x: Array) -> Array:
        for layer in chain:
            x = self._apply(layer, x)
        return x

    def translate(self, layer: layers.EncoderDecoder, ids: Array) -> tuple[Array, Array]:
        state, chosen = self._encode(layer, ids), [ids[:, layer.source_steps]]
        for _ in range(layer.source_steps):
            step = self._apply(layer.target, self.xp.reshape(chosen[-1], (1, -1)))
            y, state = self._lstm(layer.decoder, step, state)
            logits = self._apply(layer.output, y[0])
            chosen.append(logits.argmax(1))
        return self.xp.stack(chosen[1:], 1), logits

    def _apply(self, layer: layers.Layer, x: Array) -> Array:
        if id(layer) not in self._weights:
            self._weights[id(layer)] = layer.weights()
        weights = {weight.role: self.held[weight.name] for weight in self._weights[id(layer)]}
        if isinstance(layer, layers.Relu):
            return nn.relu(x)
        if isinstance(layer, layers.Dense):
            if len(x.shape) == 2:
                return nn.affine(x, weights["weight"], weights["bias"])
            return nn.temporal_affine(x, weights["weight"], weights["bias"])
        if isinstance(layer, layers.Flatten):
            return self.xp.reshape(x, (-1, *layer.shape_out))
        if isinstance(layer, layers.Embedding):
            return self.xp.take(weights["weight"], x)
        if isinstance(layer, layers.Sum):
            return functools.reduce(operator.add, (self.chain(one, x) for one in layer.branches))
        if isinstance(layer, layers.Concat):
            images = [self.chain(one, x) for one in layer.branches]
            return joined(layer, images, lambda parts: self.xp.concat(parts, 1), self.xp.reshape)
        if isinstance(layer, layers.Lstm) and self.has_symbols:
            whole = functools.partial(_whole_lstm, layer, x.shape[0])
            return self._symbolic(layer.name, whole, x=x, **weights)
        if isinstance(layer, layers.Lstm):
            y, state = self._lstm(layer, self._swap(x))
            return state[-1][0] if layer.last else self._swap(y)
        if isinstance(layer, layers.EncoderDecoder):
            given = self._apply(layer.target, x[:, layer.source_steps :].T)
            y, _ = self._lstm(layer.decoder, given, self._encode(layer, x))
            return self._apply(layer.output, self._swap(y))
        return self._symbolic(
            layer.name, functools.partial(_SYMBOLS[type(layer)], layer), x=x, **weights
        )

    def _symbolic(self, name: str, make: Callable[..., Any], **arrays: Array) -> Array:
        """Call `make(**symbols)` as minpy.nn.modules do, through a minpy.core.Function."""
        if name not in self._functions:
            symbols = {role: sym.Variable(role) for role in arrays}
            # MinPy asks for the gradient of every argument, the network's input included.
            if not arrays["x"].is_marked_for_bp(minpy.tape.global_tape()) and self.training:
                symbols["x"] = sym.BlockGrad(symbols["x"])
            shapes = {role: array.shape for role, array in arrays.items()}
            self._functions[name] = minpy.core.Function(make(**symbols), shapes)
        self._functions[name].is_train = self.training
        return self._functions[name](**arrays)

    def _swap(self, x: Array) -> Array:
        return self.xp.permute_dims(x, (1, 0, 2))

    def _encode(self, layer: layers.EncoderDecoder, ids: Array) -> Any:
        source = self._apply(layer.source, ids[:, : layer.source_steps].T)
        return self._lstm(layer.encoder, source)[1]

    def _lstm(self, layer: layers.Lstm, x: Array, state: Any = None) -> tuple[Array, Any]:
        """Steps come first. A state is each level's (h, c)."""
        if state is None:
            zeros = minpy.numpy.zeros((x.shape[1], layer.units), dtype=x.dtype)
            state = [(zeros, zeros)] * layer.depth
        final = []
        for level, (h, c) in enumerate(state):
            weights = [self.held[f"{layer.name}.{role}{level}"] for role in _LSTM_ROLES]
            if self.has_symbols:
                x, h, c = self._fused_level(f"{layer.name}.{level}", x, h, c, *weights)
            else:
                x, h, c = self._stepped_level(x, h, c, *weights)
            final.append((h, c))
        return x, final

    def _stepped_level(self, x: Array, h: Array, c: Array, *weights: Array) -> tuple[Array, ...]:
        ys = []
        for step in range(x.shape[0]):
            h, c = nn.lstm_step(x[step], h, c, *weights)
            ys.append(h)
        return self.xp.stack(ys), h, c

    def _fused_level(
        self, name: str, x: Array, h: Array, c: Array, w: Array, r: Array, b: Array
    ) -> tuple[Array, ...]:
        make = functools.partial(_fused_lstm, h.shape[1])
        both = self._symbolic(name, make, x=x, h=h, c=c, w=w, r=r, b=b)
        steps = x.shape[0]
        return both[:steps], both[steps - 1], both[steps]
