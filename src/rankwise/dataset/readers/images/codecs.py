"""From an image file's bytes to its pixels, upright, with any alpha as the last channel.

Pillow reads every header and the ordinary images. It cuts deep colour to 8 bits and rescales unusual ranges,
so those go to OpenCV, which is optional. OpenCV could not serve alone: it gives no size without decoding,
drops or premultiplies alpha in some 8-bit files, and passes over damage in a TIFF.
"""

import io
import struct
import threading
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin

from rankwise.data.arrays import Array
from rankwise.errors import InputError, needs_extra
from rankwise.limits import MAX_PIXELS

# Naming them keeps Pillow from the formats that it hands to other programs, such as EPS.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "AVIF")
_PNG_DEPTH_AT = 24
_JPEG_END = b"\xff\xd9"
_JPEG2000_START = b"\xff\x4f\xff\x51"
_JPEG2000_CHANNELS_AT = 38
_JPEG2000_PLAIN_CHANNEL = bytes([7, 1, 1])  # 8 bits, unsigned, not subsampled.
_JPEG2000_YCC = b"colr\x01\0\0\0\0\0\x12"
_JPEG2000_PALETTE = b"pclr"
_Tag = ExifTags.Base

_lock = threading.Lock()
_restore = ExitStack()
_readers = 0


@dataclass(frozen=True)
class ImageHeader:
    n_pixels: int
    """How many decoding would give."""
    needs_opencv: bool
    animated: bool
    """Whether it has further frames or pages."""


@contextmanager
def decoder_settings() -> Iterator[None]:
    """Gives Pillow our limit on pixels, and turns its warnings off. Read headers and decode within it.

    These settings belong to the whole process, so the first thread in sets them and the last restores them.
    """
    global _readers
    with _lock:
        if not _readers:
            _restore.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module=r"PIL\.")
            _restore.callback(setattr, Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
            Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2  # Pillow refuses an image at twice this number.
        _readers += 1
    try:
        yield
    finally:
        with _lock:
            _readers -= 1
            if not _readers:
                _restore.close()


def read_header(file: BinaryIO, side: int | None) -> ImageHeader:
    """The image's size and the decoder that it needs. Refuses an image past the limit on pixels."""
    start = file.read(_PNG_DEPTH_AT + 1)
    if start.startswith(tuple(TiffImagePlugin.PREFIXES)):
        return _tiff_header(file, start)
    image = _opened(file, side)
    # The further frames of a camera's JPEG are previews and gain maps.
    animated = image.format != "MPO" and getattr(image, "is_animated", False)
    return ImageHeader(image.width * image.height, _pillow_would_alter(image, file, start), animated)


def _pillow_would_alter(image: ImageFile.ImageFile, file: BinaryIO, start: bytes) -> bool:
    if image.format == "PNG":
        return start[_PNG_DEPTH_AT] == 16 and image.mode != "I;16"
    if image.format == "PPM" and image.mode != "1":
        # The other decoders take the file's white as their last argument, and rescale by it.
        decoder, _, _, arguments = image.tile[0]
        return image.mode not in ("L", "RGB") or (decoder != "raw" and tuple(arguments or ())[-1] != 255)
    if image.format == "JPEG2000":
        file.seek(0)
        boxes, _, stream = file.read().partition(_JPEG2000_START)
        plain = stream.startswith(_JPEG2000_PLAIN_CHANNEL * len(image.getbands()), _JPEG2000_CHANNELS_AT)
        return not plain or _JPEG2000_YCC in boxes or _JPEG2000_PALETTE in boxes
    return False


def decode(file: BinaryIO, header: ImageHeader, side: int | None) -> Array:
    if header.needs_opencv:
        return _decode_with_opencv(file)
    image = _opened(file, side)
    if image.format in ("JPEG", "MPO"):
        _refuse_unfinished_scan(file, image)
    pixels = from_pillow(image)
    if image.mode == "I;16" and "transparency" in image.info:
        return np.dstack([pixels, (pixels != image.info["transparency"]) * np.uint16(65535)])
    return pixels


def from_pillow(image: Image.Image) -> Array:
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    as_stored = image.mode == mode or image.mode[0] in "IF"
    return _upright(np.asarray(image if as_stored else image.convert(mode)), image)


def as_png(pixels: Array) -> bytes:
    """An 8-bit or 16-bit image as a PNG without metadata."""
    if pixels.ndim == 3 and pixels.dtype == np.uint16:
        import cv2  # Nothing else reads such an image, so it is installed.

        return bytes(cv2.imencode(".png", pixels[..., ::-1])[1])
    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG", compress_type=zlib.Z_RLE)
    return png.getvalue()


def _opened(file: BinaryIO, side: int | None) -> ImageFile.ImageFile:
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


def _tiff_header(file: BinaryIO, start: bytes) -> ImageHeader:
    """The header from the tags alone, since Pillow does not open a TIFF of floating-point colour."""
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
    return ImageHeader(n_pixels, deep, bool(tags.next))


def _is_plain_layout(tags: Any) -> bool:
    """Whether OpenCV reads this layout. For the others it silently returns wrong values."""
    colours = tags.get(_Tag.PhotometricInterpretation)
    channels = tags.get(_Tag.SamplesPerPixel, 1)
    interleaved = tags.get(_Tag.PlanarConfiguration, 1) == 1
    premultiplied = 1 in tags.get(_Tag.ExtraSamples, ())
    return (colours, channels) == (1, 1) or (colours == 2 and interleaved and not premultiplied)


def _decode_with_opencv(file: BinaryIO) -> Array:
    with needs_extra("images", f"{file.name} is not an ordinary 8-bit image, so reading it"):
        import cv2
    with _lock:
        _restore.callback(cv2.utils.logging.setLogLevel, cv2.utils.logging.getLogLevel())
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    file.seek(0)
    data = file.read()
    pixels: Array | None = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise OSError("OpenCV gave no image")
    if pixels.ndim == 3:
        pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    # OpenCV turns a TIFF upright by itself, but a PNG only at the cost of its alpha.
    return _upright(pixels, _opened(file, None)) if data.startswith(b"\x89PNG") else pixels


def _upright(pixels: Array, image: Image.Image) -> Array:
    """The pixels turned as EXIF says. Load the image first: Pillow then turns a TIFF itself."""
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
    """Refuses a JPEG that was cut short and given an end marker, whose rest would decode as grey.

    Bytes put before the marker change such an image, and not a whole one that merely ends in grey.
    """
    if np.any(np.asarray(image.getpixel((image.width - 1, image.height - 1))) != 128):
        return
    file.seek(0)
    scans, marker, rest = file.read().rpartition(_JPEG_END)
    padded = io.BytesIO(scans + bytes(range(255)) + marker + rest)
    if _opened(padded, 1).tobytes() != _opened(file, 1).tobytes():
        raise OSError("the scan ends early")
