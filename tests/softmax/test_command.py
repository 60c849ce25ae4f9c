import gzip
import json

import pytest

from benchgrid.cli import main
from benchgrid.model.errors import UserError
from benchgrid.softmax.counts import read_corpus, read_counts
from tests.softmax.tables import table_of

COUNTS = {"the": 1200, "of": 700, "cat": 30, "sat": 4}


def rows(separator):
    return "".join(f"{word}{separator}{count}\n" for word, count in COUNTS.items())


def saved(tmp_path, text):
    path = tmp_path / "my words.txt"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        *map(rows, [" ", "\t", ",", ";", "|", "   ", ":", ", "]),
        ("word\tcount\n" + rows("\t")).encode("utf-16"),
        "Top, words, ever\nthe,1200,62%\nof,700,36%\ncat,30,2%\nsat,4,0%\n",
        "2024\n1200 the\n700 of\n30 cat\n4 sat\n",
        ",word,count,\n,the,1200,\n,of,700,\n,cat,30,\n,sat,4,\n",
        "Word,Count\n" + rows(","),
        "\ufeffWORD;FREQUENCY\r\n\r\n" + rows(";").replace("\n", "\r\n") + ";\r\n",
        "Words of 2024\n\nword\tcount\n" + rows("\t") + "Total\t1934\n",
        "   1200 the\n    700 of\n     30 cat\n      4 sat\n",
        'rank,word,count\n1,the,"1,200"\n2,of,700\n3,cat,30\n4,sat,4\n',
        "the 1000\nof 700\ncat 30\nsat 4\nthe 200\n",
    ],
)
def test_counts_as_users_save_them(tmp_path, text):
    assert read_counts(saved(tmp_path, text)).counts == COUNTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\n", "is empty"),
        ("the 5\nof -2\n", "line 2: the count is '-2'"),
        ("the 5\nof 4\nand\n", "line 3"),
        ("word,count\nthe,n/a\nof,4\nand,3\n", "line 2"),
        ("word,count\n,5\n,4\n", "no words"),
        ("the;1.200\nof;700\n", "decimals or thousands"),
        ("the,1,200\nof,700\ncat,30\n", "line 1: .* unclear where the count"),
        ("the 9 5\nof 4 3\n", "several columns"),
        (gzip.compress(b"the 5\n"), "Unpack it"),
        ("It was a dark night.\n", "--corpus"),
    ],
)
def test_bad_counts_are_explained(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read_counts(saved(tmp_path, text))


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_any_token_can_be_a_word(tmp_path, separator):
    words = ["the", "#", '"', ",", "count", "nan", "1999", "ﬁ", "fi", "\xa0", "of"]
    counts = {word: 90 - place for place, word in enumerate(words)}
    text = "".join(f"{word}{separator}{count}\n" for word, count in counts.items())
    assert read_counts(saved(tmp_path, text)).counts == counts


def test_words_in_another_encoding_stay_distinct(tmp_path):
    read = read_counts(saved(tmp_path, "thé 5\nthè 2\n".encode("cp1252")))
    assert list(read.counts.values()) == [5, 2]


def test_merged_and_unseen_words_are_mentioned(tmp_path):
    read = read_counts(saved(tmp_path, "the 5\nthe 2\nof 0\n"))
    assert read.counts == {"the": 7, "of": 0}
    assert ["more than once" in read.notes[0], "count of 0" in read.notes[1]] == [True, True]


def test_a_corpus_is_counted(tmp_path):
    assert read_corpus(saved(tmp_path, "a b\r\n\ta  c")).counts == {"a": 2, "b": 1, "c": 1}


def test_measured_costs_can_be_saved_and_used_again(tmp_path, capsys):
    layer = ["softmax", "--zipf", "300", "--hidden", "64", "--batch", "16", "--tails", "2"]
    costs = str(tmp_path / "costs.json")
    assert main([*layer, "--save-costs", costs]) == 0
    text = capsys.readouterr().out
    assert main([*layer, "--costs", costs, "--json"]) == 0
    plan = json.loads(capsys.readouterr().out)
    assert text.startswith(
        f"cutoffs={plan['cutoffs']}\nPredicted speed-up: {plan['speed_up']:.2f}x"
    )
    assert (plan["phase"], plan["method"]) == ("train_step", "exact")


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--zipf", "2"], "at least 3 words"), (["--zipf", "500"], "outside the cost table")],
)
def test_what_cannot_be_planned_gets_one_line(tmp_path, capsys, flags, message):
    costs = saved(tmp_path, json.dumps(table_of(16, 64, 100)))
    with pytest.raises(SystemExit):
        main(["softmax", "--hidden", "64", "--batch", "16", "--costs", str(costs), *flags])
    (line,) = capsys.readouterr().err.strip().splitlines()
    assert message in line
