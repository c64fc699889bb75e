"""From a folder of images to the result of `survey`."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from rankwise.compute.executor import local_executor
from rankwise.data.pixels import depth_of, peak_of
from rankwise.dataset.readers.images.codecs import as_png
from rankwise.dataset.readers.images.files import count_pixels, map_images, read_image, require_images
from rankwise.errors import InputError
from rankwise.options import settings_of
from rankwise.outputs import check_output
from rankwise.perception.quality.pairs import match_pairs
from rankwise.perception.survey.result import Procedure, SurveyImage, SurveyResult
from rankwise.storage import PathLike
from rankwise.wording import listed

MAX_SURVEY_BYTES = 300_000_000
"""Browsers fail on much larger pages."""
_BYTES_A_PIXEL = 24


def build_survey(
    folder: PathLike,
    reference: PathLike | None,
    html: PathLike | None,
    procedure: Procedure,
    threads: int | None,
) -> SurveyResult:
    files = require_images(folder)
    originals = {} if reference is None else _originals(reference, files)
    paths = [*files.items(), *{path: (path.name, path) for path in originals.values()}.values()]
    if html is not None:
        check_output(html, folder=folder, reference=reference)
    images = _read_images(paths, threads, folder)
    stimuli = images[: len(files)]
    places = {path: place for place, (_, path) in enumerate(paths[len(files) :], start=len(files))}
    shown_first = [places[path] for path in originals.values()]
    for stimulus, place in zip(stimuli, shown_first, strict=False):
        _check_sizes(stimulus, images[place])
    settings = settings_of(folder=folder, reference=reference, html=html) | procedure.settings
    result = SurveyResult(
        _stimuli=stimuli,
        _references=images[len(files) :],
        _shown_first=shown_first,
        _procedure=procedure,
        notes=tuple(procedure.notes_on(stimuli)),
        settings=settings,
    )
    if html is not None:
        result.to_html(html)
    return result


def _originals(reference: PathLike, files: Mapping[str, Path]) -> dict[str, Path]:
    """Each image's reference, matched as `quality` matches them. References without a version are unused."""
    pairs, _ = match_pairs(reference, files, skip_unmatched=True)
    originals = {pair.name: Path(str(pair.reference)) for pair in pairs}
    if unmatched := [name for name in files if name not in originals]:
        raise InputError(
            f"{reference} has no reference for {listed(unmatched)}. Add it, or take the image out."
        )
    return originals


def _check_sizes(version: SurveyImage, original: SurveyImage) -> None:
    if (version.width, version.height) != (original.width, original.height):
        raise InputError(
            f"{version.name} is {version.width} × {version.height}, but its reference {original.name} is "
            f"{original.width} × {original.height}. Give them one size."
        )


def _read_images(
    files: Sequence[tuple[str, Path]], threads: int | None, folder: PathLike
) -> list[SurveyImage]:
    stimuli = []
    size = 0
    outcomes = map_images(
        lambda file: _stimulus(*file),
        files,
        lambda file: _BYTES_A_PIXEL * count_pixels(file[1]),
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
