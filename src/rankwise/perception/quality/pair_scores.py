"""All the scores of one pair of images, and the notes that a set of pairs calls for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from rankwise.compute.executor import Resources
from rankwise.data.pixels import as_rgb, depth_of
from rankwise.dataset.readers.images.files import Picture, count_pixels, map_images
from rankwise.dataset.readers.opening import is_path
from rankwise.errors import InputError, Note
from rankwise.perception.quality import fidelity
from rankwise.perception.quality.fidelity import MULTISCALE_SIDE, WINDOW, single_and_multiscale
from rankwise.perception.quality.pairs import ImagePair
from rankwise.wording import counted, flag_of, listed

SCORES = ("mse", "snr", "psnr", "ssim", "ms_ssim")

# Two 16-bit colour images with alpha, one of them in the decoder's hands.
_BYTES_A_PIXEL = 32
_TWELVE_BITS = 4095
_NOTES = {
    "too_small_for_ssim": f"SSIM needs {WINDOW} pixels each way, so it is undefined for",
    "too_small_for_ms_ssim": f"MS-SSIM needs {MULTISCALE_SIDE} pixels each way, so it is undefined for",
    "alpha_composited": "Transparent pixels were composited on white in",
    "grey_and_colour": "One image is grey and the other in colour, so grey was read as equal R, G and B in",
    "first_frame": "Only the first frame or page was scored in",
    "peak_doubtful": (
        "The peak of 65535 flatters 10-bit or 12-bit data: give a {peak} of 1023 or 4095 for those. "
        f"No value is above {_TWELVE_BITS} in"
    ),
    "peak_exceeded": "Check {peak}: the reference has values above it in",
    "peak_too_high": "Check {peak}: it is far above the values, which lie in about 0 to 1, in",
    "scales_differ": "One image lies in about 0 to 1 and the other goes far beyond. Check the scales of",
}


@dataclass(frozen=True)
class ScoredPair:
    pair: ImagePair
    scores: dict[str, float]
    """By the names in SCORES. NaN is undefined."""
    peak: float
    depth: str
    note_codes: frozenset[str]


def score_pairs(pairs: Sequence[ImagePair], peak: float | None, resources: Resources) -> list[ScoredPair]:
    score = partial(_score, given_peak=peak)
    return list(map_images(score, pairs, _bytes_needed, resources, "Scoring images"))


def _bytes_needed(pair: ImagePair) -> int:
    files = (image for image in (pair.reference, pair.distorted) if is_path(image))
    return _BYTES_A_PIXEL * max(map(count_pixels, files), default=0)


def read_pair(pair: ImagePair) -> tuple[Picture, Picture]:
    """The reference and the distorted image, which must have the same size and depth."""
    reference = fidelity.as_picture(pair.reference, f"the image {pair.reference_name!r}")
    distorted = fidelity.as_picture(pair.distorted, f"the image {pair.name!r}")
    fidelity.check_is_image(reference)
    fidelity.check_is_image(distorted)
    if reference.pixels.shape[:2] != distorted.pixels.shape[:2]:
        raise InputError(
            f"The sizes differ: {reference.source} is {fidelity.size_of(reference)} and {distorted.source} "
            f"{fidelity.size_of(distorted)}. Resize, crop or turn one to match the other."
        )
    fidelity.check_same_depth(reference, distorted)
    return reference, distorted


def _score(pair: ImagePair, given_peak: float | None) -> ScoredPair:
    reference, distorted = read_pair(pair)
    peak = fidelity.choose_peak(reference, distorted, given_peak)
    a = reference.pixels
    b = distorted.pixels
    error = fidelity.mean_square(a, b) if a.ndim == b.ndim else fidelity.mean_square(as_rgb(a), as_rgb(b))
    snr, psnr = (fidelity.decibels(signal, error) for signal in (fidelity.mean_square(a), peak**2))
    ssim, ms_ssim = single_and_multiscale(a, b, peak)
    holds = {
        "too_small_for_ssim": math.isnan(ssim),
        "too_small_for_ms_ssim": math.isnan(ms_ssim),
        "alpha_composited": reference.composited or distorted.composited,
        "grey_and_colour": a.ndim != b.ndim,
        "first_frame": reference.animated or distorted.animated,
        "peak_doubtful": given_peak is None and peak == 65535 and max(a.max(), b.max()) <= _TWELVE_BITS,
        "peak_exceeded": given_peak is not None and float(a.max()) > peak,
        "peak_too_high": fidelity.peak_is_too_high(a, b, peak),
        "scales_differ": fidelity.scales_differ(a, b),
    }
    scores = dict(zip(SCORES, (error, snr, psnr, ssim, ms_ssim), strict=True))
    return ScoredPair(pair, scores, peak, depth_of(a), frozenset(code for code in holds if holds[code]))


def notes_on(scored: Sequence[ScoredPair]) -> Iterator[Note]:
    for code, template in _NOTES.items():
        opening = template.format(peak=flag_of("peak"))
        if names := [image.pair.name for image in scored if code in image.note_codes]:
            yield Note(code, f"{opening} {counted(len(names), 'pair')}: {listed(names)}.")
