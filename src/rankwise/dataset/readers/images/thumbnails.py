"""Pictures of items that were flattened from an array of images."""

import numpy as np

from rankwise.data.arrays import Array
from rankwise.data.rows import Rows

_CHANNELS = (1, 3, 4)


def is_image(shape: tuple[int, ...]) -> bool:
    """(h, w), (h, w, channels) or (channels, h, w)."""
    if len(shape) == 3 and shape[2] in _CHANNELS:
        return min(shape[:2]) > 1
    if len(shape) == 3 and shape[0] in _CHANNELS:
        return min(shape[1:]) > 1
    return len(shape) == 2 and min(shape) > 1


def thumbnail_of(rows: Rows, shape: tuple[int, ...], row: int) -> Array:
    image = rows.take(np.array([row])).reshape(shape)
    if image.ndim == 3:
        image = image if shape[2] in _CHANNELS else np.moveaxis(image, 0, 2)
        image = image[..., 0] if image.shape[2] == 1 else image[..., :3]
    if image.dtype == np.uint8 and image.max() > 31:
        return np.ascontiguousarray(image)
    # The range of other arrays is unknown (0 to 1, 0 to 16, z-scores), so each picture fills its own.
    values = np.nan_to_num(image.astype(np.float64)) / 2
    low = min(values.min(), 0)
    return np.rint((values - low) / (values.max() - low or 1) * 255).astype(np.uint8)
