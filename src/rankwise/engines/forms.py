"""The one interface over engines' quantisers: listing them, building one, and the code for it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from rankwise.data.arrays import Array, Ints
from rankwise.errors import InputError
from rankwise.measures.forms import Form
from rankwise.measures.measure import Measure

MOST_TRAINING_ITEMS = 10_000


class BuildFailed(InputError):
    """The machine could not build a form. That says nothing of the form, so it must not be skipped."""


@dataclass(frozen=True)
class Quantizer:
    """A form that `compress` tries, at one width."""

    name: str
    family: str
    """Within a family, a larger form keeps more."""
    least_bytes: int
    """Of its codes. The real size is known once it is built."""
    is_slow: bool = False
    """Whether training it takes long even on few items."""
    keeps_signs: bool = False
    """Whether it keeps only signs, so that centring the vectors first may help."""
    can_rescore: bool = True
    obstacle: str = ""
    """Why it cannot be used at this width, if that is known beforehand."""
    stand_in: Form | None = None
    """The same method in a library that trains it much faster, for the pilot."""


@dataclass(frozen=True)
class BuildInput:
    """The vectors that a form is built from, as float32."""

    n: int
    dim: int
    metric: str
    blocks: Callable[[], Iterator[Array]]
    sample: Callable[[int], Array]
    """Gives so many rows, or all, by a seeded draw."""
    threads: int


class LibraryIndex(ABC):
    """Vectors in an engine's form. One thread searches it at a time."""

    bytes: int
    """For each vector."""
    fixed_bytes: int = 0
    """For codebooks and rotations, whatever the number of vectors."""
    is_exhaustive = True
    """Whether a search looks at every item, so that a longer list only adds to a shorter one."""

    @abstractmethod
    def search(self, queries: Array, depth: int) -> tuple[Ints, Array]:
        """Rows and scores, as queries × depth, larger scores first. The row -1 fills a short list."""

    def configure(self, settings: Mapping[str, float]) -> None:  # noqa: B027
        """Applies search settings to the searches that follow."""

    def close(self) -> None:  # noqa: B027
        """Removes any temporary files."""


@dataclass(frozen=True)
class Setup:
    """What the code for a form must do."""

    measure: Measure
    """With a form, and before it at most one of @dims, @pca and @center."""
    dim: int
    """Of the originals."""
    k: int
    seed: int

    @property
    def form(self) -> Form:
        assert self.measure.form
        return self.measure.form

    @property
    def metric(self) -> str:
        assert self.measure.row
        return self.measure.row.name

    @property
    def step(self) -> str:
        return self.measure.steps[0].step.name if self.measure.steps else ""

    @property
    def stored_dim(self) -> int:
        return int(self.measure.steps[0].values.get("n", self.dim)) if self.measure.steps else self.dim

    @property
    def shortlist(self) -> int:
        """The items that are rescored; 0 for none."""
        return self.measure.rescore.depth if self.measure.rescore else 0

    @property
    def step_bytes(self) -> int:
        """What the step's mean and axes take, as float64."""
        return 8 * self.dim * {"center": 1, "pca": 1 + self.stored_dim}.get(self.step, 0)

    def python_step(self) -> tuple[str, str]:
        """Lines that fit the step on `vectors`, and the expression that applies it to `x`."""
        mean = 'mean = vectors.mean(axis=0, dtype="float64")  # Keep it: queries need it too.\n'
        axes = (
            "covariance = np.cov(vectors, rowvar=False)\n"
            f"axes = np.linalg.eigh(covariance)[1][:, ::-1][:, :{self.stored_dim}]  # Keep these too.\n"
            f"axes *= np.sign(axes[np.abs(axes).argmax(axis=0), range({self.stored_dim})])\n"
        )
        return {
            "": ("", "x"),
            "dims": ("", f"x[..., :{self.stored_dim}]"),
            "center": (mean, "x - mean"),
            "pca": (mean + axes, "(x - mean) @ axes"),
        }[self.step]


class Forms(ABC):
    """An engine's ways to store vectors."""

    title: str
    """The engine's name as its makers write it."""
    library: str = ""
    """What runs it here, if that has another name."""
    steps: tuple[str, ...] = ("dims", "pca", "center")
    """Those that its code can apply before a form."""
    index_remark: str
    """What an index on top of a form adds, as a sentence."""

    @abstractmethod
    def version(self) -> str:
        """The engine's version. It raises if the engine's extra is not installed."""

    def memory_bytes(self, n_items: int, vector_bytes: int) -> int:
        """The memory that so many vectors take, at the size that the engine reports for each."""
        return n_items * vector_bytes

    def uncompressed_bytes(self, n_items: int, given: int) -> int:
        """The memory that the vectors would take here as they are, at `given` bytes each."""
        return self.memory_bytes(n_items, given)

    @abstractmethod
    def originals_bytes(self, setup: Setup, n_items: int, given: int) -> int:
        """The disk that the code takes beyond the form itself: 0 if it keeps no originals."""

    @abstractmethod
    def quantizers(self, dim: int) -> list[Quantizer]:
        """The forms to try. Quick families come first, since they rule out the most."""

    @abstractmethod
    def code(self, setup: Setup) -> str:
        """What a user pastes to build just what was measured, and search it. It overwrites nothing."""


class LibraryForms(Forms):
    """The engine itself runs in this process."""

    build_setting_names: tuple[str, ...] = ()
    """The settings of a spec that shape the index. All others apply to its searches."""

    @abstractmethod
    def build(self, form: Form, source: BuildInput) -> LibraryIndex:
        """The vectors in this form. An `InputError` says why they do not suit it."""


class ExactForms(Forms):
    """Each form is an exact search on rounded vectors, so the engine need not run."""

    @abstractmethod
    def as_measure(self, measure: Measure) -> Measure:
        """The measure without a form that gives the same order."""

    @abstractmethod
    def bytes(self, form: Form, dim: int) -> int:
        """What the engine takes for a vector."""
