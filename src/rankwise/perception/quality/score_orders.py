"""How far the scores agree on the order of the images, and where PSNR and SSIM do not."""

from collections.abc import Mapping
from itertools import combinations_with_replacement

import numpy as np

from rankwise.data.arrays import Floats

_MOST_DISPLACED = 100


def degrees_between(scores: Mapping[str, Floats]) -> Floats:
    """The equivalence degree of every two scores, over the images that have both. NaN without two such."""
    columns = [-values if name == "mse" else values for name, values in scores.items()]
    degrees = np.full((len(columns), len(columns)), np.nan)
    for i, j in combinations_with_replacement(range(len(columns)), 2):
        both = ~np.isnan(columns[i]) & ~np.isnan(columns[j])
        if both.sum() > 1:
            # Imported here so that a single pair does not wait for the compiled kernels.
            from rankwise.compute.discordance import degree_of_scores

            degrees[i, j] = degrees[j, i] = degree_of_scores(
                _ranks(columns[i][both]), _ranks(columns[j][both])
            )
    return degrees


def discordant_pairs(psnr: Floats, ssim: Floats, most: int) -> list[tuple[int, int]]:
    """Images (i, j) where PSNR prefers i and SSIM prefers j, those furthest apart on both counts first.

    One of each two is among the images that the scores place most differently, which keeps the work linear.
    """
    images = np.flatnonzero(~np.isnan(ssim))
    by_psnr, by_ssim = _ranks(psnr[images]), _ranks(ssim[images])
    # Each score's ties are broken by the other, so that only an opposite order displaces an image.
    displacement = np.argsort(np.lexsort((by_ssim, by_psnr))) - np.argsort(np.lexsort((by_psnr, by_ssim)))
    gaps = {}
    for one in np.argsort(-abs(displacement), kind="stable")[:_MOST_DISPLACED]:
        ahead, behind = by_psnr[one] - by_psnr, by_ssim - by_ssim[one]
        gap = np.where(ahead * behind > 0, np.minimum(abs(ahead), abs(behind)), 0)
        others = np.flatnonzero(gap)
        for other in others[np.argsort(-gap[others], kind="stable")[:most]]:
            first, second = (one, other) if ahead[other] > 0 else (other, one)
            gaps[int(images[first]), int(images[second])] = gap[other]
    return sorted(gaps, key=lambda two: (-gaps[two], two))[:most]


def _ranks(values: Floats) -> Floats:
    """How many values lie below each. Unlike a PSNR, that is never infinite."""
    return np.searchsorted(np.sort(values), values).astype(np.float64)
