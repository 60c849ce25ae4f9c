import os
from pathlib import Path

import pytest


@pytest.fixture
def two_gpus(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(__file__).with_name("doubles")), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
