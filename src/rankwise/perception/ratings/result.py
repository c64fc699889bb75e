"""The result of `ratings`: a score for each stimulus, and how each observer rated."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

import numpy as np

from rankwise.perception.readers.tables import Scale
from rankwise.reports.tables import Table
from rankwise.reports.view import Axes, Guide, Intervals, Plot, Section, Series, View
from rankwise.results import Result
from rankwise.wording import as_option, counted, listed

METHODS = {
    "mos": "the mean over observers",
    "bt500": "the mean over the observers who pass the screening of ITU-R BT.500",
    "p913": "the mean once each observer's bias is removed (as in ITU-T P.913)",
    "p910": "a mean without bias in which consistent observers weigh more (ITU-T P.910)",
}
_TERMINAL_ROWS = 40
_LABELLED_ROWS = 150
_FEWEST_TO_SCREEN = 6
"""Among five values, none can lie two sample deviations from their mean."""


@dataclass(frozen=True, kw_only=True)
class Stimulus:
    name: str
    score: float
    low: float
    high: float
    std: float
    n: int
    grade: str | None
    reference: str | None
    dmos: float
    methods: Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class Observer:
    name: str
    rejected: bool
    bias: float
    inconsistency: float
    repeat_agreement: float
    degree: float
    fails_screening: bool
    reversed: bool
    n: int


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RatingsResult(Result):
    kind = "ratings"
    _subject: str
    method: str
    _scale: Scale
    stimuli: tuple[Stimulus, ...]
    observers: tuple[Observer, ...]

    def plot_scores(self, ax: Axes | None = None) -> Axes:
        """The stimuli's scores with their intervals."""
        return self._draw(self._scores_chart(), ax)

    def plot_observers(self, ax: Axes | None = None) -> Axes:
        """Each observer's inconsistency against their bias."""
        return self._draw(self._observers_chart(), ax)

    @property
    def tables(self) -> dict[str, Table]:
        """The tables, with the stimuli in the order of the input as in the JSON, and not sorted by score."""
        tables = super().tables
        rows = {row[0]: row for row in tables["stimuli"].rows}
        return tables | {"stimuli": replace(tables["stimuli"], rows=[rows[one.name] for one in self.stimuli])}

    def _fields(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "scale": [self._scale.bottom, self._scale.top],
            "stimuli": [vars(stimulus) for stimulus in self.stimuli],
            "observers": [vars(observer) for observer in self.observers],
        }

    def _view(self, full: bool) -> View:
        sections = [
            Section("Stimuli", [*([self._scores_chart()] if full else []), self._stimuli_table(full)]),
            Section("Observers", [*([self._observers_chart()] if full else []), self._observers_table(full)]),
        ]
        if full:
            sections.append(Section("The four methods", [self._methods_table()]))
        verdict = [self._on_stimuli(), *self._on_precision(), " ".join(self._on_observers())]
        return View(title="Opinion scores", verdict=verdict, subject=self._subject, sections=sections)

    @property
    def _best_first(self) -> list[Stimulus]:
        return sorted(
            (stimulus for stimulus in self.stimuli if stimulus.n), key=lambda one: -round(one.score, 9)
        )

    @property
    def _rejects(self) -> bool:
        return self.method == "bt500" or self.settings["screen"]

    @property
    def _can_screen(self) -> bool:
        has_failures = any(observer.fails_screening for observer in self.observers)
        return has_failures or max(one.n for one in self.stimuli) >= _FEWEST_TO_SCREEN

    @property
    def _meanings(self) -> dict[str, str]:
        screened = {"p913": f"{METHODS['p913']}, over those who then pass the screening"}
        return METHODS | screened if self.settings["screen"] else METHODS

    @property
    def _format(self) -> str:
        return ".2f" if self._scale.top < 10 else ".1f"

    def _on_stimuli(self) -> str:
        ranked = self._best_first
        best, worst = (f"{one.score:{self._format}} ({one.grade})" for one in (ranked[0], ranked[-1]))
        if len(ranked) == 1:
            return f"{ranked[0].name} scores {best}."
        if best == worst:
            return f"All {len(ranked):,} stimuli score {best}."
        counts = Counter(stimulus.grade for stimulus in ranked)
        grades = listed(
            [
                f"{counts[grade]:,} {grade.replace(',', '')}"
                for grade in self._scale.words[::-1]
                if counts[grade]
            ]
        )
        return (
            f"The panel rates the {len(ranked):,} stimuli as {grades}: from {best} for {ranked[0].name} "
            f"down to {worst} for {ranked[-1].name}."
        )

    def _on_precision(self) -> Iterator[str]:
        margins = [one.high - one.score for one in self.stimuli if one.n > 1]
        if margins:
            yield f"A typical score is known to within ±{median(margins):{self._format}} (95% interval)."

    def _on_observers(self) -> Iterator[str]:
        failed = [observer.name for observer in self.observers if observer.fails_screening]
        if len(self.observers) == 1:
            yield "With one observer there are no intervals."
        elif not self._can_screen:
            most = max(one.n for one in self.stimuli)
            yield (
                f"With {counted(most, 'observer')} a stimulus, there are too few to screen: the test of "
                f"ITU-R BT.500 takes at least {_FEWEST_TO_SCREEN}."
            )
        elif not failed:
            yield "No observer fails the screening of ITU-R BT.500."
        elif len(failed) == len(self.observers):
            yield "Every observer fails the screening of ITU-R BT.500: the panel does not agree."
        else:
            who = f"{counted(len(failed), 'observer fails', 'observers fail')} the screening of ITU-R BT.500"
            remedy = (
                f"{as_option('screen', True)} tests them again without their bias"
                if self.method == "p913"
                else f"{as_option('method', '')}'bt500' leaves them out"
            )
            outcome = "are left out" if self._rejects else f"count here; {remedy}"
            yield f"{who}: {listed(failed)}. Their ratings {outcome}."
        if opposed := [one.name for one in self.observers if one.reversed]:
            yield (
                f"{listed(opposed)} {'grades' if len(opposed) == 1 else 'grade'} high where the panel grades "
                "low, as if the scale were reversed. Check those ratings."
            )
        # The screening misses observers who err to one side, and cannot fail anyone in a small panel.
        usual = median(observer.inconsistency for observer in self.observers)
        missed = [
            one.name
            for one in self.observers
            if one.inconsistency > 2 * usual > 0 and not one.fails_screening
        ]
        if missed:
            where = "here" if self.method == "p910" else f"under {as_option('method', '')}'p910'"
            yield (
                f"{listed(missed)} {'is' if len(missed) == 1 else 'are'} over twice as inconsistent as the "
                f"median observer. Such ratings weigh less {where}."
            )

    def _stimuli_table(self, full: bool) -> Table:
        columns = ["name", "score", "low", "high", *(["std"] if full else []), "n", "grade"]
        caption = f"The score is {self._meanings[self.method]}; low and high bound its 95% interval."
        if any(not math.isnan(stimulus.dmos) for stimulus in self.stimuli):
            columns.append("dmos")
            caption += f" dmos is the score less that of its hidden reference, plus {self._scale.top}."
        if full and any(stimulus.reference for stimulus in self.stimuli):
            columns.append("reference")
        ranked = self._best_first
        shown = ranked + [stimulus for stimulus in self.stimuli if not stimulus.n]
        if not full and len(ranked) > _TERMINAL_ROWS:
            half = _TERMINAL_ROWS // 4
            shown = ranked[:half] + ranked[-half:]
            caption += (
                f" These are the best and the worst {half}; --format csv gives all {len(self.stimuli):,}."
            )
        return self._table("stimuli", shown, columns, caption)

    def _observers_table(self, full: bool) -> Table:
        columns = ["name", "n", "bias", "inconsistency", "degree"]
        caption = (
            "Bias is how much higher than the panel they rate, and inconsistency the deviation of what is "
            "left. The degree, from 0 to 1, is how alike they and the others order the stimuli."
        )
        if any(not math.isnan(observer.repeat_agreement) for observer in self.observers):
            columns.append("repeat_agreement")
            caption += " Repeat agreement is how often they gave a stimulus the same grade again."
        if any(observer.fails_screening for observer in self.observers):
            columns.append("rejected" if self._rejects else "fails_screening")
        shown: Sequence[Observer] = self.observers
        if not full and len(shown) > _TERMINAL_ROWS:
            most = _TERMINAL_ROWS // 2
            shown = sorted(shown, key=lambda observer: -observer.inconsistency)[:most]
            caption += f" These are the {most} least consistent; --json gives all {len(self.observers):,}."
        return self._table("observers", shown, columns, caption)

    def _table(self, name: str, records: Sequence[object], fields: list[str], caption: str) -> Table:
        on_the_scale = ("score", "low", "high", "std", "dmos", "bias", "inconsistency")
        return Table(
            name=name,
            title=name.capitalize(),
            columns=[field.replace("_", " ") for field in fields],
            rows=[[getattr(record, field) for field in fields] for record in records],
            formats=dict.fromkeys(on_the_scale, self._format) | {"degree": ".2f", "repeat agreement": ".0%"},
            caption=caption,
        )

    def _methods_table(self) -> Table:
        return Table(
            name="methods",
            title="The four methods",
            columns=["name", *METHODS],
            rows=[
                [one.name, *(one.methods[method] for method in METHODS)]
                for one in sorted(self.stimuli, key=lambda one: -round(one.methods["mos"], 9))
            ],
            formats=dict.fromkeys(METHODS, self._format),
            caption=" ".join(f"{method} is {meaning}." for method, meaning in self._meanings.items()),
        )

    def _scores_chart(self) -> Intervals | Plot:
        ranked = self._best_first
        scores, low, high = ([getattr(one, field) for one in ranked] for field in ("score", "low", "high"))
        title = "Scores with their 95% intervals"
        axis = f"score ({self.method})"
        if len(ranked) <= _LABELLED_ROWS:
            labels = [stimulus.name for stimulus in ranked]
            return Intervals(
                name="scores",
                title=title,
                caption="An arrow marks an interval that runs on past the chart's edge.",
                labels=labels,
                values=scores,
                low=low,
                high=high,
                x_label=axis,
                x_limits=(self._scale.bottom, self._scale.top),
            )
        return Plot(
            name="scores",
            title=title,
            caption="Each grade begins at its line.",
            series=[Series(label="score", x=range(1, len(ranked) + 1), y=scores, low=low, high=high)],
            x_label="stimuli, best first",
            y_label=axis,
            y_limits=(
                float(np.nanmin([self._scale.bottom, *low])),
                float(np.nanmax([self._scale.top, *high])),
            ),
            guides=[
                Guide(step, grade)
                for step, grade in zip(self._scale.steps, self._scale.words[1:], strict=True)
            ],
        )

    def _observers_chart(self) -> Plot:
        others = "passes the screening" if self._can_screen else "observers"
        parts = {
            label: [observer for observer in self.observers if observer.fails_screening == fails]
            for label, fails in ((others, False), ("fails the screening", True))
        }
        return Plot(
            name="observers",
            title="Bias and inconsistency",
            caption="One point an observer. Strict ones are to the left, and erratic ones at the top.",
            series=[
                Series(
                    label=label,
                    x=[observer.bias for observer in part],
                    y=[observer.inconsistency for observer in part],
                    style="points",
                )
                for label, part in parts.items()
                if part
            ],
            x_label="bias",
            y_label="inconsistency",
        )
