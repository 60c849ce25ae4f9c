import numpy as np
import pytest

from benchgrid.data.returns import MOST_BYTES, read
from benchgrid.model.errors import UserError

pytestmark = pytest.mark.quick
PRICES = np.diff(np.log([1000.5, 1010.25, 990.0]))
RETURNS = [0.01, -0.025, 0.005]


def read_text(tmp_path, text, **options):
    path = tmp_path / "series.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read(path, **options)["returns"]


@pytest.mark.parametrize(
    "text",
    [
        "Date,Close\n2024-01-02,1000.5\n2024-01-03,1010.25\n2024-02-01,990\n",
        "\ufeffDATE;CLOSE\r\n02.01.2024;1.000,5\r\n03.01.2024;1.010,25\r\n01.02.2024;990\r\n;\r\n",
        'Prices, 2024\n\nDate,Open,Close/Last\n02/01/2024,1,$990.00\n01/03/2024,2,"$1,010.25"\n'
        '01/02/2024,3,"$1,000.50"\nSource: exchange\n',
        "date\tclose\tadj close\n3 Jan 2024\t1\t1010.25\n2 Jan 2024\t1\t1000.5\n"
        "1 Feb 2024\t1\t990\n",
        "Price,Close,Volume\nTicker,SPY,SPY\nDate,,\n2024-01-02,1000.5,7\n2024-01-03,1010.25,8\n"
        "2024-02-01,990,9\n",
        "DATE,CLOSE\n2024-01-02,1000.5\n2024-01-03,1010.25\n2024-02-01,990\n2024-02-02,.\n",
        "Date,Time,Close\n2024-03-04,09:30,1000.5\n2024-03-04,9:35,1010.25\n2024-03-04,13:00,990\n",
        "Time,Date,Close\n1:00 PM,03/04/2024,990\n9:35 AM,03/04/2024,1010.25\n"
        "9:30 AM,03/04/2024,1000.5\n",
        "<DATE>,<TIME>,<CLOSE>\n20240304,93000,1000.5\n20240304,100000,1010.25\n"
        "20240305,93000,990\n",
        "Datetime,Close\n2024-11-03T01:30:00-04:00,1000.5\n2024-11-03T01:15:00-05:00,1010.25\n"
        "2024-11-03T01:30:00-05:00,990\n",
        "Date,Close\n2024-11-03 01:30 EDT,1000.5\n2024-11-03 01:15 EST,1010.25\n"
        "2024-11-03 01:30 EST,990\n",
        "Date,Close\n27.10.2024 02:30 CEST,1000.5\n27.10.2024 02:15 CET,1010.25\n"
        "27.10.2024 02:30 CET,990\n",
        "Date,Time,Close\n45355,09:30,1000.5\n45356,09:00,990\n45355,10:00,1010.25\n",
        "time,close\n1709544900,990\n1709544600,1010.25\n1709544300,1000.5\n",
        "price\n1000,5\n1010,25\n990\n",
        "Prices, 2024\nprice\n1 000,5\n1 010,25\n990\n",
        'date,close\n"Nov-23" ,1000.5\n"Dec-23" ,1010.25\n"Jan-24" ,990\n',
        "date,close\n2024Q2,990\n4Q2023,1000.5\n2024Q1,1010.25\n",
        "sep=;\nclose;note\n1000,5;None\n# a comment\n1010,25;\n990;\n",
        "Datum\tClose\r\n2.1.2024\t1000,5\r\n3.1.2024\t1010,25\r\n1.2.2024\t990\r\n".encode(
            "utf-16"
        ),
        "Eröffnung;Close\r1;1000,5\r1;1010,25\r1;990\r".encode("cp1252"),
    ],
)
def test_prices_as_people_save_them(tmp_path, text):
    np.testing.assert_allclose(read_text(tmp_path, text), PRICES)


