"""A network on MinPy's tape, trained by minpy.nn.optim."""

from __future__ import annotations

from typing import Any, Callable, Iterator, Mapping

import minpy.core
import numpy as np
from minpy.nn import optim

from benchgrid import layers
from benchgrid.backends.base import Call
from benchgrid.backends.minpy import MinpyBackend
from benchgrid.backends.minpy.operations import Operations, RunningStatistic
from benchgrid.backends.model import Labelled, Model
from benchgrid.namespace import Array
from benchgrid.workloads.network_layers import Weight, walk


class MinpyModel(Model):
    def __init__(
        self,
        backend: MinpyBackend,
        network: layers.Network,
        weights: Mapping[str, np.ndarray],
        batch: int,
    ) -> None:
        self.backend, self.network, self.initial, self.batch = backend, network, weights, batch
        self.operations = Operations(backend, list(walk(network.layers)))
        self.held = self.operations.held
        self.names = [weight.name for weight in network.trained]
        self.gradients: dict[str, Array] = {}
        self.update, self.constants = self._optimiser()
        self.restore()

    def parameter_count(self) -> int:
        return sum(self.held[name].size for name in self.names)

    def any_weight(self) -> Array:
        return self.held[self.names[-1]]

    def weight(self, weight: Weight) -> np.ndarray:
        return self._canonical(weight, self.held[weight.name])

    def gradient(self, weight: Weight) -> np.ndarray | None:
        return self._canonical(weight, self.gradients[weight.name])

    def restore(self) -> None:
        # MinPy changes no array in place, so new ones cost a timed call nothing.
        self.states = {name: dict(self.constants) for name in self.names}
        for weight in self.network.weights:
            self.operations.load(weight, self.initial[weight.name])
        self.backend.wait(None)

    def forward(self, x: np.ndarray) -> Call:
        self.operations.training = False
        return self._call(self._predict, x)

    def translate(self, x: np.ndarray) -> Call:
        self.operations.training = False
        return self._call(lambda ids: self.operations.translate(self.network.translator, ids), x)

    def train_step(self, x: np.ndarray, y: np.ndarray) -> Call:
        return self._call(self._step, x, y)

    def backward(self, x: np.ndarray, output_gradient: np.ndarray) -> Call:
        inputs = self.backend.put(x)
        record, pull_back = self.backend.split_passes(
            lambda: self._predict(inputs),
            [self.held[name] for name in self.names],
            self.backend.put(output_gradient),
        )

        def run() -> list[Array]:
            gradients = pull_back()
            RunningStatistic.copy_back()
            self.gradients = dict(zip(self.names, gradients))
            return gradients

        return Call(self.backend.waiting(run), self.backend.mode, setup=record)

    def epoch(self, training: Labelled, held_out: Labelled | None) -> Call:
        """The loop of minpy.nn.solver, but for its extra pass over a sample of the training set."""
        fetch = self.backend.fetch

        def run() -> tuple[float, float | None]:
            self.operations.training = True
            losses = [
                fetch(self._step(x, self.backend.put(y))[0]) for x, y in self._batches(training)
            ]
            loss = float(np.mean(losses, dtype=np.float64))
            if not held_out:
                return loss, None
            self.operations.training = False
            hits = [fetch(self._predict(x)).argmax(-1) == y for x, y in self._batches(held_out)]
            return loss, float(np.mean(hits))

        return Call(self.backend.waiting(run), self.backend.mode)

    def _call(self, function: Callable[..., Any], *inputs: np.ndarray) -> Call:
        run = self.backend.waiting(self.backend.compile(function), *map(self.backend.put, inputs))
        return Call(run, self.backend.mode)

    def _predict(self, x: Array) -> Array:
        return self.operations.chain(self.network.layers, x)

    def _step(self, x: Array, y: Array) -> tuple[Array, Array]:
        outputs = []

        def loss_of(xp: Any, weights: tuple[Array, ...]) -> Array:
            outputs.append(self._predict(x))  # which finds those same weights by name
            return self._loss(outputs[0], y)

        weights = tuple(self.held[name] for name in self.names)
        loss, gradients = self.backend.xp.value_and_grad(loss_of, weights, ())
        self.gradients = dict(zip(self.names, gradients))
        for name, weight, gradient in zip(self.names, weights, gradients):
            self.held[name], self.states[name] = self.update(weight, gradient, self.states[name])
        RunningStatistic.copy_back()
        return loss, outputs[0]

    def _loss(self, outputs: Array, y: Array) -> Array:
        # MinPy's softmax_loss takes the log of probabilities that can round to zero.
        xp = self.backend.xp
        if isinstance(self.network.loss, layers.MeanSquaredError):
            return xp.mean(xp.square(outputs - y))
        if len(outputs.shape) == 3:
            outputs, y = xp.reshape(outputs, (y.size, -1)), xp.reshape(y, (-1,))
        return xp.cross_entropy(outputs, y) / self.batch

    def _optimiser(self) -> tuple[Callable[..., Any], dict[str, float]]:
        rule = self.network.optimiser
        rate = {"learning_rate": rule.rate}
        if isinstance(rule, layers.Adam):
            betas = {"beta1": rule.beta1, "beta2": rule.beta2}
            return optim.adam, {**rate, **betas, "epsilon": rule.epsilon}
        if rule.momentum:
            return optim.sgd_momentum, {**rate, "momentum": rule.momentum}
        return optim.sgd, rate

    def _canonical(self, weight: Weight, array: Array) -> np.ndarray:
        host = self.backend.fetch(minpy.core.numpy_to_minpy(array))
        return self.operations.relaid(weight, host, to_canonical=True)

    def _batches(self, examples: Labelled) -> Iterator[tuple[Array, np.ndarray]]:
        x, y = examples
        for start in range(0, len(x), self.batch):
            yield self.backend.put(x[start : start + self.batch]), y[start : start + self.batch]


build = MinpyModel
