"""Suites for asv, through the real asv_runner."""

import pytest

from tests.kinds.suite.suites import Raced

pytestmark = pytest.mark.quick
FILES = {
    "asv/asv.conf.json": """
        {   // A comment, and a URL that is none.
            "version": 1, "project_url": "https://example.invalid", /* another */
            "benchmark_dir": "suite", "matrix": {"env": {"MODE": ["fast", "slow"]}},
        }
    """,
    "asv/suite/__init__.py": "",
    "asv/suite/broken.py": "import absent_package",
    "asv/suite/inner/__init__.py": "",
    "asv/suite/inner/all.py": """
        import os, sys, time
        from asv_runner.benchmarks.mark import SkipNotImplemented, skip_for_params

        class Fresh:
            params = [[1, 2], ["a"]]
            param_names = ["n", "word"]

            def setup(self, n, word):
                if n == 2:
                    raise NotImplementedError
                assert not hasattr(self, "items")
                self.items = [word]
                time.sleep(0.004)

            def teardown(self, n, word):
                vars(self).clear()

            def time_pop(self, n, word):
                self.items.pop()

        class Cached:
            params = [1, 2]

            def setup_cache(self):
                with open("made", "a") as file:
                    file.write("x")
                return {"size": 40}

            def track_size(self, cache, n):
                return cache["size"] + n + 100 * os.path.getsize("made")

            track_size.unit = "apples"

        class BrokenCache:
            def setup_cache(self):
                raise OSError("no data")

            def time_it(self):
                pass

        def time_quick():
            assert os.environ["MODE"] == "fast"

        def time_numbered():
            time.sleep(0.001)

        time_numbered.number = 3

        class Cold:
            # By its own clock, a call takes twice as long in a newly compiled loop.
            number, now, loop = 1, 0.0, None

            def timer(self):
                return self.now

            def time_call(self):
                loop = sys._getframe(1).f_code
                self.now += 1e-5 if loop is self.loop else 2e-5
                self.loop = loop

        def timeraw_sleep():
            return "time.sleep(0.002)", "import sys, time; assert 'numpy' not in sys.modules"

        def mem_list():
            return [0] * 10_000

        def peakmem_little():
            pass

        def peakmem_much():
            return b"x" * 2**26

        def track_nothing():
            return float("nan")

        def time_wrong():
            assert 1 == 2, "so wrong"

        def time_hangs():
            time.sleep(60)

        time_hangs.timeout = 0.5

        def time_skips_itself():
            raise SkipNotImplemented("not here")

        @skip_for_params([(1,)])
        def time_skipped(n):
            pass

        time_skipped.params = [1]
    """,
}


@pytest.fixture(scope="module")
def raced(tmp_path_factory):
    found = Raced(tmp_path_factory.mktemp("asv"), FILES, "asv")
    found.outcomes = {k.removeprefix("inner.all."): v for k, v in found.outcomes.items()}
    return found


def test_cases_have_asvs_names_and_a_broken_module_spoils_no_other(raced):
    case = raced.cases["inner.all.Fresh.time_pop(1, 'a')"]
    assert (case.file, case.params) == ("asv/suite/inner/all.py", {"n": 1, "word": "a"})
    assert "--requires" in raced.listing.errors["asv/suite/broken.py"]


def test_each_call_gets_a_fresh_setup_which_is_not_timed(raced):
    outcome = raced.ok("Fresh.time_pop(1, 'a')")
    assert len(outcome.samples) > 1
    assert min(outcome.samples) < 0.001


def test_quick_calls_are_batched_unless_a_number_is_given(raced):
    assert raced.ok("time_quick").calls_per_sample > 10
    numbered = raced.ok("time_numbered")
    assert numbered.calls_per_sample == 3
    assert 0.001 <= min(numbered.samples) < 0.003


def test_timeraw_leaves_out_the_start_of_its_python(raced):
    assert 0.002 <= min(raced.ok("timeraw_sleep").samples) < 0.015


def test_setup_cache_runs_once_and_its_files_are_at_hand(raced):
    assert [raced.ok(f"Cached.track_size({n})").value for n in (1, 2)] == [141, 142]
    assert raced.cases["inner.all.Cached.track_size(1)"].unit == "apples"


def test_memory_is_reported_in_bytes(raced):
    assert raced.ok("mem_list").value == pytest.approx(80_000, rel=0.01)
    gap = raced.ok("peakmem_much").value - raced.ok("peakmem_little").value
    assert gap == pytest.approx(2**26, rel=0.1)


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("time_wrong", "wrong", "so wrong"),
        ("time_hangs", "timeout", "0.5 s"),
        ("BrokenCache.time_it", "unavailable", "no data"),
        ("Fresh.time_pop(2, 'a')", "unsupported", "skipped"),
        ("time_skips_itself", "unsupported", "not here"),
        ("time_skipped(1)", "unsupported", "skipped"),
        ("track_nothing", "unsupported", "nan"),
    ],
)
def test_a_case_that_has_no_result(raced, name, status, words):
    assert raced.status(name) == status
    assert words in raced.outcomes[name].reason


def test_the_samples_that_count_do_not_follow_a_compilation(raced):
    assert raced.outcomes["Cold.time_call"].median_s == pytest.approx(1e-5)
