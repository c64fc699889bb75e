"""An evaluation's charts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rankwise.commands.evaluate.curves import LEVELS, Curves, QualityAndCurves
from rankwise.reports.view import Guide, Intervals, Plot, Series
from rankwise.wording import as_option, counted


def quality(result: QualityAndCurves) -> Iterator[Intervals]:
    if len(result.measures) > 1:
        yield metric(result, result.decisive.name)
        yield differences(result)
        # Of two candidates, it would mirror the chart before it.
        if result.leader != result.baseline and len(result.measures) > 2:
            yield replace(differences(result, from_leader=True), name="differences_from_leader")


def curves(result: QualityAndCurves) -> Iterator[Plot]:
    plots = (chart(result, pooled) for pooled in (False, True) for chart in (precision_recall, roc))
    return (plot for plot in plots if plot.series)


def metric(result: QualityAndCurves, name: str) -> Intervals:
    summary = result.metrics[name]
    return Intervals(
        name="metric",
        title=f"{name} of each candidate",
        caption="The mean over the queries and its 95% interval. Intervals that overlap prove nothing: "
        "the paired differences decide.",
        labels=result.measures,
        values=summary.mean,
        low=summary.low,
        high=summary.high,
        x_label=name,
    )


def differences(result: QualityAndCurves, *, from_leader: bool = False) -> Intervals:
    reference = result.leader if from_leader else result.baseline
    each = result.standings.against_leader if from_leader else result.differences
    margin = result.standings.leader_margin if from_leader else result.margin
    sign = result.decisive.sign
    bounds = [one.bound for one in each]
    return Intervals(
        name="differences",
        title=f"Difference from {reference}{', the leader' if from_leader else ''}",
        caption="Each bar runs from the worst case, which decides, to the better end of the 95% interval. "
        f"A candidate is as good when its whole bar lies {'right' if sign > 0 else 'left'} of the margin.",
        labels=result.measures,
        values=[one.mean for one in each],
        low=bounds if sign > 0 else [one.low for one in each],
        high=[one.high for one in each] if sign > 0 else bounds,
        x_label=f"difference in {result.decisive.name}",
        guides=[Guide(0, reference), Guide(-sign * margin, "margin")],
    )


def precision_recall(result: QualityAndCurves, pooled: bool) -> Plot:
    def series(curves: Curves) -> Series:
        if pooled:
            points = curves.pooled.thinned()
            return Series(label=curves.candidate.name, x=points.recall, y=points.precision)
        return Series(label=curves.candidate.name, x=LEVELS, y=curves.precision)

    lines = [series(curves) for curves in result.curves.each]
    plot = _plot(result, "precision_recall", "Precision and recall", pooled, lines, ("recall", "precision"))
    even = np.array([curves.break_even.mean() for curves in result.curves.each])
    if pooled or np.isnan(even).any():
        return plot
    return replace(
        plot,
        series=[*lines, Series(label="break-even (rprec)", x=even, y=even, style="points")],
        caption=f"{plot.caption} Precision equals recall at the break-even points, which are means too, "
        "and so can lie beside the curves.",
    )


def roc(result: QualityAndCurves, pooled: bool) -> Plot:
    def series(curves: Curves) -> Series:
        if pooled:
            points = curves.pooled.thinned()
            return Series(
                label=curves.candidate.name, x=np.append(0, points.fpr), y=np.append(0, points.recall)
            )
        return Series(label=curves.candidate.name, x=LEVELS, y=np.asarray(curves.true_positive_rate))

    lines = [series(curves) for curves in result.curves.each if curves.true_positive_rate is not None]
    return _plot(result, "roc", "ROC", pooled, lines, ("false-positive rate", "true-positive rate"))


def _plot(
    result: QualityAndCurves, name: str, title: str, pooled: bool, lines: list[Series], axes: tuple[str, str]
) -> Plot:
    queries = counted(len(result.curves.query_ids), "query")
    caption = f"One score threshold across {queries}." if pooled else f"The mean curve of {queries}."
    if result.curves.depth:
        caption += (
            f" Only the top {result.curves.depth:,} of each list count; "
            f"{as_option('curves', True)} ranks whole lists."
        )
    return Plot(
        name=f"pooled_{name}" if pooled else name,
        title=f"{title}, pooled" if pooled else title,
        caption=caption,
        series=lines,
        x_label=axes[0],
        y_label=axes[1],
        y_limits=(0, 1),
    )


def chunk_size(result: QualityAndCurves) -> Iterator[Plot]:
    """Yields the first metric against the size of the chunks, if several sizes were tried."""
    cut = {at: each.chunking for at, each in enumerate(result.candidates) if each.chunking}
    sizes = sorted({size for _, size, _ in cut.values()})
    if len(sizes) < 2:
        return
    summary = result.metrics[result.decisive.name]
    # Overlap gets a line of its own only where one size was tried with several.
    by_overlap = len({each[1:] for each in cut.values()}) > len(sizes)
    lines: dict[str, list[int]] = {}
    for at, (name, _, overlap) in sorted(cut.items(), key=lambda entry: entry[1][1]):
        lines.setdefault(f"{name}, overlap {overlap}" if by_overlap and overlap else name, []).append(at)
    yield Plot(
        name="chunk_size",
        title=f"{result.decisive.name} against the size of the chunks",
        caption="The mean over the queries, with its 95% interval.",
        series=[
            Series(
                label=label,
                x=[cut[at][1] for at in members],
                y=summary.mean[members],
                low=summary.low[members],
                high=summary.high[members],
                style="line+points",
            )
            for label, members in lines.items()
        ],
        x_label="characters a chunk, at most",
        y_label=result.decisive.name,
        log_x=True,
        x_ticks={float(size): f"{size:,}" for size in sizes},
    )
