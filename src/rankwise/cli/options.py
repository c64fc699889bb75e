"""Options that several commands share, so that the same thing has the same name and wording."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from rankwise import options

# The panels of --help, in order: those that most users need come first.
MAIN = Group("Main options", sort_key=0)
CANDIDATES = Group("Candidates", sort_key=1)
QUERIES = Group("Queries and ids", sort_key=2)
TRUTH = Group("Ground truth", sort_key=3)
MODELS = Group("Texts and images", sort_key=4)
AGREEMENT = Group(
    "Agreement",
    help="The degree of two result lists is 1 if they are equal, and 0 if reversed or disjoint.",
    sort_key=5,
)
GATES = Group("Gates for CI", sort_key=6)
READING = Group("Reading the data", sort_key=7)
OUTPUT = Group("Output", sort_key=8)
RUNNING = Group("Running", sort_key=9)

CandidateFlags = Annotated[options.CandidateOptions, Parameter(name="*", group=CANDIDATES)]
AgreementFlags = Annotated[options.AgreementOptions, Parameter(name="*", group=AGREEMENT)]
DegreeFlags = Annotated[options.DegreeOptions, Parameter(name="*", group=AGREEMENT)]
ReadingFlags = Annotated[options.ReadingOptions, Parameter(name="*", group=READING)]
QueryFlags = Annotated[options.QueryOptions, Parameter(name="*", group=QUERIES)]
TruthFlags = Annotated[options.TruthOptions, Parameter(name="*", group=TRUTH)]
MetricFlags = Annotated[options.MetricOptions, Parameter(name="*", group=TRUTH)]
TextFlags = Annotated[options.TextOptions, Parameter(name="*", group=MODELS)]
ModelFlags = Annotated[options.ModelOptions, Parameter(name="*", group=MODELS)]
TextSearchFlags = Annotated[options.TextSearchOptions, Parameter(name="*", group=MODELS)]
ChunkFlags = Annotated[options.ChunkOptions, Parameter(name="*", group=MODELS)]
Chunk = Annotated[
    str | None,
    Parameter(
        group=MODELS, help="Cut the documents into chunks of so many characters: SIZE or SIZE:OVERLAP."
    ),
]
ExecutionFlags = Annotated[options.ExecutionOptions, Parameter(name="*", group=RUNNING)]

Require = Annotated[
    list[str] | None,
    Parameter(
        group=GATES,
        help="Exit with 1 unless every candidate but random has such a mean, as in 'r@10>=0.95'. It takes a "
        "metric, degree or overlap. Repeat it for several.",
    ),
]
FailIfWorse = Annotated[
    bool, Parameter(group=GATES, help="Exit with 1 if any candidate but random is worse than the baseline.")
]
Labels = Annotated[
    str | None,
    Parameter(group=TRUTH, help="A file or a column of class labels. Default: the data's own labels."),
]
Reading = Annotated[str | None, Parameter(group=READING)]
Out = Annotated[Path | None, Parameter(group=OUTPUT)]
Seed = Annotated[int, Parameter(group=RUNNING, help="Makes every random draw repeatable.")]
NeedlessSeed = Annotated[int, Parameter(show=False)]
"""Scripts may pass --seed to every command, also to one that draws nothing at random."""
Threads = Annotated[int | None, Parameter(group=RUNNING, help="Threads to use. Default: all cores.")]
Memory = Annotated[str | None, Parameter(group=RUNNING, help="Working memory, such as 512MB. Default: 2GB.")]


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class Output:
    json: bool = False
    """Print one JSON object and nothing else."""
    format: Literal["csv", "markdown", "latex"] | None = None
    """Print the main table and nothing else."""
    table: str | None = None
    """Print only the table of this name, in any --format. A wrong name lists them all."""
    full: bool = False
    """Print every table, and the notes in full."""
    html: Path | None = None
    """Write a report: one file that opens offline."""
    figures: Path | None = None
    """Save every chart in this folder, as SVG and PNG."""
