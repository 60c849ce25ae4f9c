import pytest

from benchgrid.measure.gpus import Gpu, other_users, visible_gpus

pytestmark = pytest.mark.usefixtures("two_gpus")
T4, A100 = "GPU-aaaa1111", "GPU-bbbb2222"


def test_each_gpu_is_described():
    assert visible_gpus() == [
        Gpu("Tesla T4", T4, 15 * 2**30, "550.54.15", "7.5"),
        Gpu("NVIDIA A100-SXM4-80GB", A100, 80 * 2**30, "550.54.15", "8.0"),
    ]


@pytest.mark.parametrize(
    ("chosen", "uuids"),
    [
        ("1,0", [A100, T4]),
        ("1, 0", [A100, T4]),
        ("GPU-bb", [A100]),
        ("0,-1,1", [T4]),
        ("0,7,1", [T4]),
        *((nothing, []) for nothing in ("", "-1", "GPU-", "NoDevFiles")),
    ],
)
def test_the_callers_choice_of_gpus_is_honoured(monkeypatch, chosen, uuids):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
    assert [gpu.uuid for gpu in visible_gpus()] == uuids


def test_a_partition_is_not_taken_for_the_whole_card(monkeypatch):
    monkeypatch.setenv("MIG", "1")
    assert [gpu.uuid for gpu in visible_gpus()] == [T4, "MIG-cccc3333", "MIG-dddd4444"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-dddd4444")
    (gpu,) = visible_gpus()
    assert (gpu.name, gpu.memory_bytes) == ("NVIDIA A100-SXM4-80GB MIG 1g.10gb", 10 * 2**30)


def test_an_old_driver_loses_only_the_compute_capability(monkeypatch):
    monkeypatch.setenv("OLD_DRIVER", "1")
    assert [gpu.compute_capability for gpu in visible_gpus()] == ["", ""]


def test_there_is_no_gpu_without_a_driver(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert visible_gpus() == []


def test_other_users_are_noticed_even_outside_a_container(monkeypatch):
    busy, idle = visible_gpus()
    assert "train, fast (pid 4242)" in other_users(busy)
    assert other_users(idle) is None
    monkeypatch.setenv("HIDDEN_MIB", "30000")
    assert "holds 30000 MiB" in other_users(idle)
