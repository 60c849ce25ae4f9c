"""A network in hybridized Gluon blocks, trained by a gluon.Trainer."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

import mxnet as mx
import numpy as np
from mxnet import autograd, gluon, nd

from benchgrid import layers
from benchgrid.backends.base import Call
from benchgrid.backends.model import Labelled, Model
from benchgrid.backends.mxnet import Mxnet
from benchgrid.backends.mxnet.blocks import Builder, Composed
from benchgrid.namespace import Array
from benchgrid.workloads.network_layers import Weight, walk

MODE = "graph"


def _hybridized(block: gluon.HybridBlock, **options: Any) -> gluon.HybridBlock:
    block.hybridize(static_alloc=True, static_shape=True, **options)
    return block


class MxnetModel(Model):
    adds_epsilon_first = True

    def __init__(
        self, backend: Mxnet, network: layers.Network, weights: Mapping[str, np.ndarray], batch: int
    ) -> None:
        mx.set_np_shape(False)  # Gluon's blocks take 0 for an unknown size
        self.backend, self.network, self.initial, self.batch = backend, network, weights, batch
        builder = Builder(batch, backend.target)
        self.net, self.parameters = _hybridized(builder.chain(network.layers)), builder.parameters
        self.net.cast(backend.target.storage_dtype)
        self.net.initialize(mx.init.Zero(), backend.context)
        self.trained = [p for p in self.net.collect_params().values() if p.grad_req != "null"]
        self.loss = _hybridized(self._loss())
        self.trainer = gluon.Trainer(self.trained, self._optimiser(), kvstore=None)
        self.restore()

    def parameter_count(self) -> int:
        return sum(parameter.data().size for parameter in self.trained)

    def any_weight(self) -> Array:
        # Not a vector, since Gluon keeps batch norm in float32 under float16.
        return max(self.trained, key=lambda parameter: len(parameter.shape)).data()

    def weight(self, weight: Weight) -> np.ndarray:
        return self.parameters[weight.name].data().asnumpy()

    def gradient(self, weight: Weight) -> np.ndarray | None:
        return self.parameters[weight.name].grad().asnumpy()

    def restore(self) -> None:
        for name, parameter in self.parameters.items():
            parameter.data()[:] = self.initial[name]
        # Gluon offers no reset, and a new Trainer would allocate its state in a timed call.
        for state in self.trainer._updaters[0].states.values():
            for array in state if isinstance(state, tuple) else [state]:
                if array is not None:
                    nd.zeros_like(array, out=array)
        self.trainer._optimizer._index_update_count.clear()
        nd.waitall()

    def forward(self, x: np.ndarray) -> Call:
        target = self.backend.target
        # oneDNN's pass fuses layers for inference, but mixes up the weights of a Sum's branches.
        has_sum = any(isinstance(layer, layers.Sum) for layer in walk(self.network.layers))
        if (target.device, target.dtype) == ("cpu", "float32") and not has_sum:
            _hybridized(self.net, backend="MKLDNN")
        return Call(self.backend.waiting(self.net, self._put(x)), MODE)

    def translate(self, x: np.ndarray) -> Call:
        start, advance = map(_hybridized, self.net[0].translation_blocks())
        steps = self.network.translator.source_steps

        def run(source: Array) -> tuple[Array, Array]:
            ids, h, c = start(source)
            chosen = []
            for _ in range(steps):
                ids, h, c, logits = advance(ids, h, c)
                chosen.append(ids)
            return nd.concat(*chosen, dim=0).T, logits[0]

        return Call(self.backend.waiting(run, self._put(x)), MODE)

    def train_step(self, x: np.ndarray, y: np.ndarray) -> Call:
        # Given several results, the backend waits for the whole engine, and so for the update.
        return Call(self.backend.waiting(self._step, self._put(x), self._put(y)), MODE)

    def backward(self, x: np.ndarray, output_gradient: np.ndarray) -> Call:
        inputs, start = self._put(x), self._put(output_gradient)
        gradients = [parameter.grad() for parameter in self.trained]
        outputs = []

        def record() -> None:
            with autograd.record():
                outputs.append(self.net(inputs))
            nd.waitall()

        def pull_back() -> list[Array]:
            outputs.pop().backward(start)
            return gradients

        return Call(self.backend.waiting(pull_back), MODE, setup=record)

    def epoch(self, training: Labelled, held_out: Labelled | None) -> Call:
        batches, held_out_batches = self._loader(training), held_out and self._loader(held_out)

        def run() -> tuple[float, float | None]:
            # Summed on the device, since reading each loss would stall the engine.
            losses = (self._step(x, y)[0].astype("float64") for x, y in self._on_device(batches))
            loss = sum(losses).asscalar() / len(batches)  # type: ignore[union-attr]
            if not held_out_batches:
                return float(loss), None
            accuracy = mx.metric.Accuracy(axis=-1)
            for x, y in self._on_device(held_out_batches):
                accuracy.update([y], [self.net(x)])
            return float(loss), float(accuracy.get()[1])

        return Call(self.backend.waiting(run), MODE)

    def _step(self, x: Array, y: Array) -> tuple[Array, Array]:
        with autograd.record():
            outputs = self.net(x)
            loss = self.loss(outputs, y)
        loss.backward()
        self.trainer.step(1)
        return loss, outputs

    def _loss(self) -> gluon.HybridBlock:
        # Gluon's losses give each example's mean over its other axes.
        if isinstance(self.network.loss, layers.MeanSquaredError):
            each = gluon.loss.L2Loss(weight=2)
        else:
            *steps, _ = self.network.output_shape
            each = gluon.loss.SoftmaxCrossEntropyLoss(weight=steps[0] if steps else None)
        return Composed(lambda F, outputs, y: F.mean(each(outputs, y)), each)

    def _optimiser(self) -> mx.optimizer.Optimizer:
        rule = self.network.optimiser
        if isinstance(rule, layers.Adam):
            return mx.optimizer.Adam(rule.rate, rule.beta1, rule.beta2, rule.epsilon)
        return mx.optimizer.SGD(rule.momentum, learning_rate=rule.rate)

    def _put(self, array: np.ndarray) -> Array:
        on_device = self.backend.put(array).as_nd_ndarray()
        on_device.wait_to_read()
        return on_device

    def _loader(self, examples: Labelled) -> gluon.data.DataLoader:
        dataset = gluon.data.ArrayDataset(*map(self.backend.cast, examples))
        return gluon.data.DataLoader(dataset, self.batch)

    def _on_device(self, loader: gluon.data.DataLoader) -> Iterator[list[Array]]:
        return ([one.as_in_context(self.backend.context) for one in batch] for batch in loader)


build = MxnetModel
