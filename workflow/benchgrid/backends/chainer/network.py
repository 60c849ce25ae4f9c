"""A network in chainer.links, trained by chainer.optimizers."""

from __future__ import annotations

import tempfile
from typing import Any, Callable, Mapping

import chainer
import chainer.functions as F
import numpy as np
from chainer.backends import intel64
from chainer.training import StandardUpdater, Trainer, extensions

from benchgrid import layers
from benchgrid.backends.base import Call
from benchgrid.backends.chainer import Chainer
from benchgrid.backends.chainer.links import Builder
from benchgrid.backends.model import Labelled, Model
from benchgrid.namespace import Array
from benchgrid.workloads.network_layers import Weight


class Supervised(chainer.ChainList):
    """What a Trainer drives. Unlike L.Classifier, it spends nothing on accuracy while training."""

    def __init__(self, predictor: chainer.Link, loss: Callable[[Array, Array], Array]) -> None:
        super().__init__(predictor)
        self.loss = loss

    def forward(self, x: Array, y: Array) -> Array:
        outputs = self[0](x)
        if chainer.config.train:
            result = self.loss(outputs, y)
        else:
            result = F.accuracy(outputs.reshape(y.size, -1), y.ravel())
        chainer.report({"result": result}, self)
        return result


class ChainerModel(Model):
    adds_epsilon_first = True

    def __init__(
        self,
        backend: Chainer,
        network: layers.Network,
        weights: Mapping[str, np.ndarray],
        batch: int,
    ) -> None:
        self.backend, self.network, self.initial, self.batch = backend, network, weights, batch
        builder = Builder(backend.fuses_lstm())
        self.predictor, self.places = builder.chain(network.layers), builder.places
        self.supervised = Supervised(self.predictor, self._loss()).to_device(backend.device)
        self.optimiser = self._optimiser().setup(self.supervised)
        self.restore()

    def parameter_count(self) -> int:
        return self.predictor.count_params()

    def any_weight(self) -> Array:
        return next(self.predictor.params())

    def weight(self, weight: Weight) -> np.ndarray:
        place = self.places[weight.name]
        return place.join([self.backend.fetch(part) for part in place.held()])

    def gradient(self, weight: Weight) -> np.ndarray | None:
        place = self.places[weight.name]
        parts = [part.grad for part in place.held()]
        if any(part is None for part in parts):
            return None
        return place.join([self.backend.fetch(part) for part in parts])

    def restore(self) -> None:
        dtype = self.backend.target.storage_dtype
        for name, place in self.places.items():
            for held, part in zip(place.held(), place.split(self.initial[name])):
                if part.ndim == 4 and isinstance(held.array, intel64.mdarray):
                    # copyto would ignore the blocked layout of iDeep's filters.
                    held.array = self.backend.device.send(part.copy())
                else:
                    chainer.backend.copyto(
                        chainer.as_array(held), np.ascontiguousarray(part, dtype)
                    )
        self.optimiser.t = 0
        for parameter in self.predictor.params():
            parameter.update_rule.t = 0
            for state in (parameter.update_rule.state or {}).values():
                chainer.backend.copyto(state, np.zeros(state.shape, state.dtype))
        self.backend.wait(None)

    def forward(self, x: np.ndarray) -> Call:
        return self._inference(self.predictor, x)

    def translate(self, x: np.ndarray) -> Call:
        return self._inference(self.predictor[0].translate, x)

    def train_step(self, x: np.ndarray, y: np.ndarray) -> Call:
        predictor, loss_of, optimiser = self.predictor, self.supervised.loss, self.optimiser

        def step(x: Array, y: Array) -> tuple[Array, Array]:
            predictor.cleargrads()
            with chainer.force_backprop_mode():
                outputs = predictor(x)
                loss = loss_of(outputs, y)
            loss.backward()
            optimiser.update()
            return loss, outputs

        put = self.backend.put
        return Call(self.backend.waiting(step, put(x), put(y)), self.backend.mode)

    def backward(self, x: np.ndarray, output_gradient: np.ndarray) -> Call:
        forward = self.backend.waiting(self.predictor, self.backend.put(x))
        start, parameters = self.backend.put(output_gradient), list(self.predictor.params())
        outputs = []

        def record() -> None:
            self.predictor.cleargrads()
            with chainer.force_backprop_mode():
                outputs.append(forward())
            outputs[-1].grad_var = start

        def pull_back() -> list[Array]:
            outputs.pop().backward()
            return [parameter.grad for parameter in parameters]

        return Call(self.backend.waiting(pull_back), self.backend.mode, setup=record)

    def epoch(self, training: Labelled, held_out: Labelled | None) -> Call:
        sets = [
            examples and chainer.datasets.TupleDataset(*map(self.backend.cast, examples))
            for examples in (training, held_out)
        ]
        trainers: list[Trainer] = []

        def run() -> tuple[float, float | None]:
            trainer = trainers.pop()
            with chainer.force_backprop_mode():
                trainer.run()
            (log,) = trainer.get_extension("LogReport").log
            return log["main/result"], log.get("validation/main/result")

        def prepare_trainer() -> None:
            trainers.append(self._trainer(*sets))  # each can run only once

        return Call(self.backend.waiting(run), self.backend.mode, setup=prepare_trainer)

    def _trainer(self, training: Any, held_out: Any) -> Trainer:
        def convert(batch: Any, device: Any) -> tuple[Array, ...]:
            return tuple(map(self.backend.send, chainer.dataset.concat_examples(batch)))

        def batches(examples: Any) -> Any:
            return chainer.iterators.SerialIterator(
                examples, self.batch, repeat=examples is training, shuffle=False
            )

        updater = StandardUpdater(batches(training), self.optimiser, convert)
        # It writes nothing, but would create its folder.
        trainer = Trainer(updater, (1, "epoch"), out=tempfile.gettempdir())
        if held_out:
            trainer.extend(extensions.Evaluator(batches(held_out), self.supervised, convert))
        trainer.extend(extensions.LogReport(log_name=None))
        return trainer

    def _inference(self, function: Callable[..., Any], x: np.ndarray) -> Call:
        def infer(x: Array) -> Any:
            with chainer.using_config("train", False):
                return function(x)

        return Call(self.backend.waiting(infer, self.backend.put(x)), self.backend.mode)

    def _loss(self) -> Callable[[Array, Array], Array]:
        if isinstance(self.network.loss, layers.MeanSquaredError):
            return F.mean_squared_error
        if len(self.network.output_shape) == 1:
            return F.softmax_cross_entropy
        steps, classes = self.network.output_shape
        return lambda z, y: steps * F.softmax_cross_entropy(z.reshape(-1, classes), y.ravel())

    def _optimiser(self) -> chainer.Optimizer:
        rule = self.network.optimiser
        if isinstance(rule, layers.Adam):
            return chainer.optimizers.Adam(rule.rate, rule.beta1, rule.beta2, rule.epsilon)
        if rule.momentum:
            return chainer.optimizers.MomentumSGD(rule.rate, rule.momentum)
        return chainer.optimizers.SGD(rule.rate)


build = ChainerModel
