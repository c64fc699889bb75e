"""The tables and charts of agreement."""

from collections.abc import Mapping, Sequence

import numpy as np

from rankwise.analyses.agreement.classes import link
from rankwise.analyses.agreement.outcome import Agreement
from rankwise.analyses.agreement.summary import AtDepth
from rankwise.data.arrays import Floats
from rankwise.render.view import Block, Cell, Dendrogram, Guide, Heatmap, Plot, Section, Series, Table


def bytes_differ(found: Agreement) -> bool:
    return len({candidate.cost.bytes for candidate in found.candidates}) > 1


def against_baseline(found: Agreement, quality: Mapping[str, Sequence[Cell]]) -> Table:
    """The table that --format prints. `quality` holds the columns that ground truth adds."""
    depth, base = found.shallowest, found.baseline
    measured = {"degree": depth.degree, "low": depth.low, "high": depth.high, "std": depth.std}
    measured |= {"overlap": depth.overlap} | ({} if depth.rbo is None else {"rbo": depth.rbo})
    columns: dict[str, Sequence[Cell]] = {
        "measure": found.names,
        "agreement": found.verdicts,
        **quality,
        **({"bytes": [each.cost.bytes for each in found.candidates]} if bytes_differ(found) else {}),
        **{name: matrix[base].tolist() for name, matrix in measured.items()},
        "at least": [each.at_least for each in found.against_baseline],
        "at most": [each.at_most for each in found.against_baseline],
    }
    return Table(
        name="verdicts",
        title=f"Degrees with {found.names[base]}, {found.scope(depth)}",
        columns=list(columns),
        rows=list(zip(*columns.values(), strict=True)),
        formats={"bytes": ",d", "overlap": ".2f", "std": ".2f", "quality": "words"},
        caption="Low to high is the degree's 95% interval. The verdict rests on the last two columns: bounds "
        "that allow for one query that was not seen. Overlap is the share of results in common.",
    )


def dendrograms(found: Agreement, depth: AtDepth) -> list[Block]:
    """One, if two candidates have a degree at this depth."""
    return [dendrogram(found, depth)] if sum(map(len, depth.classes)) > 1 else []


def depth_sections(found: Agreement) -> list[Section]:
    sections = []
    for depth, marks in zip(found.depths, found.marks, strict=True):
        matrices = {"degree": depth.degree} | ({} if depth.rbo is None else {"rbo": depth.rbo})
        tables = [_matrix(found, depth, name, values) for name, values in matrices.items()]
        blocks = [_classes(found, depth, marks), heatmap(found, depth), *dendrograms(found, depth), *tables]
        sections.append(Section(found.scope(depth).capitalize(), blocks))
    return sections


def _key(depth: AtDepth) -> str:
    return "all" if depth.k is None else f"top_{depth.k}"


def _classes(found: Agreement, depth: AtDepth, marks: Sequence[str | None]) -> Table:
    rows = [
        (found.names[chosen], ", ".join(found.names[at] for at in members if at != chosen), mark or "")
        for members, chosen, mark in zip(depth.classes, found.representatives(depth), marks, strict=True)
    ]
    return Table(
        name=f"classes_{_key(depth)}",
        title=f"Classes at a degree of {found.threshold:g}",
        columns=("offer", "which stands for", "basis"),
        rows=rows,
    )


def _matrix(found: Agreement, depth: AtDepth, what: str, values: Floats) -> Table:
    return Table(
        name=f"{what}_{_key(depth)}",
        title=f"{'Degrees' if what == 'degree' else 'Rank-biased overlap'}, {found.scope(depth)}",
        columns=("measure", *found.names),
        rows=[(name, *row) for name, row in zip(found.names, values.tolist(), strict=True)],
        formats=dict.fromkeys(found.names, ".2f"),
    )


def heatmap(found: Agreement, depth: AtDepth) -> Heatmap:
    from scipy.cluster.hierarchy import leaves_list

    order = leaves_list(depth.linkage)
    labels = [found.names[at] for at in order]
    return Heatmap(
        name=f"heatmap_{_key(depth)}",
        title=f"Degrees, {found.scope(depth)}",
        values=depth.degree[np.ix_(order, order)],
        row_labels=labels,
        column_labels=labels,
    )


def dendrogram(found: Agreement, depth: AtDepth) -> Dendrogram:
    """Of those that have a degree at this depth."""
    kept = sorted(member for members in depth.classes for member in members)
    labels = [found.names[at] for at in kept]
    return Dendrogram(
        name=f"dendrogram_{_key(depth)}",
        title=f"Dendrogram, {found.scope(depth)}",
        labels=labels,
        linkage=link(depth.degree[np.ix_(kept, kept)], labels),
        threshold=found.threshold,
    )


def degree_by_depth(found: Agreement) -> Plot:
    curve, base = found.curve, found.baseline
    depths, values = list(curve.depths), np.stack([curve.degree, curve.low, curve.high])
    ticks = {float(depth): f"{depth:,}" for depth in depths if str(depth).rstrip("0") == "1"}
    whole = next((depth for depth in found.depths if depth.k is None), None)
    if whole and found.scope(whole) == "whole lists":
        depths.append(found.n_items)
        values = np.hstack([values, np.stack([whole.degree, whole.low, whole.high])[:, [base]]])
        ticks = {depth: text for depth, text in ticks.items() if 3 * depth < found.n_items} | {
            found.n_items: "all"
        }
    drawn = (
        ""
        if curve.n_queries == found.n_queries
        else f" Finite depths are from {curve.n_queries} of the queries."
    )
    return Plot(
        name="degree_by_depth",
        title=f"Degree with {found.names[base]} by depth",
        caption=f"Agreement on whole lists often hides disagreement at the top. Bands: 95% intervals.{drawn}",
        series=[
            Series(
                label=name,
                x=depths,
                y=values[0, :, at],
                low=values[1, :, at],
                high=values[2, :, at],
                style="line+points",
            )
            for at, name in enumerate(found.names)
            if at != base
        ],
        x_label="depth k",
        y_label="degree",
        log_x=True,
        x_ticks=ticks if len(ticks) > 1 else {float(depth): str(depth) for depth in depths},
        y_limits=(0, 1),
        guides=[Guide(found.threshold, "threshold")],
    )


def against_bytes(
    found: Agreement, title: str, label: str, means: Sequence[float], bounds: Sequence[float], guide: Guide
) -> Plot:
    """Each candidate's mean, with a bar to the bound that decides its verdict."""
    sizes = {
        at: each.cost.bytes
        for at, each in enumerate(found.candidates)
        if each.cost.bytes and not each.is_random
    }
    return Plot(
        name="bytes",
        title=title,
        caption=f"Each bar ends at the worst case. A safe form does not cross the {guide.label}.",
        series=[
            Series(
                label=found.names[at],
                x=[size],
                y=[means[at]],
                low=[bounds[at]],
                high=[means[at]],
                style="points",
            )
            for at, size in sizes.items()
        ],
        x_label="bytes a vector",
        y_label=label,
        log_x=True,
        x_ticks={float(size): f"{size:,}" for size in sizes.values()},
        guides=[guide],
    )
