import csv
import io
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankwise.dataset.readers import decoding, opening
from rankwise.dataset.readers.tables.table import parse_table, read_table
from rankwise.errors import InputError
from tests.dataset.readers import forms

pytestmark = pytest.mark.filterwarnings("error")


def table(content):
    return parse_table("t.csv", content)


def cells(table):
    return [
        list(row) for row in zip(*(table.text(j).tolist() for j in range(len(table.header))), strict=True)
    ]


@given(
    st.lists(
        st.tuples(st.text('ab1 ,;|\t"\né#', min_size=1).map(str.strip).filter(bool), st.integers(0, 3)),
        min_size=1,
    ),
    st.sampled_from(",;\t|"),
)
def test_quoted_cells_come_back_as_written(rows, separator):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([("id", "score"), *rows])
    assert cells(table(file.getvalue())) == [[name, str(score)] for name, score in rows]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "content", ["€\n", "ÀÉ\nÇa\n", "±§¶ 1\n¿¡ 2\n", "# coding: latin-1\né€", "ID3\nID4\n", "é\n\x1a"]
)
def test_short_and_odd_text_decodes(tmp_path, encoding, content):
    (path := tmp_path / "t.txt").write_bytes(content.encode(encoding))
    assert decoding.read_text(path)[0] == content


@pytest.mark.parametrize(
    ("content", "header", "rows"),
    [
        ("1,2\n3,4\n", None, 2),
        ("0,0,0\n0.5,0.5,0.5\n", None, 2),
        ("a,0.5\nb,0.25\n", None, 2),
        ("user_id,0.5\nb,0.25\n", None, 2),
        ("v1,1,2,3\nv2,3,3,4\n", None, 2),
        ("noise\n1\nnoise\n2\n3\n", None, 5),
        ("0,1,2\n0.5,0.5,0.5\n", ("0", "1", "2"), 1),
        ("0,1,2,3\n5,5,5,5\n", ("0", "1", "2", "3"), 1),
        (",0,1\n0,5,5\n", ("", "0", "1"), 1),
        ("sample,400,410,420\na,0.5,0.5,0.5\n", ("sample", "400", "410", "420"), 1),
        ("image,animal\na.jpg,cat\n", ("image", "animal"), 1),
        ("sep=;\nx;y\n1;2\n", ("x", "y"), 1),
        ("A short title\nx y z\n1 2 3\n4 5 6\n", ("x", "y", "z"), 2),
        ('3 2\nthe 0.1 0.2\n" 0.3 0.4\n, 0.5 0.6\n', None, 3),
        ("x,y\n1,2,\n3,4,\n", ("x", "y"), 2),
        (",,\n,x,y\n,1,2\n", ("x", "y"), 1),
    ],
)
def test_header_and_rows(content, header, rows):
    read = table(content)
    assert (read.header if read.has_header else None, read.n_rows) == (header, rows)


@pytest.mark.parametrize(
    ("content", "verdict"), [("0,1,2\n0.5,0.5,0.5\n", "read as a header"), ("0,1\n5,5\n", "read as data")]
)
def test_a_first_row_that_could_be_either_gets_a_note(content, verdict):
    (note,) = table(content).notes
    assert note.code == "guessed_layout" and verdict in note.message


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,2\n1,2,3\n4,5,6\n7,8,9\n", "line 1, column 3.*2 cells"),
        ("1,2,\n1,2,3\n4,5,6\n7,8,9\n", "line 1, column 3 is empty"),
        ("x,y\n1,2\n\n3,4,5\n6,7\n8,9\n", "line 4, column 3.*3 cells"),
        ("x,y\n1.5,2,3\n4.5,5,6\n", "line 1, column 3"),
        ('x,y\n"1\n",2\n3,\n', "line 4, column y is empty"),
        ("1.5,abc,3\n4,5,6\n7,8,9\n", "line 1, column 2: 'abc' is not a number"),
        ("x,y\n1,2\n1_0,3\n", "line 3, column x: '1_0' is not a number"),
        ("x,y\n1,2\nnan,3\n", "line 3, column x is nan"),
        ("x,y\n1,2\n1e999,3\n", "line 3, column x is 1e999"),
        ('x,y\n"1,234",2\n5,3\n', "line 2, column x.*'1,234'.*thousands"),
        ("x;y\n1,5;2\n1.234;3\n", "may mark decimals or thousands"),
        ('x,y\n1,2\n3,"4\n5,6\n', "line 3.*quotation"),
        ("3 2\na 0.5 0.5\nb 0.5 0.5\n", "line 1 promises 3 rows, but 2 follow"),
        ("x;y\n0,5;3.000\n1,5;7\n", "line 2, column y.*'3.000'.*thousands"),
        ("x,y\n", "has a header but no rows"),
        ("\n \n", "is empty"),
        ('{"x": 1}\n{"x": 2\n', "line 2, column 8 .*JSON"),
        ('{"x": 1}\n\n{"y": 2}\n', "line 3, column x is empty"),
    ],
)
def test_faults_are_named_with_their_place(content, message):
    with pytest.raises(InputError, match=message):
        read = table(content)
        for column in range(len(read.header)):
            read.numbers(column)


def test_numbers():
    read = table("Name;Score\na;1,5\nb;\nc;NA\nd;−2\ne;1,234\n")
    assert [read.is_numeric(0), read.is_numeric(1)] == [False, True]
    scores = read.numbers(read.column("score"), allow_empty=True)
    assert scores.tolist() == pytest.approx([1.5, math.nan, math.nan, -2, 1.234], nan_ok=True)


def test_a_late_fraction_is_kept():
    assert table("x,y\n" + "1,1\n" * 30_000 + "1.5,1\n").numbers(0)[-1] == 1.5


def test_an_unknown_column_suggests_a_known_one():
    with pytest.raises(InputError, match="Did you mean 'score'"):
        table("name,score\na,1\n").column("scor")


def test_rows_in_memory_are_counted_from_zero():
    with pytest.raises(InputError, match=r"the table, row 1 \(counted from 0\), column x"):
        read_table({"x": [1, None]}).numbers(0)


def test_a_workbook_with_several_sheets_needs_a_name(tmp_path):
    path = tmp_path / "book.xlsx"
    with forms.pd.ExcelWriter(path) as writer:
        for name, value in [("first", 1), ("second", "x")]:
            forms.pd.DataFrame({"score": [1, 2, value]}).to_excel(
                writer, sheet_name=name, index=False, startrow=2
            )
    with pytest.raises(InputError, match="sheets first and second"):
        read_table(path)
    with pytest.raises(InputError, match=r"second, line 6, column score.*'x'"):
        read_table(f"{path}:second").numbers(0)


def test_limits_on_text(tmp_path, monkeypatch):
    (path := tmp_path / "t.gz").write_bytes(forms.gzip.compress(b"1\n" * 50 + b"2" * 11))
    monkeypatch.setattr(decoding, "MAX_LINE_BYTES", 10)
    with pytest.raises(InputError, match="line 51 is past the limit"):
        decoding.read_text(path)
    monkeypatch.setattr(opening, "MAX_LOADED_BYTES", 100)
    with pytest.raises(InputError, match=r"unpacked.*limit"):
        decoding.read_text(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_empty_file_decodes_in_silence(tmp_path, caplog, encoding):
    (path := tmp_path / "t.txt").write_bytes("".encode(encoding))
    assert decoding.read_text(path)[0] == ""
    assert not caplog.records
