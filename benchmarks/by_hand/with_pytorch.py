from __future__ import annotations

import math
from typing import Any, Callable

import torch
from torch import nn
from torch.nn import functional as F

Timed = Callable[[], Any]


def compiled(environment: str, function: Any) -> Any:
    return torch.compile(function, dynamic=False) if environment == "pytorch-compile" else function


def activation(environment: str) -> Timed:
    x, tanh = torch.randn(8, 8), compiled(environment, lambda x: torch.tanh(x))
    return lambda: tanh(x)


def matmul(environment: str) -> Timed:
    a, b = torch.rand(1024, 1024) - 0.5, torch.rand(1024, 1024) - 0.5
    product = compiled(environment, lambda a, b: a @ b)
    return lambda: product(a, b)


def garch(environment: str) -> Timed:
    returns, parameters = 0.01 * torch.randn(251), [torch.tensor(p) for p in (1e-5, 0.09, 0.89)]

    def advance(variance: Any, squares: Any, omega: Any, alpha: Any, beta: Any) -> Any:
        variances = []
        for square in squares:
            variances.append(variance)
            variance = omega + alpha * square + beta * variance
        return variance, torch.stack(variances)

    # The compiler unrolls a loop, and would take minutes over a long one.
    advance, chunk = compiled(environment, advance), 251 if environment == "pytorch" else 16

    def likelihood(y: Any) -> Any:
        squares = y * y
        variance, parts = squares.mean(), []
        for part in squares.split(chunk):
            variance, variances = advance(variance, part, *parameters)
            parts.append(variances)
        h = torch.cat(parts)
        return -0.5 * ((len(y) - 1) * math.log(2 * math.pi) + (h.log() + squares / h).sum())

    return lambda: likelihood(returns)


def training(environment: str, model: Any, loss: Any, x: Any, y: Any, **sgd: float) -> Timed:
    optimiser = torch.optim.SGD(
        [p for p in model.parameters() if p.requires_grad], fused=True, **sgd
    )
    model = compiled(environment, model)

    def step() -> None:
        optimiser.zero_grad()
        loss(model(x), y).backward()
        optimiser.step()

    return step


def mnist_mlp(environment: str) -> Timed:
    model = nn.Sequential(
        nn.Linear(784, 100), nn.ReLU(), nn.Linear(100, 100), nn.ReLU(), nn.Linear(100, 10)
    )
    x, y = torch.rand(100, 784), torch.randint(10, (100,))
    return training(environment, model, F.cross_entropy, x, y, lr=0.01, momentum=0.9)


class LastOutput(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(32, 32, batch_first=True)
        self.lstm.bias_hh_l0.requires_grad_(False)

    def forward(self, x: Any) -> Any:
        return self.lstm(x)[1][0][-1]


def lstm(environment: str) -> Timed:
    x, y = torch.randn(16, 20, 32), torch.eye(32)[:16]
    return training(environment, LastOutput(), F.mse_loss, x, y, lr=0.01)


def unit(inputs: int, filters: int, kernel: int, stride: int = 1) -> Any:
    conv = nn.Conv2d(inputs, filters, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(nn.BatchNorm2d(inputs, 1e-3), nn.ReLU(inplace=True), conv)


class Block(nn.Module):
    def __init__(self, inputs: int, filters: int) -> None:
        super().__init__()
        stride = filters // inputs
        self.skip = unit(inputs, filters, 1, 2) if stride == 2 else nn.Identity()
        self.body = nn.Sequential(unit(inputs, filters, 3, stride), unit(filters, filters, 3))

    def forward(self, x: Any) -> Any:
        return self.skip(x) + self.body(x)


def resnet(environment: str) -> Timed:
    widths = [16] * 4 + [32] * 4 + [64] * 4
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3, 1, 1, bias=False),
        *map(Block, widths, widths[1:]),
        *(nn.BatchNorm2d(64, 1e-3), nn.ReLU(), nn.AvgPool2d(8), nn.Flatten(), nn.Linear(64, 10)),
    ).to(memory_format=torch.channels_last)
    x = torch.randn(4, 3, 32, 32).contiguous(memory_format=torch.channels_last)
    return training(environment, model, F.cross_entropy, x, torch.arange(4), lr=0.01, momentum=0.9)
