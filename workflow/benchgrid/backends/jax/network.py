"""A network as a pure function of its weights, trained by the optimisers that ship with JAX."""

from __future__ import annotations

from typing import Any, Callable, Mapping, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.example_libraries import optimizers

from benchgrid import layers
from benchgrid.backends import channels_last
from benchgrid.backends.base import Call
from benchgrid.backends.jax import Jax
from benchgrid.backends.jax.passes import Pass
from benchgrid.backends.model import Labelled, Model
from benchgrid.namespace import Array
from benchgrid.workloads.network_layers import Weight


class State(NamedTuple):
    """All that a step changes. The dicts are keyed by the weights' names."""

    trained: dict[str, Array]
    statistics: dict[str, Array]
    # The optimiser's: none for SGD, the velocity for momentum, the two moments for Adam.
    slots: dict[str, tuple[Array, ...]]
    steps: Array


class JaxModel(Model):
    def __init__(
        self, backend: Jax, network: layers.Network, weights: Mapping[str, np.ndarray], batch: int
    ) -> None:
        self.backend, self.network, self.initial, self.batch = backend, network, weights, batch
        self.slot_count = 0
        self.gradients: dict[str, Array] = {}
        self.restore()

    def parameter_count(self) -> int:
        return sum(array.size for array in self.state.trained.values())

    def any_weight(self) -> Array:
        return self.state.trained[self.network.trained[-1].name]

    def weight(self, weight: Weight) -> np.ndarray:
        held = self.state.trained if weight.trained else self.state.statistics
        return self._canonical(weight, held[weight.name])

    def gradient(self, weight: Weight) -> np.ndarray | None:
        return self._canonical(weight, self.gradients[weight.name]) if self.gradients else None

    def first_moment(self, weight: Weight) -> np.ndarray:
        return self._canonical(weight, self.state.slots[weight.name][0])

    def restore(self) -> None:
        put, steps = self.backend.put, np.zeros((), np.int32)
        self.state = state = State({}, {}, {}, put(steps))  # frees the old one before filling this
        for weight in self.network.weights:
            first = channels_last.from_canonical(weight, self.initial[weight.name])
            (state.trained if weight.trained else state.statistics)[weight.name] = put(first)
        self._add_slots()

    def forward(self, x: np.ndarray) -> Call:
        return self._inference(self._outputs, x)

    def translate(self, x: np.ndarray) -> Call:
        translator = self.network.translator
        return self._inference(lambda weights, x: Pass(weights).translate(translator, x), x)

    def train_step(self, x: np.ndarray, y: np.ndarray) -> Call:
        step, inputs, targets = self._step(), self._put_inputs(x), self.backend.put(y)
        self.backend.wait(targets)

        def run() -> tuple[Array, Array]:
            self.state, loss, outputs = jax.block_until_ready(step(self.state, inputs, targets))
            return loss, outputs

        return Call(run, self.backend.mode)

    def backward(self, x: np.ndarray, output_gradient: np.ndarray) -> Call:
        def outputs(trained: Any, statistics: Any, x: Array) -> Array:
            return Pass({**trained, **statistics}, training=True).chain(self.network.layers, x)

        pull_back = self.backend.pull_back(
            outputs,
            self.state.trained,
            (self.state.statistics, self._put_inputs(x)),
            self.backend.put(output_gradient),
        )

        def run() -> list[Array]:
            self.gradients = {}  # or two sets would be held at once
            self.gradients = pull_back()
            return list(self.gradients.values())

        return Call(run, self.backend.mode)

    def epoch(self, training: Labelled, held_out: Labelled | None) -> Call:
        step = self._step()
        count_hits = jax.jit(
            lambda weights, x, y: (self._outputs(weights, x).argmax(-1) == y).sum()
        )
        batches = self._batches(training)
        held_out_batches = self._batches(held_out) if held_out else []

        def run() -> tuple[float, float | None]:
            losses = []
            for x, y in batches:
                self.state, loss, _ = step(self.state, x, y)
                losses.append(loss)
            weights = jax.block_until_ready(self._weights())
            hits = [count_hits(weights, x, y) for x, y in held_out_batches]
            mean_loss = sum(map(float, losses)) / len(losses)
            return mean_loss, sum(map(int, hits)) / held_out[1].size if held_out else None

        return Call(run, self.backend.mode)

    def _step(self) -> Callable[[State, Array, Array], tuple[State, Array, Array]]:
        (_, update, _), self.slot_count = _optimiser(self.network.optimiser)
        self._add_slots()

        def loss_of(trained: Any, statistics: Any, x: Array, y: Array) -> Any:
            one_pass = Pass({**trained, **statistics}, training=True)
            outputs = one_pass.chain(self.network.layers, x)
            return self._loss(outputs, y), (outputs, one_pass.statistics)

        def step(state: State, x: Array, y: Array) -> tuple[State, Array, Array]:
            (loss, (outputs, statistics)), gradients = jax.value_and_grad(loss_of, has_aux=True)(
                state.trained, state.statistics, x, y
            )
            trained, slots = _unpacked(update(state.steps, gradients, _packed(state)))
            return State(trained, statistics, slots, state.steps + 1), loss, outputs

        # Given the old state's buffers, XLA updates them in place.
        return jax.jit(step, donate_argnums=0)

    def _add_slots(self) -> None:
        # Made on the host, since the optimiser's own `init` would compile once for each shape.
        for name, weight in self.state.trained.items():
            zeros = np.broadcast_to(np.float32(0), weight.shape)
            self.state.slots[name] = tuple(self.backend.put(zeros) for _ in range(self.slot_count))
        self.backend.wait(self.state)

    def _loss(self, outputs: Array, y: Array) -> Array:
        if isinstance(self.network.loss, layers.MeanSquaredError):
            return jnp.mean((outputs - y) ** 2)
        logits = outputs.reshape(-1, outputs.shape[-1])
        return self.backend.xp.cross_entropy(logits, y.reshape(-1)) / len(y)

    def _outputs(self, weights: Mapping[str, Array], x: Array) -> Array:
        return Pass(weights).chain(self.network.layers, x)

    def _inference(self, function: Callable[..., Any], x: np.ndarray) -> Call:
        run = self.backend.waiting(jax.jit(function), self._weights(), self._put_inputs(x))
        return Call(run, self.backend.mode)

    def _weights(self) -> dict[str, Array]:
        return {**self.state.trained, **self.state.statistics}

    def _put_inputs(self, x: np.ndarray) -> Array:
        return self.backend.put(channels_last.examples(x)).block_until_ready()

    def _batches(self, examples: Labelled) -> list[Labelled]:
        x, y = examples
        both = [self.backend.cast(channels_last.examples(x)), self.backend.cast(y)]
        return list(zip(*(np.split(one, len(x) // self.batch) for one in both)))

    def _canonical(self, weight: Weight, array: Array) -> np.ndarray:
        return channels_last.to_canonical(weight, self.backend.fetch(array))


def _optimiser(rule: layers.Sgd | layers.Adam) -> tuple[Any, int]:
    """JAX's optimiser, and how many arrays it keeps beside each weight."""
    if isinstance(rule, layers.Adam):
        return optimizers.adam(rule.rate, rule.beta1, rule.beta2, rule.epsilon), 2
    if rule.momentum:
        return optimizers.momentum(rule.rate, rule.momentum), 1
    return optimizers.sgd(rule.rate), 0


def _packed(state: State) -> Any:
    """An optimiser holds (weight, *slots) for each weight or, having no slots, the bare weight."""
    held = {
        name: optimizers.JoinPoint((weight, *state.slots[name]) if state.slots[name] else weight)
        for name, weight in state.trained.items()
    }
    return optimizers.pack_optimizer_state(held)


def _unpacked(packed: Any) -> tuple[dict[str, Array], dict[str, tuple[Array, ...]]]:
    trained, slots = {}, {}
    for name, held in optimizers.unpack_optimizer_state(packed).items():
        trained[name], *others = jax.tree.leaves(held.subtree)
        slots[name] = tuple(others)
    return trained, slots


build = JaxModel
