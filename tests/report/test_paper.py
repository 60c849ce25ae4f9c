import csv
import io

import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from benchgrid.analysis import units
from benchgrid.analysis.cases import annotate
from benchgrid.analysis.selection import QUANTITIES, Choice, select
from benchgrid.cli import main
from benchgrid.commands import figure
from benchgrid.model.errors import UserError
from benchgrid.report.palette import looks
from benchgrid.report.poster import draw_figure
from benchgrid.results.tables import read_tables, write_tables
from tests.report.pages import raced_tables
from tests.report.synthetic import ENVIRONMENTS, cell, judged, serving, tables, write_run

SERVER = ["--where", "machine=server", "--where", "environment=numpy,pytorch-compile"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    write_tables(folder, raced_tables())
    return folder


@pytest.fixture
def table(run, capsys):
    def printed(*flags, folder=run):
        assert main(["table", str(folder), *flags]) == 0
        return capsys.readouterr()

    return printed


def test_a_table_has_the_paired_ratios_and_the_verdicts_of_its_columns(table, run):
    its = "workload == 'matmul' and machine == 'server' and params == '{\"n\": 1024}'"
    sides = "faster_environment == 'pytorch-compile' and slower_environment == 'numpy'"
    row = read_tables(run).pairs.query(its).query(sides).iloc[0]
    lines = table("matmul", *SERVER, "--baseline", "pytorch-compile").out.splitlines()
    ends = units.interval(row["ratio_low"], row["ratio_high"], units.ratio)
    assert lines[0] == "| workload | case | numpy | pytorch-compile | verdict |"
    assert lines[3] == (
        f"| matmul | n=1024 | {units.ratio(row['ratio'])} ({ends}) | 1.00× | "
        f"pytorch-compile, {units.ratio(row['ratio'])} as fast as numpy ({ends}) |"
    )
    assert "| wrong |" in table("matmul", "--where", "machine=server").out


@pytest.mark.parametrize(
    ("flags", "label", "value"),
    [
        ("--where threads=2 --compare dtype --baseline float32", "float64", 2),
        ("--where dtype=float32 --compare threads --baseline 2", "1", 2),
        ("--where threads=1 --compare n --baseline 1024 --show memory", "16384", 16),
        ("--where threads=1 --show error", "numpy", 1e-7),
    ],
)
def test_any_axis_can_be_compared(table, flags, label, value):
    fixed = ["--where", "machine=laptop", "--where", "environment=numpy", "--format", "csv"]
    printed = table("matmul", *fixed, *flags.split())
    rows = pd.read_csv(io.StringIO(printed.out), dtype={"compared": str})
    assert rows.loc[rows["compared"] == label, "value"].iloc[-1] == pytest.approx(value, rel=0.15)
    assert ("Welch" in printed.err) == ("--show" not in flags)


def test_a_view_is_not_shown_as_a_time(table, tmp_path):
    cells = [cell("a", 2), cell("b", 3), cell("c", 1e-6, view=True), cell("d", status="crashed")]
    printed = table(folder=write_run(tmp_path, cells))
    assert printed.out.startswith("| workload | a | b | verdict |")
    assert "a rival copies: c" in printed.err
    assert "1 failed cell" in printed.err


def test_hostile_text_stays_text(table, tmp_path):
    name = "[a]\\input{x} & 5% $#_^~ |<b>\n--"
    folder = write_run(tmp_path, [cell(name, workload="*w"), cell("=1+1", 2, workload="*w")])
    table("--output", str(tmp_path / "t.tex"), folder=folder)
    lines = (tmp_path / "t.tex").read_text().splitlines()
    assert lines[2] == (
        r"workload & {[}a{]}\textbackslash{}input\{x\} \& 5\% \$\#\_\textasciicircum{}"
        r"\textasciitilde{} \textbar{}\textless{}b\textgreater{} -{}- & =1+1 & verdict \\"
    )
    assert lines[4].startswith("{*}w & 1 ms")
    assert r"\|\<b\> --" in table(folder=folder).out
    rows = csv.DictReader(io.StringIO(table("--format", "csv", folder=folder).out))
    assert [row["compared"] for row in rows] == [name.replace("\n", "\n'"), "'=1+1"]


def test_a_figure_draws_every_series_at_the_width_asked_for(run, tmp_path, capsys):
    path = tmp_path / "new" / "figure.png"
    flags = ["--where", "machine=laptop", "--width", "8.5cm", "--output", str(path)]
    assert main(["figure", str(run), "matmul", *flags]) == 0
    assert "Drew 3 of 3 series" in capsys.readouterr().out
    assert Image.open(path).width == pytest.approx(300 * 8.5 / 2.54, abs=1)
    drawn, said = draw_figure(
        select(read_tables(run), Choice(["matmul"], "memory")), Figure, most=1
    )
    assert "Drew 1 of 4 series" in said[0]
    assert list(drawn.axes[0].lines[0].get_ydata()) == pytest.approx([64, 1024, 16384])


def test_a_table_for_serving_has_tails_memory_and_the_price_of_each_time(table, tmp_path):
    folder, case = write_run(tmp_path, serving()), ["--where", "batch=8"]
    shown = [word for name in ("time", "p99", "call-memory") for word in ("--show", name)]
    lines = table(*case, *shown, folder=folder).out.replace("\\", "").splitlines()
    assert "| time per call | p99 of single calls | memory of a call |" in lines[0]
    assert "| pytorch (int8) [error 2.1%], 1.86× as fast as pytorch (compiled)" in lines[2]
    assert "| pytorch (int8) [error 2.1%] | 7 ms | 10.5 ms | 2.67 MiB |" in lines[4]
    assert "| pytorch (mute) [not checked] | 29 ms |" in lines[5]
    assert "to 7.18 ms) \\[error 2.1%" in table(*case, folder=folder).out
    latex = table(*case, *shown, "--format", "latex", folder=folder).out
    assert r"pytorch (eager) & 20 ms & 30 ms & 8 MiB \\" in latex


@pytest.mark.parametrize("sizes", [[64], [64, 512, 4096]])
def test_at_column_width_no_label_is_cut_and_grey_tells_every_line_apart(sizes):
    names = [*ENVIRONMENTS, "an-environment-whose-name-is-longer-than-a-column-of-a-paper-is-wide"]
    case = {"workload": "a_workload_with_a_long_name_and_more_to_it", "p99_s": 1e-3}
    cells = [cell(name, n=n, **case) for name in names for n in sizes]
    drawn, _ = draw_figure(select(tables(cells), Choice(show="p99")), Figure, 3.3)
    drawn.draw_without_rendering()
    whole = drawn.get_tightbbox()
    assert min(whole.x0, whole.y0, 3.3 - whole.x1, drawn.get_figheight() - whole.y1) >= 0
    [legend] = drawn.legends
    assert [text.get_text().replace("\n", "") for text in legend.texts] == sorted(names)
    looks_in_grey = {(one.get_marker(), one.get_linestyle()) for one in legend.legend_handles}
    assert len(looks_in_grey) == len(names)


@pytest.mark.quick
def test_the_commands_offer_every_quantity():
    assert list(QUANTITIES) == figure.SHOWN


@pytest.mark.quick
def test_no_two_entrants_share_a_colour():
    cells = [*map(cell, ENVIRONMENTS), cell("numpy", mode="native"), cell("mine", backend="numpy")]
    assert len({look.colour for look in looks(annotate(judged(cells)[0])).values()}) == len(cells)


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        (Choice(["matmull"]), 'Did you mean "matmul"'),
        (Choice(where=["dtype"]), "write AXIS=VALUE"),
        (Choice(where=["dtipe=float32"]), 'Did you mean "dtype"'),
        (Choice(where=["dtype=float16"]), "float32 and float64"),
        (Choice(["matmul"], compare="sequence"), "not an axis"),
        (Choice(show="p99"), "set min_calls"),
        (Choice(baseline="jax"), 'no baseline "jax"'),
        (Choice(["matmul"], where=["machine=server", "n=64", "environment=numpy-mkl"]), "None of"),
    ],
)
def test_a_bad_choice_gets_a_message(run, choice, message):
    with pytest.raises(UserError, match=message):
        select(read_tables(run), choice)


@pytest.mark.quick
def test_widths():
    assert list(map(figure.inches, ["column", "85 MM", "4"])) == pytest.approx(
        [3.3, 3.346, 4], 1e-3
    )
    for width in ("wide", "0", "240"):
        with pytest.raises(UserError, match="--width"):
            figure.inches(width)
