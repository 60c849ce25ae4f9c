import pytest

from benchgrid.worker import system

pytestmark = pytest.mark.quick


def fake_root(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({"a/b/cpu.max": "max 100000", "a/cpu.max": "250000 100000"}, 2.5),
        (
            {
                "cpu,cpuacct/a/cpu.cfs_quota_us": "50000",
                "cpu,cpuacct/a/cpu.cfs_period_us": "100000",
            },
            0.5,
        ),
        ({"cpu,cpuacct/cpu.cfs_quota_us": "-1", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_the_quota_is_the_least_of_any_enclosing_cgroup(tmp_path, files, quota):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    root = fake_root(tmp_path, {**files, "proc/self/cgroup": "2:cpu,cpuacct:/a\n0::/a/b\n"})
    assert system.cpu_quota(root) == quota


def test_a_quota_limits_the_usable_cpus(monkeypatch):
    monkeypatch.setattr(system.os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(system, "cpu_quota", lambda: 3.5)
    assert len(system.usable_cpus()) == 3


def test_available_memory_respects_the_cgroup(tmp_path):
    files = {
        "proc/meminfo": "MemAvailable:  1000 kB\n",
        "proc/self/cgroup": "0::/job\n",
        "sys/fs/cgroup/job/memory.max": "5000",
        "sys/fs/cgroup/job/memory.stat": "anon 1200\nfile 3000\n",
    }
    assert system.available_memory_bytes(fake_root(tmp_path, files)) == 3800


def test_the_memory_limit_respects_ulimit(monkeypatch):
    monkeypatch.setattr(system.resource, "getrlimit", lambda _: (2**20, 2**30))
    assert (system.memory_limit(), system.memory_limit(2**10)) == (2**20, 2**10)
