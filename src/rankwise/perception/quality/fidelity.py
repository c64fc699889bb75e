"""How close an image is to its reference: MSE, SNR, PSNR and SSIM."""

import math
import warnings

import numpy as np
from PIL import Image

from rankwise.checks import number
from rankwise.data.arrays import Array, numeric
from rankwise.data.pixels import depth_of, peak_of, strips
from rankwise.dataset.readers.images.codecs import from_pillow
from rankwise.dataset.readers.images.files import Picture, opaque_picture, read_image
from rankwise.dataset.readers.opening import is_path
from rankwise.errors import InputError
from rankwise.perception.quality.ssim import WINDOW, structural_similarity
from rankwise.wording import as_option

# Images in 0..1 may overshoot a little, as a filter's output does. A white of 255 is far beyond that.
_ABOUT_ONE, _FAR_ABOVE_ONE = 2, 32


def mse(a: object, b: object) -> float:
    """The mean squared difference of two images over all pixels and channels, in floating point.

    Each is an array, a Pillow image or a path. An array of shape (h, w, 4) is RGBA, composited on white.
    """
    reference, distorted = _pair(a, b)
    return mean_square(reference.pixels, distorted.pixels)


def snr(a: object, b: object) -> float:
    """The mean square of the reference `a` over the MSE of `b`, in decibels. Infinite for equal images."""
    reference, distorted = _pair(a, b)
    return decibels(mean_square(reference.pixels), mean_square(reference.pixels, distorted.pixels))


def psnr(a: object, b: object, peak: float | None = None) -> float:
    """The squared peak over the MSE, in decibels. Infinite for equal images.

    `peak` is 255 for uint8 and 65535 for uint16 unless given. Floats and other integers need it given.
    """
    reference, distorted = _pair(a, b)
    return decibels(
        _peak_with_warning(reference, distorted, peak) ** 2, mean_square(reference.pixels, distorted.pixels)
    )


def ssim(a: object, b: object, peak: float | None = None) -> float:
    """The structural similarity of Wang et al. (2004): 1 for equal images.

    Taken on grey, with an 11 × 11 Gaussian window of σ 1.5 and no downsampling. `peak` is as for `psnr`.
    """
    reference, distorted = _pair(a, b)
    check_is_image(reference)
    if min(reference.pixels.shape[:2]) < WINDOW:
        raise InputError(
            f"SSIM needs {WINDOW} pixels each way, and {reference.source} is {size_of(reference)}."
        )
    return structural_similarity(
        reference.pixels, distorted.pixels, _peak_with_warning(reference, distorted, peak)
    )


def as_picture(image: object, what: str) -> Picture:
    """The picture in a file, a Pillow image or an array. Messages call the last two `what`."""
    if is_path(image):
        return read_image(image)
    if isinstance(image, Image.Image):
        # As an array, a palette image would give its indices.
        return opaque_picture(from_pillow(image), what)
    pixels = np.atleast_2d(numeric(image, what))
    return opaque_picture(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels, what, with_alpha=(4,))


def _pair(a: object, b: object) -> tuple[Picture, Picture]:
    reference, distorted = as_picture(a, "the first image"), as_picture(b, "the second image")
    if reference.pixels.shape != distorted.pixels.shape:
        raise InputError(
            f"The shapes differ: {reference.source} has {reference.pixels.shape} and {distorted.source} "
            f"{distorted.pixels.shape}."
        )
    # Floats may be on any scale, as a filter's output is; two integer depths never share one.
    if peak_of(reference.pixels) and peak_of(distorted.pixels):
        check_same_depth(reference, distorted)
    if scales_differ(reference.pixels, distorted.pixels):
        warnings.warn(
            f"The images seem to be on different scales: the first reaches {reference.pixels.max():g} and "
            f"the second {distorted.pixels.max():g}. Bring them to one scale.",
            stacklevel=3,
        )
    return reference, distorted


def _peak_with_warning(reference: Picture, distorted: Picture, given: float | None) -> float:
    peak, a, b = choose_peak(reference, distorted, given), reference.pixels, distorted.pixels
    if given is not None and (peak_is_too_high(a, b, peak) or float(a.max()) > _ABOUT_ONE * peak):
        warnings.warn(
            f"peak={peak:g} does not fit images whose values reach {max(a.max(), b.max()):g}. "
            "Give the value of white.",
            stacklevel=3,
        )
    return peak


def _is_on_unit_scale(pixels: Array) -> bool:
    """Black fits any scale, and integers of 0 and 1 may be a very dark image."""
    return pixels.dtype.kind in "fb" and 0 < float(pixels.max()) <= _ABOUT_ONE


def scales_differ(a: Array, b: Array) -> bool:
    """Whether one image lies in about 0..1, and the other goes far beyond."""
    return any(
        _is_on_unit_scale(one) and float(other.max()) >= _FAR_ABOVE_ONE for one, other in ((a, b), (b, a))
    )


def peak_is_too_high(a: Array, b: Array, peak: float) -> bool:
    """Whether the images lie in about 0..1, and the peak far beyond."""
    return peak >= _FAR_ABOVE_ONE and _is_on_unit_scale(a) and float(b.max()) <= _ABOUT_ONE


def size_of(picture: Picture) -> str:
    return f"{picture.pixels.shape[1]} × {picture.pixels.shape[0]}"


def check_is_image(picture: Picture) -> None:
    if picture.pixels.shape[2:] not in ((), (3,)):
        raise InputError(
            f"The shape of {picture.source} is {picture.pixels.shape}. An image is (height, width) or "
            "(height, width, channels) with 1, 3 or 4 channels."
        )


def check_same_depth(reference: Picture, distorted: Picture) -> None:
    if depth_of(reference.pixels) != depth_of(distorted.pixels):
        raise InputError(
            f"The depths differ: {reference.source} is {depth_of(reference.pixels)} and {distorted.source} "
            f"{depth_of(distorted.pixels)}. Convert one to the other's depth."
        )


def checked_peak(peak: object) -> float:
    # The bounds keep its square, and SSIM's constants, within float64.
    return number(peak, "peak", least=1e-100, most=1e100)


def choose_peak(reference: Picture, distorted: Picture, peak: float | None) -> float:
    if peak is not None:
        return checked_peak(peak)
    for picture in (reference, distorted):
        if peak_of(picture.pixels) is None:
            raise InputError(
                f"The values of {picture.source} are {depth_of(picture.pixels)}, which does not tell the "
                f"peak. Give the value of white as peak ({as_option('peak')}), such as 1 or 255."
            )
    return float(peak_of(reference.pixels) or 0)


def mean_square(pixels: Array, less: Array | None = None) -> float:
    """The mean square of `pixels`, or of their difference from `less`."""
    total = 0.0
    with np.errstate(over="ignore"):
        for rows in strips(len(pixels)):
            values = np.subtract(pixels[rows], 0 if less is None else less[rows], dtype=np.float64)
            total += float(np.square(values, out=values).sum())
    if math.isinf(total):
        raise InputError("The pixels' squares overflow. Scale the images down.")
    return total / pixels.size


def decibels(signal: float, noise: float) -> float:
    if noise == 0:
        return math.inf
    return 10 * (math.log10(signal) - math.log10(noise)) if signal else -math.inf