@pytest.mark.parametrize(
    "text",
    [
        "0.01\n-0.025\n0.005",
        ",spx\n0,0.01\n1,-0.025\n2,5e-3\n",
        '"x"\n"1",0.01\n"2",-0.025\n"3",0.005\n',
        "2024-01-02 0.01\n2024-01-03 -0.025\n2024-01-04 0.005\n",
    ],
)
def test_returns_as_people_save_them(tmp_path, text):
    np.testing.assert_allclose(read_text(tmp_path, text, unit="fraction"), RETURNS)


@pytest.mark.parametrize(
    "text",
    [
        "Date,Return (%)\n2024-01-02,1\n2024-01-03,-2.5\n2024-01-04,0.5\n",
        "date,close,return\n2024-01-01,5,\n2024-01-02,6,1%\n2024-01-03,7,-2.5%\n2024-01-04,8,.5%\n",
    ],
)
def test_returns_that_say_percent_need_no_unit(tmp_path, text):
    np.testing.assert_allclose(read_text(tmp_path, text), RETURNS)


@pytest.mark.parametrize("mark", [".", "null", "", "#N/A"])
def test_a_holiday_is_left_out_with_a_note(tmp_path, mark):
    text = f"DATE,SP500\n2024-01-12,1000.5\n2024-01-15,{mark}\n2024-01-16,1010.25\n2024-01-17,990\n"
    with pytest.warns(UserWarning, match="left out the row .* line 3"):
        np.testing.assert_allclose(read_text(tmp_path, text, holds="prices"), PRICES)


@pytest.mark.parametrize(("unit", "factor"), [("percent", 1), ("fraction", 100)])
def test_the_unit_settles_what_returns_are(tmp_path, unit, factor):
    found = read_text(tmp_path, "ret\n1\n-2.5\n0.5\n", unit=unit)
    np.testing.assert_allclose(found / factor, RETURNS)


@pytest.mark.parametrize("column", ["B", 2])
def test_a_chosen_column(tmp_path, column):
    found = read_text(tmp_path, "a,b\n5,0.01\n-6,-0.025\n7,0.005\n", column=column, unit="fraction")
    np.testing.assert_allclose(found, RETURNS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no numbers"),
        ("a,b\n0.1,0.2\n-0.1,0.3\n", "which column"),
        ("x\n0.1\n0.2\n", "prices or returns"),
        ("date,ret\n2024-01-01,#DIV/0!\n2024-01-02,-0.1\n", "line 2: '#DIV/0!' is not a number"),
        ("ret\n0.1\nn/a\n-0.1\n", "line 3"),
        ("ret\n1\n-2.5\n0.5\n", "percent or fractions.*unit: percent"),
        ("ret\n0.01\n-0.025\n0.005\n", "percent or fractions.*unit: percent"),
        ("day,close\n1,5\n2,6,5\n3,7\n", "line 3: it has more fields"),
        ("day;close\n1;1.234\n2;990\n", "decimals or thousands"),
        ("ret\n1%\n-2.5\n0.5%\n", "line 3: only some returns have a % sign"),
        ("date,close\n2024-11-03 01:30,5\n2024-11-03 01:30,6\n", "clocks were put back"),
        ("day;close\n1;1,234\n2;990\n", "decimals or thousands"),
        ("close\n5\n0\n4\n", "line 3: a price must be above 0"),
        ("close\n5\n5\n", "no return other than 0"),
        ("date,close\n2024-01-01,5\n2024-01-02,6\nTotal,11\n", 'line 4: "Total" is not a date'),
        ("date,close\n2024-01-01,5\n2024-01-01,6\n", "twice"),
        ("date,close\n02/02/2024,5\n01/03/2024,6\n03/01/2024,7\n", "day or the month first"),
        ("close\n5\n6\n".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_an_unclear_file_gets_a_message_that_names_the_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=message) as raised:
        read_text(tmp_path, text)
    assert "series.csv" in str(raised.value)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    with pytest.raises(UserError, match="50 MiB"):
        read(tmp_path / "huge.csv")
