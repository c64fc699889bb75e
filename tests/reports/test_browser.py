import json
from dataclasses import replace

import numpy as np
import pytest

from rankwise.reports.html import notebook, page
from rankwise.reports.labels import escape_controls
from rankwise.reports.view import Card, Code, Intervals, Plot, Section, Series, SideBySide, Table, Text
from rankwise.wording import as_code
from tests.browser import browser, open_page  # noqa: F401
from tests.reports.views import HOSTILE, NINE, THIRTY, awkward_view, full_view, view_with

PHONE = 360


@pytest.fixture
def opened(open_page, tmp_path):  # noqa: F811
    def write_and_open(text, **options):
        (tmp_path / "page.html").write_text(text, encoding="utf-8")
        return open_page(tmp_path / "page.html", **options)

    return write_and_open


def classes_in(figure):
    groups = figure.locator(".rw-classes li").all()
    return [[name.strip() for name in group.locator("> span").all_text_contents()] for group in groups]


def style_of(locator, name):
    return locator.evaluate("(element, name) => getComputedStyle(element)[name]", name)


def test_the_report_of_a_real_comparison(cli, open_page, tmp_path):  # noqa: F811
    ids = [f"{HOSTILE[0]}{number}" for number in range(60)]
    data, report = tmp_path / f"{HOSTILE[0]}.npy", tmp_path / "report.html"
    np.save(data, np.random.default_rng(0).random((60, 6)))
    (tmp_path / "ids.txt").write_text("\n".join(ids))
    (tmp_path / "texts.jsonl").write_text(
        "\n".join(json.dumps({"_id": id, "text": HOSTILE[1]}) for id in ids)
    )
    run = ["compare", data, "--preset", "classic", "-k", "10", "--ids", tmp_path / "ids.txt", "--json"]
    first = cli(*run, "--texts", tmp_path / "texts.jsonl", "--html", report).json
    visit = open_page(report)
    figure = visit.page.locator(".rw-dendrogram")

    def sets(classes):
        return set(map(frozenset, classes))

    before = sets(classes_in(figure))
    assert before == sets(first["depths"][0]["classes"])
    figure.locator("input").fill("0.5")
    assert (
        sets(classes_in(figure))
        == sets(cli(*run, "--threshold", "0.5").json["depths"][0]["classes"])
        != before
    )
    card = visit.page.locator(".rw-lists li").first.text_content()
    assert HOSTILE[0] in card
    assert HOSTILE[1] in card
    assert visit.page.locator("img").count() == 0
    assert (visit.errors, visit.requests) == ([], [])


def test_hostile_names_show_as_text(opened):
    visit = opened(page(full_view(HOSTILE)))
    for part in (".rw-data", ".rw-heat", ".rw-classes", ".rw-plot .rw-legend", ".rw-intervals", ".rw-lists"):
        text = visit.page.locator(part).first.text_content()
        assert [name for name in HOSTILE if escape_controls(name) not in text] == [], part
    assert visit.page.title().startswith(HOSTILE[0])
    assert visit.page.locator("script").count() == 1
    assert (visit.errors, visit.requests) == ([], [])


def test_the_cut_follows_the_slider(opened):
    figure = opened(page(full_view(NINE))).page.locator(".rw-dendrogram")
    figure.locator("input").fill("0.5")
    cut = figure.locator(".rw-guide").bounding_box()
    tick = figure.locator(".rw-x span", has_text="0.5").bounding_box()
    assert cut["x"] + cut["width"] / 2 == pytest.approx(tick["x"] + tick["width"] / 2, abs=1)
    assert figure.locator("output").text_content() == "2 classes at degree 0.5"


def test_without_javascript_only_the_controls_are_missing(opened):
    text = page(full_view(NINE))
    live, still = opened(text).page, opened(text, java_script_enabled=False).page
    assert still.locator("body").inner_text() == live.locator("body").inner_text().replace("Copy\n", "")
    assert len(classes_in(still)) == 5
    assert live.locator("input").is_visible()
    assert not still.locator("input").is_visible()


