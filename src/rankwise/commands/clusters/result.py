"""Clusterings side by side, by the clicks that labelling through each would take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rankwise.commands.clusters.hierarchy import CostCurve, Dendrogram, cost_of, majority_total
from rankwise.data.arrays import Ints
from rankwise.data.ids import Ids
from rankwise.errors import InputError, Note, unknown
from rankwise.reports.tables import Table
from rankwise.reports.view import Axes, Block, Guide, Plot, Section, Series, View
from rankwise.results import Result
from rankwise.wording import counted, listed, percent

_POINTS_A_CURVE = 400
_COLUMNS = ("clicks", "clusters", "saving", "purity", "ARI", "NMI")


@dataclass(frozen=True, kw_only=True, eq=False)
class Clustering:
    """Given assignments, or the cheapest cut of a hierarchy."""

    name: str
    assignments: Ints
    """Each item's cluster, as a code from 0."""
    cost: int
    n_clusters: int
    saving: float
    purity: float
    ari: float
    nmi: float
    curve: CostCurve | None
    _top: Dendrogram | None

    def _fields(self) -> dict[str, Any]:
        keys = ("name", "cost", "n_clusters", "saving", "purity", "ari", "nmi")
        fields = {key: getattr(self, key) for key in keys}
        return fields if self.curve is None else {**fields, "curve": vars(self.curve)}


def score_clustering(
    name: str, assignments: Ints, classes: Ints, curve: CostCurve | None = None, top: Dendrogram | None = None
) -> Clustering:
    # Imported here, so that scikit-learn is not yet in memory while a hierarchy is built.
    from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

    cost = cost_of(assignments, classes)
    return Clustering(
        name=name,
        assignments=assignments,
        cost=cost,
        n_clusters=len(np.unique(assignments)),
        saving=1 - cost / len(classes),
        purity=majority_total(assignments, classes) / len(classes),
        ari=float(adjusted_rand_score(classes, assignments)),
        nmi=float(normalized_mutual_info_score(classes, assignments)),
        curve=curve,
        _top=top,
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClustersResult(Result):
    kind: ClassVar[str] = "clusters"
    _subject: str
    results: tuple[Clustering, ...]
    ids: tuple[str, ...]
    """The items that were judged, in the order of every clustering's `assignments`."""
    n_classes: int
    one_cluster_cost: int
    """What it costs to give every item the commonest label and fix the rest."""

    def _fields(self) -> dict[str, Any]:
        return {
            "n_items": len(self.ids),
            "n_classes": self.n_classes,
            "one_cluster_cost": self.one_cluster_cost,
            "results": [result._fields() for result in self.results],
        }

    def plot_cost(self, ax: Axes | None = None) -> Axes:
        """The cost at every cut, for all measures together."""
        if not self._are_hierarchies:
            raise InputError("Given assignments have one cost each, and no curve to plot.")
        return self._draw(self._plot(), ax)

    def plot_tree(self, ax: Axes | None = None, *, name: str | None = None) -> Axes:
        """The top of one measure's tree (by default the cheapest's), with its cheapest cut."""
        if not self._are_hierarchies:
            raise InputError("Given assignments have no tree to plot.")
        return self._draw(self._tree(name), ax)

    def _tree(self, name: str | None = None) -> Plot:
        tops = {result.name: result._top for result in self.results if result._top}
        name = name or min(self.results, key=lambda result: result.cost).name
        if name not in tops:
            raise unknown("measure", name, tops)
        return tops[name].chart(name)

    @property
    def _are_hierarchies(self) -> bool:
        return self.results[0].curve is not None

    def _view(self, full: bool) -> View:
        blocks: list[Block] = [self._table()]
        if full and self._are_hierarchies:
            blocks += [self._plot(), self._tree()]
        return View(
            title="How many clicks would labelling take?",
            verdict=self._verdict(),
            subject=self._subject,
            sections=[Section("Annotation cost", blocks)],
            series=[result.name for result in self.results],
        )

    def _verdict(self) -> list[str]:
        best = min(self.results, key=lambda result: result.cost)
        if best.cost >= self.one_cluster_cost:
            return [
                f"Clustering does not help: it takes {counted(best.cost, 'click')} at best, while giving all "
                f"{len(self.ids):,} items the commonest label and fixing the rest takes "
                f"{self.one_cluster_cost:,}."
            ]
        how = "cut into" if self._are_hierarchies else "with its"
        verdict = [
            f"Labelling takes {counted(best.cost, 'click')} instead of {len(self.ids):,}, a saving of "
            f"{percent(best.saving)}: {best.name}, {how} {counted(best.n_clusters, 'cluster')}."
        ]
        if len(self.ids) - self.one_cluster_cost > self.one_cluster_cost - best.cost:
            verdict.append(
                "Most of that is not due to clustering: giving all items the commonest label and fixing the "
                f"rest takes {self.one_cluster_cost:,}."
            )
        others = sorted((result for result in self.results if result is not best), key=lambda r: r.cost)
        if others:
            verdict.append(listed([f"{result.name} takes {result.cost:,}" for result in others], 4) + ".")
        return verdict

    def _table(self) -> Table:
        caption = (
            "One click labels a cluster, and one fixes an item. The saving is against labelling one by one. "
            f"A single cluster would take {self.one_cluster_cost:,} clicks, and a perfect clustering "
            f"{self.n_classes:,}."
        )
        if self._are_hierarchies:
            caption += " The cut is chosen with the labels known, so it is the best case."
        return Table(
            name="cost",
            title="The cheapest cut" if self._are_hierarchies else "The given clusters",
            columns=["measure" if self._are_hierarchies else "assignments", *_COLUMNS],
            rows=[[r.name, r.cost, r.n_clusters, r.saving, r.purity, r.ari, r.nmi] for r in self.results],
            formats={"saving": ".1%", "purity": ".3f", "ARI": ".3f", "NMI": ".3f"},
            caption=caption,
        )

    def _plot(self) -> Plot:
        return Plot(
            name="cost",
            title="Clicks at every cut",
            series=[_series(result.name, result.curve) for result in self.results if result.curve],
            x_label="clusters",
            y_label="clicks",
            log_x=True,
            y_limits=(0, 1.08 * len(self.ids)),
            guides=[Guide(len(self.ids), "one by one")],
            caption="Lower is better. Few clusters need much fixing; many need a click each.",
        )


def clusters_result(
    results: Sequence[Clustering],
    ids: Ids,
    classes: Ints,
    subject: str,
    notes: Sequence[Note],
    settings: dict[str, Any],
) -> ClustersResult:
    return ClustersResult(
        _subject=subject,
        results=tuple(results),
        ids=tuple(ids.texts()),
        n_classes=len(np.unique(classes)),
        one_cluster_cost=cost_of(np.zeros_like(classes), classes),
        notes=tuple(dict.fromkeys(notes)),
        settings=settings,
    )


def _series(name: str, curve: CostCurve) -> Series:
    """The curve as a line with few points: evenly spaced on the log axis, and the cheapest cut."""
    from_end = np.geomspace(1, len(curve.cost), _POINTS_A_CURVE).round().astype(np.int64)
    cuts = np.union1d(len(curve.cost) - from_end, [curve.cheapest])
    return Series(label=name, x=curve.n_clusters[cuts], y=curve.cost[cuts])
