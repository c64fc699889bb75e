"""What a result shows, as plain data. The terminal, the report and the notebook all draw this.

Every string here is plain text: escaping is the renderers' job.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import ArrayLike

from rankwise.errors import Note
from rankwise.reports.tables import Cell as Cell
from rankwise.reports.tables import Table as Table
from rankwise.reports.tables import is_matrix

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = Any  # Signatures may name it without loading matplotlib.


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Code:
    """To be pasted, so its lines are never wrapped or reflowed."""

    text: str


@dataclass(frozen=True, kw_only=True)
class Chart:
    name: str
    """The stem of its file under --figures: lower case with underscores, unique in the result."""
    title: str
    caption: str = ""


@dataclass(frozen=True, kw_only=True)
class Heatmap(Chart):
    values: ArrayLike
    row_labels: Sequence[str]
    column_labels: Sequence[str]
    row_title: str = ""
    column_title: str = ""
    limits: tuple[float, float] = (0.0, 1.0)
    format: str = ".2f"


@dataclass(frozen=True, kw_only=True)
class Dendrogram(Chart):
    """The one chart that the terminal draws too. In a report a slider moves its cut."""

    labels: Sequence[str]
    linkage: ArrayLike
    """SciPy's form over `labels`, with heights 1 − degree."""
    threshold: float
    """The cut, as a degree. A merge holds when 1 − height ≥ threshold − 1e-9."""


@dataclass(frozen=True, kw_only=True)
class Series:
    label: str
    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    """With `low`: a band around a line, or error bars on points."""
    style: Literal["line", "points", "line+points"] = "line"


@dataclass(frozen=True)
class Guide:
    """A labelled reference line: a threshold, a margin, chance."""

    value: float
    label: str


@dataclass(frozen=True, kw_only=True)
class Plot(Chart):
    series: Sequence[Series]
    x_label: str
    y_label: str
    log_x: bool = False
    x_ticks: Mapping[float, str] | None = None
    y_limits: tuple[float, float] | None = None
    guides: Sequence[Guide] = ()
    """Horizontal."""
    x_limits: tuple[float, float] | None = None
    square: bool = False
    """Drawn as wide as high, so that with equal limits a circle stays one."""


@dataclass(frozen=True, kw_only=True)
class Intervals(Chart):
    """One row for each label: a point with its interval."""

    labels: Sequence[str]
    values: ArrayLike
    low: ArrayLike
    high: ArrayLike
    x_label: str
    guides: Sequence[Guide] = ()
    """Vertical."""
    x_limits: tuple[float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class Card:
    """One item or query as a report shows it: its label, and its text or picture."""

    label: str
    text: str = ""
    picture: ArrayLike | None = None
    """uint8, grey (h, w) or RGB (h, w, 3), already about as small as it will be shown."""
    moved: int = 0
    """Places higher (positive) or lower than in the list beside it."""
    missing: bool = False
    """Absent from the list beside it."""
    relevant: bool = False
    marks: Sequence[tuple[int, int]] = ()
    """The start and the end of each part of `text` to highlight, in order."""

    @property
    def pieces(self) -> list[str]:
        """The text cut at the marks, so that every second piece is a marked one."""
        edges = [0, *(edge for mark in self.marks for edge in mark), len(self.text)]
        return [self.text[start:end] for start, end in pairwise(edges)]


@dataclass(frozen=True, kw_only=True)
class SideBySide:
    """One query's result lists under several names. Reports only."""

    title: str
    query: Card
    lists: Mapping[str, Sequence[Card]]

    @property
    def results(self) -> list[Card]:
        return [card for cards in self.lists.values() for card in cards]


@dataclass(frozen=True, kw_only=True)
class Gallery:
    """A row of larger pictures. Reports only."""

    title: str
    cards: Sequence[Card]
    caption: str = ""


Block = Text | Code | Table | Heatmap | Dendrogram | Plot | Intervals | SideBySide | Gallery


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True, kw_only=True)
class View:
    title: str
    verdict: Sequence[str]
    """The conclusion, one short paragraph each."""
    headline: str = ""
    """The verdict's first sentence, where that is a decision. A report shows it in place of the title."""
    main_table: str = ""
    """The name of the table that --format prints, if that is not the first."""
    is_brief: bool = False
    """Whether --full would show more. Notes then get two lines each."""
    subject: str = ""
    """The inputs, and how they were read."""
    sections: Sequence[Section] = ()
    series: Sequence[str] = ()
    """Names that keep one colour wherever they are a label: the measures, in the order given."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """What people read above a column, where programs know it by another name."""
    notes: Sequence[Note] = ()
    settings: Mapping[str, object] = field(default_factory=dict)
    command: str = ""
    """The command line or Python call that repeats the run."""

    @property
    def blocks(self) -> list[Block]:
        return [block for section in self.sections for block in section.blocks]

    def headed(self, table: Table) -> Table:
        """Returns the table with its `headings`. The later columns of a matrix are names, and stay."""
        count = 1 if is_matrix(table) else len(table.columns)
        renamed = [self.headings.get(column, column) for column in table.columns[:count]]
        return replace(table, columns=[*renamed, *table.columns[count:]])
