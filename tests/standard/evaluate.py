"""Runs in a framework's environment: evaluates the driver's calls, in one process.

Usage: evaluate.py JOB RESULTS. Both are pickles of built-in types, which any NumPy can read.
"""

import importlib
import pickle
import re
import sys
import warnings

import numpy as np

from benchgrid.model.cells import Case, Target
from benchgrid.model.errors import Unsupported, describe


def packed(array):
    return array.dtype.name, array.shape, array.tobytes()


def unpacked(dtype, shape, data):
    return np.frombuffer(data, dtype).reshape(shape).copy()


def leaves(result):
    is_several = isinstance(result, (tuple, list))
    return [leaf for one in result for leaf in leaves(one)] if is_several else [result]


def together(backend, calls):
    """The calls as one workload, so that a compiler starts only once."""
    names, inputs, codes = [], [], []
    for number, (code, arrays) in enumerate(calls):
        names += [f"x{place}_{number}" for place in range(len(arrays))]
        inputs += [unpacked(*array) for array in arrays]
        codes.append(re.sub(r"\bx\d+\b", rf"\g<0>_{number}", code))
    function = eval(f"lambda xp, {', '.join(names)}: (({'), ('.join(codes)}),)")
    results = backend.prepare(Case("calls", {}), function, inputs).run()
    return [[packed(np.asarray(backend.fetch(x))) for x in leaves(one)] for one in results]


def alone(backend, call):
    backend.reset()
    while True:
        try:
            return backend.mode, together(backend, [call])[0]
        except Unsupported:
            raise
        except Exception as error:
            if backend.fall_back(error) is None:
                raise


def outcomes(backend, calls):
    """For each call, (mode, arrays) or (what went wrong, its description)."""
    try:
        if len(calls) == 1:
            return [alone(backend, calls[0])]
        backend.reset()
        return [(backend.mode, arrays) for arrays in together(backend, calls)]
    except Exception as error:
        if len(calls) == 1:
            return [("unsupported" if isinstance(error, Unsupported) else "error", describe(error))]
    half = len(calls) // 2
    return outcomes(backend, calls[:half]) + outcomes(backend, calls[half:])


def main(job_file, results_file):
    warnings.simplefilter("ignore")
    with open(job_file, "rb") as file:
        source, class_name, target, set_up, batches = pickle.load(file)
    backend = getattr(importlib.import_module(source), class_name)(Target(*target))
    backend.start()
    exec(set_up, {"backend": backend})
    results = [one for batch in batches for one in outcomes(backend, batch)]
    with open(results_file, "wb") as file:
        pickle.dump(results, file, 4)


if __name__ == "__main__":
    main(*sys.argv[1:])
