"""The one table that shows why a candidate is recommended."""

from collections.abc import Mapping, Sequence

from rankwise.data.candidate import Candidate
from rankwise.experiment.verdicts import DegreeVerdict, Recommendation
from rankwise.reports.tables import table_by_columns
from rankwise.reports.view import Cell, Table


def at_a_glance(
    candidates: Sequence[Candidate],
    degrees: Sequence[DegreeVerdict],
    recommendation: Recommendation,
    title: str,
    quality: Mapping[str, Sequence[Cell]],
    caption: str = "",
) -> Table:
    """The columns that decide. `quality` holds those that ground truth adds, and `caption` explains them."""
    names, sizes = [each.name for each in candidates], [each.cost.bytes for each in candidates]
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
    if len(set(sizes)) > 1 or any(times):
        columns["bytes"] = sizes
    if any(times):
        columns["ms"] = times
        caption += " ms: to encode or rerank one query."
    return table_by_columns(
        columns,
        name="at_a_glance",
        title=title,
        formats={
            "quality": "words",
            "bound": "+.4f",
            "overlap": ".2f",
            "ms": ",.1f",
            **dict.fromkeys(("degree", "at least", "at most"), ".3f"),
        },
        caption=caption.strip(),
        marked=names.index(recommendation.measure) if recommendation.measure and len(names) > 1 else None,
    )
