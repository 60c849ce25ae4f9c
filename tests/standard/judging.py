"""Holds a backend's results against those of array-api-strict."""

import functools
import os
import pickle
import re
from itertools import chain
from pathlib import Path

import array_api_strict
import numpy as np

from benchgrid.backends.catalog import all_backends
from benchgrid.model.locations import PACKAGE
from benchgrid.namespace.standard import VERSION
from tests.standard import evaluate
from tests.standard.cases import draw_calls
from tests.support import environment_folder, run_command

# The shape of their result depends on the data.
DATA_DEPENDENT = re.compile(r"nonzero\(x\d\)$|unique_|repeat\(x0, x1|^x0\[x1\]$")


class _Plainly:
    """`xp.at` by its definition, one entry at a time."""

    asarray, zeros, int32 = staticmethod(np.array), staticmethod(np.zeros), np.int32

    def at(self, x):
        self.x = x.copy()
        return self

    def __getitem__(self, index):
        self.places = np.arange(self.x.size).reshape(self.x.shape)[index]
        return self

    def __getattr__(self, method):
        combine = {"set": lambda old, new: new, "add": np.add, "multiply": np.multiply}[method]

        def update(value):
            for place, new in np.broadcast(self.places, value):
                self.x.flat[place] = combine(self.x.flat[place], new)
            return self.x

        return update


def _expected(call, dtype):
    xp = _Plainly() if call.name == "at" else array_api_strict
    names = {f"x{place}": xp.asarray(array) for place, array in enumerate(call.arrays)}
    with array_api_strict.ArrayAPIStrictFlags(api_version=VERSION), np.errstate(all="ignore"):
        results = evaluate.leaves(eval(call.code, {"xp": xp, **names}))
    arrays = [np.from_dlpack(one) for one in results]
    # The default precision is the run's.
    narrow = {"float64": "float32", "complex128": "complex64"} if dtype == "float32" else {}
    return [one.astype(narrow.get(one.dtype.name, one.dtype)) for one in arrays]


@functools.cache
def calls_and_answers(dtype, rounds):
    return [(call, _expected(call, dtype)) for call in draw_calls(dtype, rounds)]


def _difference(got, right, has_long_integers):
    if len(got) != len(right):
        return f"{len(got)} arrays, not {len(right)}"
    for one, wanted in zip(got, right):
        allowed = [wanted.dtype.name]
        if not has_long_integers:
            allowed.append(allowed[0].replace("int64", "int32"))
        if one.dtype.name not in allowed or one.shape != wanted.shape:
            return f"{one.dtype}{one.shape}, not {wanted.dtype}{wanted.shape}"
        bound = 200 * np.finfo(wanted.dtype).eps if wanted.dtype.kind in "fc" else 0
        scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        if not np.allclose(one, wanted, bound, bound * scale / 10, equal_nan=True):
            return f"{one.ravel()[:10]}, not {wanted.ravel()[:10]}"
    return None


def judge(name, dtype, chosen, folder, batch=1, recipe=None, set_up="", device="cpu", path=()):
    """For each of the `chosen` calls: the call, and its mode or else its status and reason."""
    spec = all_backends()[name]
    is_alone = [bool(DATA_DEPENDENT.search(call.code)) for call, _ in chosen]
    grouped = [one for one, alone in zip(chosen, is_alone) if not alone]
    batches = [grouped[start : start + batch] for start in range(0, len(grouped), batch)]
    batches += [[one] for one, alone in zip(chosen, is_alone) if alone]
    sent = [[(c.code, [*map(evaluate.packed, c.arrays)]) for c, _ in one] for one in batches]
    job, results = Path(folder, "job.pickle"), Path(folder, "results.pickle")
    job.write_bytes(pickle.dumps((spec.source, spec.class_name, (device, dtype), set_up, sent), 4))
    python = environment_folder(recipe or spec.recipes["cpu"]) / "bin" / "python"
    variables = {key: value.format(threads=1) for key, value in spec.variables.items()}
    variables["PYTHONPATH"] = os.pathsep.join(map(str, [PACKAGE.parent, *path]))
    variables["OMP_NUM_THREADS"] = "1"
    run_command([python, evaluate.__file__, job, results], env={**os.environ, **variables})
    has_long_integers = not (name == "jax" and dtype == "float32")
    outcomes = pickle.loads(results.read_bytes())
    for (call, right), (mode, got) in zip(chain(*batches), outcomes, strict=True):
        if isinstance(got, str):
            yield call, mode, got
            continue
        difference = _difference([evaluate.unpacked(*x) for x in got], right, has_long_integers)
        yield call, "wrong" if difference else mode, difference
