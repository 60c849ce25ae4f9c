from pathlib import Path

import pytest

from tests.support import WITH_CONDA, Run, require_program

PLUGIN = str(Path(__file__).with_name("modules_plugin.py"))


def measured(folder, **values):
    run = Run(folder)
    run.configure(plugins=[PLUGIN], timeout_s=600, **values)
    run.snakemake(*WITH_CONDA)
    return run.table().set_index(["workload", "phase", "environment"]).sort_index()


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    require_program("g++")
    onnx = {"name": "onnxruntime", "pip": ["transformers"]}
    return measured(
        tmp_path_factory.mktemp("modules"),
        environments=["numpy", "pytorch", "pytorch-compile", onnx],
        workloads=["small", "branching"],
    )


def test_a_module_runs_in_three_ways_and_trains_in_two(rows):
    statuses = rows.loc["small", "status"].unstack()
    assert statuses.to_dict("list") == {
        "numpy": ["unsupported"] * 2,
        "onnxruntime": ["ok", "unsupported"],
        "pytorch": ["ok"] * 2,
        "pytorch-compile": ["ok"] * 2,
    }, rows["reason"].tolist()
    ok = rows.loc["small"].query("status == 'ok'")
    assert ok["rel_error"].between(1e-12, 5e-5).all()
    assert set(ok["parameter_count"]) == {111}
    assert ok["mode"]["forward"].tolist() == ["graph", "eager", "jit"]


def test_a_failed_export_and_a_fall_back_to_eager_are_named(rows):
    branching = rows.loc["branching", "forward"]
    assert branching["mode"]["pytorch-compile"] == "jit+eager"
    assert branching["status"]["onnxruntime"] == "unsupported"
    assert "export to ONNX failed" in branching["reason"]["onnxruntime"]


def test_a_pretrained_model_is_checked_where_its_packages_are(tmp_path):
    eager = {"name": "eager", "backend": "pytorch", "pip": ["transformers"]}
    # The same recipe as the next, so that it is built once.
    eager["conda"] = str(Path(__file__).parents[2] / "envs" / "onnxruntime.yaml")
    onnx = {"name": "onnxruntime", "pip": ["transformers"]}
    rows = measured(
        tmp_path, environments=["pytorch", eager, onnx], workloads=["pretrained", "random"]
    )
    assert rows.loc["pretrained", "status"].unstack().to_dict("list") == {
        "eager": ["ok", "ok"],
        "onnxruntime": ["ok", "unsupported"],
        "pytorch": ["crashed"] * 2,
    }, rows["reason"].tolist()
    assert "transformers" in rows["reason"]["pretrained", "forward", "pytorch"]
    assert rows["status"]["random", "forward", "eager"] == "wrong"
