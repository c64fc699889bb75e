"""Whether the sets can be told apart, and whether what is learned on one holds on the others."""

from dataclasses import dataclass
from statistics import fmean
from typing import Any, ClassVar

import numpy as np

from rankwise.commands.bias.experiments import N_FOLDS, BalancedAccuracy, Transfer, percent_drop
from rankwise.data.arrays import Floats, Ints
from rankwise.errors import InputError
from rankwise.reports.tables import Table
from rankwise.reports.view import Axes, Block, Heatmap, Section, View
from rankwise.results import Result
from rankwise.wording import listed, percent


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BiasResult(Result):
    kind: ClassVar[str] = "bias"
    _subject: str
    datasets: tuple[str, ...]
    _sizes: Ints
    _classifier: str
    _set_accuracy: BalancedAccuracy
    _confusion: Floats
    """Items of each set (rows) that were named as each set (columns)."""
    duplicates: Ints
    """[i, j] counts the rows of set i that set j has too. [i, i] counts the rows that repeat within set i."""
    classes: tuple[str, ...]
    """The classes that all sets share. Empty without labels."""
    left_out: tuple[str, ...]
    _transfers: tuple[Transfer, ...]

    @property
    def accuracy(self) -> float:
        """The balanced accuracy in naming an item's set."""
        return self._set_accuracy.value

    @property
    def cross(self) -> Floats | None:
        """The accuracy of training on each set (rows) and testing on each (columns). None without labels."""
        return self._accuracies if self._transfers else None

    def _fields(self) -> dict[str, Any]:
        own, others = self._mean_precisions.T
        across = {
            "classes": self.classes,
            "left_out": self.left_out,
            "cross": self.cross,
            "self": [transfer.own.value for transfer in self._transfers],
            "mean_others": [transfer.others.value for transfer in self._transfers],
            "drop": [transfer.drop for transfer in self._transfers],
            "negative_set": {
                "own": own,
                "others": others,
                "drop": list(map(percent_drop, own, others)),
                "by_class": [transfer.precisions for transfer in self._transfers],
            },
        }
        return {
            "datasets": self.datasets,
            "n_items": self._sizes,
            "duplicates": self.duplicates,
            "name_that_dataset": {
                "accuracy": self._set_accuracy.value,
                "low": self._set_accuracy.low,
                "high": self._set_accuracy.high,
                "chance": 1 / len(self.datasets),
                "confusion": self._confusion,
            },
            **(across if self._transfers else dict.fromkeys(across)),
        }

    def plot_confusion(self, ax: Axes | None = None) -> Axes:
        """The share of each set's items that were named as each set."""
        return self._draw(self._confusion_chart(), ax)

    def plot_cross(self, ax: Axes | None = None) -> Axes:
        """The accuracy of training on one set and testing on another."""
        if not self._transfers:
            raise InputError("The cross-dataset table needs labels for every set.")
        return self._draw(self._cross_chart(), ax)

    @property
    def _mean_precisions(self) -> Floats:
        return np.array([transfer.precisions.mean(axis=0) for transfer in self._transfers]).reshape(-1, 2)

    @property
    def _accuracies(self) -> Floats:
        return np.array([transfer.accuracies for transfer in self._transfers])

    @property
    def _shares(self) -> Floats:
        return self._confusion / self._sizes[:, None]

    def _view(self, full: bool) -> View:
        naming: list[Block] = [self._confusion_table(), *([self._confusion_chart()] if full else [])]
        sections = [Section("Name that dataset", naming)]
        if self._transfers:
            cross: list[Block] = [self._drop_table(), self._cross_table()]
            negatives: list[Block] = [self._negatives_table()]
            if full:
                cross.append(self._cross_chart())
                negatives.append(self._negatives_by_class())
            sections = [Section("Across sets", cross), *sections, Section("Negative-set bias", negatives)]
        return View(
            title="Will results carry over?",
            verdict=[*self._transfer_verdict(), self._set_accuracy_verdict()],
            subject=self._subject,
            sections=sections,
        )

    def _set_accuracy_verdict(self) -> str:
        accuracy = self._set_accuracy
        chance = 1 / len(self.datasets)
        finding = "can be" if accuracy.low > chance else "could not be"
        return (
            f"The sets {finding} told apart: {self._classifier} names an item's set "
            f"{percent(accuracy.value)} of the time (95% interval {percent(accuracy.low)} to "
            f"{percent(accuracy.high)}), where chance is {percent(chance)}."
        )

    def _transfer_verdict(self) -> list[str]:
        if not self._transfers:
            return []
        losers = {name: one for name, one in zip(self.datasets, self._transfers, strict=True) if one.loses}
        if not losers:
            own = fmean(transfer.own.value for transfer in self._transfers)
            others = fmean(transfer.others.value for transfer in self._transfers)
            return [
                f"No loss across sets is shown beyond sampling error: accuracy averages {percent(own)} on "
                f"the set trained on, and {percent(others)} on the others."
            ]
        name, worst = max(losers.items(), key=lambda loser: loser[1].drop)
        return [
            f"Results on {listed(list(losers))} do not carry over in full. Trained on {name}, accuracy falls "
            f"from {percent(worst.own.value)} there to {percent(worst.others.value)} elsewhere, a drop of "
            f"{worst.drop:.0f}%."
        ]

    def _square_table(self, name: str, title: str, corner: str, values: Floats, caption: str) -> Table:
        return Table(
            name=name,
            title=title,
            columns=[corner, *self.datasets],
            rows=[[dataset, *row] for dataset, row in zip(self.datasets, values.tolist(), strict=True)],
            formats=dict.fromkeys(self.datasets, ".1%"),
            caption=caption,
        )

    def _confusion_table(self) -> Table:
        caption = (
            f"Shares of each set's items, by {N_FOLDS}-fold cross-validation. The balanced accuracy is the "
            "mean of the diagonal."
        )
        return self._square_table("confusion", "Confusion matrix", "items of", self._shares, caption)

    def _cross_table(self) -> Table:
        caption = "Whole sets, with their duplicates. The diagonal is on held-out items."
        return self._square_table("cross", "Accuracy on each set", "trained on", self._accuracies, caption)

    def _drop_table(self) -> Table:
        return Table(
            name="drop",
            title=f"Accuracy over {len(self.classes):,} shared classes",
            columns=["trained on", "self", "mean of others", "drop %", "loss"],
            rows=[
                [name, one.own.value, one.others.value, one.drop, "shown" if one.loses else "not shown"]
                for name, one in zip(self.datasets, self._transfers, strict=True)
            ],
            formats={"self": ".1%", "mean of others": ".1%", "drop %": ".1f"},
            caption="The drop is in percent of self. A loss is shown when the two 95% intervals lie apart.",
        )

    def _negatives_table(self) -> Table:
        return Table(
            name="negative_set",
            title="Average precision of one class against the rest",
            columns=["trained on", "own negatives", "others' negatives", "drop %"],
            rows=[
                [name, own, others, percent_drop(own, others)]
                for name, (own, others) in zip(self.datasets, self._mean_precisions.tolist(), strict=True)
            ],
            formats={"own negatives": ".3f", "others' negatives": ".3f", "drop %": ".1f"},
            caption="Means over the classes. A drop means that the set's own negatives are the easier ones.",
        )

    def _negatives_by_class(self) -> Table:
        return Table(
            name="negative_set_by_class",
            title="The drop in percent, class by class",
            columns=["class", *self.datasets],
            rows=[
                [label, *(percent_drop(*transfer.precisions[code].tolist()) for transfer in self._transfers)]
                for code, label in sorted(enumerate(self.classes), key=lambda pair: _numbers_first(pair[1]))
            ],
            formats=dict.fromkeys(self.datasets, ".1f"),
        )

    def _confusion_chart(self) -> Heatmap:
        return self._heatmap("confusion", "Which set is an item from?", self._shares, "items of", "named as")

    def _cross_chart(self) -> Heatmap:
        return self._heatmap("cross", "Accuracy across sets", self._accuracies, "trained on", "tested on")

    def _heatmap(self, name: str, title: str, values: Floats, rows: str, columns: str) -> Heatmap:
        return Heatmap(
            name=name,
            title=title,
            values=values,
            row_labels=self.datasets,
            column_labels=self.datasets,
            row_title=rows,
            column_title=columns,
            format=".0%",
        )


def _numbers_first(label: str) -> tuple[float, str]:
    """A sort key that puts class 2 before class 10."""
    return len(label) if label.isdecimal() else np.inf, label
