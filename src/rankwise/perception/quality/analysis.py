"""From images and their references to the result of `quality`."""

from collections.abc import Mapping
from itertools import combinations_with_replacement

import numpy as np

from rankwise.checks import whole_number
from rankwise.compute.executor import local_executor
from rankwise.data.arrays import Floats
from rankwise.errors import InputError
from rankwise.options import settings_of
from rankwise.perception.model import OpinionModel, load_opinion_model
from rankwise.perception.quality.fidelity import checked_peak
from rankwise.perception.quality.pair_scores import SCORES, notes_on, score_pairs
from rankwise.perception.quality.pairs import match_pairs
from rankwise.perception.quality.result import QualityResult
from rankwise.storage import PathLike
from rankwise.wording import as_option, listed

_MOST_DISAGREEMENTS = 20
_MOST_DISPLACED = 100


def score_images(
    reference: object,
    distorted: object,
    peak: float | None,
    model: PathLike | None,
    skip_unmatched: bool,
    seed: int,
    threads: int | None,
    memory: str | int | None,
) -> QualityResult:
    whole_number(seed, "seed", least=0)
    peak = None if peak is None else checked_peak(peak)
    resources = local_executor(threads, memory).resources
    opinion_model = None if model is None else _usable_model(model)
    pairs, notes = match_pairs(reference, distorted, skip_unmatched)
    images = score_pairs(pairs, peak, resources)
    scores = {name: np.array([image.scores[name] for image in images]) for name in SCORES}
    if opinion_model:
        scores["predicted"] = opinion_model.predict(scores)
    return QualityResult(
        scores=scores,
        degrees=_degrees_between(scores),
        _images=images,
        _discordant=discordant_pairs(scores["psnr"], scores["ssim"], _MOST_DISAGREEMENTS),
        notes=(*notes, *notes_on(images)),
        settings=settings_of(reference=reference, distorted=distorted, peak=peak, model=model)
        | {"skip_unmatched": skip_unmatched},
    )


def _usable_model(path: PathLike) -> OpinionModel:
    model = load_opinion_model(path)
    if lacking := [name for name in model.columns if name not in SCORES]:
        raise InputError(
            f"{path} needs {listed(lacking)}, which `quality` does not compute. Fit it again with "
            f"{as_option('columns')} among {listed(SCORES)}."
        )
    return model


def _degrees_between(scores: Mapping[str, Floats]) -> Floats:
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
    by_psnr = _ranks(psnr[images])
    by_ssim = _ranks(ssim[images])
    # Each score's ties are broken by the other, so that only an opposite order displaces an image.
    displacement = np.argsort(np.lexsort((by_ssim, by_psnr))) - np.argsort(np.lexsort((by_psnr, by_ssim)))
    gaps = {}
    for one in np.argsort(-abs(displacement), kind="stable")[:_MOST_DISPLACED]:
        ahead = by_psnr[one] - by_psnr
        behind = by_ssim - by_ssim[one]
        gap = np.where(ahead * behind > 0, np.minimum(abs(ahead), abs(behind)), 0)
        others = np.flatnonzero(gap)
        for other in others[np.argsort(-gap[others], kind="stable")[:most]]:
            first, second = (one, other) if ahead[other] > 0 else (other, one)
            gaps[int(images[first]), int(images[second])] = gap[other]
    return sorted(gaps, key=lambda two: (-gaps[two], two))[:most]


def _ranks(values: Floats) -> Floats:
    """For each value, the number of smaller ones: finite even where a PSNR is not."""
    return np.searchsorted(np.sort(values), values).astype(np.float64)
