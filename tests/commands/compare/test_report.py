"""What a comparison's report shows, in a real browser where it is a matter of layout."""

from dataclasses import replace

import numpy as np
import pytest

import rankwise as rw
from rankwise.reports.view import Intervals, SideBySide, Text
from rankwise.results import view_of
from tests.browser import browser, open_page  # noqa: F401

ITEMS = np.random.default_rng(0).normal(size=(500, 16)) * np.linspace(0.5, 2, 500)[:, None]
MANY = [f"cosine@dims({width})" for width in range(16, 2, -1)] + [f"minkowski(p={p})" for p in range(1, 14)]


def blocks(result, kind=object):
    return [block for block in view_of(result, full=True).blocks if isinstance(block, kind)]


def chart(result, name):
    return next(
        block for block in blocks(result) if getattr(block, "name", "") == name and not hasattr(block, "rows")
    )


@pytest.fixture
def opened(open_page, tmp_path):  # noqa: F811
    def write_and_open(result, **options):
        result.to_html(tmp_path / "report.html")
        return open_page(tmp_path / "report.html", **options).page

    return write_and_open


def test_marks_are_true_of_the_whole_depth():
    result = rw.compare(ITEMS, ["cosine", "l2"], k=50)
    runs = {spec: rw.search(ITEMS, spec, k=50).run for spec in result.measures}
    examples = blocks(result, SideBySide)
    assert max(abs(card.moved) for example in examples for card in example.results) > 10
    for example in examples:
        for (_, cards), other in zip(example.lists.items(), ("l2", "cosine"), strict=True):
            ranks = list(runs[other][example.query.label])
            expected = [
                (card.label not in ranks, ranks.index(card.label) - at if card.label in ranks else 0)
                for at, card in enumerate(cards)
            ]
            assert [(card.missing, card.moved) for card in cards] == expected


def test_the_compression_chart_draws_the_bounds_that_decide():
    result = rw.compare(ITEMS, preset="compression", truth="cosine")
    drawn = chart(result, "bytes")
    assert [line.low[0] for line in drawn.series] == [each.bound for each in result.evaluation.differences]
    assert (drawn.series[0].low, drawn.guides[0].value) == ([0], -result.evaluation.margin)


def test_two_candidates_get_one_chart_of_their_difference():
    result = rw.evaluate(ITEMS, ["dot", "cosine"], truth="cosine")
    assert result.leader != result.baseline
    assert [each.name for each in blocks(result, Intervals)] == ["metric", "differences"]


def test_the_chart_against_the_leader_draws_the_leaders_margin():
    result = rw.evaluate(ITEMS, ["cosine@dims(2)", "dot", "cosine"], truth="cosine")
    assert result.margin < 0.01
    assert chart(result, "differences").guides[1].value == -result.margin
    assert chart(result, "differences_from_leader").guides[1].value == -0.01


def test_the_footer_leaves_out_defaults_that_had_no_effect():
    result = rw.compare(ITEMS, ["l2", "dot"], k=5, rerank_depth=20)
    view = view_of(result, full=True)
    assert set(result.settings) - set(view.settings) == {"max_tokens", "trust_remote_code", "language"}
    assert "max_tokens" not in view.command
    assert "rerank_depth=20" in view.command
    with_model = replace(result, settings={**result.settings, "model": "openai:small"})
    assert view_of(with_model, full=True).settings["max_tokens"] == 5_000_000


def test_with_the_worst_first_the_leaders_are_compared_with_each_other():
    specs = ["dot", "l1", "l2", "cosine@dims(14)", "cosine@dims(15)", "cosine@int8", "cosine@float16"]
    runs = {spec: rw.search(ITEMS, spec).run for spec in specs}
    result = rw.compare(runs=runs, qrels=rw.search(ITEMS).run, k=10, min_grade=0.01)
    assert (
        chart(result, "differences_from_leader").title
        == f"Difference from {result.recommendation.measure}, the leader"
    )
    assert not result.evaluation.plot_differences().texts
    pairs = {tuple(example.lists) for example in blocks(result, SideBySide)}
    assert {("cosine@float16", "cosine@int8"), ("cosine@float16", "dot")} <= pairs


def test_many_measures_have_one_numbering_and_classes_without_examples_are_counted(opened):
    result = rw.compare(ITEMS, MANY, k=10, n_queries=20)
    others = len(result.classes()) - 1 - 8
    assert f"{others} more classes have no example" in blocks(result, Text)[0].text
    page = opened(result)
    on_map = page.locator(".rw-heat tbody th").all_text_contents()
    in_table = (
        page.locator("figure:has-text('Degrees, top 10') .rw-data")
        .first.locator("tbody th")
        .all_text_contents()
    )
    assert len(on_map) == 27
    assert on_map == in_table


def test_on_a_phone_the_decision_leads_every_cell_is_in_view_and_a_text_opens(opened):
    texts = [f"Text {row}. " + "It goes on and on. " * 80 + "The end." for row in range(500)]
    result = rw.compare(ITEMS, preset="compression", truth="cosine", texts=texts)
    page = opened(result, width=390)
    assert page.locator("h1").inner_text() == f"Keep {result.recommendation.measure}."
    assert result.recommendation.measure in page.locator(".rw-marked").inner_text()
    assert "bytes" in page.locator(".rw-data thead").first.inner_text()
    clipped = (
        "cells => cells.filter(c => c.getBoundingClientRect().right > 390 || c.scrollWidth > c.clientWidth)"
    )
    assert page.locator(".rw-data :is(td, th)").evaluate_all(f"{clipped}.map(c => c.textContent)") == []
    text = page.locator(".rw-lists details").first
    closed = text.bounding_box()["height"]
    text.locator("summary").click()
    assert text.bounding_box()["height"] > 8 * closed
    assert text.inner_text().endswith("The end.")
