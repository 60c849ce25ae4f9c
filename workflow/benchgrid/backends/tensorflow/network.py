"""A network as a keras.Model, with Keras's losses and optimisers."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any, Callable, Mapping

import keras
import numpy as np
import tensorflow as tf

from benchgrid import layers
from benchgrid.backends import channels_last
from benchgrid.backends.base import Call
from benchgrid.backends.model import Labelled, Model
from benchgrid.backends.tensorflow import Tensorflow
from benchgrid.backends.tensorflow.keras_layers import Builder
from benchgrid.model.errors import Unavailable
from benchgrid.namespace import Array
from benchgrid.workloads.network_layers import Weight, size


class DenseAdam(keras.optimizers.Adam):
    """Keras squares an embedding's gradient before it adds up the rows of a repeated id."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        super().update_step(tf.convert_to_tensor(gradient), variable, learning_rate)


class KerasModel(Model):
    adds_epsilon_first = True

    def __init__(
        self,
        backend: Tensorflow,
        network: layers.Network,
        weights: Mapping[str, np.ndarray],
        batch: int,
    ) -> None:
        if keras.backend.backend() != "tensorflow":
            raise Unavailable(
                f"Keras is set to run on {keras.backend.backend()}. "
                "Put KERAS_BACKEND: tensorflow under this environment's variables."
            )
        self.backend, self.network, self.initial, self.batch = backend, network, weights, batch
        # Each of these would otherwise come from the user's keras.json.
        keras.config.set_image_data_format("channels_last")
        keras.config.set_floatx(backend.dtype.name)
        keras.config.set_dtype_policy(backend.dtype.name)
        self.builder = Builder(backend.uses_xla)
        inputs = _symbolic_inputs(network)
        self.model = keras.Model(inputs, self.builder.chain(network.layers, inputs))
        self.variables = {name: one.value for name, one in self.builder.variables.items()}
        self.optimiser = _optimiser(network.optimiser)
        self.gradients: dict[str, Array] = {}
        self.restore()

    def parameter_count(self) -> int:
        return sum(size(one.shape) for one in self.model.trainable_weights)

    def any_weight(self) -> Array:
        return self.variables[self.network.trained[-1].name].value()

    def weight(self, weight: Weight) -> np.ndarray:
        return self._canonical(weight, self.variables[weight.name].value())

    def gradient(self, weight: Weight) -> np.ndarray | None:
        return self._canonical(weight, self.gradients[weight.name]) if self.gradients else None

    def first_moment(self, weight: Weight) -> np.ndarray:
        # Keras has no public way from a variable to its moments.
        index = self.optimiser._get_variable_index(self.builder.variables[weight.name])
        return self._canonical(weight, self.optimiser._momentums[index].value.value())

    def restore(self) -> None:
        for weight in self.network.weights:
            first = channels_last.from_canonical(weight, self.initial[weight.name])
            self.variables[weight.name].assign(self.backend.cast(first), read_value=False)
        for variable in self.optimiser.variables:
            if variable is not self.optimiser.learning_rate:
                variable.assign(tf.zeros(variable.shape, variable.dtype))
        self.backend.wait(None)

    def forward(self, x: np.ndarray) -> Call:
        return self._call(lambda x: self.model(x, training=False), self._put_inputs(x))

    def translate(self, x: np.ndarray) -> Call:
        translate = functools.partial(self.builder.translate, self.network.translator)
        return self._call(translate, self._put_inputs(x))

    def train_step(self, x: np.ndarray, y: np.ndarray) -> Call:
        model, optimiser, trained = self.model, self.optimiser, self.model.trainable_weights
        loss_of, positions = self._loss()
        optimiser.build(trained)

        def step(x: Array, y: Array) -> tuple[Array, Array]:
            with tf.GradientTape() as tape:
                outputs = model(x, training=True)
                loss = loss_of(y, outputs) if positions == 1 else positions * loss_of(y, outputs)
            optimiser.apply(tape.gradient(loss, trained), trained)
            return loss, outputs

        return self._call(step, self._put_inputs(x), self.backend.put(y))

    def backward(self, x: np.ndarray, output_gradient: np.ndarray) -> Call:
        # The gradient of a tf.function covers all its inputs, watched or not.
        forward = self.backend.compile(lambda x: self.model(tf.stop_gradient(x), training=True))
        names = [weight.name for weight in self.network.trained]
        call = self.backend.backward(
            functools.partial(forward, self._put_inputs(x)),
            [self.variables[name] for name in names],
            self.backend.put(output_gradient),
        )

        def run() -> list[Array]:
            self.gradients = {}  # or two sets would be held at once
            gradients = call.run()
            self.gradients = dict(zip(names, gradients))
            return gradients

        return dataclasses.replace(call, run=run)

    def epoch(self, training: Labelled, held_out: Labelled | None) -> Call:
        loss_of, positions = self._loss()
        self.model.compile(
            self.optimiser,
            loss_of,
            loss_weights=None if positions == 1 else float(positions),
            run_eagerly=self.backend.mode == "eager",
            jit_compile=self.backend.uses_xla,
        )
        self.optimiser.build(self.model.trainable_weights)
        x, y = self._on_host(training)
        held_out = held_out and self._on_host(held_out)

        def run() -> tuple[float, float | None]:
            [loss] = self.model.fit(x, y, self.batch, verbose=0, shuffle=False).history["loss"]
            if not held_out:
                return loss, None
            logits = self.model.predict(held_out[0], self.batch, verbose=0)
            return loss, float(np.mean(logits.argmax(-1) == held_out[1]))

        return Call(self.backend.waiting(run), self.backend.mode)

    def _loss(self) -> tuple[Any, int]:
        """Keras's loss, and its factor: Keras averages over a sequence that we sum over."""
        if isinstance(self.network.loss, layers.MeanSquaredError):
            return keras.losses.MeanSquaredError(), 1
        positions = size(self.network.output_shape[:-1])
        return keras.losses.SparseCategoricalCrossentropy(from_logits=True), positions

    def _call(self, function: Callable[..., Any], *arrays: Array) -> Call:
        self.backend.wait(arrays)
        run = self.backend.waiting(self.backend.compile(function), *arrays)
        return Call(run, self.backend.mode)

    def _put_inputs(self, x: np.ndarray) -> Array:
        return self.backend.put(channels_last.examples(x))

    def _on_host(self, examples: Labelled) -> Labelled:
        x, y = examples
        return self.backend.cast(channels_last.examples(x)), self.backend.cast(y)

    def _canonical(self, weight: Weight, array: Array) -> np.ndarray:
        return channels_last.to_canonical(weight, self.backend.fetch(array))


def _symbolic_inputs(network: layers.Network) -> Array:
    shape = network.input_shape
    are_ids = isinstance(network.layers[0], (layers.Embedding, layers.EncoderDecoder))
    shape = (*shape[1:], shape[0]) if len(shape) == 3 else shape
    return keras.Input(shape, dtype="int32" if are_ids else None)


def _optimiser(rule: layers.Sgd | layers.Adam) -> Any:
    if isinstance(rule, layers.Adam):
        return DenseAdam(float(rule.rate), rule.beta1, rule.beta2, rule.epsilon)
    return keras.optimizers.SGD(float(rule.rate), float(rule.momentum))


build = KerasModel
