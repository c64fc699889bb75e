"""SSIM (Wang, Bovik, Sheikh and Simoncelli, 2004) and MS-SSIM (Wang, Simoncelli and Bovik, 2003)."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rankwise.data.arrays import Array, Floats
from rankwise.data.pixels import strips

WINDOW = 11
_SIGMA = 1.5
_K1, _K2 = 0.01, 0.03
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
    a, b = _grey(a), _grey(b)
    scales = [_mean_terms(a, b, peak)]
    for _ in _SCALE_WEIGHTS[1:]:
        a, b = _halved(a), _halved(b)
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
    c1, c2 = 2 * (_K1 * peak) ** 2, 2 * (_K2 * peak) ** 2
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
