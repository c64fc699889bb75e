"""The tables of agreement."""

from collections.abc import Mapping, Sequence

from rankwise.commands.compare.outcome import Agreement
from rankwise.commands.evaluate.tables import size_columns
from rankwise.data.arrays import Floats
from rankwise.experiment.agreement.summary import AtDepth
from rankwise.reports.tables import Cell, Table, table_by_columns


def against_baseline(found: Agreement, quality: Mapping[str, Sequence[Cell]]) -> Table:
    """Returns the table of each candidate's verdict and degree with the baseline, which --format prints.

    `quality` holds the columns that ground truth adds.
    """
    depth = found.shallowest
    base = found.baseline
    measured = {"degree": depth.degree, "low": depth.low, "high": depth.high, "std": depth.std}
    measured |= {"overlap": depth.overlap} | ({} if depth.rbo is None else {"rbo": depth.rbo})
    columns: dict[str, Sequence[Cell]] = {
        "measure": found.names,
        "agreement": found.verdicts,
        **quality,
        **size_columns(found.candidates),
        **{name: matrix[base].tolist() for name, matrix in measured.items()},
        "at least": [each.at_least for each in found.against_baseline],
        "at most": [each.at_most for each in found.against_baseline],
    }
    return table_by_columns(
        columns,
        name="verdicts",
        title=f"Degrees with {found.names[base]}, {found.scope(depth)}",
        formats={"bytes": ",d", "index MB": ",.2f", "overlap": ".2f", "std": ".2f", "quality": "words"},
        caption="Low to high is the degree's 95% interval. The verdict rests on the bounds, at least and at "
        "most, which allow for one query that was not seen. Overlap is the share of results in common.",
    )


def matrices(found: Agreement, depth: AtDepth) -> list[Table]:
    by_name = {"degree": depth.degree, "rbo": depth.rbo}
    return [_matrix(found, depth, name, values) for name, values in by_name.items() if values is not None]


def classes(found: Agreement, depth: AtDepth, bases: Sequence[str | None]) -> Table:
    rows = [
        (found.names[chosen], ", ".join(found.names[at] for at in members if at != chosen), basis or "")
        for members, chosen, basis in zip(depth.classes, found.representatives(depth), bases, strict=True)
    ]
    return Table(
        name=f"classes_{depth.key}",
        title=f"Classes at a degree of {found.threshold:g}",
        columns=("offer", "which stands for", "basis"),
        rows=rows,
        caption="" if any(others for _, others, _ in rows) else "None can stand for another.",
    )


def _matrix(found: Agreement, depth: AtDepth, what: str, values: Floats) -> Table:
    return Table(
        name=f"{what}_{depth.key}",
        title=f"{'Degrees' if what == 'degree' else 'Rank-biased overlap'}, {found.scope(depth)}",
        columns=("measure", *found.names),
        rows=[(name, *row) for name, row in zip(found.names, values.tolist(), strict=True)],
        formats=dict.fromkeys(found.names, ".2f"),
    )