@pytest.mark.parametrize(
    "view", [full_view(NINE), full_view(THIRTY), full_view(["x" * 200, *NINE]), awkward_view()]
)
def test_a_phone_needs_no_zooming(opened, view):
    visit = opened(page(view), width=PHONE)
    sizes = "all => all.map(element => parseFloat(getComputedStyle(element).fontSize))"
    assert visit.page.evaluate("document.documentElement.scrollWidth") == PHONE
    assert min(visit.page.locator("main *").evaluate_all(sizes)) >= 11
    assert visit.errors == []


def test_code_scrolls_on_a_phone_and_the_taken_row_is_one_line_on_a_desktop(opened):
    name = 'cosine@dims(192)@pgvector("halfvec")@rescore(100)'
    table = Table(
        name="forms", title="Forms", columns=["form", "bytes"], rows=[[name, 1], ["b", 2]], marked=0
    )
    text = page(replace(full_view(NINE), sections=[Section("Set it up", [table, Code("word " * 40)])]))
    phone = opened(text, width=PHONE).page
    assert phone.locator(".rw-code pre").evaluate("code => code.scrollWidth > 3 * code.clientWidth")
    assert phone.evaluate("document.documentElement.scrollWidth") == PHONE
    taken, other = opened(text).page.locator(".rw-data tbody th > div").all()
    assert taken.bounding_box()["height"] == pytest.approx(other.bounding_box()["height"], abs=2)


def test_dark_mode_is_for_screens_only(opened):
    tab = opened(page(full_view(NINE)), color_scheme="dark").page
    assert style_of(tab.locator("body"), "backgroundColor") == "rgb(20, 23, 28)"
    tab.emulate_media(media="print")
    assert style_of(tab.locator("body"), "backgroundColor") == "rgb(255, 255, 255)"


def test_a_measure_has_one_colour_throughout(opened):
    tab = opened(page(full_view(NINE))).page
    names = tab.locator(".rw-name:has(> .rw-mark), .rw-legend li:has(.rw-mark)")
    pairs = names.evaluate_all(
        "all => all.map(name => [name.textContent.trim(), getComputedStyle(name.querySelector('.rw-mark'))])"
        ".map(([text, style]) => [text, style.backgroundColor + style.clipPath])"
    )
    assert len(pairs) > 5 * len(NINE)
    assert len(set(map(tuple, pairs))) == len({look for _, look in pairs}) == len(NINE)


def test_pointing_at_a_name_in_a_legend_fades_the_other_lines(opened):
    plot = opened(page(full_view(NINE))).page.locator(".rw-plot")
    plot.locator(".rw-legend li").nth(2).hover()
    lines = plot.locator(".rw-area .rw-line").all()
    assert [style_of(line, "filter") == "none" for line in lines] == [name == NINE[2] for name in NINE]


def test_results_are_marked_by_signs(opened):
    tags = opened(page(full_view(NINE))).page.locator(".rw-tags").all_text_contents()
    assert tags[:4] == ["1▲2✓", "2▼1", "3only", "4"]


def test_a_notebook_keeps_its_style_and_each_result_its_slider(opened):
    host = "<!DOCTYPE html><meta charset=utf-8>"
    host += "<div id=host><h1>a</h1><p><code>b</code></p><table><tr><td>c</table></div>"
    styles = "all => all.map(e => getComputedStyle(e)).map(s => [s.font, s.color, s.margin, s.background])"
    before = opened(host).page.locator("body, #host *").evaluate_all(styles)
    visit = opened(host + notebook(full_view(NINE)) * 2)
    assert visit.page.locator("body, #host *").evaluate_all(styles) == before
    first, second = visit.page.locator(".rw-dendrogram").all()
    second.locator("input").fill("0")
    assert [len(classes_in(figure)) for figure in (first, second)] == [5, 1]
    assert visit.page.locator(".rankwise [id]").count() == 0
    assert (visit.errors, visit.requests) == ([], [])


