"""Which of the caller's variables identify a result."""

import os
import sys

import pytest

from benchgrid.plan.ambient import ambient_variables
from benchgrid.plan.config import load_config
from benchgrid.plan.installations import Site, find_environments
from benchgrid.plan.plan import make_plan

pytestmark = pytest.mark.quick
FOR_PYTHON = [
    *("PYTHONMALLOC", "PYTHONOPTIMIZE", "PYTHON_JIT", "PYTHON_GIL", "MALLOC_ARENA_MAX"),
    *("MALLOC_TOP_PAD_", "GLIBC_TUNABLES", "LD_PRELOAD"),
]
FOR_NUMPY = [
    *("OPENBLAS_CORETYPE", "MKL_DYNAMIC", "OMP_SCHEDULE", "KMP_BLOCKTIME"),
    *("NUMPY_MADVISE_HUGEPAGE", "LD_LIBRARY_PATH"),
]
FOR_FRAMEWORKS = [
    *("NUMBA_OPT", "XLA_FLAGS", "JAX_ENABLE_X64", "TF_ENABLE_ONEDNN_OPTS"),
    *("TORCHINDUCTOR_MAX_AUTOTUNE", "PYTORCH_CUDA_ALLOC_CONF", "MXNET_ENGINE_TYPE"),
    *("CUPY_ACCELERATORS", "CUDA_LAUNCH_BLOCKING"),
]
NEVER = [
    *("TF_TOKEN_example_invalid", "TF_VAR_region", "TF_CLI_CONFIG_FILE", "TF_BUILD", "TF_CONFIG"),
    *("MKL_LICENSE_KEY", "TORCH_HUB_TOKEN", "JAX_PASSWORD", "OMP_NUM_THREADS"),
    *("NUMBA_NUM_THREADS", "CUDA_VISIBLE_DEVICES", "CUDA_HOME", "__KMP_REGISTERED_LIB_123"),
    *("KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK", "TF_CPP_MIN_LOG_LEVEL"),
    *("TORCHINDUCTOR_CACHE_DIR", "TORCHELASTIC_RUN_ID", "CUDA_MODULE_LOADING", "CUDNN_VERSION"),
    *("PYTHONPATH", "CUPY_CUDA_PATH"),
]


@pytest.fixture(autouse=True)
def _no_tuning(monkeypatch):
    for name in ambient_variables():
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("modules", "expected"),
    [
        (set(), FOR_PYTHON),
        ({"numpy"}, FOR_PYTHON + FOR_NUMPY),
        ({"numba"}, [*FOR_PYTHON, *FOR_NUMPY, "NUMBA_OPT", "CUDA_LAUNCH_BLOCKING"]),
        ({"numpy", "anything_else"}, FOR_PYTHON + FOR_NUMPY + FOR_FRAMEWORKS),
        (None, FOR_PYTHON + FOR_NUMPY + FOR_FRAMEWORKS),
    ],
)
def test_only_what_can_tune_these_modules_is_recorded(monkeypatch, modules, expected):
    everything = dict.fromkeys(FOR_PYTHON + FOR_NUMPY + FOR_FRAMEWORKS + NEVER, "1")
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", everything)
        assert ambient_variables(modules) == dict.fromkeys(expected, "1")


def plan_of(**values):
    return make_plan(load_config(values={"workloads": ["matmul"], **values}))


def test_an_environment_inherits_only_what_can_concern_it(monkeypatch, tmp_path):
    for name in ("NUMBA_OPT", "JAX_ENABLE_X64", "MALLOC_TOP_PAD_"):
        monkeypatch.setenv(name, "0")
    own = {"name": "own", "backend": "numba", "variables": {"NUMBA_OPT": 3}}
    plan = plan_of(environments=["numpy", "numba", "tensorflow", "mxnet", own])
    assert {one.name: one.inherited for one in plan.environments} == {
        "numpy": ["MALLOC_TOP_PAD_"],
        "numba": ["MALLOC_TOP_PAD_", "NUMBA_OPT"],
        "tensorflow": ["MALLOC_TOP_PAD_"],
        "mxnet": [],  # its backend sets the pad
        "own": ["MALLOC_TOP_PAD_"],
    }
    assert [one.variables.get("NUMBA_OPT") for one in plan.environments[:2]] == [None, "0"]

    (tmp_path / "plugin.py").write_text("import json\ndef later():\n    import neighbour\n")
    (tmp_path / "neighbour.py").write_text("import numba\n")
    (numpy,) = plan_of(environments=["numpy"], plugins=[tmp_path / "plugin.py"]).environments
    assert numpy.inherited == ["MALLOC_TOP_PAD_", "NUMBA_OPT"]


def test_what_activation_adds_to_an_inherited_variable_is_kept(monkeypatch, tmp_path):
    for folder in ("bin", "conda-meta", "etc/conda/activate.d"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "bin/python").symlink_to(sys.executable)
    (tmp_path / "etc/conda/activate.d/a.sh").write_text("export LD_LIBRARY_PATH+=:/its")
    monkeypatch.setenv("LD_LIBRARY_PATH", "/mine")
    plan = plan_of(environments=[{"name": "numpy", "conda": tmp_path}])
    found = find_environments(plan, Site(None, sys.executable, None), ["cpu"], None)
    assert found["numpy"]["cpu"].variables == {"LD_LIBRARY_PATH": "/mine:/its"}
