"""What `compress` finds, as plain data."""

from dataclasses import dataclass

from rankwise.data.candidate import Candidate, Cost
from rankwise.engines.forms import Forms, Setup
from rankwise.measures.measure import parse_measure


@dataclass(frozen=True, kw_only=True)
class FormResult:
    """A form, alone or at one rescoring depth."""

    candidate: Candidate
    recall: float
    bound: float
    degree: float
    safe: bool
    quality: float | None = None
    """With ground truth: its mean of the metric."""
    quality_bound: float | None = None
    """The worst that its difference from exact search may be."""

    @property
    def name(self) -> str:
        return self.candidate.name

    @property
    def cost(self) -> Cost:
        return self.candidate.cost


@dataclass(frozen=True)
class QualityTarget:
    """With ground truth: a safe form's mean of the metric is at most `margin` below that of exact search."""

    metric: str
    exact: float
    margin: float


@dataclass(frozen=True)
class Skipped:
    name: str
    reason: str
    bytes: int | None = None
    """Statuses if it had a pilot, as are the estimates."""
    estimated_recall: float | None = None
    estimated_recall_rescored: float | None = None
    """At the deepest rescoring."""


@dataclass(frozen=True)
class TrendPoint:
    n_items: int
    recall: float


@dataclass(frozen=True, kw_only=True)
class FormRecommendation:
    measure: str | None
    """None when no form is shown to be safe."""
    reason: str
    """Whole sentences, to follow "Take NAME."."""
    code: str | None = None
    memory_bytes: int | None = None
    """For the whole collection, as is `disk_bytes`."""
    disk_bytes: int | None = None
    trend: tuple[TrendPoint, ...] = ()


@dataclass(frozen=True)
class Sizes:
    """The memory and disk that a form takes for the whole collection."""

    forms: Forms
    n_items: int
    dim: int
    original_bytes: int
    """Of one vector, as the user has it."""

    @property
    def uncompressed(self) -> int:
        """The bytes of memory to beat."""
        return self.forms.uncompressed_bytes(self.n_items, self.original_bytes)

    def memory(self, form: Candidate) -> int:
        """Returns the bytes that a search reads: the codes, with any codebooks, rotation, mean and axes."""
        codes = self.forms.memory_bytes(self.n_items, form.cost.bytes or 0)
        return codes + form.cost.fixed_bytes + self._setup(form).step_bytes

    def disk(self, form: Candidate) -> int:
        """Returns the bytes on disk: those of `memory`, and any originals that are kept."""
        originals = self.forms.originals_bytes(self._setup(form), self.n_items, self.original_bytes)
        return self.memory(form) + originals

    def saves_memory(self, form: Candidate) -> bool:
        return (form.cost.bytes or 0) < self.original_bytes and self.memory(form) < self.uncompressed

    def _setup(self, form: Candidate) -> Setup:
        return Setup(parse_measure(form.name), self.dim, k=1, seed=0)
