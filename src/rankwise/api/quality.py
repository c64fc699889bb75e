"""Objective scores of images against their references."""

from rankwise.perception.quality.analysis import score_images
from rankwise.perception.quality.result import QualityResult
from rankwise.storage import PathLike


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
    return score_images(reference, distorted, peak, model, skip_unmatched, seed, threads, memory)
