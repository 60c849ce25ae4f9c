"""NumPy, with each fault planted in one cell: the matmul of side SIDES[fault]."""

import ctypes
import itertools
import os
import time

import numpy as np

from benchgrid import Backend, Call, Namespace, backend


def half_precision(a, b):
    return (a.astype(np.float16) @ b.astype(np.float16)).astype(np.float32)


def one_wrong_entry(a, b):
    product = a @ b
    product[3, 5] += 0.01
    return product


def exhaust_memory(a, b):
    held = []
    for _ in range(64):
        held.append(np.ones(2**23))
        time.sleep(0.01)


def change_an_input(a, b):
    a *= 1.00003
    return a @ b


def drift(a, b, calls=itertools.count()):  # noqa: B008
    return a @ b * np.float32(1.00003) ** next(calls)


def raise_error(a, b):
    raise ValueError("planted")


FAULTS = {
    "wrong value": one_wrong_entry,
    "half precision": half_precision,
    "wrong shape": lambda a, b: (a @ b).ravel(),
    "wrong dtype": lambda a, b: (a @ b).astype(np.float64),
    "no result": lambda a, b: None,
    "nan": lambda a, b: a @ b * np.float32("nan"),
    "changed input": change_an_input,
    "drift": drift,
    "segfault": lambda a, b: ctypes.string_at(0),
    "exit": lambda a, b: os._exit(0),
    "exception": raise_error,
    "hang": lambda a, b: time.sleep(600),
    "memory exhaustion": exhaust_memory,
    "refused allocation": lambda a, b: np.ones(2**50),
}
SIDES = {name: 21 + 2 * index for index, name in enumerate(FAULTS)}


@backend("faulty")
class Faulty(Backend):
    xp = Namespace(np)

    def version(self):
        return "0"

    def prepare(self, case, function, inputs):
        fault = next((FAULTS[name] for name in SIDES if SIDES[name] == case.params["n"]), np.matmul)
        a, b = map(self.put, inputs)
        return Call(lambda: fault(a, b), "eager")


@backend("faulty-in-one-process")
class FaultyInOneProcess(Faulty):
    survives_fork = False


@backend("sound")
class Sound(Faulty):
    prepare = Backend.prepare


@backend("absent")
class Absent(Backend):
    def __init__(self, target):
        import no_such_framework  # noqa: F401
