"""Compares benchgrid's time for a large matrix product with the GPU's own clock.

Run it with the Python of an environment that holds the framework:

    PYTHON benchmarks/cuda_events.py cupy

benchgrid waits after each call and reads the host's clock. The control queues many products with
no wait between them, between two CUDA events. The exit status is 1 if they differ by over 3%.
"""

import argparse
import ctypes
import functools
import os
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "workflow"))

from benchgrid import plugins
from benchgrid.backends.catalog import all_backends
from benchgrid.cells import Case, Target
from benchgrid.errors import Unavailable
from benchgrid.measure import timing
from benchgrid.measure.gpus import other_users, visible_gpus, why_no_gpu
from benchgrid.trials.base import Needs
from benchgrid.workloads.base import find

TOLERANCE = 0.03
QUEUED_CALLS = 20
REPEATS = 5


class EventClock:
    """Through the driver, in the primary context, which every framework shares."""

    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        device, context = ctypes.c_int(), ctypes.c_void_p()
        self.start, self.stop = ctypes.c_void_p(), ctypes.c_void_p()
        self.ask("cuInit", 0)
        self.ask("cuDeviceGet", ctypes.byref(device), 0)
        self.ask("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        self.context = context
        self.ask("cuCtxSetCurrent", context)
        for event in (self.start, self.stop):
            self.ask("cuEventCreate", ctypes.byref(event), 0)

    def ask(self, function, *arguments):
        code = getattr(self.driver, function)(*arguments)
        if code:
            sys.exit(f"{function} failed with CUDA error {code}.")

    def mark(self, event):
        """Once every stream is idle: JAX and TensorFlow compute on streams of their own."""
        self.ask("cuCtxSetCurrent", self.context)
        self.ask("cuCtxSynchronize")
        self.ask("cuEventRecord", event, None)
        self.ask("cuEventSynchronize", event)

    def seconds(self, work):
        self.mark(self.start)
        work()
        self.mark(self.stop)
        milliseconds = ctypes.c_float()
        self.ask("cuEventElapsedTime", ctypes.byref(milliseconds), self.start, self.stop)
        return milliseconds.value / 1000


def compare(backend, clock, n):
    """Seconds for one product: by benchgrid, and by CUDA events."""
    case = Case("matmul", {"n": n})
    workload = find("benchgrid.workloads.matmul", "matmul")
    arguments = (case, workload.function(case), list(workload.inputs(case).values()))
    waited = backend.prepare(*arguments)
    backend.waiting = functools.partial
    queued = backend.prepare(*arguments)

    def queue_many():
        for _ in range(QUEUED_CALLS):
            result = queued.run()
        backend.wait(result)

    def sampled() -> float:
        sampler = timing.Sampler(waited, Needs(), [])
        sampler.warm_up(1.0)
        return statistics.median(sampler.turn(0, 1.0))

    waited.run()
    queue_many()
    # In turns, so that a GPU which slows as it warms up favours neither.
    pairs = [(sampled(), clock.seconds(queue_many)) for _ in range(REPEATS)]
    ours, events = map(statistics.median, zip(*pairs))
    return ours, events / QUEUED_CALLS


def main():
    backends = {name: spec for name, spec in all_backends().items() if "gpu" in spec.recipes}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("backend", choices=backends)
    parser.add_argument("--n", type=int, default=8192, help="the matrices' side (default: 8192)")
    arguments = parser.parse_args()
    if arguments.n < 1:
        parser.error("--n must be positive")
    gpu = next(iter(visible_gpus()), None)
    if gpu is None:
        parser.exit(2, f"There is no GPU: {why_no_gpu()}\n")
    if warning := other_users(gpu):
        print(warning)
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu.uuid
    spec = backends[arguments.backend]
    try:
        backend = getattr(plugins.load(spec.source), spec.class_name)(Target("gpu"))
        backend.start()
    except (ImportError, Unavailable) as error:
        parser.exit(2, f"{spec.name} does not run in this Python: {error}\n")
    ours, events = compare(backend, EventClock(), arguments.n)
    print(
        f"{spec.name} {backend.version()}, {gpu.name}, float32, n = {arguments.n}: benchgrid "
        f"{ours * 1e3:.3f} ms, CUDA events {events * 1e3:.3f} ms ({ours / events - 1:+.1%})"
    )
    return int(abs(ours / events - 1) > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
