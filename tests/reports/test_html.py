import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

from rankwise.reports import html
from rankwise.reports.html import data_uri, notebook, page
from rankwise.reports.scene import lay_out
from rankwise.reports.view import Heatmap, Intervals, Plot, Series, Table
from tests.reports.views import NINE, THIRTY, awkward_view, full_view, matrix_of, side_by_side, view_with

pytestmark = pytest.mark.filterwarnings("error")


def decoded(uri):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))))


def plot_of(*series, **options):
    return Plot(name="p", title="P", series=series, x_label="x", y_label="y", **options)


def test_the_parts_stand_in_order():
    body = page(full_view(NINE)).partition("<body")[2]
    marks = [
        "are interchangeable",
        "Agreement",
        "Examples",
        "underflows",
        "seed",
        "numpy",
        "rankwise compare",
    ]
    places = [body.index(mark) for mark in marks]
    assert places == sorted(places)


@pytest.mark.parametrize("render", [page, notebook])
def test_the_same_view_gives_the_same_bytes(render):
    assert render(full_view(NINE)) == render(full_view(NINE))


def test_undefined_values_leave_no_nan_in_the_markup():
    assert not re.search(r"nan|\dinf|[ML:]-?inf|Infinity", page(awkward_view()), re.IGNORECASE)


def test_no_amount_of_data_takes_a_report_past_3_mb():
    rng, count = np.random.default_rng(0), 20_000
    values, labels = rng.random(count), [f"query {number}" for number in range(count)]
    lines = [
        Series(label=name, x=np.sort(values), y=rng.random(count), low=values, high=values + 1)
        for name in NINE
    ]
    points = [Series(label=name, x=values, y=rng.random(count), style="points") for name in NINE]
    rows = [[label, *values[:9]] for label in labels]
    text = page(
        view_with(
            *[plot_of(*lines), plot_of(*points)] * 2,
            *[Table(name="t", title="T", columns=["query", *NINE], rows=rows)] * 5,
            Intervals(name="i", title="I", labels=labels, values=values, low=values, high=values, x_label=""),
            Heatmap(
                name="h",
                title="H",
                values=rng.random((300, 300)),
                row_labels=labels[:300],
                column_labels=labels[:300],
            ),
            *(side_by_side(NINE, rng, side=96) for _ in range(24)),
            series=NINE,
        )
    )
    assert len(text.encode()) < 3_000_000
    assert text.count("<img") == 24 * 21
    assert re.search(r"\d+ of 20,000 rows", text)
    assert re.search(r"most [\d,]+ points", text)


def test_no_measure_is_cut_from_a_crowded_report():
    assert "The first" not in page(view_with(*[matrix_of(THIRTY)] * 30, series=THIRTY))


@pytest.mark.parametrize(("values", "folded"), [([[4, 3], [2, 1]], True), ([[1, 2], [3, 4]], False)])
def test_only_a_table_that_repeats_a_heat_map_is_folded(values, folded):
    table = Table(name="t", title="T", columns=["", "a", "b"], rows=[["a", 1, 2], ["b", 3, 4]])
    chart = Heatmap(name="h", title="H", values=values, row_labels=["b", "a"], column_labels=["b", "a"])
    assert ("T, as a table" in page(view_with(chart, table))) == folded


def test_a_thinned_curve_keeps_its_shape_on_a_log_axis():
    x = np.arange(1, 100_001)
    y = np.abs(np.log10(x) - 1)
    scene = lay_out(plot_of(Series(label="cost", x=x, y=y), log_x=True), ())
    left, top = np.array(re.findall(r"(\d+) (\d+)", html.path_data(scene.marks[0], scene, 100)), float).T
    drawn = np.interp(scene.x.fraction(x), left / html.SIDE, 1 - top / html.SIDE)
    assert len(left) <= 103
    assert np.abs(drawn - scene.y.fraction(y)).max() < 0.002


def test_an_undefined_value_breaks_a_line():
    scene = lay_out(plot_of(Series(label="a", x=range(5), y=[0, 1, np.nan, 1, 0])), ())
    assert re.findall("[ML]", html.path_data(scene.marks[0], scene, 100)) == list("MLML")


@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3)])
def test_a_picture_is_lossless_by_default(shape):
    picture = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    np.testing.assert_array_equal(decoded(data_uri(picture)), picture)


def test_a_picture_shrinks_to_its_allowance():
    picture = np.random.default_rng(0).integers(0, 256, (100, 200, 3), dtype=np.uint8)
    uri = data_uri(picture, 3000)
    height, width, _ = decoded(uri).shape
    assert len(uri) <= 3000
    assert width / height == pytest.approx(2, abs=0.1)
