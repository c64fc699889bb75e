"""From images and their references to the result of `quality`."""

import numpy as np

from rankwise.checks import whole_number
from rankwise.compute.executor import local_executor
from rankwise.errors import InputError
from rankwise.options import settings_of
from rankwise.perception.model import OpinionModel, load_opinion_model
from rankwise.perception.quality.fidelity import checked_peak
from rankwise.perception.quality.pair_scores import SCORES, notes_on, score_pairs
from rankwise.perception.quality.pairs import match_pairs
from rankwise.perception.quality.result import QualityResult
from rankwise.perception.quality.score_orders import degrees_between, discordant_pairs
from rankwise.storage import PathLike
from rankwise.wording import listed

_MOST_DISAGREEMENTS = 20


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
        degrees=degrees_between(scores),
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
            f"{path} needs {listed(lacking)}, which `quality` does not compute. Fit it again with --columns "
            f"among {listed(SCORES)}."
        )
    return model
