"""An evaluation's tables."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from rankwise.commands.evaluate.curves import QualityAndCurves
from rankwise.data.candidate import Candidate
from rankwise.experiment.recommendation import Recommendation
from rankwise.experiment.relevance.hits import TIE_RULES
from rankwise.experiment.relevance.metrics import parse_metric
from rankwise.experiment.verdicts import DegreeVerdict, Difference
from rankwise.reports.tables import Cell, Table, table_by_columns
from rankwise.wording import listed

_AUC_READINGS = {"excellent": 0.9, "good": 0.8, "fair": 0.7, "poor": 0.6, "bad": 0.0}
_FORMATS = dict.fromkeys(("difference", "low", "high", "bound"), "+.4f") | {
    "quality": "words",
    "p": ".4f",
    "threshold": ".7g",
    "index MB": ",.2f",
}


def at_a_glance(result: QualityAndCurves, title: str, *, all_metrics: bool) -> Table:
    name = result.decisive.name
    differences = result.differences
    columns: dict[str, Sequence[Cell]] = {
        "quality": [each.quality if each.measure != result.baseline else "baseline" for each in differences],
        **_metric_columns(result, [name]),
        "bound": [each.bound for each in differences],
        **_metric_columns(result, list(result.metrics)[1:] if all_metrics else []),
    }
    caption = f"Bound: the worst case of the difference in {name}. The margin is {result.margin:.2g}."
    return glance_table(
        result.candidates, result.against_baseline, result.recommendation, title, columns, caption
    )


def quality(result: QualityAndCurves) -> Iterator[Table]:
    if result.shows_per_query:
        yield per_query(result)
    yield means(result)
    if len(result.measures) > 1:
        yield _verdicts(result, "differences", result.baseline, result.differences, result.margin)
    if result.leader != result.baseline:
        differences = result.standings.against_leader
        margin = result.standings.leader_margin
        yield _verdicts(result, "differences_from_leader", result.leader, differences, margin)


def _by_columns(name: str, title: str, columns: dict[str, Sequence[Cell]], caption: str = "") -> Table:
    """Returns a table of these columns, without those that are all None."""
    shown = {key: cells for key, cells in columns.items() if any(cell is not None for cell in cells)}
    formats = {key: spec for key, spec in _FORMATS.items() if key in shown}
    return table_by_columns(shown, name=name, title=title, formats=formats, caption=caption)


def _metric_columns(result: QualityAndCurves, names: Sequence[str]) -> dict[str, Sequence[Cell]]:
    columns: dict[str, Sequence[Cell]] = {}
    for name in names:
        summary = result.metrics[name]
        columns[name] = summary.mean.tolist()
        if name.startswith("accuracy"):
            columns["returning nothing"] = [result.empty_list_accuracy] * len(result.measures)
        if name == "auc":
            columns["auc reads"] = [_auc_reading(auc) for auc in summary.mean]
    return columns


def means(result: QualityAndCurves) -> Table:
    columns = {"measure": result.measures, **_metric_columns(result, list(result.metrics))}
    columns |= size_columns(result.candidates)
    caption = f"Tie rule {result.ties}: {TIE_RULES[result.ties]}."
    if lower := [name for name in result.metrics if parse_metric(name).sign < 0]:
        caption += f" Lower is better for {listed(lower)}."
    return _by_columns("metrics", "Means over the queries", columns, caption)


def _auc_reading(auc: float) -> str | None:
    return next((reading for reading, least in _AUC_READINGS.items() if round(auc, 9) >= least), None)


def _verdicts(
    result: QualityAndCurves, name: str, reference: str, each: Sequence[Difference], margin: float
) -> Table:
    others = [index for index, measure in enumerate(result.measures) if measure != reference]
    differences = [each[index] for index in others]
    columns: dict[str, Sequence[Cell]] = {
        "measure": [difference.measure for difference in differences],
        "agreement": [
            result.verdicts[at].agreement if reference == result.baseline else None for at in others
        ],
        "quality": [difference.quality for difference in differences],
        "difference": [difference.mean for difference in differences],
        **{
            key: [getattr(one, key) for one in differences]
            for key in ("low", "high", "p", "bound", "hurt", "helped")
        },
    }
    caption = (
        f"The difference in {result.decisive.name}, its 95% interval from low to high, and p after Holm's "
        f"correction. As good: the bound excludes a loss beyond {margin:.2g}. Hurt counts the "
        f"queries on which a candidate does at most half as well as {reference}, and helped the reverse."
    )
    return _by_columns(name, f"Quality against {reference}", columns, caption)


def intervals(result: QualityAndCurves) -> Table:
    return Table(
        name="intervals",
        title="Means with their 95% intervals",
        columns=["measure", "metric", "mean", "low", "high"],
        rows=[
            (measure, name, *(float(values[index]) for values in vars(summary).values()))
            for name, summary in result.metrics.items()
            for index, measure in enumerate(result.measures)
        ],
    )


def per_query(result: QualityAndCurves) -> Table:
    columns: dict[str, Sequence[Cell]] = {
        "query": [query for query in result.query_ids for _ in result.measures],
        "measure": list(result.measures) * result.n_queries,
        **{name: np.ravel(values).tolist() for name, values in result.per_query.items()},
    }
    return _by_columns("per_query", "By query", columns)


def operating_points(result: QualityAndCurves) -> Iterator[Table]:
    if points := result.curves.operating_points:
        columns: dict[str, Sequence[Cell]] = {
            "measure": [point.measure for point in points],
            "wanted": [f"{point.target} {point.wanted:g}" for point in points],
            **{
                key: [getattr(point, key) for point in points]
                for key in ("keep", "threshold", "precision", "recall", "fpr")
            },
        }
        caption = (
            "One threshold for all queries, if any reaches what was wanted. The JSON has all its digits."
        )
        yield _by_columns("operating_points", "Operating points", columns, caption)


def size_columns(
    candidates: Sequence[Candidate], *, even_if_equal: bool = False
) -> dict[str, Sequence[Cell]]:
    """Returns the column of bytes a vector or, with chunks, of the whole index; or none if all are equal."""
    costs = [each.cost for each in candidates]
    if len({cost.size for cost in costs}) == 1 and not even_if_equal:
        return {}
    if any(cost.total_bytes for cost in costs):
        return {"index MB": [cost.total_bytes and cost.total_bytes / 1e6 for cost in costs]}
    return {"bytes": [cost.bytes for cost in costs]}


def glance_table(
    candidates: Sequence[Candidate],
    degrees: Sequence[DegreeVerdict],
    recommendation: Recommendation,
    title: str,
    quality: Mapping[str, Sequence[Cell]],
    caption: str = "",
) -> Table:
    """The columns that decide. `quality` holds those that ground truth adds, and `caption` explains them."""
    names = [each.name for each in candidates]
    columns: dict[str, Sequence[Cell]] = {"measure": names, **quality}
    if len(candidates) > 1:
        columns |= {
            "results": [each.verdict for each in degrees],
            "degree": [each.degree for each in degrees],
        }
        caption += " Degree: 1 for equal lists, 0 for reversed or disjoint ones."
    if not quality:
        columns["at least"] = [each.at_least for each in degrees]
        columns["at most"] = [each.at_most for each in degrees]
        columns["overlap"] = [each.overlap for each in degrees]
        caption += " Its bounds have 95% confidence. Overlap: the share of results in common."
    times = [each.cost.query_ms for each in candidates]
    columns |= size_columns(
        candidates, even_if_equal=any(times) and any(each.cost.size for each in candidates)
    )
    if "index MB" in columns:
        caption += " Index MB: the memory for all chunks."
    if any(tokens := [each.cost.tokens for each in candidates]):
        columns["tokens"] = tokens
        caption += " Tokens: about how many the model reads to embed them."
    if any(times):
        columns["ms"] = times
        caption += " ms: to encode or rerank one query, or for a running system to answer it."
    # The table must not say "take" where the verdict does not.
    is_advised = recommendation.shown or recommendation.measure == recommendation.incumbent
    taken = recommendation.measure if is_advised else None
    return table_by_columns(
        columns,
        name="at_a_glance",
        title=title,
        formats={
            "quality": "words",
            "bound": "+.4f",
            "overlap": ".2f",
            "ms": ",.1f",
            "index MB": ",.2f",
            **dict.fromkeys(("degree", "at least", "at most"), ".3f"),
        },
        caption=caption.strip(),
        marked=names.index(taken) if taken and len(names) > 1 else None,
    )
