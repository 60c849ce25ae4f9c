"""A worker for an asv suite. asv_runner finds, sets up and times each benchmark, as for asv."""

from __future__ import annotations

import ast
import functools
import importlib
import inspect
import itertools
import math
import os
import pickle
import pkgutil
import time
import types
from pathlib import Path
from typing import Any, Iterator

from asv_runner._aux import update_sys_path
from asv_runner.benchmarks.mark import SkipNotImplemented
from asv_runner.discovery import disc_benchmarks, get_benchmark_from_name

from benchgrid import laying
from benchgrid.backends.base import Call
from benchgrid.kinds.suite.listing import Listed
from benchgrid.kinds.suite.scripts import Counted, Script, pace
from benchgrid.kinds.suite.service import SuiteService, in_copy
from benchgrid.model.cells import Case
from benchgrid.model.errors import Unavailable, Unsupported
from benchgrid.model.files import atomically, digest
from benchgrid.worker.serving import Orders
from benchgrid.worker.timing import SAMPLE_S

_CACHE, _FAILURE = "cache.pickle", "failure.txt"
# A sample this long needs no warming up, and one this much longer is taken only once a round.
_WARM_S, _LONG_S = 0.05, 2.0


class AsvService(SuiteService):
    def __init__(self, root: str, caches: str, timeout_s: float, **suite: Any) -> None:
        """`root` is asv's `benchmark_dir`. `caches` keeps what `setup_cache` makes."""
        super().__init__(**suite)
        self._root, self._caches, self._timeout_s = self.tree / root, Path(caches), timeout_s

    def is_own(self, file: str) -> bool:
        is_within = self._root != self.tree and self._root in Path(file).parents
        return is_within or super().is_own(file)

    def settle(self, orders: Orders) -> None:
        super().settle(orders)
        update_sys_path(str(self._root))
        self._import(self._root.name, self._root)

    def _import(self, name: str, place: Path) -> None:
        wanted = self.files or [self.path]
        if not any(place == one or place in one.parents or one in place.parents for one in wanted):
            return
        try:
            module = importlib.import_module(name)
        except (Exception, SystemExit) as error:
            self.errors[self.relative(place)] = self.explained(error)
            return
        for _, inner, is_package in pkgutil.iter_modules(getattr(module, "__path__", [])):
            self._import(f"{name}.{inner}", place / (inner if is_package else f"{inner}.py"))

    def cases(self) -> Iterator[Listed]:
        for benchmark in disc_benchmarks(str(self._root), ignore_import_errors=True):
            # The last source of its attributes is the module in which it was found.
            file = Path(inspect.getfile(benchmark._attr_sources[-1]))
            if file != self.path and self.path not in file.parents:
                continue
            unit = None if _is_timed(benchmark) else str(benchmark.unit)
            for name, values in _combinations(benchmark).items():
                yield Listed(
                    f"{self.relative(file)}::{name}",
                    self.relative(file),
                    benchmark.name,
                    dict(zip(benchmark.param_names, map(_plain, values))),
                    ", ".join(values),
                    timeout_s=float(benchmark.timeout or self._timeout_s),
                    unit=unit,
                )

    def preload(self, case: Case, source: str, kind: str) -> None:
        """As in asv, `setup_cache` runs once for a revision, in a process and folder of its own."""
        benchmark = self._benchmark(source)
        folder = self._cache_folder(benchmark)
        if folder is None or (folder / _CACHE).exists() or (folder / _FAILURE).exists():
            return
        folder.mkdir(parents=True, exist_ok=True)
        timeout_s = benchmark.setup_cache_timeout or benchmark.timeout or self._timeout_s
        try:
            failure = in_copy(lambda: self._make_cache(benchmark, folder), timeout_s)
        except ChildProcessError as error:
            failure = str(error)
        if failure:
            (folder / _FAILURE).write_text(failure, encoding="utf-8")

    def _make_cache(self, benchmark: Any, folder: Path) -> str | None:
        """Returns why it failed, if it did."""
        os.chdir(folder)
        try:
            content = pickle.dumps(benchmark.do_setup_cache())
        except Exception as error:
            return self.explained(error)
        with atomically(folder / _CACHE) as partial:
            partial.write_bytes(content)
        return None

    def _cache_folder(self, benchmark: Any) -> Path | None:
        key = benchmark.setup_cache_key
        return key and self._caches / digest(os.environ.get(laying.LAYER), str(self._root), key)

    def _benchmark(self, source: str) -> Any:
        file, _, name = source.partition("::")
        self.require_loaded(file)
        try:
            return get_benchmark_from_name(str(self._root), name.partition("(")[0])
        except ValueError as error:
            raise Unavailable(str(error)) from error

    def run_case(self, name: str, folder: Path) -> dict[str, Any]:
        benchmark = self._benchmark(name)
        names, wanted = list(_combinations(benchmark)), name.partition("::")[2]
        if wanted not in names:
            raise Unavailable("it has no such parameters")
        cache = self._cache_folder(benchmark)
        if cache and (cache / _FAILURE).exists():
            raise Unavailable(f"setup_cache failed: {(cache / _FAILURE).read_text('utf-8')}")
        os.chdir(cache or folder)
        benchmark.set_param_idx(names.index(wanted))
        benchmark.set_cache(pickle.loads(Path(_CACHE).read_bytes()) if cache else None)
        is_skipped = benchmark.do_setup()
        try:
            if is_skipped:
                raise SkipNotImplemented
            self._take_turns(benchmark)
        except SkipNotImplemented as skip:
            raise Unsupported(f"skipped: {skip}".rstrip(": ")) from None
        finally:
            benchmark.do_teardown()
        return {} if _is_timed(benchmark) else {"unit": str(benchmark.unit)}

    def _take_turns(self, benchmark: Any) -> None:
        if not _is_timed(benchmark):
            self.follow(_Reported(benchmark))
            return
        run = functools.partial(benchmark.func, *benchmark._build_params())
        call = Call(run, "eager", benchmark.redo_setup if benchmark._setups else None)
        # The work of `timeraw_` is in another process.
        self.follow(_Timed(benchmark), call if hasattr(benchmark, "timer") else None)


