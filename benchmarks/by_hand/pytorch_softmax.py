"""Usage: python pytorch_softmax.py HIDDEN WORDS BATCH CUTOFF...

Prints the seconds of a training step with a full softmax, and with PyTorch's adaptive layer.
"""

from __future__ import annotations

import json
import sys
import timeit
from typing import Any, Callable

import torch
from torch import nn

hidden, words, batch, *cutoffs = map(int, sys.argv[1:])
mass = (1 / torch.arange(1, words + 1, dtype=torch.float64)).cumsum(0)
labels = torch.searchsorted(mass / mass[-1], (torch.arange(batch) + 0.5) / batch)
x = torch.randn(batch, hidden)
# A whole model's activations would have had this effect: glibc now reuses blocks of up to 32 MiB.
torch.empty(2**25 - 2**16, dtype=torch.uint8)


def training(layer: Any, loss: Callable[[], Any]) -> Callable[[], None]:
    optimiser = torch.optim.SGD(layer.parameters(), 0.01)

    def step() -> None:
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()

    return step


def seconds_per_call(call: Callable[[], None]) -> float:
    timer = timeit.Timer(call)
    timer.timeit(3)
    calls, seconds = timer.autorange()
    return seconds / calls


full = nn.Linear(hidden, words, bias=False)
adaptive = nn.AdaptiveLogSoftmaxWithLoss(hidden, words, cutoffs, div_value=4.0)
steps = [
    training(full, lambda: nn.functional.cross_entropy(full(x), labels)),
    training(adaptive, lambda: adaptive(x, labels).loss),
]
print(json.dumps([seconds_per_call(step) for step in steps]))
