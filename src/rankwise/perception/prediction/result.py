"""The result of `perceive`: how well each score, and a measure fitted from them, predicts opinion."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Any

import numpy as np

from rankwise.data.arrays import Floats
from rankwise.errors import unknown
from rankwise.perception.model import LogisticCurve
from rankwise.perception.prediction.cross_validation import CrossValidation
from rankwise.perception.readers.score_tables import LEARNED, ScoreTable
from rankwise.perception.statistics import ROUNDING, PredictionAccuracy, with_ties
from rankwise.reports.tables import Table
from rankwise.reports.view import Axes, Plot, Section, Series, View
from rankwise.results import Result
from rankwise.wording import as_option, counted, listed

_FIGURES = ("spearman", "pearson", "rmse", "degree")
_MOST_POINTS = 2_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictor:
    """One objective score, on all the rows that have it."""

    name: str
    values: Floats
    opinions: Floats
    accuracy: PredictionAccuracy
    curve: LogisticCurve | None

    @property
    def strength(self) -> float:
        return abs(self.accuracy.spearman)

    @property
    def sign(self) -> int:
        return -1 if self.accuracy.spearman < -ROUNDING else 1

    @property
    def direction(self) -> str:
        return "falling" if self.sign < 0 else "rising"


def strongest_first(predictors: Sequence[Predictor]) -> list[Predictor]:
    """The predictors by the size of their correlation. Equal ones keep their order."""
    strengths = with_ties(np.array([one.strength for one in predictors]), 1)
    return [predictors[at] for at in np.argsort(-strengths, kind="stable")]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PerceiveResult(Result):
    kind = "perceive"
    _table: ScoreTable
    _singles: tuple[Predictor, ...]
    _inputs: tuple[str, ...]
    """The scores that are complete enough to be compared and fitted."""
    _p_value: float
    """Of the strongest correlation, times the number of scores tried."""
    _validation: CrossValidation | None
    _obstacle: str | None
    """Why there is no validation."""
    by_type: list[dict[str, Any]]
    """With `by`: each score's figures within each type, under the keys of the JSON."""

    @property
    def predictors(self) -> list[dict[str, Any]]:
        """Each score's figures, and last those of `learned`, under the keys of the JSON."""
        rows = [(one.name, one.accuracy, one.direction, len(one.values)) for one in self._singles]
        held_out = {}
        if validation := self._validation:
            rows.append((LEARNED, validation.learned, "rising", len(validation.opinions)))
            held_out = {name: asdict(figures) for name, figures in validation.singles.items()}
            held_out[LEARNED] = asdict(validation.learned)
        return [
            {"name": name, **asdict(figures), "direction": direction, "n": n, "held_out": held_out.get(name)}
            for name, figures, direction, n in rows
        ]

    def plot_scatter(self, ax: Axes | None = None, *, name: str | None = None) -> Axes:
        """Opinion against one score (by default the best), or against `learned`."""
        charts = self._charts()
        name = self._ranked[0].name if name is None else name
        if name not in charts:
            raise unknown("score", name, charts)
        return self._draw(charts[name], ax)

    @property
    def _ranked(self) -> list[Predictor]:
        return strongest_first([one for one in self._singles if one.name in self._inputs])

    @property
    def _leaders(self) -> list[str]:
        ranked = self._ranked
        return [one.name for one in ranked if ranked[0].strength - one.strength <= ROUNDING]

    @property
    def _significant(self) -> bool:
        return self._p_value <= 0.05

    @property
    def _learned_is_better(self) -> bool:
        return bool(self._validation and self._validation.better and self._table.group is not None)

    def _fields(self) -> dict[str, Any]:
        learned = None
        if validation := self._validation:
            learned = {
                "better": self._learned_is_better,
                "against": validation.best_single,
                "n_groups": validation.n_groups,
                "wins": validation.wins,
                "gain_low": validation.gain[0],
                "gain_high": validation.gain[1],
                "weights": validation.weights,
            }
        return {
            "opinion": self._table.opinion,
            "group": self._table.group,
            "n_stimuli": len(self._table.opinions),
            "predictors": self.predictors,
            "best": self._ranked[0].name,
            "p_value": self._p_value,
            "learned": learned,
            "by": self._table.by,
            "by_type": self.by_type,
            "unmatched": self._table.unmatched,
        }

    def _view(self, full: bool) -> View:
        sections = [Section("Agreement with opinion", [self._predictors_table()])]
        if self.by_type:
            sections.append(Section(f"For each {self._table.by}", [self._types_table()]))
        if self._validation:
            sections.append(Section("On equal terms", [self._held_out_table(self._validation)]))
        if full:
            sections.append(Section("Opinion against each score", [*self._charts().values()]))
        return View(
            title="Objective scores against opinion",
            verdict=[*self._answer(), *self._on_types()],
            subject=self._table.description,
            sections=sections,
            main_table="by_type" if self.by_type else "predictors",
        )

    def _answer(self) -> list[str]:
        """The one thing to use, with its evidence; and then what it was preferred to."""
        singles = " ".join(self._on_singles())
        if self._learned_is_better:
            return [f"Use the fitted measure. {self._on_learned()}", singles]
        advice = f"Use {' or '.join(self._leaders)}. " if self._significant else ""
        return [advice + singles, self._on_learned()]

    def _on_singles(self) -> Iterator[str]:
        ranked = self._ranked
        leaders = self._leaders
        if not self._significant:
            yield (
                f"No single score is shown to predict opinion: the strongest Spearman correlation, "
                f"{ranked[0].strength:.3f} for {listed(leaders)}, could be chance on "
                f"{len(ranked[0].values):,} stimuli."
            )
            return
        if self._learned_is_better:
            yield f"Alone, a score reaches a Spearman correlation of {ranked[0].strength:.3f} at most."
            return
        verb = "predicts" if len(leaders) == 1 else "predict"
        how = "opinion best," if len(leaders) < len(ranked) else "opinion"
        yield f"{listed(leaders)} {verb} {how} with a Spearman correlation of {ranked[0].strength:.3f}."
        if len(leaders) < len(ranked):
            yield f"{ranked[-1].name} does worst, with {ranked[-1].strength:.3f}."

    def _on_types(self) -> Iterator[str]:
        rows = [row for row in self.by_type if row["name"] != LEARNED]
        forward: dict[str, dict[str, float]] = {}
        for row in rows:
            if abs(row["spearman"]) > ROUNDING and not row["reversed"]:
                forward.setdefault(row["type"], {})[row["name"]] = abs(row["spearman"])
        leads: dict[str, list[str]] = {}
        for kind, strengths in forward.items():
            most = max(strengths.values())
            leaders = [name for name, strength in strengths.items() if most - strength <= ROUNDING]
            leads.setdefault(listed(leaders), []).append(kind)
        if leads:
            each = "; ".join(f"{names} for {listed(kinds, 4)}" for names, kinds in leads.items())
            yield f"By {self._table.by}, the strongest correlation is that of {each}."
        backwards = sorted(
            (row for row in self.by_type if row["reversed"]), key=lambda row: -abs(row["spearman"])
        )
        if places := [f"{row['name']} for {row['type']} ({row['spearman']:.3f})" for row in backwards]:
            yield f"Running backwards, against their direction on all rows: {listed(places, 4)}."

    def _types_table(self) -> Table:
        columns = ["type", "name", *_FIGURES, "n"]
        return Table(
            name="by_type",
            title=f"For each {self._table.by}",
            columns=columns,
            rows=[[row[column] for column in columns] for row in self.by_type],
            caption="Each score's curve is fitted again within each type. With few rows in a type, a lead "
            "may be chance.",
        )

    def _on_learned(self) -> str:
        validation = self._validation
        if validation is None:
            return f"No measure is fitted: {self._obstacle}."
        units = counted(validation.n_groups, "held-out " + ("row" if self._table.group is None else "group"))
        ours = validation.learned.rmse
        theirs = validation.singles[validation.best_single].rmse
        rival = validation.best_single
        evidence = f"on {units} its error (RMSE) is {ours:.3f}, against {theirs:.3f} for {rival}"
        if validation.better and self._table.group is None:
            return (
                f"It is undecided whether the fitted measure is better than a single score: {evidence}, but "
                f"it may have learned the sources themselves. Name their column with {as_option('group')}."
            )
        if validation.better:
            return f"It is better than any single score: {evidence}."
        verdict = "The fitted measure is no better than a single score"
        if not validation.closer:
            return f"{verdict}: {evidence}."
        if not validation.orders_better:
            return f"{verdict}: {evidence}, but it orders the stimuli no better."
        return (
            f"{verdict}, as far as this data can tell: {evidence}, but it wins on {validation.wins:,} of "
            "them, by margins that could be chance."
        )

    def _predictors_table(self) -> Table:
        columns = ["name", *_FIGURES, "n"]
        caption = "Pearson and RMSE are taken after a logistic fit to the same rows."
        if falling := [one.name for one in self._singles if one.direction == "falling"]:
            caption += f" Opinion rises as {listed(falling)} {'falls' if len(falling) == 1 else 'fall'}."
        if self._validation:
            caption += f" {LEARNED}, the fitted measure, is judged on held-out rows alone."
        return Table(
            name="predictors",
            title="Agreement with opinion",
            columns=columns,
            rows=[[predictor[column] for column in columns] for predictor in self.predictors],
            caption=caption,
        )

    def _held_out_table(self, validation: CrossValidation) -> Table:
        judged = {**validation.singles, LEARNED: validation.learned}
        weights = validation.weights
        unit = "it" if self._table.group is None else f"its {self._table.group}"
        return Table(
            name="held_out",
            title="On equal terms",
            columns=["name", *_FIGURES, "weight"],
            rows=[[name, *astuple(figures), weights.get(name)] for name, figures in judged.items()],
            formats={"weight": ".2f"},
            caption=f"Every row is predicted by curves that were fitted without {unit}. The weight is the "
            f"score's share in the measure that is fitted on all rows, which {as_option('out')} saves.",
        )

    def _charts(self) -> dict[str, Plot]:
        """Returns the scatter plots by score. Their files are numbered, since a name may not suit."""
        charts = {one.name: self._scatter(one, place) for place, one in enumerate(self._singles, start=1)}
        if validation := self._validation:
            ends = [validation.opinions.min(), validation.opinions.max()]
            charts[LEARNED] = Plot(
                name=f"scatter_{LEARNED}",
                title=f"{LEARNED}, held out: Spearman {validation.learned.spearman:.3f}",
                series=[
                    _points(validation.predicted, validation.opinions),
                    Series(label="perfect prediction", x=ends, y=ends),
                ],
                x_label=f"predicted {self._table.opinion}",
                y_label=self._table.opinion,
            )
        return charts

    def _scatter(self, single: Predictor, place: int) -> Plot:
        finite = np.isfinite(single.values)
        values = single.values[finite]
        hidden = int((~finite).sum())
        series = [_points(values, single.opinions[finite])]
        if single.curve and len(values):
            along = np.union1d(
                np.linspace(values.min(), values.max(), 100), np.quantile(values, np.linspace(0, 1, 50))
            )
            series.append(Series(label="logistic fit", x=along, y=single.curve.at(along)))
        return Plot(
            name=f"scatter_{place}",
            title=f"{single.name}: Spearman {single.accuracy.spearman:.3f}",
            caption=f"Not drawn: {counted(hidden, 'infinite score')}." if hidden else "",
            series=series,
            x_label=single.name,
            y_label=self._table.opinion,
        )


def _points(x: Floats, y: Floats) -> Series:
    some = np.linspace(0, len(x) - 1, min(len(x), _MOST_POINTS)).round().astype(int)
    label = "stimuli" if len(some) == len(x) else f"{len(some):,} of the {len(x):,} stimuli"
    return Series(label=label, x=x[some], y=y[some], style="points")