class _Timed(Script):
    """Each sample is asv_runner's, so `number`, `timer` and `setup` mean what they do in asv."""

    def __init__(self, benchmark: Any) -> None:
        # As asv overrides attributes, since each set-up reads them again.
        self._benchmark, self._overrides = benchmark, types.SimpleNamespace()
        benchmark._attr_sources.insert(0, self._overrides)

    def start(self) -> float:
        self._override(min_run_count=1, warmup_time=0, sample_time=0)
        return self._samples(1)[0]

    def warm_up(self, budget_s: float) -> dict[str, Any]:
        if self._wall_s < _WARM_S:
            self._override(warmup_time=budget_s / 3, sample_time=SAMPLE_S)
            self._samples(1)
        self._override(warmup_time=0, number=self._number)
        if self._wall_s < _LONG_S / 4:
            self._samples(1)
        # With its set-up, which can dwarf the call, and which a turn must have room for.
        call_s = self._wall_s / self._number
        return pace(call_s, self._number, turns=1 if self._wall_s > _LONG_S else None)

    def turn(self, warming: int, sampling: int) -> list[float]:
        return self._samples(warming + sampling)

    def _samples(self, count: int) -> list[float]:
        """In one run, since each run compiles a new timer, and the calls after that are cold."""
        self._override(repeat=(count, count, 0.0))
        start = time.perf_counter()
        result = self._benchmark.do_run()
        self._wall_s, self._number = (time.perf_counter() - start) / count, result["number"]
        return result["samples"]

    def _override(self, **attributes: Any) -> None:
        for one in (self._overrides, self._benchmark):
            vars(one).update(attributes)


class _Reported(Counted):
    """`peakmem_`, `mem_` and `track_`, which run once in a process."""

    def __init__(self, benchmark: Any) -> None:
        super().__init__(self._run)
        self._benchmark = benchmark

    def _run(self) -> float:
        start = time.perf_counter()
        value = self._benchmark.do_run()
        seconds = time.perf_counter() - start
        if isinstance(value, dict):  # some return samples, as a timed one does
            value = sum(value["samples"]) / len(value["samples"])
        if value is None or not math.isfinite(value):
            raise SkipNotImplemented(f"it returned {value}")
        self.value = float(value)
        return seconds


def _is_timed(benchmark: Any) -> bool:
    return hasattr(benchmark, "sample_time") and benchmark.type == "time"


def _combinations(benchmark: Any) -> dict[str, tuple[str, ...]]:
    """By asv's name for each. Not by number, since a revision may have other parameters."""
    return {
        f"{benchmark.name}({', '.join(values)})" if values else benchmark.name: values
        for values in itertools.product(*benchmark.params)
    }


def _plain(written: str) -> Any:
    """asv keeps the repr of each parameter."""
    try:
        value = ast.literal_eval(written)
    except (ValueError, SyntaxError):
        return written
    return value if type(value) in (int, float, bool, str) else written
