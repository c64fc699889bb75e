"""A pair of images beside the map of their differences, for the report."""

import numpy as np

from rankwise.data.arrays import Array
from rankwise.data.pixels import as_rgb, for_screen, shrunk, strips
from rankwise.perception.quality.pair_scores import ScoredPair, read_pair
from rankwise.reports.view import Card, Gallery

_SIDE = 360
_BRIGHTEST_ERROR = 0.25
"""As a share of the peak. One scale for all pairs lets their maps be compared."""
# From black through purple and orange to pale yellow: always lighter, so it reads without colour too.
_RAMP = np.array([(0, 0, 0), (85, 15, 110), (190, 55, 85), (250, 140, 10), (255, 255, 190)])

EXPLANATION = (
    "An error map is black where the images agree, and pale yellow where they differ by "
    f"{_BRIGHTEST_ERROR:.0%} of the peak or more; small errors are brightened by a square root. "
    "The pictures are shrunk and compressed for this page, so judge fine detail on the files."
)


def pair_gallery(image: ScoredPair, caption: str) -> Gallery:
    """The two images and their error map. Files are read again, since a result holds only their paths."""
    reference, distorted = (picture.pixels for picture in read_pair(image.pair))
    cards = [
        Card(label=label, picture=shrunk(for_screen(pixels, image.peak), _SIDE))
        for label, pixels in (("Reference", reference), ("Distorted", distorted))
    ]
    cards.append(Card(label="Error", picture=error_map(reference, distorted, image.peak)))
    return Gallery(title=image.pair.name, cards=cards, caption=caption)


def error_map(reference: Array, distorted: Array, peak: float) -> Array:
    """A small RGB map of the differences, taken before shrinking, which would average noise away."""
    a, b = as_rgb(reference), as_rgb(distorted)
    levels = np.empty(a.shape[:2], np.uint8)
    for rows in strips(len(a)):
        error = np.sqrt(np.square(np.subtract(a[rows], b[rows], dtype=np.float64)).mean(axis=2))
        levels[rows] = np.rint(255 * np.sqrt(np.minimum(error / (_BRIGHTEST_ERROR * peak), 1)))
    stops = np.linspace(0, 255, len(_RAMP))
    small = shrunk(levels, _SIDE)
    return np.dstack([np.interp(small, stops, channel) for channel in _RAMP.T]).astype(np.uint8)
