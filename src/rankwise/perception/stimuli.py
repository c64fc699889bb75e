"""The images of a survey, as its page will hold them."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from rankwise.compute.executor import Resources
from rankwise.data.pixels import depth_of, peak_of
from rankwise.errors import InputError
from rankwise.io.images.batch import map_images
from rankwise.io.images.files import count_pixels, read_image
from rankwise.limits import MAX_SURVEY_BYTES

_BYTES_A_PIXEL = 24


@dataclass(frozen=True)
class Stimulus:
    name: str
    width: int
    height: int
    png: bytes
    """The very pixels that `quality` scores, without the metadata that a browser would act on."""


def read_stimuli(files: Mapping[str, Path], resources: Resources, folder: str) -> list[Stimulus]:
    stimuli, size = [], 0
    outcomes = map_images(
        lambda name: _stimulus(name, files[name]),
        list(files),
        lambda name: _BYTES_A_PIXEL * count_pixels(files[name]),
        resources,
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


def _stimulus(name: str, path: Path) -> Stimulus:
    pixels = read_image(path).pixels
    if peak_of(pixels) is None:
        raise InputError(
            f"{path} is {depth_of(pixels)}, which a browser cannot show. Save it with 8 or 16 bits."
        )
    from rankwise.io.images.codecs import as_png  # Needs the images extra.

    return Stimulus(name, pixels.shape[1], pixels.shape[0], as_png(pixels))
