"""The result of `tune`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from rankwise.commands.tune.search import IndexResult
from rankwise.engines.store import Settings
from rankwise.reports.tables import Cell, table_by_columns
from rankwise.reports.view import Axes, Code, Guide, Plot, Section, Series, Table, View
from rankwise.results import Result
from rankwise.wording import as_option, counted, rounded_down, size_of

_MOST_BRIEF_ROWS = 10
_MOST_CURVES = 6


@dataclass(frozen=True, kw_only=True)
class IndexRecommendation:
    name: str | None = None
    """None if nothing is shown to reach the target within the memory."""
    build: Settings | None = None
    settings: Settings | None = None
    bytes: int | None = None
    reason: str
    code: str | None = None


def _spelled(settings: Settings) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Tuning(Result):
    kind: ClassVar[str] = "tune"

    engine: str
    engine_title: str
    n_items: int
    for_items: int
    n_queries: int
    k: int
    target: float
    indexes: Sequence[IndexResult]
    """The safe ones first, each by its time."""
    chosen: IndexResult | None
    recommendation: IndexRecommendation
    items_stand_in: bool
    subject: str

    def plot_latency(self, ax: Axes | None = None) -> Axes:
        """Draws the best indexes' recall against their latency, with their memory."""
        return self._draw(self._latency(), ax)

    def plot_size(self, ax: Axes | None = None) -> Axes:
        """Draws how their recall falls as the collection grows, if the settings stay."""
        return self._draw(self._by_size(), ax)

    @property
    def _headline(self) -> str:
        if self.chosen is None:
            return (
                "No index is shown to reach the target within the memory."
                if self._drawn
                else "No index can be recommended from so small a sample."
            )
        if self.chosen.recipe.is_exact:
            return "Search exactly, with no index."
        settings = _spelled({**self.chosen.recipe.build, **self.chosen.settings})
        return (
            f"{'For queries like your items, build' if self.items_stand_in else 'Build'} "
            f"{self.chosen.name}, with {settings}."
        )

    @property
    def _drawn(self) -> list[IndexResult]:
        """The chosen index, and the fastest variant of each of the best others."""
        measured = [each for each in (self.chosen, *self.indexes) if each and each.recall is not None]
        by_kind: dict[str, IndexResult] = {}
        for each in measured:
            by_kind.setdefault(each.recipe.kind, each)
        return list(by_kind.values())[:_MOST_CURVES]

    def _labels(self) -> list[str]:
        return [f"{each.name}, {size_of(each.bytes)}{' (forecast)' * each.forecast}" for each in self._drawn]

    def _latency(self) -> Plot:
        series = []
        for label, each in zip(self._labels(), self._drawn, strict=True):
            x, y = (
                zip(*sorted({*each.curve, (each.ms_median or 0, each.recall or 0)}), strict=True)
                if not each.recipe.is_exact
                else ([each.ms_median or 0], [1.0])
            )
            series.append(Series(label=label, x=x, y=y, style="line+points"))
        return Plot(
            name="latency",
            title=f"Recall against latency, on {self.for_items:,} items",
            caption=(
                "Each line is an index with its memory, over its search settings. Most of its times are "
                "estimated from two that were measured."
            ),
            series=series,
            x_label="median milliseconds a query",
            y_label=f"recall of the exact {self.k}",
            log_x=True,
            y_limits=(
                max(0, min(self.target - 0.25, *((each.recall or 0) - 0.05 for each in self._drawn))),
                1,
            ),
            guides=[Guide(self.target, "target")],
        )

    def _by_size(self) -> Plot:
        series = [
            Series(
                label=label,
                x=[size for size, _ in each.by_size],
                y=[recall for _, recall in each.by_size],
                style="line+points",
            )
            for label, each in zip(self._labels(), self._drawn, strict=True)
            if len(each.by_size) > 1 and not each.recipe.is_exact
        ]
        return Plot(
            name="size",
            title="Recall as the collection grows",
            caption=(
                "Under the search settings that suit an index's largest sample. The last point of a "
                "forecast shows what tuning on that sample alone would give."
            ),
            series=series,
            x_label="items",
            y_label=f"recall of the exact {self.k}",
            log_x=True,
            guides=[Guide(self.target, "target")],
        )

    def _table(self, full: bool) -> Table:
        shown = list(self.indexes)
        if not full:
            shown = [
                each
                for at, each in enumerate(shown)
                if at < _MOST_BRIEF_ROWS or each is self.chosen or each.recipe.is_exact
            ]
        columns: dict[str, Sequence[Cell]] = {
            "index": [each.name + " *" * each.forecast for each in shown],
            "build": [_spelled(each.recipe.build) for each in shown]
            if full or self.engine != "faiss"
            else [],
            "settings": [_spelled(each.settings) for each in shown],
            "recall": [each.recall for each in shown],
            "at least": [each.bound and rounded_down(each.bound, 3) for each in shown] if full else [],
            "ms": [each.ms_median for each in shown],
            "MB": [each.bytes / 1e6 for each in shown],
            "build s": [each.build_seconds for each in shown] if full else [],
            "safe": ["yes" if each.safe else "no" for each in shown] if self._drawn else [],
        }
        starred = " * A forecast from a sample." * any(each.forecast for each in shown)
        return table_by_columns(
            {name: cells for name, cells in columns.items() if any(cell not in (None, "") for cell in cells)},
            name="indexes",
            title=f"For {counted(self.for_items, 'item')}",
            formats={"recall": ".3f", "at least": ".3f", "ms": ",.2f", "MB": ",.1f", "build s": ",.1f"},
            caption=(
                f"Safe: the bound on its recall reaches {self.target:g}. ms: the median time of a query, "
                f"here.{starred}"
            )
            if self._drawn
            else starred.strip(),
            marked=next((at for at, each in enumerate(shown) if each is self.chosen), None),
        )

    def _view(self, full: bool) -> View:
        verdict = [f"{self._headline} {self.recommendation.reason}"]
        if self.items_stand_in and self.chosen and not self.chosen.recipe.is_exact:
            verdict.append(
                "Items stood in for queries, which flatters an index: real ones can need far more. Give "
                f"yours with {as_option('queries')}."
            )
        charts = (
            [each for each in (self._latency(), self._by_size()) if each.series]
            if full and self._drawn
            else []
        )
        sections = [Section("At a glance" if full else "", [self._table(full), *charts])]
        if self.recommendation.code:
            sections.append(Section(f"Build it in {self.engine_title}", [Code(self.recommendation.code)]))
        return View(
            title=f"An index in {self.engine_title}",
            headline=self._headline,
            verdict=verdict,
            subject=self.subject,
            sections=sections,
            series=self._labels(),
            is_brief=not full,
        )

    def _fields(self) -> dict[str, Any]:
        figures = (
            "settings",
            "recall",
            "bound",
            "ms_median",
            "bytes",
            "build_seconds",
            "forecast",
            "safe",
            "measured_on",
        )
        return {
            **{
                name: getattr(self, name)
                for name in ("engine", "n_items", "for_items", "n_queries", "k", "target")
            },
            "indexes": [
                {
                    "name": each.name,
                    "build": each.recipe.build,
                    **{name: getattr(each, name) for name in figures},
                }
                for each in self.indexes
            ],
            "recommendation": asdict(self.recommendation),
        }
