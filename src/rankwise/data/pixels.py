"""Arrays of pixels: their depth, their transparency, and their form on a screen."""

import numpy as np

from rankwise.data.arrays import Array
from rankwise.errors import InputError

_PEAKS = {"1-bit": 1, "8-bit": 255, "16-bit": 65535}
_ROWS_PER_STRIP = 64


def depth_of(pixels: Array) -> str:
    """Returns the name of the image's bit depth: "8-bit", "16-bit", "floating-point" and so on."""
    if pixels.dtype.kind == "u":
        return f"{8 * pixels.itemsize}-bit"
    return {"b": "1-bit", "i": f"signed {8 * pixels.itemsize}-bit", "f": "floating-point"}[pixels.dtype.kind]


def peak_of(pixels: Array) -> int | None:
    """Returns the pixel value of white, or None if the array's type does not fix it."""
    return _PEAKS.get(depth_of(pixels))


def strips(height: int, overlap: int = 0) -> list[slice]:
    """Returns slices of a few rows each, so that working copies stay small whatever the image's height."""
    return [
        slice(top, top + _ROWS_PER_STRIP + overlap) for top in range(0, height - overlap, _ROWS_PER_STRIP)
    ]


def as_rgb(pixels: Array) -> Array:
    """Returns the image with three channels. A grey one is broadcast, not copied."""
    return np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3))


def on_white(pixels: Array, source: str) -> Array:
    """Returns an image whose last channel is alpha composited on white, in its own type."""
    white = peak_of(pixels) or 1
    opacity = pixels[..., -1]
    if opacity.min() < 0 or opacity.max() > white:
        raise InputError(
            f"{source}: the last channel is read as alpha, which in a {depth_of(pixels)} image must "
            "run from 0 to 1. Convert the image to 8 or 16 bits, or drop the channel."
        )
    flat = np.empty_like(pixels[..., :-1])
    for rows in strips(len(pixels)):
        alpha = opacity[rows, :, None] / np.float64(white)
        mixed = pixels[rows, :, :-1] * alpha + white * (1 - alpha)
        flat[rows] = mixed if pixels.dtype.kind == "f" else np.rint(mixed)
    return flat[..., 0] if flat.shape[2] == 1 else flat


def for_screen(pixels: Array, peak: float | None = None) -> Array:
    """Returns the image as uint8, with `peak` as white. A type with no white is scaled to its own range."""
    peak = peak or peak_of(pixels)
    if pixels.dtype == np.uint8 and peak == 255:
        return pixels
    black, white = (0.0, peak) if peak else (min(0.0, float(pixels.min())), max(1.0, float(pixels.max())))
    shown = np.empty(pixels.shape, np.uint8)
    for rows in strips(len(pixels)):
        shown[rows] = np.rint((pixels[rows].astype(np.float64) - black) * (255 / (white - black))).clip(
            0, 255
        )
    return shown


def resized(pixels: Array, width: int, height: int) -> Array:
    """Returns a uint8 image at another size, each new pixel the mean of those that it covers."""
    from PIL import Image

    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BOX))


def shrunk(pixels: Array, side: int) -> Array:
    """Returns a uint8 image scaled down in proportion, to at most `side` pixels either way."""
    height, width = pixels.shape[:2]
    scale = min(1, side / max(height, width))
    return resized(pixels, max(1, round(width * scale)), max(1, round(height * scale)))
