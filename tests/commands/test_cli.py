import os
import pkgutil
import subprocess
import sys

import pytest

from benchgrid import cli, commands

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    "name", ["softmax", *(module.name for module in pkgutil.iter_modules(commands.__path__))]
)
def test_every_command_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main([name, "--help"])
    assert f"usage: benchgrid {name}" in capsys.readouterr().out


def test_list_shows_workloads_grids_and_environments(capsys):
    assert cli.main(["list"]) == 0
    shown = capsys.readouterr().out
    assert all(text in shown for text in ("matmul", "n: [64, 256, 1024]", "chainer-ideep"))


def test_init_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "my_workloads.py").write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        cli.main(["init", str(tmp_path)])
    assert "my_workloads.py exists" in capsys.readouterr().err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "my_workloads.py": "mine"
    }


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "benchgrid", "list"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
