"""`ratings`: opinion scores from observers' raw ratings."""

from collections.abc import Sequence

from rankwise.perception.options import RatingLayout
from rankwise.perception.ratings.analysis import analyse_ratings
from rankwise.perception.ratings.result import RatingsResult


def ratings(
    data: object,
    *,
    method: str = "mos",
    scale: str | int | None = None,
    references: object = None,
    rows: str | None = None,
    observer_column: str | None = None,
    stimulus_column: str | None = None,
    score_column: str | None = None,
    ignore: str | Sequence[str] | None = None,
    seed: int = 0,
) -> RatingsResult:
    """A score with its interval for each stimulus, and each observer's bias and consistency.

    Args:
        data: A table of ratings (a path, a data frame, a dict of columns, a list of dicts or an array), or a
            list of tables. A long table has a row for each rating; a wide one, for each stimulus or observer.
        method: "mos" is the mean; "bt500" leaves erratic observers out; "p913" removes each observer's bias;
            "p910" also gives consistent observers more weight.
        scale: "1-5" or "0-100". By default, the one that the ratings plainly lie on.
        references: For DMOS: a table with each stimulus's name and its `reference`, or the result of
            `quality`. By default, the `reference` column of the ratings.
        rows: What the rows of a wide table are, "stimuli" or "observers", where its names do not say.
        observer_column: The column that names the observers, if it has an unusual header.
        stimulus_column: The same for the stimuli.
        score_column: The same for the ratings of a long table.
        ignore: Columns of a wide table that hold numbers but no ratings.
        seed: Taken as by the other analyses. Nothing here is drawn at random.
    """
    layout = RatingLayout(scale, rows, observer_column, stimulus_column, score_column, ignore)
    return analyse_ratings(data, method, references, layout, seed)
