"""The commands on image quality and opinions."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rankwise as rw
from rankwise.cli.options import OUTPUT, READING, Memory, NeedlessSeed, Out, Output, Seed, Threads
from rankwise.cli.output import deliver
from rankwise.perception.options import RatingLayout


def quality(
    reference: Path,
    distorted: Path,
    /,
    *,
    peak: float | None = None,
    model: Path | None = None,
    skip_unmatched: bool = False,
    output: Output | None = None,
    seed: NeedlessSeed = 0,
    threads: Threads = None,
    memory: Memory = None,
) -> None:
    """Score images against references: MSE, SNR, PSNR, SSIM and MS-SSIM.

    Takes two images, two folders matched by name, or one image and a folder of its versions.

    Example: `rankwise quality originals/ compressed/ --html quality.html`

    Args:
        reference: The original image, or a folder of originals.
        distorted: The image to score, or a folder of them.
        peak: The value of white, such as 1023 for 10-bit data. Default: 255 for 8 bits, 65535 for 16.
        model: A file from `rankwise perceive --out`. Adds the opinion that it predicts.
        skip_unmatched: Leave out files that have no counterpart, instead of stopping.
    """
    deliver(
        output,
        lambda: rw.quality(
            reference,
            distorted,
            peak=peak,
            model=model,
            skip_unmatched=skip_unmatched,
            seed=seed,
            threads=threads,
            memory=memory,
        ),
    )


def survey(
    folder: Path,
    /,
    *,
    reference: Path | None = None,
    scale: str = "1-5",
    exposure: float = 5,
    gap: float = 1,
    practice: int = 3,
    html: Annotated[Path, Parameter(group=OUTPUT)],
    json: Annotated[bool, Parameter(group=OUTPUT)] = False,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Write a page on which people rate the quality of images.

    The page opens offline, shows every image twice in a random order, and ends by saving a CSV
    file for `rankwise ratings`.

    Example: `rankwise survey compressed/ --html survey.html`

    Args:
        folder: The images to rate, sub-folders included.
        html: Write the survey: one file that opens offline.
        reference: The originals. Each image is shown after its own, and graded for impairment.
        scale: 1-5 for five grades, or 0-100 for a continuous scale.
        exposure: Seconds for which each image is shown.
        gap: Seconds of grey screen before each image.
        practice: How many images are first shown for practice, and not recorded.
        json: Print one JSON object and nothing else.
    """
    deliver(
        Output(json=json),
        lambda: rw.survey(
            folder,
            html=html,
            reference=reference,
            scale=scale,
            exposure=exposure,
            gap=gap,
            practice=practice,
            seed=seed,
            threads=threads,
        ),
    )


LayoutFlags = Annotated[RatingLayout, Parameter(name="*", group=READING, consume_multiple=True)]


def ratings(
    files: list[str],
    /,
    *,
    method: str = "mos",
    screen: bool = False,
    references: str | None = None,
    layout: LayoutFlags = RatingLayout(),
    output: Output | None = None,
    seed: NeedlessSeed = 0,
) -> None:
    """Turn observers' raw ratings into opinion scores, and check the observers.

    Example: `rankwise ratings answers/*.csv --method p910 --html ratings.html`

    Args:
        files: Tables of ratings. A long one has the columns observer, stimulus and score; a wide one has a
            row for each stimulus or observer. A file with only stimulus and score is one observer's.
        method: mos (the mean), bt500 (without erratic observers), p913 (without each observer's bias) or
            p910 (also weighted by consistency).
        screen: With p913, also leave out those who fail the screening once their bias is removed.
        references: For DMOS: a table with each stimulus's name and reference. Default: the ratings' own
            reference column.
    """
    deliver(
        output,
        lambda: rw.ratings(
            files, method=method, screen=screen, references=references, seed=seed, **vars(layout)
        ),
    )


def perceive(
    table: str,
    ratings: str | None = None,
    /,
    *,
    opinion: str | None = None,
    group: str | None = None,
    by: str | None = None,
    columns: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    out: Out = None,
    seed: Seed = 0,
    output: Output | None = None,
) -> None:
    """Find which objective score predicts opinion, and fit a measure from them.

    Example: `rankwise perceive scores.csv mos.csv --group reference --out model.npz`

    Args:
        table: A row for each stimulus with its objective scores, and its opinion score unless RATINGS has
            that. The CSV or JSON of `rankwise quality` will do.
        ratings: A table of opinion scores, such as the CSV or JSON of `rankwise ratings`, joined by name.
        opinion: The column of opinion scores. Default: mos, opinion, score or dmos.
        group: The column that names each row's source content. The fitted measure is judged on sources that
            it was not fitted on.
        by: A column that names each row's type, such as its distortion. Adds the figures for each type.
        columns: The objective scores, one or several. Default: the numeric columns but ids and those made
            from opinions.
        out: Save the fitted measure, for `rankwise quality --model`.
    """
    from rankwise.perception.prediction.analysis import NothingToSave

    try:
        deliver(
            output,
            lambda: rw.perceive(
                table, ratings, opinion=opinion, group=group, by=by, columns=columns, out=out, seed=seed
            ),
            out,
        )
    except NothingToSave as error:
        result = error.result
        if output and (output.html or output.figures):
            deliver(output, lambda: result)
        raise
