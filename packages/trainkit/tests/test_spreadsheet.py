import contextlib
import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trainkit import spreadsheet
from trainkit.errors import UserError
from trainkit.results import write_csv


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    rows=st.lists(st.lists(st.text('1é ,;"\n\xa0', max_size=4), min_size=2, max_size=2), max_size=5),
    separator=st.sampled_from(",;\t|"),
)
def test_whatever_the_csv_module_writes_is_read_back_without_stray_space(rows, separator, tmp_path_factory):
    path, text = tmp_path_factory.getbasetemp() / "any.csv", io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([["A", "b"], *rows])
    path.write_text(text.getvalue(), encoding="utf-8")
    tidy = [[" ".join(cell.split()) for cell in row] for row in rows]
    assert spreadsheet.read_table(path, ["a", "b"]).to_numpy().tolist() == [row for row in tidy if any(row)]


@pytest.mark.parametrize("quote", ["", '"'])
def test_line_numbers_hold_across_blocks_titles_and_repeated_headers(quote, tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheet, "BLOCK_ROWS", 2)
    (path := tmp_path / "a.csv").write_text(f"Title\na,b\n1,{quote}2{quote}\n\nA,B\n,\n3,4,,\n5,6")
    assert spreadsheet.read_table(path, ["b"])["b"].to_dict() == {3: "2", 7: "4", 8: "6"}


@pytest.mark.parametrize(
    ("cell", "value"),
    [("+1.", 1), ("−.5", -0.5), ("1E3", 1000), ("0,125", 0.125), ("5412345,678", 5412345.678)],
)
def test_a_number_is_read_exactly(cell, value):
    assert spreadsheet.numbers("a.csv", pd.DataFrame({"x": [cell]}))["x"].tolist() == [value]


@pytest.mark.parametrize("cell", ["1,234", "inf", "1e999", "0x10", "1 000", ""])
def test_a_doubtful_number_is_refused_with_its_line(cell):
    with pytest.raises(UserError, match="line 7: x is"):
        spreadsheet.numbers("a.csv", pd.DataFrame({"x": ["1", cell]}, index=[6, 7]))


def test_a_name_that_is_a_negative_number_is_no_formula(tmp_path):
    write_csv(pd.DataFrame({"agent": ["-1", "-1+A1", "007"]}), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().split() == ["agent", "-1", "'-1+A1", "007"]


PIECES = [
    "a",
    "b",
    "B ",
    "1",
    "2.5",
    "1.000",
    "-",
    "e9",
    ",",
    ";",
    "\t",
    "|",
    '"',
    "\n",
    "\r",
    "\0",
    "é",
    "\ufeff",
]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(["", "a,b\n", "a;b\n"]), st.lists(st.sampled_from(PIECES), max_size=12))
def test_any_text_gives_numbers_or_a_message(tmp_path_factory, header, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes((header + "".join(pieces)).encode())
    with contextlib.suppress(UserError):
        table = spreadsheet.numbers(path, spreadsheet.read_table(path, ["a"], ["b"]), allow_empty=True)
        assert list(table) == ["a", "b"]
        assert not np.isinf(table.to_numpy()).any()


@pytest.mark.parametrize("name", ["delay_ms", "Delay ms", "Delay (ms)", "delay-ms"])
def test_an_optional_column_may_be_written_as_words(tmp_path, name):
    (path := tmp_path / "a.csv").write_text(f"a,{name}\n1,2\n")
    assert spreadsheet.read_table(path, ["a"], ["delay_ms", "other"]).to_numpy().tolist() == [["1", "2", ""]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"a,interaction\n1,2", "Name it 'interacting'"),
        (b"a,interacting,Interacting?\n1,2,3", "two columns named 'interacting'"),
        (b"a,A\n1,2", "two columns named 'a'"),
        (b"a,b\n1,2,3", "line 2: the row has 3 cells"),
        (b"a\n\xe9", "not UTF-8"),
        pytest.param(b'a\n"' + b"1\n" * 70_000, "never closed", id="open quotation"),
        pytest.param(b"\n" * spreadsheet.HEADER_WITHIN + b"a\n1", "no column named 'a'", id="late header"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, content, expected):
    (path := tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(UserError, match=expected):
        spreadsheet.read_table(path, ["a"], ["interacting"])
