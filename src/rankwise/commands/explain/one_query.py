"""One real query's items under two measures, as pictures."""

from collections.abc import Iterator

import numpy as np

from rankwise.commands.explain.counterexamples import closeness_of
from rankwise.commands.explain.sample import FittedData, ScoredSample
from rankwise.data.rows import Subset, draw_rows
from rankwise.measures.bases import COSINE
from rankwise.measures.fitting import score_matrix
from rankwise.measures.pairs import Pairs, Side
from rankwise.measures.scoring import Vectors
from rankwise.reports.view import Plot, Series

_MOST_OTHERS = 800


def query_charts(
    data: FittedData, sample: ScoredSample, query_id: str | None, k: int, seed: int
) -> Iterator[Plot]:
    """For the sampled query with this id, or else the first."""
    at = sample.query_ids.index(query_id) if query_id else 0
    row, items, (first, second) = sample.queries.rows[at], data.items.rows, (one.name for one in data.fitted)
    if items.are_point_sets:  # Too costly to score them all.
        rows, scores = sample.items.rows, [values[at] for values in sample.scores]
    else:
        asked = Subset(sample.queries.source, np.array([row]))
        rows, scores = np.arange(items.n), [score_matrix(one, asked, items)[0] for one in data.fitted]
    others = (rows != row) | (data.queries is not None)
    rows, scores = rows[others], [values[others] for values in scores]
    k = min(k, len(rows))
    a, b = (values >= np.partition(values, -k)[-k] for values in closeness_of(data.fitted, scores))
    parts = {
        "in neither": ~(a | b),
        f"in the top {k} of both": a & b,
        f"only in that of {first}": a & ~b,
        f"only in that of {second}": b & ~a,
    }
    shown = {
        label: np.flatnonzero(part)[draw_rows(int(part.sum()), _MOST_OTHERS, seed)]
        for label, part in parts.items()
        if part.any()
    }
    n_shown = sum(map(len, shown.values()))
    scope = f"For the query {sample.query_ids[at]}"
    if n_shown < items.n - 1:
        scope += f", with {n_shown:,} of the {items.n:,} items"
    if not items.are_point_sets:
        raw = data.fitted[0].space.chain()[0]
        query = sample.queries.part(at, at + 1).within(raw)
        yield Plot(
            name="length_and_angle",
            title="The items by length and angle to a query",
            caption=f"{scope}. The query's length is {query.lengths()[0]:.4g}. Cosine sees only the "
            "angle; dot favours long items, and l2 those about as long as the query's projection on them.",
            series=[
                _by_angle(label, query, Vectors.of(items, rows[places]).within(raw))
                for label, places in shown.items()
            ],
            x_label="angle to the query, in degrees",
            y_label="length",
        )
    yield Plot(
        name="scores",
        title="One score against the other",
        caption=f"{scope}. Where the measures agree, the points lie on one curve that never turns back.",
        series=[
            Series(label=label, x=scores[0][places], y=scores[1][places], style="points")
            for label, places in shown.items()
        ],
        x_label=first,
        y_label=second,
    )


def _by_angle(label: str, query: Side, items: Side) -> Series:
    """A zero vector stands at 90°, as its cosine is taken to be 0."""
    lengths, cosines = items.lengths(), COSINE.compute(Pairs(query, items), 0.0)[0]
    return Series(label=label, x=np.degrees(np.arccos(cosines)), y=lengths, style="points")
