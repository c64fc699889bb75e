"""Made-up views with every kind of block."""

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import pdist, squareform

from rankwise.errors import Note
from rankwise.reports.view import (
    Card,
    Dendrogram,
    Gallery,
    Guide,
    Heatmap,
    Intervals,
    Plot,
    Section,
    Series,
    SideBySide,
    Table,
    Text,
    View,
)

NINE = [
    *("l1", "l2", "dot", "cosine", "gaussian(sigma=1)", "gaussian(sigma=10)"),
    *("poly(degree=3,offset=1)", "npoly(degree=3,offset=1)", "random"),
]
THIRTY = [f"npoly(degree=3,offset={offset})@center@pca(128)@int8@rescore(40)" for offset in range(30)]
HOSTILE = [
    "<img src=x onerror=alert(1)>",
    '"></svg></script><script>alert(2)</script>',
    "[bold]x[/bold] :smile:",
    r"$\frac{1$ & 50%",
    "_hidden",
    "=1+1",
    "検索 {{ 7*7 }}",
    "\x1b[31mred\x00\u202e\udcff",
]


def degrees_of(names, seed=0):
    places = np.random.default_rng(seed).random((len(names), 1)) ** 2
    return 1 - squareform(pdist(places)) * 0.9


def dendrogram_of(names, threshold=0.9, seed=0):
    merges = linkage(squareform(1 - degrees_of(names, seed)), "complete")
    return Dendrogram(name="tree", title="Classes", labels=names, linkage=merges, threshold=threshold)


def matrix_of(names):
    rows = [[name, *row] for name, row in zip(names, degrees_of(names), strict=True)]
    return Table(name="degrees", title="Degrees", columns=["measure", *names], rows=rows)


def view_with(*blocks, series=()):
    return View(title="Title", verdict=["The verdict."], sections=[Section("Section", blocks)], series=series)


def side_by_side(names, rng, side=24):
    def card(label, **marks):
        picture = rng.integers(0, 256, (side, side, 3), dtype=np.uint8) if side else None
        return Card(
            label=label, text="" if side else f"On {label}, at some length. " * 9, picture=picture, **marks
        )

    marks = [{"moved": 2, "relevant": True}, {"moved": -1}, {"missing": True}, *[{}] * 7]
    lists = {
        name: [card(names[i % len(names)], **mark) for i, mark in enumerate(marks)] for name in names[:2]
    }
    return SideBySide(title=f"{names[0]} and {names[1]}", query=card(names[-1]), lists=lists)


def full_view(names):
    rng, degrees, tree = np.random.default_rng(0), degrees_of(names), dendrogram_of(names)
    order = leaves_list(tree.linkage)
    ordered = [names[leaf] for leaf in order]
    depths, means = np.array([1, 10, 100, 1000]), degrees[0]
    curves = [means[i] ** (1 / np.log(depths + 2)) for i in range(len(names))]
    series = [
        Series(label=name, x=depths, y=y, low=y - 0.03, high=y + 0.03, style="line+points")
        for name, y in zip(names, curves, strict=True)
    ]
    charts = [
        Heatmap(
            name="heat",
            title="Degrees",
            values=degrees[np.ix_(order, order)],
            row_labels=ordered,
            column_labels=ordered,
            caption=f"Held against {names[0]}.",
        ),
        tree,
        Plot(
            name="depths",
            title=f"Agreement with {names[1]}",
            series=series,
            x_label="depth",
            y_label=f"degree with {names[3]}",
            log_x=True,
            y_limits=(0, 1),
            guides=[Guide(0.9, names[3])],
        ),
        Intervals(
            name="differences",
            title="Differences",
            labels=names,
            values=means - 0.9,
            low=means - 0.95,
            high=means - 0.85,
            x_label=f"difference from {names[3]}",
            guides=[Guide(0, "no difference"), Guide(-0.01, "margin")],
        ),
    ]
    pictures = side_by_side(names, rng)
    gallery = Gallery(title="Pictures", cards=pictures.lists[names[0]][:3])
    return View(
        title=f"{names[0]} and others",
        verdict=[f"{names[0]} and {names[1]} are interchangeable.", f"Take {names[2]}."],
        subject=f"200 queries from {names[-1]}",
        sections=[
            Section("Agreement", [Text(f"About {names[2]}."), matrix_of(names), *charts]),
            Section("Examples", [pictures, side_by_side(names, rng, side=0), gallery]),
        ],
        series=names,
        notes=[Note("underflow", f"{names[-1]} underflows.")],
        settings={"measures": names, "seed": 0, "labels": None},
        command=f"rankwise compare {names[1]}",
    )


def awkward_view():
    """Blocks with nothing in them, one value, or values that have no place on an axis."""
    gaps = [np.nan, np.inf, 0.0]

    def plot(name, *series, **options):
        return Plot(name=name, title=name, series=series, x_label="x", y_label="y", **options)

    return view_with(
        Table(name="no_rows", title="No rows", columns=["a", "b"], rows=[]),
        Table(name="one_column", title="One column", columns=["a"], rows=[[1]]),
        plot("no_series"),
        plot("no_points", Series(label="a", x=[], y=[], low=[], high=[])),
        plot("one_point", Series(label="a", x=[5], y=[1], low=[1], high=[1]), log_x=True),
        plot("gaps", Series(label="a", x=[0, 1, 2], y=gaps, low=gaps, high=gaps), log_x=True),
        Intervals(
            name="undefined", title="", labels=list("abc"), values=gaps, low=gaps, high=gaps, x_label=""
        ),
        Heatmap(name="holes", title="", values=[gaps], row_labels=["a"], column_labels=list("abc")),
        Heatmap(name="flat", title="", values=[[0]], row_labels=["a"], column_labels=["a"], limits=(0, 0)),
        Dendrogram(name="one_leaf", title="", labels=["a"], linkage=np.empty((0, 4)), threshold=1),
        Dendrogram(name="apart", title="", labels=["a", "b"], linkage=[[0, 1, np.inf, 2]], threshold=0),
        SideBySide(title="", query=Card(label="q"), lists={"a": [], "b": [Card(label="1")]}),
        Gallery(title="", cards=[]),
    )
