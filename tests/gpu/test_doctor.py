import json
import os
import subprocess
import sys
from pathlib import Path

from benchgrid.measure.noise import sources_of_noise
from benchgrid.model.locations import PACKAGE
from tests.support import CONDA_PREFIX, environment_folder

DOUBLES = Path(__file__).with_name("doubles")


def doctor(folder, environments, *arguments, **variables):
    (folder / "mine.yaml").write_text(json.dumps({"environments": environments}))
    printed = subprocess.check_output(
        [sys.executable, "-m", "benchgrid", "doctor", "--configfile", "mine.yaml", *arguments],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(PACKAGE.parent), **variables},
        text=True,
    )
    assert os.listdir(folder) == ["mine.yaml"]
    return " ".join(printed.split())


def test_without_a_gpu_or_conda_each_environment_gets_its_reason(tmp_path):
    said = doctor(tmp_path, ["numpy", "minpy"], "--conda-prefix", "none", PATH=str(tmp_path))
    assert "GPU none: nvidia-smi is not on PATH" in said
    assert "conda not found" in said
    assert "numpy (cpu) ready in this Python: version" in said
    assert "minpy (cpu) cannot run: the framework did not load: ModuleNotFoundError" in said
    assert "minpy (gpu) cannot run: no NVIDIA GPU" in said


def test_with_gpus_the_frameworks_are_started(tmp_path, two_gpus):
    environment_folder("numpy.yaml")
    found = {"backend": "cudamat", "variables": {"PYTHONPATH": str(DOUBLES)}}
    old = {**found, "variables": {**found["variables"], "CUDAMAT_FAULT": "old build"}}
    environments = ["numpy", "cudamat", {**found, "name": "new"}, {**old, "name": "old"}]
    said = doctor(tmp_path, environments, "--conda-prefix", str(CONDA_PREFIX))
    assert "gpu:1 NVIDIA A100-SXM4-80GB, 80 GiB, compute capability 8.0, driver 550.54.15" in said
    assert "numpy (cpu) ready: version" in said
    assert "It has no recipe" in said
    assert "new (gpu) ready in this Python" in said
    assert "old (gpu) cannot run: cudamat's kernels do not run on this GPU" in said
    assert "The Tesla T4 is in use by train, fast (pid 4242)" in said


def test_hidden_gpus_are_explained(tmp_path, two_gpus):
    said = doctor(tmp_path, ["cupy"], CUDA_VISIBLE_DEVICES="7")
    assert 'CUDA_VISIBLE_DEVICES="7" hides every GPU' in said


def test_each_source_of_noise_comes_with_its_remedy(tmp_path):
    def noise_of(load, governor, no_turbo, battery):
        for name, text in {
            "proc/loadavg": f"{load} 0.1 0.1 1/100 5",
            "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor": governor,
            "sys/devices/system/cpu/intel_pstate/no_turbo": no_turbo,
            "sys/class/power_supply/BAT0/status": battery,
        }.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return sources_of_noise(tmp_path)

    assert noise_of(0.1, "performance", 1, "Full") == []
    remedies = ["Close other programs", "cpupower", "echo 1", "Plug it in"]
    for line, remedy in zip(noise_of(3.2, "powersave", 0, "Discharging"), remedies, strict=True):
        assert remedy in line
