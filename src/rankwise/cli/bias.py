from functools import partial
from typing import Annotated

from cyclopts import Parameter

import rankwise as rw
from rankwise.analyses.dataset_bias.options import BiasOptions
from rankwise.cli.options import TRUTH, Output, ReadingFlags, Seed, Threads
from rankwise.cli.output import deliver
from rankwise.options import ReadingOptions


def bias(
    data: list[str],
    /,
    *,
    labels: Annotated[list[str] | None, Parameter(group=TRUTH)] = None,
    options: Annotated[BiasOptions, Parameter(name="*")] = BiasOptions(),
    ignore_labels: Annotated[bool, Parameter(group=TRUTH)] = False,
    reading: ReadingFlags = ReadingOptions(),
    output: Output | None = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Test whether results on one data set carry over to others.

    Example: `rankwise bias studio.npz street.npz -m cosine --html bias.html`

    Args:
        data: Two or more sets of vectors of one width, or folders of images.
        labels: A file or a column of class labels. Repeat it for each set, in their order, or name one
            column for all. Default: the sets' own labels, such as y in an .npz.
        ignore_labels: Only name the sets, even if they hold labels.
    """
    testing = partial(rw.bias, data, labels=labels, ignore_labels=ignore_labels)
    deliver(output, lambda: testing(seed=seed, threads=threads, **vars(options), **vars(reading)))
