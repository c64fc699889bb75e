"""The result of `compress`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from rankwise.commands.compress.outcome import FormRecommendation, FormResult, QualityTarget, Skipped
from rankwise.errors import InputError
from rankwise.reports.tables import Cell, Table
from rankwise.reports.view import Axes, Block, Code, Guide, Plot, Section, Series, View
from rankwise.results import Result
from rankwise.wording import as_option, counted, rounded_down

_MOST_BRIEF_ROWS = 10
_MEASURED = "measured in full"
_ESTIMATED = "estimated by a pilot"
_ABOUT_PILOTS = "A pilot tries a form on some of the items and queries, and flatters a poor one."

Point = tuple[int, float]
"""Bytes and recall."""


def _point(form: FormResult) -> Point:
    return form.cost.bytes or 0, form.recall


def _rising(points: Iterable[Point]) -> list[Point]:
    """Returns the Pareto frontier: the points that are higher than all others with no larger x."""
    rising: list[Point] = []
    for point in sorted(points, key=lambda point: (point[0], -point[1])):
        if not rising or point[1] > rising[-1][1]:
            rising.append(point)
    return rising


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Compression(Result):
    kind: ClassVar[str] = "compress"

    engine: str
    engine_title: str
    engine_version: str
    measure: str
    k: int
    target: float
    n_items: int
    n_queries: int
    original_bytes: int
    quality: QualityTarget | None
    forms: Sequence[FormResult]
    """The smallest first, each alone and then at every depth."""
    skipped: Sequence[Skipped]
    recommendation: FormRecommendation
    """The least memory."""
    without_originals: FormRecommendation
    """The least memory with no rescoring."""
    items_stand_in: bool
    subject: str

    def plot_frontier(self, ax: Axes | None = None) -> Axes:
        """Recall against bytes a vector, with the target and the best forms at each size."""
        return self._draw(self._against_bytes(), ax)

    def plot_trend(self, ax: Axes | None = None) -> Axes:
        """The chosen forms' recall on a hundredth, a tenth and all of the collection."""
        if not self._taken:
            raise InputError("No form was chosen, so there is no trend to draw.")
        return self._draw(self._trend_plot(), ax)

    @property
    def _taken(self) -> list[FormRecommendation]:
        return [each for each in dict.fromkeys([self.recommendation, self.without_originals]) if each.measure]

    @property
    def _headline(self) -> str:
        name = self.recommendation.measure
        if not name:
            return "Keep the vectors as they are."
        return f"For queries like your items, take {name}." if self.items_stand_in else f"Take {name}."

    def _verdict(self) -> list[str]:
        first = self.recommendation
        alone = self.without_originals
        paragraphs = [f"{self._headline} {first.reason}"]
        if first.measure == alone.measure:
            paragraphs[0] += " It needs no rescoring." if first.measure else ""
        elif alone.measure:
            paragraphs.append(f"Without rescoring from the originals, take {alone.measure}. {alone.reason}")
        else:
            paragraphs.append(f"Without rescoring, keep the vectors as they are. {alone.reason}")
        if self.items_stand_in:
            caution = (
                f"Items stood in for queries, which can flatter a form. "
                f"Give real ones with {as_option('queries')}."
            )
            paragraphs.append(caution)
        return paragraphs

    def _frontier(self, *, rescoring: bool) -> list[FormResult]:
        """The forms that find more than any that is no larger."""
        usable = [form for form in self.forms if rescoring or not form.cost.rescored]
        shallowest = {_point(form): form for form in sorted(usable, key=lambda form: -form.cost.rescored)}
        return [shallowest[point] for point in _rising(shallowest)]

    def _brief_forms(self) -> list[FormResult]:
        """The answers, and the frontiers' forms that are nearest to the target."""
        taken = {answer.measure for answer in self._taken}
        frontier = {*self._frontier(rescoring=True), *self._frontier(rescoring=False)}
        shown = sorted(
            (form for form in self.forms if form in frontier or form.name in taken),
            key=lambda form: (form.name not in taken, abs(form.recall - self.target)),
        )[:_MOST_BRIEF_ROWS]
        return [form for form in self.forms if form in shown]

    def _table(self, name: str, title: str, forms: Sequence[FormResult], full: bool) -> Table:
        names = [form.name for form in forms]
        rule = self.quality
        taken = self.recommendation.measure
        columns: dict[str, Sequence[Cell]] = {
            "form": names,
            "bytes": [form.cost.bytes for form in forms],
            "recall": [form.recall for form in forms],
        }
        caption = f"Recall: the share of the exact {self.k} that is found. "
        if rule:
            columns[rule.metric] = [form.quality for form in forms]
            columns["bound"] = [form.quality_bound for form in forms]
            caption += (
                f"Bound: the worst that its {rule.metric} may differ from exact search's, with 95% "
                f"confidence. A form is safe when that is a loss of at most {rule.margin:.2g}."
            )
        else:
            columns["at least"] = [rounded_down(form.bound, 3) for form in forms]
            caption += (
                f"A form is safe when that is shown to be at least {self.target:g}, with 95% confidence."
            )
        if full:
            columns["degree"] = [form.degree for form in forms]
            caption += " Degree: 1 for the same items in the same order."
        columns["safe"] = ["yes" if form.safe else "no" for form in forms]
        return Table(
            name=name,
            title=title,
            columns=list(columns),
            rows=list(zip(*columns.values(), strict=True)),
            formats={"bound": "+.4f", **dict.fromkeys(("recall", "at least", "degree"), ".3f")},
            caption=caption,
            marked=names.index(taken) if taken in names else None,
        )

    def _estimates(self, *, rescoring: bool) -> list[Point]:
        alone = [(each.bytes, each.estimated_recall) for each in self.skipped]
        rescored = [(each.bytes, each.estimated_recall_rescored) for each in self.skipped if rescoring]
        return [(size, recall) for size, recall in alone + rescored if size and recall is not None]

    def _against_bytes(self) -> Plot:
        def series(label: str, points: Sequence[Point], style: Any) -> Series:
            return Series(label=label, x=[x for x, _ in points], y=[y for _, y in points], style=style)

        def frontier(*, rescoring: bool) -> list[Point]:
            measured = map(_point, self._frontier(rescoring=rescoring))
            return _rising([*measured, *self._estimates(rescoring=rescoring)])

        taken = {answer.measure for answer in self._taken}
        estimates = self._estimates(rescoring=True)
        lines = [
            series("the best, with rescoring", frontier(rescoring=True), "line"),
            series("the best, without", frontier(rescoring=False), "line"),
            series(_MEASURED, [_point(form) for form in self.forms if form.name not in taken], "points"),
            series(_ESTIMATED, estimates, "points"),
            *(series(form.name, [_point(form)], "points") for form in self.forms if form.name in taken),
        ]
        return Plot(
            name="frontier",
            title="Recall against size",
            series=[line for line in lines if line.x],
            x_label="bytes a vector",
            y_label=f"recall of the exact {self.k}",
            log_x=True,
            guides=[Guide(self.target, "target")],
            caption=f"A point is a form, alone or rescored. Your vectors take {self.original_bytes:,} bytes."
            + (
                " Your judgments decide what is safe, so a form above the target may not be."
                if self.quality
                else ""
            )
            + (f" {_ABOUT_PILOTS}" if estimates else ""),
        )

    def _trend_plot(self) -> Plot:
        return Plot(
            name="trend",
            title="Recall as the collection grows",
            series=[
                Series(
                    label=str(answer.measure),
                    x=[point.n_items for point in answer.trend],
                    y=[point.recall for point in answer.trend],
                    style="line+points",
                )
                for answer in self._taken
            ],
            x_label="items",
            y_label=f"recall of the exact {self.k}",
            log_x=True,
            guides=[Guide(self.target, "target")],
        )

    def _trend_table(self) -> Table:
        recalls = {
            answer.measure: {each.n_items: each.recall for each in answer.trend} for answer in self._taken
        }
        sizes = sorted(set().union(*recalls.values()))
        columns = [counted(size, "item") for size in sizes]
        return Table(
            name="trend",
            title="Recall on parts of the collection",
            columns=["form", *columns],
            rows=[(name, *map(by_size.get, sizes)) for name, by_size in recalls.items()],
            formats=dict.fromkeys(columns, ".3f"),
            caption="If these vectors are a sample of yours, expect the trend to go on.",
        )

    def _sections(self, full: bool) -> Iterator[Section]:
        n_forms = sum(not form.cost.rescored for form in self.forms)
        title = f"The best of {counted(n_forms + len(self.skipped), 'form')}"
        if any(form.cost.rescored for form in self.forms):
            title += ", alone or rescored"
        if self.skipped:
            title += f" ({len(self.skipped):,} ruled out before a full trial)"
        if self.forms:
            glance: list[Block] = [self._table("at_a_glance", title, self._brief_forms(), full)]
            yield Section("At a glance", [*glance, self._against_bytes()]) if full else Section("", glance)
        if any(len(answer.trend) > 1 for answer in self._taken):
            table = self._trend_table()
            yield Section("Trend", [table, self._trend_plot()]) if full else Section("", [table])
        for answer in self._taken if full else self._taken[:1]:
            how = f"in {self.engine_title}" if answer is self.recommendation else "without rescoring"
            yield Section(f"Set it up {how}", [Code(answer.code or "")])
        if full and self.forms:
            yield Section("Tried in full", [self._table("forms", "Tried in full", self.forms, full)])
        if self.skipped and (full or not self.forms):
            yield Section("Skipped", [self._skipped_table()])

    def _skipped_table(self) -> Table:
        if not self._estimates(rescoring=False):
            rows = [(each.name, each.reason) for each in self.skipped]
            return Table(name="skipped", title="Skipped", columns=("form", "reason"), rows=rows)
        return Table(
            name="skipped",
            title="Skipped",
            columns=("form", "bytes", "alone", "rescored", "reason"),
            rows=[
                (each.name, each.bytes, each.estimated_recall, each.estimated_recall_rescored, each.reason)
                for each in sorted(self.skipped, key=lambda each: (not each.bytes, each.bytes))
            ],
            formats=dict.fromkeys(("alone", "rescored"), ".2f"),
            caption=f"Alone and rescored: the recall in its pilot. {_ABOUT_PILOTS}",
        )

    def _view(self, full: bool) -> View:
        return View(
            title=f"Compression in {self.engine_title}",
            headline=self._headline,
            verdict=self._verdict(),
            subject=self.subject,
            sections=list(self._sections(full)),
            # In this order no two kinds of point have the same shape.
            series=[*(str(answer.measure) for answer in self._taken), _MEASURED, _ESTIMATED],
            main_table="forms",
            is_brief=not full,
        )

    def _fields(self) -> dict[str, Any]:
        plain = (
            "engine",
            "engine_version",
            "measure",
            "k",
            "target",
            "n_items",
            "n_queries",
            "original_bytes",
        )
        return {
            **{key: getattr(self, key) for key in plain},
            "quality": self.quality and asdict(self.quality),
            "forms": [
                {"name": form.name, **asdict(form.cost)}
                | {key: value for key, value in vars(form).items() if key != "candidate"}
                for form in self.forms
            ],
            "skipped": [asdict(each) for each in self.skipped],
            "recommendation": asdict(self.recommendation),
            "without_originals": asdict(self.without_originals),
        }