LONG_NAME = "hybrid(all-MiniLM-L6-v2)@chunk(1000)"
LINES_OF = """(root, word) => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), counts = [];
    while (walker.nextNode()) {
        const node = walker.currentNode, start = node.data.indexOf(word), range = new Range();
        if (start < 0) continue;
        range.setStart(node, start);
        range.setEnd(node, start + word.length);
        if (range.getClientRects().length) counts.push(range.getClientRects().length);
    }
    return counts;
}"""


def test_a_phone_breaks_no_name_of_a_model(opened):
    verdict = [f"{'so ' * count}{LONG_NAME}." for count in range(14)]
    view = full_view([LONG_NAME, *NINE[:4]])
    row = ["q", "all-MiniLM-L6-v2", "word " * 20, 1]
    table = Table(name="t", title="T", columns=list("abcd"), rows=[row])
    view = replace(view, verdict=verdict, sections=[view.sections[0], Section("", [table])])
    counts = opened(page(view), width=390).page.locator("main").evaluate(LINES_OF, "all-MiniLM-L6-v2")
    assert len(counts) > 18
    assert set(counts) == {1}


@pytest.mark.parametrize("count", range(1, 11))
def test_on_a_phone_each_cell_is_whole_and_under_its_heading(opened, count):
    columns = ["name", "inconsistency", *(f"p@{at}" for at in range(1, count))]
    table = Table(name="t", title="T", columns=columns, rows=[[LONG_NAME, *["undecided"] * count]] * 40)
    tab = opened(page(view_with(table)), width=390).page
    assert set(tab.locator(".rw-data").evaluate(LINES_OF, "undecided")) == {1}
    assert tab.locator(".rw-scroll").evaluate("box => box.scrollWidth == box.clientWidth")
    cells = tab.locator("tbody tr").first.locator("td").all()
    if tab.locator("thead").is_visible():
        boxes = [cell.bounding_box() for cell in cells]
        assert len({box["y"] for box in boxes}) == 1
        assert [box["x"] for box in boxes] == [
            each.bounding_box()["x"] for each in tab.locator("thead th").all()[1:]
        ]
    else:
        labels = [cell.evaluate("cell => getComputedStyle(cell, '::before').content") for cell in cells]
        assert labels == [f'"{column}"' for column in columns[1:]]


def lists_of(first, second):
    return page(view_with(SideBySide(title="T", query=Card(label="q"), lists={"a": first, "b": second})))


@pytest.mark.parametrize(
    "card", [Card(label="9e3779b9-7f4a-7c15-f39c-c0605cedc835"), Card(label="1", text="red leather sofa")]
)
def test_long_ids_and_short_texts_get_half_of_a_phone(opened, card):
    tab = opened(lists_of([card] * 10, [card] * 10), width=390).page
    assert tab.locator(".rw-lists li").first.bounding_box()["width"] > 160


def test_a_list_is_not_stretched_by_the_other(opened):
    card = Card(label="1", text="word " * 400)
    tab = opened(lists_of([card] * 3, [card] * 10), width=390).page
    short, long = (each.locator("li").first for each in tab.locator(".rw-lists ol").all())
    height = long.bounding_box()["height"]
    assert short.bounding_box()["height"] == height
    long.locator("summary").click()
    assert short.bounding_box()["height"] == height < long.bounding_box()["height"]


def test_a_card_offers_more_only_while_its_text_is_cut(opened):
    cards = [Card(label="fits", text="some words " * 12), Card(label="long", text="some words " * 200)]
    tab = opened(
        page(view_with(SideBySide(title="", query=Card(label="q"), lists={"a": cards, "b": []})))
    ).page

    summaries = tab.locator(".rw-more summary")

    def offers():
        return summaries.evaluate_all("all => all.map(each => getComputedStyle(each, '::after').content)")

    tab.wait_for_selector(".rw-fits")
    assert offers() == ["none", '"more"']
    for summary in summaries.all():
        summary.click()
    assert offers() == ["none", '" less"']
    tab.set_viewport_size({"width": PHONE, "height": 900})
    tab.wait_for_selector(".rw-fits", state="detached")
    assert offers() == ['"more"', '" less"']


