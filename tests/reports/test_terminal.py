import io
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from scipy.cluster.hierarchy import fcluster, leaves_list, linkage

from rankwise.reports.labels import escape_controls, wrap, wrap_name
from rankwise.reports.terminal import as_text, show
from rankwise.reports.tree import Tree
from rankwise.reports.view import Code, Dendrogram, Table
from tests.reports.views import HOSTILE, NINE, THIRTY, full_view, matrix_of, view_with


def test_the_verdict_leads_and_the_notes_end():
    text = as_text(full_view(NINE))
    marks = ["l1 and l2 are interchangeable.", "200 queries", "Degrees", "cut at degree 0.9", "(underflow)"]
    places = [text.index(mark) for mark in marks]
    assert places[0] == 0
    assert places == sorted(places)
    assert "Examples" not in text


@pytest.mark.parametrize("names", [NINE, THIRTY, HOSTILE, ["検索" * 60, "x" * 300, "a", "b"]])
def test_everything_fits_80_columns(names):
    assert max(map(cell_len, as_text(full_view(names)).splitlines())) <= 80


@pytest.mark.parametrize("names", [NINE, THIRTY])
def test_a_wide_matrix_keeps_every_number_under_its_column(names):
    table, found = matrix_of(names), {}
    for line in as_text(view_with(table)).splitlines():
        if line.startswith("measure"):
            columns = [int(number) for number in line.split()[1:]]
        elif numbers := re.findall(r"\d\.\d{4}", line):
            found |= {(int(line.split()[0]), c): text for c, text in zip(columns, numbers, strict=True)}
    rows = enumerate(table.rows, start=1)
    assert found == {(r, c): f"{value:.4f}" for r, row in rows for c, value in enumerate(row) if c}


def test_long_words_in_a_table_wrap_whole():
    rows = [["é" * 90, "ü" * 200, 1234567, "ö" * 40]]
    text = as_text(view_with(Table(name="t", title="T", columns=["a", "b", "ñ" * 50, "d"], rows=rows)))
    assert [text.count(mark) for mark in ("é", "ü", "ñ", "ö", "1,234,567")] == [90, 200, 50, 40, 1]
    assert max(map(len, text.splitlines())) <= 80


def test_a_heading_is_not_broken_to_make_room_for_prose():
    table = Table(name="t", title="T", columns=["representative", "b"], rows=[["a", "word " * 40]])
    assert "representative" in as_text(view_with(table))


@given(st.text("ab1- ,(@_検←", max_size=60), st.integers(2, 20), st.sampled_from([wrap, wrap_name]))
def test_wrapping_loses_only_spaces(text, width, wrapped):
    lines = wrapped(text, width)
    assert all(cell_len(line) <= width for line in lines)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize(("terminal", "width"), [(30, 50), (50, 50), (80, 80), (200, 110)])
def test_a_wide_table_fits_the_terminal_and_breaks_no_number(terminal, width, capsys, monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": str(terminal)}.items():
        monkeypatch.setenv(name, value)
    numbers = [10**power for power in range(14)]
    columns = ["name", "prose", *(f"a long heading {number}" for number in range(14))]
    show(view_with(Table(name="t", title="T", columns=columns, rows=[["é" * 40, "word " * 40, *numbers]])))
    text = re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)
    assert width - 10 < max(map(cell_len, text.splitlines())) <= width
    assert {f"{number:,}" for number in numbers} <= set(text.split())
    assert text.count("word") == 40


def test_a_narrow_terminal_splits_a_table_before_it_breaks_a_name(capsys, monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "60"}.items():
        monkeypatch.setenv(name, value)
    row = ["npoly(degree=3,offset=1)", *[-0.5] * 9]
    show(view_with(Table(name="t", title="T", columns=list("abcdefghij"), rows=[row])))
    out = capsys.readouterr().out
    assert (out.count(row[0]), out.count("-0.5000")) == (3, 9)


