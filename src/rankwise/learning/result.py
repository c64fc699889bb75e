"""A learned measure, with how it did on items that training never saw."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from rankwise import specs
from rankwise.commands.evaluate.result import Evaluation
from rankwise.data.arrays import Floats
from rankwise.experiment.recommendation import headline
from rankwise.outputs import protect_inputs
from rankwise.reports.view import Axes, View
from rankwise.results import Result
from rankwise.storage import PathLike, save_model
from rankwise.wording import counted, listed

LEARNED = "learned"


def save_weights(path: PathLike, weights: Floats) -> None:
    save_model(path, "learn", {"W": weights})


def spec_of(path: PathLike) -> str:
    return specs.spell(LEARNED, {"path": str(path)})


@dataclass(frozen=True, kw_only=True)
class LearnedAgainstBest:
    """The learned measure against the best standard one, on one metric."""

    metric: str
    rival: str
    rival_mean: float
    learned_mean: float
    quality: str
    """better, as_good, worse or undecided."""


_FINDINGS = {
    "better": ("Learning helped", "beats"),
    "as_good": ("Learning did not help", "is as good as, but not shown to beat,"),
    "worse": ("Learning did not help", "is worse than"),
    "undecided": ("Learning did not help measurably", "cannot be told from"),
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LearnResult(Result):
    kind: ClassVar[str] = "learn"
    _subject: str
    W: Floats
    """Of shape (dims, width). The learned measure is the Euclidean distance between rows of `X @ W.T`."""
    n_train: int
    held_out: tuple[str, ...]
    """The ids of the items that were judged on."""
    _against_best: tuple[LearnedAgainstBest, ...]
    evaluation: Evaluation
    _out: str | None

    @property
    def helped(self) -> bool:
        """Whether the learned measure is significantly better than the best standard one."""
        return self._against_best[0].quality == "better"

    def save(self, path: PathLike) -> None:
        """Writes W for the measure `learned(path=...)`."""
        protect_inputs([path], self._input_paths())
        save_weights(path, self.W)

    def plot_metric(self, ax: Axes | None = None, *, name: str | None = None) -> Axes:
        """Each measure's mean and interval, of the named metric or the first."""
        return self.evaluation.plot_metric(ax, name=name)

    def plot_differences(self, ax: Axes | None = None) -> Axes:
        """Each measure's difference from l2."""
        return self.evaluation.plot_differences(ax)

    def _fields(self) -> dict[str, Any]:
        return {
            "helped": self.helped,
            "against_best": [asdict(against) for against in self._against_best],
            "dims": self.W.shape[0],
            "width": self.W.shape[1],
            "n_train": self.n_train,
            "n_held_out": len(self.held_out),
            "measure": self._out and spec_of(self._out),
            "evaluation": self.evaluation.to_dict(),
        }

    def _view(self, full: bool) -> View:
        verdict = self._verdict()
        return View(
            title="Can a learned measure beat the standard ones?",
            headline=headline(verdict[0], self.evaluation.recommendation),
            verdict=verdict,
            main_table="metrics",
            is_brief=not full,
            subject=self._subject,
            sections=self.evaluation.sections(full),
            series=self.evaluation.measures,
        )

    def _verdict(self) -> list[str]:
        first, *others = self._against_best
        finding, relation = _FINDINGS[first.quality]
        outcome = (
            f"{finding}: on {len(self.held_out):,} held-out items, the learned measure {relation} the best "
            f"standard one, {first.rival}."
        )
        if losses := [f"{each.rival} on {each.metric}" for each in others if each.quality == "worse"]:
            outcome += f" It is worse than {listed(losses)}."
        size = f"W takes {counted(self.W.shape[1], 'dimension')} to {self.W.shape[0]:,}"
        use = f"is saved. As a measure it is {spec_of(self._out)}" if self._out else "was not saved"
        decision, *rest = self.evaluation.paragraphs()
        return [decision, outcome, *rest, f"{size}, and {use}."]
