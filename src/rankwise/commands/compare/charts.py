"""The charts of agreement."""

from collections.abc import Sequence

import numpy as np

from rankwise.commands.compare.outcome import Agreement
from rankwise.experiment.agreement.classes import link
from rankwise.experiment.agreement.summary import AtDepth
from rankwise.reports.view import Block, Dendrogram, Guide, Heatmap, Plot, Series
from rankwise.wording import size_of


def dendrograms(found: Agreement, depth: AtDepth) -> list[Block]:
    """One, if over two candidates have a degree at this depth. Of two, it would only repeat their degree."""
    return [dendrogram(found, depth)] if sum(map(len, depth.classes)) > 2 else []


def heatmap(found: Agreement, depth: AtDepth) -> Heatmap:
    from scipy.cluster.hierarchy import leaves_list

    order = leaves_list(depth.linkage)
    labels = [found.names[at] for at in order]
    return Heatmap(
        name=f"heatmap_{depth.key}",
        title=f"Degrees, {found.scope(depth)}",
        values=depth.degree[np.ix_(order, order)],
        row_labels=labels,
        column_labels=labels,
    )


def dendrogram(found: Agreement, depth: AtDepth) -> Dendrogram:
    """Returns the dendrogram of the candidates that have a degree at this depth."""
    kept = sorted(member for members in depth.classes for member in members)
    labels = [found.names[at] for at in kept]
    return Dendrogram(
        name=f"dendrogram_{depth.key}",
        title=f"Dendrogram, {found.scope(depth)}",
        labels=labels,
        linkage=link(depth.degree[np.ix_(kept, kept)], labels),
        threshold=found.threshold,
    )


def degree_by_depth(found: Agreement) -> Plot:
    curve = found.curve
    base = found.baseline
    depths = list(curve.depths)
    values = np.stack([curve.degree, curve.low, curve.high])
    ticks = {float(depth): f"{depth:,}" for depth in depths if str(depth).rstrip("0") == "1"}
    whole = next((depth for depth in found.depths if depth.k is None), None)
    if whole and found.scope(whole) == "whole lists":
        depths.append(found.n_items)
        values = np.hstack([values, np.stack([whole.degree, whole.low, whole.high])[:, [base]]])
        ticks = {depth: text for depth, text in ticks.items() if 3 * depth < found.n_items}
        ticks[found.n_items] = "all"
    caption = "Agreement on whole lists often hides disagreement at the top. Bands: 95% intervals."
    if curve.n_queries != found.n_queries:
        caption += f" Finite depths are from {curve.n_queries} of the queries."
    return Plot(
        name="degree_by_depth",
        title=f"Degree with {found.names[base]} by depth",
        caption=caption,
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
    found: Agreement, title: str, label: str, points: Sequence[tuple[float, float]], guide: Guide
) -> Plot:
    """Returns a plot against size of `points`: each candidate's mean, and the bound behind its verdict."""
    means, bounds = zip(*points, strict=True)
    sizes = {
        at: each.cost.size
        for at, each in enumerate(found.candidates)
        if each.cost.size and not each.is_random
    }
    are_totals = any(each.cost.total_bytes for each in found.candidates)
    return Plot(
        name="bytes",
        title=title,
        caption="Each bar ends at the worst case. A safe candidate's whole bar lies on the better side of "
        f"the {guide.label}.",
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
        x_label="memory of the index" if are_totals else "bytes a vector",
        y_label=label,
        log_x=True,
        x_ticks={float(size): size_of(size) if are_totals else f"{size:,}" for size in sizes.values()},
        guides=[guide],
    )
