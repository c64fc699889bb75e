"""MTEB's prediction files, which hold a run for each subset and split of a task."""

from collections.abc import Mapping
from typing import Any

from rankwise.dataset.readers.opening import MTEB_KEY
from rankwise.errors import InputError, unknown
from rankwise.wording import listed


def run_in_predictions(content: Mapping[str, Any], key: str | None, source: str) -> tuple[str, Any]:
    """The name, as `subset/split`, and the run that `key` picks. It may give either half alone."""
    runs = {
        f"{subset}/{split}": run
        for subset, splits in content.items()
        if subset != MTEB_KEY and isinstance(splits, Mapping)
        for split, run in splits.items()
        if isinstance(run, Mapping)
    }
    if not runs:
        raise InputError(f"{source} holds no search results. Give MTEB's predictions for a retrieval task.")
    picked = [name for name in runs if key in (None, name, *name.rsplit("/", 1))]
    if not picked:
        raise InputError(f"{source}: {unknown('subset or split', str(key), runs)}")
    if len(picked) > 1:
        raise InputError(f"{source} has the runs {listed(picked)}. Name one, as in {source}:{picked[0]}.")
    return picked[0], runs[picked[0]]
