"""Names for several inputs of one kind: runs, models, score matrices, data sets."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rankwise.io.opening import is_path, split_key, without_gz


def distinct_names(sources: Sequence[object], noun: str) -> list[str]:
    """A file goes by its stem, or by as much more of its path as tells it from the others.

    Anything else goes by the noun and its place.
    """
    options = [
        _spellings(source) if is_path(source) else [f"{noun}{place}"]
        for place, source in enumerate(sources, 1)
    ]
    taken = Counter(name for spellings in options for name in set(spellings))
    return [
        next((name for name in spellings if taken[name] == 1), f"{spellings[0]} ({place})")
        for place, spellings in enumerate(options, 1)
    ]


def _spellings(source: str | os.PathLike[str]) -> list[str]:
    path, key = split_key(source)
    stem = path.resolve().name if path.is_dir() else without_gz(path).stem
    tails = (Path(*path.parts[-count:]).as_posix() for count in range(1, len(path.parts) + 1))
    return [f"{name}:{key}" if key else name for name in (stem, *tails)]
