"""From a folder of images to the result of `survey`."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from rankwise.compute.executor import local_executor
from rankwise.data.pixels import depth_of, peak_of
from rankwise.errors import InputError
from rankwise.io.images.batch import map_images
from rankwise.io.images.codecs import as_png
from rankwise.io.images.files import count_pixels, read_image, require_images
from rankwise.options import settings_of
from rankwise.perception.survey.result import Procedure, SurveyImage, SurveyResult
from rankwise.storage import PathLike, check_writable

MAX_SURVEY_BYTES = 300_000_000
"""Browsers fail on much larger pages."""
_BYTES_A_PIXEL = 24


def build_survey(
    folder: PathLike, html: PathLike | None, procedure: Procedure, threads: int | None
) -> SurveyResult:
    files = require_images(folder)
    if html is not None:
        check_writable(html, files.values())
    stimuli = _read_stimuli(files, threads, folder)
    settings = settings_of(folder=folder, html=html) | vars(procedure)
    result = SurveyResult(
        _stimuli=stimuli, _procedure=procedure, notes=tuple(procedure.notes_on(stimuli)), settings=settings
    )
    if html is not None:
        result.to_html(html)
    return result


def _read_stimuli(files: Mapping[str, Path], threads: int | None, folder: PathLike) -> list[SurveyImage]:
    stimuli, size = [], 0
    outcomes = map_images(
        lambda name: _stimulus(name, files[name]),
        list(files),
        lambda name: _BYTES_A_PIXEL * count_pixels(files[name]),
        local_executor(threads).resources,
        "Reading images",
    )
    with closing(outcomes):
        for stimulus in outcomes:
            stimuli.append(stimulus)
            size += len(stimulus.png)
            if size > MAX_SURVEY_BYTES:
                raise InputError(
                    f"{folder}: without loss, the first {len(stimuli):,} images already pass the limit of "
                    f"{MAX_SURVEY_BYTES / 1e6:g} MB for one page. Crop them, or split the folder."
                )
    return stimuli


def _stimulus(name: str, path: Path) -> SurveyImage:
    pixels = read_image(path).pixels
    if peak_of(pixels) is None:
        raise InputError(
            f"{path} is {depth_of(pixels)}, which a browser cannot show. Save it with 8 or 16 bits."
        )
    return SurveyImage(name, pixels.shape[1], pixels.shape[0], as_png(pixels))
