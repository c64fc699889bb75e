"""From an image file's bytes to its pixels, upright, with any alpha as the last channel.

Neither library is right alone. Pillow cuts deep colour to 8 bits. OpenCV cannot give a size without
decoding, drops or premultiplies alpha in some 8-bit files, and passes over damage in a TIFF. So Pillow
reads every header and the 8-bit images, and OpenCV the deeper ones.
"""

import io
import struct
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin

from rankwise.data.arrays import Array
from rankwise.errors import InputError, needs_extra
from rankwise.limits import MAX_PIXELS

with needs_extra("images", "Reading images"):
    import cv2

# Naming them keeps Pillow from the formats that it hands to other programs, such as EPS.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "AVIF")
_PNG_DEPTH_AT = 24
_JPEG_END = b"\xff\xd9"
_Tag = ExifTags.Base


@dataclass(frozen=True)
class Header:
    n_pixels: int
    """How many decoding would give."""
    deep: bool
    """Whether it may have more than 8 bits a channel."""
    animated: bool
    """Whether it has further frames or pages."""


def read_header(file: BinaryIO, side: int | None) -> Header:
    """Refuses an image past the limit on pixels. Call it within `quiet_decoders`, which sets Pillow's."""
    start = file.read(_PNG_DEPTH_AT + 1)
    if start.startswith(tuple(TiffImagePlugin.PREFIXES)):
        return _tiff_header(file, start)
    image = _opened(file, side)
    deep = image.format in ("PPM", "JPEG2000") or (image.format == "PNG" and start[_PNG_DEPTH_AT] == 16)
    # The further frames of a camera's JPEG are previews and gain maps.
    animated = image.format != "MPO" and getattr(image, "is_animated", False)
    return Header(image.width * image.height, deep, animated)


def decode(file: BinaryIO, header: Header, side: int | None) -> Array:
    if header.deep:
        return _decode_deep(file)
    image = _opened(file, side)
    if image.format in ("JPEG", "MPO"):
        _refuse_unfinished_scan(file, image)
    return from_pillow(image)


def from_pillow(image: Image.Image) -> Array:
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    as_stored = image.mode == mode or image.mode[0] in "IF"
    return _upright(np.asarray(image if as_stored else image.convert(mode)), image)


def as_png(pixels: Array) -> bytes:
    """An 8-bit or 16-bit image without loss, and without metadata."""
    return bytes(cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1])


def _opened(file: BinaryIO, side: int | None) -> Image.Image:
    file.seek(0)
    try:
        image = Image.open(file, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise _too_large(file) from None
    if side:
        image.draft(None, (side, side))
    return image


def _too_large(file: BinaryIO) -> InputError:
    return InputError(f"{file.name} is past the limit of {MAX_PIXELS:,} pixels. Crop or shrink it.")


def _tiff_header(file: BinaryIO, start: bytes) -> Header:
    """From the tags, since Pillow does not open a TIFF of floating-point colour."""
    is_big = 43 in start[2:4]
    tags = TiffImagePlugin.ImageFileDirectory_v2(start[: 16 if is_big else 8])
    file.seek(tags.next)
    tags.load(file)
    deep = max(tags.get(_Tag.BitsPerSample, (1,))) > 8
    if deep and not _is_plain_layout(tags):
        raise InputError(
            f"{file.name}: a TIFF of more than 8 bits must be grey with 0 as black, or interleaved RGB with "
            "or without straight alpha. Save it so, or as PNG."
        )
    n_pixels = int(tags[_Tag.ImageWidth]) * int(tags[_Tag.ImageLength])
    if n_pixels > MAX_PIXELS:
        raise _too_large(file)
    return Header(n_pixels, deep, bool(tags.next))


def _is_plain_layout(tags: Any) -> bool:
    """OpenCV returns wrong values for the other layouts, without a word."""
    colours, channels = tags.get(_Tag.PhotometricInterpretation), tags.get(_Tag.SamplesPerPixel, 1)
    interleaved = tags.get(_Tag.PlanarConfiguration, 1) == 1
    premultiplied = 1 in tags.get(_Tag.ExtraSamples, ())
    return (colours, channels) == (1, 1) or (colours == 2 and interleaved and not premultiplied)


def _decode_deep(file: BinaryIO) -> Array:
    file.seek(0)
    data = file.read()
    pixels: Array | None = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise OSError("OpenCV gave no image")
    if pixels.ndim == 3:
        pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    # OpenCV turns a TIFF upright by itself, but a PNG only at the cost of its alpha.
    if not data.startswith(b"\x89PNG"):
        return pixels
    image = _opened(file, None)
    if pixels.ndim == 2 and "transparency" in image.info:
        pixels = np.dstack([pixels, (pixels != image.info["transparency"]) * np.uint16(65535)])
    return _upright(pixels, image)


def _upright(pixels: Array, image: Image.Image) -> Array:
    """Call it once the pixels are loaded: that is when Pillow turns a TIFF and clears its orientation."""
    try:
        orientation = image.getexif().get(_Tag.Orientation)
    except (SyntaxError, struct.error):  # Viewers too show an image as stored when its EXIF is garbled.
        return pixels
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels


def _refuse_unfinished_scan(file: BinaryIO, image: Image.Image) -> None:
    """A JPEG that was cut short and then closed with an end marker decodes, with the rest mid-grey.

    Bytes put before the marker change such an image, and not a whole one that merely ends in grey.
    """
    if np.any(np.asarray(image.getpixel((image.width - 1, image.height - 1))) != 128):
        return
    file.seek(0)
    scans, marker, rest = file.read().rpartition(_JPEG_END)
    padded = io.BytesIO(scans + bytes(range(255)) + marker + rest)
    if _opened(padded, 1).tobytes() != _opened(file, 1).tobytes():
        raise OSError("the scan ends early")
