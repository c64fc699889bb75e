"""A page that collects people's ratings of images."""

from rankwise.perception.survey.building import build_survey
from rankwise.perception.survey.result import Procedure, SurveyResult
from rankwise.storage import PathLike


def survey(
    folder: PathLike,
    *,
    html: PathLike | None = None,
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
        exposure: Seconds for which each image is shown.
        gap: Seconds of grey screen before each image.
        practice: How many of the images are first shown for practice, and not recorded.
        seed: Chooses the practice images and, with an observer's name, that observer's order.
        threads: How many images to read at once. By default, one for each core.
    """
    return build_survey(folder, html, Procedure.checked(exposure, gap, practice, seed), threads)
