"""How close an image is to its reference: MSE, SNR, PSNR and SSIM."""

import math
import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from rankwise.checks import number
from rankwise.data.arrays import Array, Floats, numeric
from rankwise.data.pixels import depth_of, peak_of, strips
from rankwise.dataset.readers.images.codecs import from_pillow
from rankwise.dataset.readers.images.files import Picture, opaque_picture, read_image
from rankwise.dataset.readers.opening import is_path
from rankwise.errors import InputError
from rankwise.wording import as_option

WINDOW = 11
_SIGMA = 1.5
_K1 = 0.01
_K2 = 0.03
_GREY = (0.298936, 0.587043, 0.114021)
_SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)
MULTISCALE_SIDE = WINDOW * 2 ** (len(_SCALE_WEIGHTS) - 1)

_GAUSSIAN = np.exp(-0.5 * ((np.arange(WINDOW) - WINDOW // 2) / _SIGMA) ** 2)
_KERNEL = _GAUSSIAN / _GAUSSIAN.sum()


def structural_similarity(a: Array, b: Array, peak: float) -> float:
    return _mean_terms(_grey(a), _grey(b), peak)[0]


def single_and_multiscale(a: Array, b: Array, peak: float) -> tuple[float, float]:
    """SSIM and MS-SSIM, which share the costly first scale. NaN where the image is too small."""
    side = min(a.shape[:2])
    if side < MULTISCALE_SIDE:
        return structural_similarity(a, b, peak) if side >= WINDOW else math.nan, math.nan
    a = _grey(a)
    b = _grey(b)
    scales = [_mean_terms(a, b, peak)]
    for _ in _SCALE_WEIGHTS[1:]:
        a = _halved(a)
        b = _halved(b)
        scales.append(_mean_terms(a, b, peak))
    terms = [structure for _, structure in scales[:-1]] + [scales[-1][0]]
    # A negative term has no real power: structure that is inverted counts as lost.
    return scales[0][0], float(np.prod(np.maximum(terms, 0) ** _SCALE_WEIGHTS))


def _grey(pixels: Array) -> Array:
    if pixels.ndim == 2:
        return pixels
    is_float = pixels.dtype.kind == "f"
    grey = np.empty(pixels.shape[:2], np.float64 if is_float else pixels.dtype)
    for rows in strips(len(pixels)):
        mixed = sum(pixels[rows, :, channel] * np.float64(weight) for channel, weight in enumerate(_GREY))
        grey[rows] = mixed if is_float else np.floor(mixed + 0.5)
    return grey


def _halved(grey: Array) -> Floats:
    """Means of 2 × 2 pixels. An odd last row or column is its own neighbour."""
    even = np.pad(grey, [(0, length % 2) for length in grey.shape], mode="edge")
    total: Floats = np.add(even[::2, ::2], even[::2, 1::2], dtype=np.float64)
    total += even[1::2, ::2]
    total += even[1::2, 1::2]
    total /= 4
    return total


def _mean_terms(a: Array, b: Array, peak: float) -> tuple[float, float]:
    """The means over all whole windows of SSIM, and of its contrast and structure term alone.

    In the sum s and the difference d of the images, the two terms are 1 − 2μd²/(μs² + μd² + 2C₁) and
    1 − 2σd²/(σs² + σd² + 2C₂). That takes four blurs instead of five, and equal images give exactly 1.
    """
    c1 = 2 * (_K1 * peak) ** 2
    c2 = 2 * (_K2 * peak) ** 2
    similarity = structure = 0.0
    for rows in strips(len(a), overlap=WINDOW - 1):
        sum_mean2, sum_variance = _moments(np.add(a[rows], b[rows], dtype=np.float64))
        gap_mean2, gap_variance = _moments(np.subtract(a[rows], b[rows], dtype=np.float64))
        luminance = 1 - 2 * gap_mean2 / (sum_mean2 + gap_mean2 + c1)
        contrast = 1 - 2 * gap_variance / (sum_variance + gap_variance + c2)
        similarity += float((luminance * contrast).sum())
        structure += float(contrast.sum())
    windows = (a.shape[0] - WINDOW + 1) * (a.shape[1] - WINDOW + 1)
    return similarity / windows, structure / windows


def _moments(values: Floats) -> tuple[Floats, Floats]:
    """Each window's squared mean and its variance."""
    mean2 = _blurred(values) ** 2
    return mean2, _blurred(values**2) - mean2


def _blurred(values: Floats) -> Floats:
    down = sliding_window_view(values, WINDOW, axis=0) @ _KERNEL
    # All rows in one pass. What runs over from a row to the next lands in the margins, which are cut off.
    across = np.correlate(down.ravel(), _KERNEL, "same").reshape(down.shape)
    return across[:, WINDOW // 2 : -(WINDOW // 2)]


# Images in 0..1 may overshoot a little, as a filter's output does. A white of 255 is far beyond that.
_ABOUT_ONE = 2
_FAR_ABOVE_ONE = 32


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
    reference = as_picture(a, "the first image")
    distorted = as_picture(b, "the second image")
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
    peak = choose_peak(reference, distorted, given)
    a = reference.pixels
    b = distorted.pixels
    if given is not None and (peak_is_too_high(a, b, peak) or float(a.max()) > _ABOUT_ONE * peak):
        warnings.warn(
            f"peak={peak:g} does not fit images whose values reach {max(a.max(), b.max()):g}. "
            "Give the value of white.",
            stacklevel=3,
        )
    return peak


def _is_on_unit_scale(pixels: Array) -> bool:
    """Returns whether pixels run from 0 to 1. Not for black, nor for integers, which may just be dark."""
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
                f"peak. Give the value of white with {as_option('peak')}, such as 1 or 255."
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
