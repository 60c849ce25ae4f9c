"""A network in torch.nn, trained by torch.optim."""

from __future__ import annotations

from typing import Any, Callable, Mapping

import numpy as np
import torch

# Optimisers import this when they are first used. Here it costs its seconds once, before the fork.
import torch._dynamo
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

from benchgrid import layers
from benchgrid.backends.base import Call
from benchgrid.backends.model import Labelled, Model
from benchgrid.backends.pytorch import Pytorch
from benchgrid.backends.pytorch.modules import Builder
from benchgrid.model.errors import Unsupported
from benchgrid.namespace import Array
from benchgrid.workloads.network_layers import Weight, walk


class PytorchModel(Model):
    def __init__(
        self,
        backend: Pytorch,
        network: layers.Network,
        weights: Mapping[str, np.ndarray],
        batch: int,
    ) -> None:
        self.backend, self.network, self.initial, self.batch = backend, network, weights, batch
        kinds = {type(layer) for layer in walk(network.layers)}
        if layers.Lrn in kinds and backend.dtype.itemsize == 2 and not backend.on_gpu:
            raise Unsupported("PyTorch's LRN has no half-precision kernel on the CPU")
        # torch.compile leaves nn.LSTM, and the module that calls it, to run eagerly.
        is_mixed = backend.mode == "jit" and layers.Lstm in kinds
        self.mode = f"{backend.mode}+eager" if is_mixed else backend.mode
        builder = Builder()
        with torch.device("meta"):  # no random weights, which would only be overwritten
            self.module = builder.chain(network.layers).to(backend.dtype)
        self.module.to_empty(device=backend.device).to(memory_format=self._image_layout())
        self.tensors = {name: getattr(*place) for name, place in builder.places.items()}
        for name, parameter in self.module.named_parameters():
            if ".bias_hh_" in name:  # a second bias would learn twice as fast
                parameter.requires_grad_(False).zero_()
        self.trained = [one for one in self.module.parameters() if one.requires_grad]
        self.optimiser = self._optimiser()
        self.loss = self._loss()
        self.restore()

    def parameter_count(self) -> int:
        return sum(one.numel() for one in self.module.parameters() if one.requires_grad)

    def any_weight(self) -> Array:
        return self.trained[-1]

    def weight(self, weight: Weight) -> np.ndarray:
        return self.backend.fetch(self.tensors[weight.name])

    def gradient(self, weight: Weight) -> np.ndarray | None:
        gradient = self.tensors[weight.name].grad
        return None if gradient is None else self.backend.fetch(gradient)

    def restore(self) -> None:
        with torch.no_grad():
            for name, tensor in self.tensors.items():
                tensor.copy_(torch.from_numpy(self.initial[name]))
            for state in self.optimiser.state.values():
                for tensor in state.values():
                    tensor.zero_()
        self.backend.wait(None)

    def forward(self, x: np.ndarray) -> Call:
        return self._inference(self.module, x)

    def translate(self, x: np.ndarray) -> Call:
        return self._inference(self.module[0].translate, x)

    def train_step(self, x: np.ndarray, y: np.ndarray) -> Call:
        return Call(self.backend.waiting(self._step(), *self._put_batch(x, y)), self.mode)

    def backward(self, x: np.ndarray, output_gradient: np.ndarray) -> Call:
        forward = self.backend.waiting(self.backend.compile(self.module), self._put_inputs(x))
        start, outputs = self.backend.put(output_gradient), []

        def record() -> None:
            self.module.zero_grad()
            outputs.append(forward())

        def pull_back() -> list[Array]:
            outputs.pop().backward(start)
            return [parameter.grad for parameter in self.trained]

        return Call(self.backend.waiting(pull_back), self.mode, setup=record)

    def epoch(self, training: Labelled, held_out: Labelled | None) -> Call:
        step, predict = self._step(), self.backend.compile(self.module)
        batches, held_out_batches = self._loader(training), held_out and self._loader(held_out)

        def run() -> tuple[float, float | None]:
            self.module.train()
            losses = [step(*self._to_device(*batch))[0].detach() for batch in batches]
            loss = torch.stack(losses).cpu().double().mean().item()
            if not held_out_batches:
                return loss, None
            self.module.eval()
            with torch.inference_mode():
                on_device = (self._to_device(*batch) for batch in held_out_batches)
                hits = [predict(x).argmax(-1) == y for x, y in on_device]
                return loss, torch.cat(hits).cpu().double().mean().item()

        return Call(self.backend.waiting(run), self.mode)

    def _inference(self, function: Callable[..., Any], x: np.ndarray) -> Call:
        self.module.eval()
        compiled = self.backend.compile(function)

        def infer(x: Array) -> Any:
            with torch.inference_mode():
                return compiled(x)

        return Call(self.backend.waiting(infer, self._put_inputs(x)), self.mode)

    def _step(self) -> Callable[[Array, Array], tuple[Array, Array]]:
        module, loss_of, optimiser = self.backend.compile(self.module), self.loss, self.optimiser

        def step(x: Array, y: Array) -> tuple[Array, Array]:
            optimiser.zero_grad()
            outputs = module(x)
            loss = loss_of(outputs, y)
            loss.backward()
            optimiser.step()
            return loss, outputs

        return step

    def _loss(self) -> Callable[[Array, Array], Array]:
        if isinstance(self.network.loss, layers.MeanSquaredError):
            return functional.mse_loss
        if len(self.network.output_shape) == 1:
            return functional.cross_entropy
        steps = self.network.output_shape[0]
        return lambda logits, y: steps * functional.cross_entropy(logits.flatten(0, 1), y.flatten())

    def _optimiser(self) -> torch.optim.Optimizer:
        rule = self.network.optimiser
        if isinstance(rule, layers.Adam):
            betas = (rule.beta1, rule.beta2)
            return torch.optim.Adam(self.trained, rule.rate, betas, rule.epsilon, fused=True)
        return torch.optim.SGD(self.trained, rule.rate, rule.momentum, fused=True)

    def _image_layout(self) -> Any:
        # oneDNN and tensor cores work channels last; cuDNN's float32 and float64 kernels do not.
        device, dtype = self.backend.target.device, self.backend.target.dtype
        is_plain = device == "mps" or (device == "gpu" and dtype in ("float32", "float64"))
        return torch.contiguous_format if is_plain else torch.channels_last

    def _put_batch(self, x: np.ndarray, y: np.ndarray) -> tuple[Array, Array]:
        return self._put_inputs(x), self.backend.put(_wide(y))

    def _put_inputs(self, x: np.ndarray) -> Array:
        return self._laid_out(self.backend.put(_wide(x)))

    def _laid_out(self, x: Array) -> Array:
        return x.contiguous(memory_format=self._image_layout()) if x.ndim == 4 else x

    def _loader(self, examples: Labelled) -> DataLoader:
        return DataLoader(
            TensorDataset(*map(self.backend.on_host, map(_wide, examples))), self.batch
        )

    def _to_device(self, x: Array, y: Array) -> tuple[Array, Array]:
        return self._laid_out(x.to(self.backend.device)), y.to(self.backend.device)


def _wide(array: np.ndarray) -> np.ndarray:
    """PyTorch's losses take labels in int64 alone."""
    return array.astype(np.int64) if array.dtype.kind == "i" else array


build = PytorchModel
