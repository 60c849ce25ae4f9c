"""Each kind of layer as a torch.nn module."""

from __future__ import annotations

import functools
import operator
from typing import Any, Callable, Sequence

import torch
from torch import nn

from benchgrid import layers
from benchgrid.namespace import Array


class Branches(nn.Module):
    def __init__(self, branches: list[nn.Module], join: Callable[[list[Array]], Array]) -> None:
        super().__init__()
        self.branches, self.join = nn.ModuleList(branches), join

    def forward(self, x: Array) -> Array:
        return self.join([branch(x) for branch in self.branches])


class Recurrent(nn.Module):
    def __init__(self, lstm: nn.LSTM, last: bool) -> None:
        super().__init__()
        self.lstm, self.last = lstm, last

    def forward(self, x: Array) -> Array:
        y, (h, _) = self.lstm(x)
        return h[-1] if self.last else y


class EncoderDecoder(nn.Module):
    def __init__(self, parts: list[Any], source_steps: int) -> None:
        super().__init__()
        self.source, encoder, self.target, decoder, self.output = parts
        self.encoder, self.decoder, self.source_steps = encoder.lstm, decoder.lstm, source_steps

    def forward(self, ids: Array) -> Array:
        y, _ = self.decoder(self.target(ids[:, self.source_steps :]), self._encode(ids))
        return self.output(y)

    def translate(self, ids: Array) -> tuple[Array, Array]:
        state, chosen = self._encode(ids), [ids[:, self.source_steps, None]]
        for _ in range(self.source_steps):
            y, state = self.decoder(self.target(chosen[-1]), state)
            logits = self.output(y)
            chosen.append(logits.argmax(2))
        return torch.cat(chosen[1:], 1), logits[:, 0]

    def _encode(self, ids: Array) -> Any:
        return self.encoder(self.source(ids[:, : self.source_steps]))[1]


class Builder:
    """Makes modules, and notes where each weight is: its name -> (module, attribute)."""

    def __init__(self) -> None:
        self.places: dict[str, tuple[nn.Module, str]] = {}

    def chain(self, chain: Sequence[layers.Layer]) -> nn.Sequential:
        modules: list[nn.Module] = []
        for layer in chain:
            module = self.module(layer)
            if isinstance(module, nn.ReLU) and modules:
                # In place where nothing else needs the input, as in torchvision.
                module.inplace = isinstance(modules[-1], (nn.Linear, nn.Conv2d, nn.BatchNorm2d))
            modules.append(module)
        return nn.Sequential(*modules)

    def module(self, layer: layers.Layer) -> nn.Module:
        if isinstance(layer, layers.Sum):
            add = functools.partial(functools.reduce, operator.add)
            return Branches([self.chain(branch) for branch in layer.branches], add)
        if isinstance(layer, layers.Concat):
            join = functools.partial(torch.cat, dim=1)
            return Branches([self.chain(branch) for branch in layer.branches], join)
        if isinstance(layer, layers.EncoderDecoder):
            return EncoderDecoder([self.module(one) for one in layer.inner()], layer.source_steps)
        module = _PLAIN[type(layer)](layer)
        for weight in layer.weights():
            self.places[weight.name] = (module, _attribute(layer, weight.role))
        return Recurrent(module, layer.last) if isinstance(layer, layers.Lstm) else module


def _attribute(layer: layers.Layer, role: str) -> str:
    if isinstance(layer, layers.Lstm):
        kind = role.rstrip("0123456789")
        return _ATTRIBUTES["lstm " + kind] + role[len(kind) :]
    return _ATTRIBUTES.get(role, role)


_ATTRIBUTES = {
    "scale": "weight",
    "shift": "bias",
    "mean": "running_mean",
    "variance": "running_var",
    "lstm input": "weight_ih_l",
    "lstm recurrent": "weight_hh_l",
    "lstm bias": "bias_ih_l",
}

_PLAIN: dict[type, Callable[[Any], nn.Module]] = {
    layers.Relu: lambda _: nn.ReLU(),
    layers.Flatten: lambda _: nn.Flatten(),
    layers.Dense: lambda it: nn.Linear(it.shape_in[-1], it.units),
    layers.Conv: lambda it: nn.Conv2d(
        it.shape_in[0], it.filters, it.kernel, it.stride, it.padding, bias=it.bias
    ),
    layers.MaxPool: lambda it: nn.MaxPool2d(it.kernel, it.stride, it.padding, ceil_mode=True),
    layers.AveragePool: lambda it: nn.AvgPool2d(it.kernel, it.stride),
    # Its alpha multiplies the mean of the squares, not their sum.
    layers.Lrn: lambda it: nn.LocalResponseNorm(it.size, it.alpha * it.size, it.beta, it.k),
    layers.BatchNorm: lambda it: nn.BatchNorm2d(it.shape_in[0], it.epsilon, 1 - it.decay),
    # Given a weight, it skips its random one, which is slow to set up on the meta device.
    layers.Embedding: lambda it: nn.Embedding.from_pretrained(
        torch.empty(it.vocab, it.units), freeze=False
    ),
    layers.Lstm: lambda it: nn.LSTM(it.shape_in[1], it.units, it.depth, batch_first=True),
}
