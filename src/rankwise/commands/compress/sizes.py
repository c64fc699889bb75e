"""The memory and disk that a form takes for the whole collection."""

from dataclasses import dataclass

from rankwise.commands.compress.outcome import Graded
from rankwise.commands.compress.trials import Trial
from rankwise.engines.forms import Forms, Setup
from rankwise.measures.measure import parse_measure


@dataclass(frozen=True)
class Sizes:
    forms: Forms
    n_items: int
    dim: int
    original_bytes: int
    """Of one vector, as the user has it."""

    @property
    def uncompressed(self) -> int:
        """The bytes of memory to beat."""
        return self.forms.uncompressed_bytes(self.n_items, self.original_bytes)

    def memory(self, form: Graded | Trial) -> int:
        """The bytes that a search reads: the codes, with any codebooks, rotation, mean and axes."""
        codes = self.forms.memory_bytes(self.n_items, form.cost.bytes or 0)
        return codes + form.fixed_bytes + self._setup(form).step_bytes

    def disk(self, form: Graded) -> int:
        """Those bytes and the originals that are kept."""
        originals = self.forms.originals_bytes(self._setup(form), self.n_items, self.original_bytes)
        return self.memory(form) + originals

    def saves_memory(self, form: Graded | Trial) -> bool:
        return (form.cost.bytes or 0) < self.original_bytes and self.memory(form) < self.uncompressed

    def _setup(self, form: Graded | Trial) -> Setup:
        return Setup(parse_measure(form.name), self.dim, k=1, seed=0)
