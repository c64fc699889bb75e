"""A page that collects people's ratings of images."""

from rankwise.checks import number, whole_number
from rankwise.compute.executor import local_executor
from rankwise.io.images.files import require_images
from rankwise.options import described
from rankwise.perception.stimuli import read_stimuli
from rankwise.perception.survey_result import Procedure, SurveyResult
from rankwise.storage import PathLike, check_writable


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
    procedure = Procedure(
        exposure=number(exposure, "exposure", least=0.01, most=600),
        gap=number(gap, "gap", least=0, most=600),
        practice=whole_number(practice, "practice", least=0),
        seed=whole_number(seed, "seed", least=0),
    )
    files = require_images(folder)
    if html is not None:
        check_writable(html, files.values())
    stimuli = read_stimuli(files, local_executor(threads).resources, str(folder))
    result = SurveyResult(
        _stimuli=stimuli,
        _procedure=procedure,
        notes=procedure.notes_on(stimuli),
        settings={"folder": described(folder), "html": described(html), **vars(procedure)},
    )
    if html is not None:
        result.to_html(html)
    return result
