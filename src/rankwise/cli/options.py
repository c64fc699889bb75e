"""Options that several commands share, so that the same thing has the same name and wording."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from rankwise import options

READING = Group("Reading the data", sort_key=2)
TRUTH = Group("Ground truth", sort_key=3)
OUTPUT = Group("Output", sort_key=4)
RUNNING = Group("Running", sort_key=5)

CandidateFlags = Annotated[options.CandidateOptions, Parameter(name="*")]
AgreementFlags = Annotated[options.AgreementOptions, Parameter(name="*")]
DegreeFlags = Annotated[options.DegreeOptions, Parameter(name="*")]
ReadingFlags = Annotated[options.ReadingOptions, Parameter(name="*", group=READING)]
QueryFlags = Annotated[options.QueryOptions, Parameter(name="*", group=READING)]
TruthFlags = Annotated[options.TruthOptions, Parameter(name="*", group=TRUTH)]
MetricFlags = Annotated[options.MetricOptions, Parameter(name="*", group=TRUTH)]
TextFlags = Annotated[options.TextOptions, Parameter(name="*", group=OUTPUT)]
ExecutionFlags = Annotated[options.ExecutionOptions, Parameter(name="*", group=RUNNING)]

Measures = Annotated[
    list[str] | None,
    Parameter(
        name=["--measure", "-m"],
        help="A measure, such as cosine or 'l2@pca(32)'. Repeat it for several. See `rankwise measures`.",
    ),
]
Preset = Annotated[
    str | None, Parameter(help="A set of measures: common, classic, compression, histogram or sets.")
]
Runs = Annotated[
    list[str] | None,
    Parameter(name="--run", help="A TREC run file, instead of vectors. Repeat it for several."),
]
Scores = Annotated[
    list[str] | None,
    Parameter(
        help="A queries × items matrix of scores, larger first, instead of vectors. Repeat it for several."
    ),
]
Baseline = Annotated[
    str | None, Parameter(help="What the others are held against. Default: the first, or cosine in a preset.")
]
Threshold = Annotated[float, Parameter(help="The degree from which two measures count as the same.")]
CutTies = Annotated[
    bool,
    Parameter(
        help="Cut lists at exactly k, earlier rows first, instead of keeping a tie across rank k whole."
    ),
]
Labels = Annotated[
    str | None,
    Parameter(group=TRUTH, help="A file or a column of class labels. Default: the data's own labels."),
]
Out = Annotated[Path | None, Parameter(group=OUTPUT)]
Seed = Annotated[int, Parameter(group=RUNNING, help="Makes every random draw repeatable.")]
NeedlessSeed = Annotated[
    int, Parameter(group=RUNNING, help="Taken as by the other commands. Nothing here is drawn at random.")
]
Threads = Annotated[int | None, Parameter(group=RUNNING, help="Threads to use. Default: all cores.")]
Memory = Annotated[str | None, Parameter(group=RUNNING, help="Working memory, such as 512MB. Default: 2GB.")]


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class Output:
    json: bool = False
    """Print one JSON object and nothing else."""
    format: Literal["csv", "markdown", "latex"] | None = None
    """Print the main table and nothing else: csv, markdown or latex."""
    html: Path | None = None
    """Write a report: one file that opens offline."""
    figures: Path | None = None
    """Save every chart in this folder, as SVG and PNG."""


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class Reading:
    column: str | None = None
    """The column that holds the vectors, or several: a,b,c or first:last."""
    id_column: str | None = None
    """The column that holds the ids, or 'none'."""
    features: str | None = None
    """For a folder of images: color, pixels or hog."""


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class Queries:
    queries: list[str] | None = None
    """A file of query vectors, one for each data file. Without it, items are drawn as queries."""
    n_queries: str | None = None
    """How many items to draw as queries, or 'all'. Default: 200."""
    ids: str | None = None
    """A file with the items' ids, one a line. Default: the id column, or row numbers from 0."""
    query_ids: str | None = None
    """A file with the queries' ids, one a line."""


@Parameter(name="*", group=RUNNING)
@dataclass(frozen=True, kw_only=True)
class Running:
    seed: Seed = 0
    threads: Threads = None
    memory: Memory = None
    scheduler: str | None = None
    """Run on the Dask cluster at this address, such as tcp://host:8786."""
