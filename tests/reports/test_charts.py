import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import rcParams
from matplotlib.figure import Figure

from rankwise.errors import InputError
from rankwise.reports.charts import draw, save_figures
from rankwise.reports.palette import COLOURS, series_styles
from rankwise.reports.scene import axis_over
from rankwise.reports.view import Chart, Guide, Intervals, Plot, Series
from tests.reports.views import HOSTILE, NINE, THIRTY, awkward_view, dendrogram_of, full_view, view_with

pytestmark = pytest.mark.filterwarnings("error")


def charts_of(view):
    return {block.name: block for block in view.blocks if isinstance(block, Chart)}


def test_charts_draw_on_the_axis_given_and_change_nothing_else():
    before = dict(rcParams)
    figure = Figure()
    axes = figure.subplots(1, 4)
    for chart, ax in zip(charts_of(full_view(NINE)).values(), axes, strict=True):
        assert draw(chart, ax, NINE) is ax
        assert ax.get_title() == chart.title
        assert ax.has_data()
    assert figure.axes == list(axes)
    assert dict(rcParams) == before


def test_drawing_does_not_load_pyplot():
    code = "import sys, rankwise.reports.charts; print('matplotlib.pyplot' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_new_figure_displays_in_a_notebook():
    ax = draw(dendrogram_of(NINE[:3]))
    assert ax._repr_png_().startswith(b"\x89PNG")


def test_a_measure_keeps_its_colour_whatever_else_is_drawn():
    chart = Plot(name="p", title="", series=[Series(label="dot", x=[1, 2], y=[3, 5])], x_label="", y_label="")
    (line,) = draw(chart, series=NINE).lines
    assert line.get_color() == COLOURS[NINE.index("dot")]
    assert line.get_xydata().tolist() == [[1, 3], [2, 5]]


def test_lines_that_coincide_are_drawn_once_under_all_their_names():
    series = [Series(label=name, x=[1, 2], y=[0, y]) for name, y in (("a", 1), ("b", 1.001), ("c", 1))]
    ax = draw(Plot(name="p", title="", series=series, x_label="", y_label=""))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["a = c", "b"]
    assert len(ax.lines) == 2


def test_a_far_loser_does_not_hide_the_margin_and_a_winner_is_always_drawn():
    values, guides = np.array([-0.005, -0.88, 0.5]), [Guide(0, "baseline"), Guide(-0.01, "margin")]
    bounds = {"values": values, "low": values - 0.01, "high": values + 0.01}
    ax = draw(Intervals(name="i", title="", labels=list("abc"), x_label="", guides=guides, **bounds))
    assert ax.get_xlim() == pytest.approx((-0.015, 0.51), abs=0.03)
    assert [(text.get_position()[1], text.get_text()) for text in ax.texts] == [(1, "← −0.88")]


def test_thirty_measures_differ_in_markers_and_in_lines():
    styles = series_styles(THIRTY).values()
    assert len({(style.colour, style.marker) for style in styles}) == 30
    assert len({(style.colour, style.dash) for style in styles}) == 30


def test_hostile_names_stay_text_in_figures(tmp_path):
    paths = save_figures(full_view(HOSTILE), tmp_path / "new" / "folder")
    assert [path.name for path in paths[:2]] == ["heat.svg", "heat.png"]
    assert len(paths) == 8
    for path in paths[::2]:
        text = " ".join(ElementTree.parse(path).getroot().itertext())
        for name in (HOSTILE[0], r"$\frac{1$ & 50%", "_hidden"):
            assert name in text, path.name


def test_figures_are_the_same_bytes_each_time(tmp_path):
    view = view_with(dendrogram_of(NINE[:3]))
    first, second = ([path.read_bytes() for path in save_figures(view, tmp_path / name)] for name in "ab")
    assert first == second


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(InputError, match="folder"):
        save_figures(view_with(), tmp_path / "taken")


@pytest.mark.parametrize("chart", charts_of(awkward_view()).values(), ids=lambda chart: chart.name)
def test_empty_and_undefined_values_draw_without_a_warning(chart):
    ax = draw(chart)
    ax.figure.draw_without_rendering()
    assert np.isfinite([*ax.get_xlim(), *ax.get_ylim()]).all()


def test_ticks_are_round_and_never_collide():
    assert list(axis_over([[-0.21, 0.2]], "").ticks.values()) == ["−0.2", "−0.1", "0", "0.1", "0.2"]
    ticks = {k: f"{k:,}" for k in (1, 10, 100, 1000)} | {1100: "all"}
    axis = axis_over([list(ticks)], "", log=True, ticks=ticks).uncrowded()
    assert list(axis.ticks.values()) == ["1", "10", "100", "all"]
