"""Images for the tests, written by other libraries than the ones that read them where that matters."""

import struct
import zlib

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter


def scene(height=48, width=64, seed=0):
    """Smooth uint8 RGB, like a photograph out of focus."""
    smooth = gaussian_filter(np.random.default_rng(seed).normal(size=(height, width, 3)), (2, 2, 0))
    return np.interp(smooth, (smooth.min(), smooth.max()), (20, 235)).astype(np.uint8)


def noisy(pixels, deviation, seed=0):
    noise = np.random.default_rng(seed).normal(0, deviation, pixels.shape)
    return (pixels + noise).round().clip(0, 255).astype(np.uint8)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags


def save_png(path, pixels, size=None, **chunks):
    """8 or 16 bits with 1 to 4 channels. `size` lies about the width and height."""
    pixels = np.atleast_3d(pixels)
    height, width, channels = pixels.shape
    kind = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    rows = b"".join(b"\0" + row.astype(f">u{pixels.itemsize}").tobytes() for row in pixels)
    header = struct.pack(">2I5B", *(size or (width, height)), 8 * pixels.itemsize, kind, 0, 0, 0)
    content = b"\x89PNG\r\n\x1a\n"
    for name, data in {"IHDR": header, **chunks, "IDAT": zlib.compress(rows), "IEND": b""}.items():
        body = name.encode() + data
        content += struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))
    path.write_bytes(content)
    return path
