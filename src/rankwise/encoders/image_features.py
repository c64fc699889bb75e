"""Feature vectors of images that need no model: colour histograms, pixels and HOG."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Array
from rankwise.data.pixels import as_rgb, resized
from rankwise.errors import needs_extra

DECODED_SIDE = 256
"""No feature needs an image with more pixels than this on its shorter side."""
_LEVELS = 8
_THUMBNAIL_SIDE = 32
_HOG_SIDE = 64


@dataclass(frozen=True)
class ImageFeature:
    extract: Callable[[Array], Array]
    """From a uint8 image, grey or RGB."""
    description: str


def _colour_histogram(pixels: Array) -> Array:
    # Every so many pixels, since averaging would count colours that the image does not hold.
    step = max(1, min(pixels.shape[:2]) // DECODED_SIDE)
    red, green, blue = (as_rgb(pixels[::step, ::step]) // (256 // _LEVELS)).reshape(-1, 3).T.astype(np.uint16)
    counts = np.bincount((red * _LEVELS + green) * _LEVELS + blue, minlength=_LEVELS**3)
    return counts / len(red)


def _thumbnail(pixels: Array) -> Array:
    return as_rgb(resized(pixels, _THUMBNAIL_SIDE, _THUMBNAIL_SIDE)).ravel()


def _gradient_histogram(pixels: Array) -> Array:
    with needs_extra("images", "The feature hog"):
        from skimage.feature import hog

    small = as_rgb(resized(pixels, _HOG_SIDE, _HOG_SIDE)).astype(np.float32)
    return np.asarray(hog(small, pixels_per_cell=(8, 8), cells_per_block=(2, 2), channel_axis=-1))


FEATURES = {
    "color": ImageFeature(_colour_histogram, "colour histograms"),
    "pixels": ImageFeature(_thumbnail, f"the pixels of {_THUMBNAIL_SIDE} × {_THUMBNAIL_SIDE} thumbnails"),
    "hog": ImageFeature(_gradient_histogram, "gradient histograms"),
}
