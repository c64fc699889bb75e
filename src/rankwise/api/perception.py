"""The public functions on image quality and opinions."""

from collections.abc import Sequence

from rankwise.perception.options import RatingLayout
from rankwise.perception.prediction.analysis import analyse_scores
from rankwise.perception.prediction.result import PerceiveResult
from rankwise.perception.quality.analysis import score_images
from rankwise.perception.quality.result import QualityResult
from rankwise.perception.ratings.analysis import analyse_ratings
from rankwise.perception.ratings.result import RatingsResult
from rankwise.perception.survey.building import build_survey
from rankwise.perception.survey.result import Procedure, SurveyResult
from rankwise.storage import PathLike


def quality(
    reference: object,
    distorted: object,
    *,
    peak: float | None = None,
    model: PathLike | None = None,
    skip_unmatched: bool = False,
    seed: int = 0,
    threads: int | None = None,
    memory: str | int | None = None,
) -> QualityResult:
    """MSE, SNR, PSNR, SSIM and MS-SSIM of images against their references, and how far those agree.

    Args:
        reference: One image (a path, a Pillow image, or an array of grey, RGB or RGBA), or many (a
            folder, or a dict from names to images).
        distorted: Likewise. With many references, each image takes the one of its name, whatever the
            extension.
        peak: The value of white. By default 255 for 8 bits and 65535 for 16; other types need it.
        model: A file written by `perceive`, which adds the opinion that it predicts as `predicted`.
        skip_unmatched: Leave out files that have no counterpart, with a note, instead of refusing them.
        seed: Has no effect, since nothing here is drawn at random.
        threads: How many pairs to score at once. By default, one for each core.
        memory: Such as "512MB". Fewer pairs are scored at once where more would not fit.
    """
    return score_images(reference, distorted, peak, model, skip_unmatched, seed, threads, memory)


def survey(
    folder: PathLike,
    *,
    html: PathLike | None = None,
    reference: PathLike | None = None,
    scale: str | int = "1-5",
    exposure: float = 5.0,
    gap: float = 1.0,
    practice: int = 3,
    seed: int = 0,
    threads: int | None = None,
) -> SurveyResult:
    """One offline page on which observers grade each image twice, and save a CSV file for `ratings`.

    Args:
        folder: The images, sub-folders included. They are named as `quality` names them.
        html: Where to write the page. The result's `to_html` writes it too.
        reference: The originals: a folder, matched as `quality` matches it, or one image. Each image is then
            shown after its original, and graded for impairment (the double-stimulus form).
        scale: "1-5" for five grades, or "0-100" for a continuous scale.
        exposure: Seconds for which each image is shown.
        gap: Seconds of grey screen before each image.
        practice: How many of the images are first shown for practice, and not recorded.
        seed: Chooses the practice images and, with an observer's name, that observer's order.
        threads: How many images to read at once. By default, one for each core.
    """
    procedure = Procedure.checked(exposure, gap, practice, seed, scale, double=reference is not None)
    return build_survey(folder, reference, html, procedure, threads)


def ratings(
    data: object,
    *,
    method: str = "mos",
    screen: bool = False,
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
        screen: With "p913", also leave out those who fail the screening once their bias is removed.
        scale: "1-5" or "0-100". By default, the one that the ratings plainly lie on.
        references: For DMOS: a table with each stimulus's name and its `reference`, or the result of
            `quality`. By default, the `reference` column of the ratings.
        rows: What the rows of a wide table are, "stimuli" or "observers", where its names do not say.
        observer_column: The column that names the observers, if it has an unusual header.
        stimulus_column: The same for the stimuli.
        score_column: The same for the ratings of a long table.
        ignore: Columns of a wide table that hold numbers but no ratings.
        seed: Has no effect, since nothing here is drawn at random.
    """
    layout = RatingLayout(scale, rows, observer_column, stimulus_column, score_column, ignore)
    return analyse_ratings(data, method, screen, references, layout, seed)


def perceive(
    table: object,
    ratings: object = None,
    *,
    opinion: str | None = None,
    group: str | None = None,
    by: str | None = None,
    columns: str | Sequence[str] | None = None,
    out: PathLike | None = None,
    seed: int = 0,
) -> PerceiveResult:
    """How well each objective score predicts opinion, and whether a measure fitted from them does better.

    Args:
        table: A row for each stimulus with its objective scores, and its opinion unless `ratings` has that: a
            path, a data frame, a dict of columns, a list of dicts, or the result of `quality`.
        ratings: A table of opinion scores, or the result of `ratings`. It is joined to `table` by name,
            whatever the extension.
        opinion: The column of opinion scores. By default mos, opinion, score or dmos, in that order.
        group: The column that names each row's source content. The fitted measure is judged on groups that it
            was not fitted on. Without it rows are held out at random, which can flatter the measure.
        by: A column that names each row's type, such as its distortion. The figures are also given for each.
        columns: The objective scores. By default, the columns of numbers in `table` but for ids and those
            made from the opinions.
        out: Where to save the fitted measure, for `quality`'s `model`.
        seed: Deals the groups into ten parts, where there are more than ten.
    """
    return analyse_scores(table, ratings, opinion, group, by, columns, out, seed)
