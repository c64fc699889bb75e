"""A verdict that counts hurt queries shows them; and what people read is not what programs read."""

import pytest

import rankwise as rw
from tests.commands.test_trend import QRELS, N, run_of

RUNS = {"old": run_of([0, 0, 0] + [4] * (N - 3)), "new": run_of([5, 11, 1] + [0] * (N - 3))}
TEXTS = {query: f"What about {query}?" for query in QRELS}


@pytest.mark.parametrize("command", [rw.evaluate, rw.compare])
def test_the_hurt_queries_are_listed_with_the_largest_loss_first(command):
    result = command(runs=RUNS, qrels=QRELS, metrics="rr@10")
    assert "On 3 queries" in result.summary
    assert [list(row) for row in result.tables["hurt"].rows] == [
        ["q1", "new", 0, 1],
        ["q0", "new", pytest.approx(1 / 6), 1],
        ["q2", "new", 0.5, 1],
    ]


def test_a_comparison_shows_their_texts_and_results():
    result = rw.compare(runs=RUNS, qrels=QRELS, query_texts=TEXTS)
    assert [row[-1] for row in result.tables["hurt"].rows] == [TEXTS["q1"], TEXTS["q0"]]
    (section,) = (each for each in result._view(full=True).sections if each.title == "Hurt queries")
    assert [block.query.text for block in section.blocks[1:]] == [TEXTS["q1"], TEXTS["q0"]]
    assert [card.relevant for card in section.blocks[2].lists["new"]].index(True) == 5


def test_a_trend_marks_them():
    rows = rw.trend(RUNS, qrels=QRELS).tables["changed"].rows
    assert [row[0] for row in rows if row[-1]] == ["q1", "q0"]


def test_two_runs_are_candidates_to_people_and_get_no_dendrogram(tmp_path):
    result = rw.compare(runs=RUNS, qrels=QRELS)
    result.to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert ">candidate</th>" in page
    assert ">measure</th>" not in page
    assert "\ncandidate " in repr(result)
    assert "Dendrogram" not in repr(result) + page
    assert result.tables["verdicts"].to_csv().startswith("measure,")
    assert result.plot_dendrogram().get_title().startswith("Dendrogram")
