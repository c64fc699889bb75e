"""The options of `ratings`. They stand apart from its readers, so that `--help` loads none of those."""

from dataclasses import dataclass

from rankwise.options import One, Several


@dataclass(frozen=True)
class RatingLayout:
    scale: One = None
    """1-5 or 0-100. Default: the one that the ratings plainly lie on."""
    rows: str | None = None
    """What the rows of a wide table are, where its names do not say: stimuli or observers."""
    observer_column: str | None = None
    """The column that names the observers."""
    stimulus_column: str | None = None
    """The column that names the stimuli."""
    score_column: str | None = None
    """The column of a long table that holds the ratings."""
    ignore: Several = None
    """Columns of a wide table that hold numbers but no ratings."""
