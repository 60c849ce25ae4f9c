"""YAML whose aliases expand without bound is refused before anything expands them."""

import subprocess
import sys

import pytest

from benchgrid.model.errors import UserError
from benchgrid.plan.config import load_config, read_yaml
from benchgrid.plan.plan import make_plan
from benchgrid.plan.yaml_limits import fault_in_flags


def doubling(first, template):
    levels = (f"a{n + 1}: &a{n + 1} {template.replace('X', f'*a{n}')}" for n in range(40))
    return "\n".join([f"a0: &a0 {first}", *levels])


REFUSED = {
    "lists": (doubling("[1]", "[X, X]"), "passes 2 MiB"),
    "mappings": (doubling("{a: 1}", "{a: X, b: X}"), "passes 2 MiB"),
    "merges": (doubling("{a: 1}", "{<<: [X, X]}"), "passes 2 MiB"),
    "long text": (f"a: &a {'x' * 10**4}\nb: [{'*a, ' * 300}]", "passes 2 MiB"),
    "recursive": ("workloads: &a {matmul: *a}", "within its own anchor"),
    "deep": (f"a: {'[' * 2000}{']' * 2000}", "50 levels"),
    "deep by aliases": (doubling("[1]", "[[X]]"), "50 levels"),
}


@pytest.mark.quick
@pytest.mark.parametrize("kind", REFUSED)
def test_a_config_and_a_recipe_are_refused(tmp_path, kind):
    text, words = REFUSED[kind]
    file = tmp_path / "big.yaml"
    file.write_text(text)
    with pytest.raises(UserError, match=rf"big.yaml, line \d+: .*{words}"):
        load_config([file])
    with pytest.raises(UserError, match=rf"big.yaml, line \d+: .*{words}"):
        make_plan(load_config(values={"environments": [{"name": "numpy", "conda": file}]}))


@pytest.mark.quick
def test_ordinary_anchors_work(tmp_path):
    (tmp_path / "a.yaml").write_text("a: &sizes {n: [1]}\nb: {<<: *sizes, m: 2}\nc: *sizes")
    assert read_yaml(tmp_path / "a.yaml")["b"] == {"n": [1], "m": 2}


@pytest.mark.quick
def test_a_value_on_the_command_line_is_refused():
    assert "--config threads" in fault_in_flags(["-n", "--config", "seed=1", "threads=&a [*a]"])
    assert fault_in_flags(["--configfile=absent.yaml", "--config", "threads=[1, 2]"]) is None


@pytest.mark.parametrize("kind", ["mappings", "merges", "recursive"])
def test_snakemake_and_benchgrid_run_refuse_at_once(run, kind):
    text, words = REFUSED[kind]
    file = run.folder / "suite.yaml"
    file.write_text(text)
    for command in (
        run.command(),
        [sys.executable, "-m", "benchgrid", "run", "--configfile", file],
    ):
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, cwd=run.folder)
        assert (done.returncode, done.stderr.count(words)) == (2, 1)
        assert "Traceback" not in done.stderr
