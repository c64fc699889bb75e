import csv
import io
import sys

import numpy as np
import pytest

from rankwise.errors import InputError
from rankwise.reports.tables import cell_text
from rankwise.reports.view import Table


def table_of(*rows, columns=("name", "value"), **options):
    return Table(name="t", title="T", columns=columns, rows=rows, **options)


def read_back(table):
    return list(csv.reader(io.StringIO(table.to_csv())))


@pytest.mark.parametrize(
    ("cell", "spec", "text"),
    [
        (1 / 3, None, "0.3333"),
        (np.float32(0.5), ".0%", "50%"),
        (np.int64(12000), None, "12,000"),
        (-1e-9, None, "0.0000"),
        (-1e-9, "+.2f", "+0.00"),
        (1e300, None, "1.0000e+300"),
        (float("inf"), ".2f", "inf"),
        (float("nan"), ".2f", "–"),
        (None, ".2f", "–"),
        ("all", ",d", "all"),
        (np.True_, None, "yes"),
        ("two\nlines", None, r"two\nlines"),
    ],
)
def test_cells_as_text(cell, spec, text):
    assert cell_text(cell, spec) == text


def test_csv_keeps_numbers_at_full_precision():
    table = table_of(["a", -1 / 3], ["b", np.float64(1e-300)], ["c", np.nan], formats={"value": ".1f"})
    assert [row[1] for row in read_back(table)] == ["value", "-0.3333333333333333", "1e-300", ""]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\n=1"])
def test_csv_holds_no_formula(text):
    assert read_back(table_of([text, 1], columns=[text, "n"])) == [[f"'{text}", "n"], [f"'{text}", "1"]]


@pytest.mark.parametrize("text", ["-1", 'a,"b"', "cosine@int8", "two\nlines"])
def test_csv_leaves_other_text_alone(text):
    assert read_back(table_of([text, 1]))[1][0] == text


def test_markdown():
    assert table_of(["a|b <i>*c*\n", 0.5]).to_markdown().splitlines() == [
        "| name | value |",
        "| --- | ---: |",
        r"| a\|b \<i\>\*c\*\\n | 0.5000 |",
    ]


def test_a_notebook_shows_a_table_as_a_table():
    assert table_of(["a", 0.5])._repr_markdown_().endswith("| a | 0.5000 |\n")


def test_latex():
    assert table_of([r"[1] \input{x} 5% a_b $&", None], ["b", 2]).to_latex().splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"name & value \\",
        r"\midrule",
        r"{[}1{]} \textbackslash{}input\{x\} 5\% a\_b \$\& & -- \\",
        r"b & 2 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_a_data_frame_has_numeric_columns():
    frame = table_of(["=a", 1 / 3], ["b", None]).to_pandas()
    assert frame["name"].tolist() == ["=a", "b"]
    np.testing.assert_array_equal(frame["value"].to_numpy(), [1 / 3, np.nan], strict=True)


def test_without_pandas_the_message_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(InputError, match="pip install pandas"):
        table_of().to_pandas()
