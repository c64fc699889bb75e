"""Objective scores of images against their references."""

import numpy as np

from rankwise.checks import whole_number
from rankwise.compute.executor import local_executor
from rankwise.errors import InputError
from rankwise.options import described
from rankwise.perception.fidelity import checked_peak
from rankwise.perception.model import OpinionModel, load_opinion_model
from rankwise.perception.pair_scores import SCORES, notes_on, score_pairs
from rankwise.perception.pairs import match_pairs
from rankwise.perception.quality_result import QualityResult
from rankwise.perception.score_orders import degrees_between, opposite_orders
from rankwise.storage import PathLike
from rankwise.wording import listed

_MOST_DISAGREEMENTS = 20


def quality(
    reference: object,
    distorted: object,
    *,
    peak: float | None = None,
    model: PathLike | None = None,
    skip_unmatched: bool = False,
    seed: int = 0,
    threads: int | None = None,
    memory: str | int | None = None,
) -> QualityResult:
    """MSE, SNR, PSNR, SSIM and MS-SSIM of images against their references, and how far those agree.

    Args:
        reference: One image (a path, a Pillow image, or an array of grey, RGB or RGBA), or many (a
            folder, or a dict from names to images).
        distorted: Likewise. With many references, each image takes the one of its name, whatever the
            extension.
        peak: The value of white. By default 255 for 8 bits and 65535 for 16; other types need it.
        model: A file written by `perceive`, which adds the opinion that it predicts as `predicted`.
        skip_unmatched: Leave out files that have no counterpart, with a note, instead of refusing them.
        seed: Taken as by the other analyses. Nothing here is drawn at random.
        threads: How many pairs to score at once. By default, one for each core.
        memory: Such as "512MB". Fewer pairs are scored at once where more would not fit.
    """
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
        degrees=degrees_between(scores),
        _images=images,
        _opposites=opposite_orders(scores["psnr"], scores["ssim"], _MOST_DISAGREEMENTS),
        notes=(*notes, *notes_on(images)),
        settings={
            "reference": described(reference),
            "distorted": described(distorted),
            "peak": peak,
            "model": described(model),
            "skip_unmatched": skip_unmatched,
        },
    )


def _usable_model(path: PathLike) -> OpinionModel:
    model = load_opinion_model(path)
    if lacking := [name for name in model.columns if name not in SCORES]:
        raise InputError(
            f"{path} needs {listed(lacking)}, which `quality` does not compute. Fit it again with --columns "
            f"among {listed(SCORES)}."
        )
    return model