@pytest.mark.parametrize("count", range(1, 10))
def test_long_names_leave_a_table_in_one_piece_and_break_between_steps(count):
    names = ["bm25@chunk(1000)", "hybrid(all-MiniLM-L6-v2)@chunk(1000)"]
    rows = [[name, *(at + row / 4 for at in range(count))] for row, name in enumerate(names)]
    text = as_text(
        view_with(Table(name="t", title="T", columns=list("abcdefghij")[: count + 1], rows=rows, marked=1))
    )
    assert [text.count(part) for part in ("hybrid(all-MiniLM-L6-v2)", "@chunk(1000)", "← take")] == [1, 2, 1]
    assert re.findall(r"\d\.\d{4}", text) == [f"{value:.4f}" for row in rows for value in row[1:]]
    assert max(map(len, text.splitlines())) <= 80


def test_a_dendrogram_breaks_a_name_between_its_steps():
    names = ["a", "hybrid(all-MiniLM-L6-v2)@chunk(1000)", "hybrid(multi-qa-mpnet-base-dot-v1)@chunk(1000)"]
    text = as_text(view_with(tree_of([[0, 1, 0.2, 2], [2, 3, 0.9, 3]], 0.7, names)))
    assert {names[1], "hybrid(multi-qa-mpnet-base-dot-v1)", "@chunk(1000)"} <= set(text.split())


def test_code_is_never_wrapped():
    code = "search(" + "argument, " * 20 + ")\n    indented"
    assert code in as_text(view_with(Code(code)))


def test_markup_and_escape_sequences_stay_text(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    show(full_view(HOSTILE))
    out = capsys.readouterr().out
    assert "\x1b[1m" in out
    assert "[bold]x[/bold] :smile:" in out
    assert r"\x1b[31mred\x00\u202e\udcff" in out
    assert "\x1b[31m" not in out


def test_plain_keeps_line_ends_only():
    assert escape_controls("a\nb\rc\x9bé") == "a\nb\\rc\\x9bé"


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437"])
def test_any_encoding_of_standard_output_will_do(encoding, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding=encoding))
    show(full_view(HOSTILE))
    sys.stdout.seek(0)
    text = sys.stdout.read()
    assert r"\u691c\u7d22" in text
    assert r"\u25" not in text
    assert max(map(len, text.splitlines())) <= 80


def tree_of(merges, threshold, labels="abc"):
    return Dendrogram(name="t", title="", labels=list(labels), linkage=merges, threshold=threshold)


@pytest.mark.parametrize(("height", "joined"), [(1 - 0.7, True), (0.3001, False), (0.2999, True)])
def test_a_merge_is_drawn_on_its_side_of_the_cut(height, joined):
    text = as_text(view_with(tree_of([[0, 1, height, 2], [2, 3, 0.9, 3]], 0.7)))
    line = next(line for line in text.splitlines() if line.startswith("b "))
    assert (line.index("┘") < line.index("┊")) == joined
    assert f"{2 if joined else 3} classes" in text


@pytest.mark.parametrize(("threshold", "classes"), [(0, "1 class"), (1, "2 classes")])
def test_a_cut_at_either_end(threshold, classes):
    assert as_text(view_with(tree_of([[0, 1, 0, 2], [2, 3, 1, 3]], threshold))).endswith(classes)


def test_one_leaf_is_one_class():
    assert as_text(view_with(tree_of([], 0.9, "a"))).endswith("1 class")


@given(st.integers(2, 12), st.integers(0, 10), st.integers(0, 999))
def test_order_and_classes_are_scipys(count, tenths, seed):
    merges = linkage(np.random.default_rng(seed).integers(0, 11, count * (count - 1) // 2) / 10, "complete")
    tree = Tree.of(tree_of(merges, tenths / 10, map(str, range(count))))
    expected = fcluster(merges, 1 - tenths / 10 + 1e-6, "distance")
    assert tree.order == leaves_list(merges).tolist()
    assert sorted(map(sorted, tree.classes)) == sorted(
        np.flatnonzero(expected == c).tolist() for c in set(expected)
    )


def test_a_result_that_prints_nothing_loads_no_rich():
    code = "import sys, rankwise.results; print('rich' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_terminal_loads_no_heavy_library():
    code = (
        "import sys, rankwise.reports.terminal; print({'matplotlib', 'scipy', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