def test_a_phone_cuts_no_tick_label_and_no_flag(opened):
    line = Series(label="a", x=[500, 8_200_000], y=[1, 0])
    plot = Plot(name="size", title="", series=[line], x_label="items", y_label="recall", log_x=True)
    command = "rankwise tune" + " --query-ids a" * 12
    tab = opened(page(replace(view_with(plot), command=command)), width=PHONE).page
    label = tab.locator(".rw-x span", has_text="10,000,000").bounding_box()
    assert label["x"] + label["width"] < PHONE - 8
    assert tab.locator(".rw-command code").text_content() == command
    lines = tab.locator(".rw-flag").evaluate_all("flags => flags.map(flag => flag.getClientRects().length)")
    assert lines == [1] * 12


def test_a_chart_of_many_rows_has_its_axis_above_too(opened):
    def chart(rows):
        values = np.arange(rows)
        labels = list(map(str, values))
        return Intervals(
            name="a", title="", labels=labels, values=values, low=values, high=values, x_label="x"
        )

    few, many = opened(page(view_with(chart(5), chart(40)))).page.locator(".rw-chart").all()
    above, below = (axis.bounding_box() for axis in many.locator(".rw-x").all())
    assert few.locator(".rw-x").count() == 1
    assert above["x"] == below["x"]
    assert above["y"] < many.locator(".rw-area").bounding_box()["y"] < below["y"]


def test_code_is_copied_as_it_is(opened):
    code = "SET a = '<b>';\n  -- `x` & y"
    tab = opened(page(view_with(Code(code))), permissions=["clipboard-read", "clipboard-write"]).page
    tab.locator(".rw-code button").click()
    tab.wait_for_selector("text=Copied")
    assert tab.evaluate("navigator.clipboard.readText()") == code


def test_backticks_mark_code_except_in_a_name(opened):
    blocks = Text("Run `rankwise <b>judge`, with `` `a b` = 1 ``."), Text("Take `odd` name.")
    view = replace(view_with(blocks[0]), sections=[Section("", blocks)], series=["`odd` name"])
    tab = opened(page(view)).page
    assert tab.locator(".rw-text code").all_text_contents() == ["rankwise <b>judge", "`a b` = 1"]
    assert tab.locator(".rw-text").all_text_contents() == [
        "Run rankwise <b>judge, with `a b` = 1.",
        blocks[1].text,
    ]


@pytest.mark.parametrize("where", ["""kind = 'a' AND "Year" > 1""", r"path LIKE 'a\_%'", "`a b` = `c`"])
def test_a_filter_is_shown_as_it_was_typed(opened, where):
    tab = opened(page(view_with(Text(f"With the filter {as_code(where)}, less.")))).page
    assert tab.locator(".rw-text code").all_text_contents() == [where]


def test_an_interval_that_is_cut_has_an_arrow(opened):
    ends = {"low": [3, -1, 2, -9], "high": [7, 3, 4, 9], "x_limits": (1, 5)}
    chart = Intervals(name="i", title="I", labels=list("abcd"), values=[5, 1, 3, 3], x_label="x", **ends)
    arrows = opened(page(view_with(chart))).page.locator(".rw-arrow")
    assert arrows.all_text_contents() == ["◄", "◄", "►", "►"]


def test_a_heat_map_of_nine_fits_a_phone(opened):
    box = opened(page(full_view(NINE)), width=390).page.locator(".rw-heatmap .rw-scroll")
    assert box.evaluate("box => box.scrollWidth == box.clientWidth")
