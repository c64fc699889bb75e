"""Opens runs in any of the ways that users give them, and names them."""

from collections.abc import Mapping

import numpy as np

from rankwise.checks import as_list
from rankwise.errors import InputError
from rankwise.io.naming import distinct_names
from rankwise.io.opening import is_path
from rankwise.io.runs.trec import read_run
from rankwise.limits import MAX_MEASURES, refuse_past
from rankwise.rankers.run import RunRankings


def open_runs(runs: object) -> RunRankings:
    """From a path, a nested dict or a data frame; a list of those; or a dict of them by name."""
    if isinstance(runs, Mapping) and any(map(_is_run, runs.values())):
        names, sources = list(map(str, runs)), list(runs.values())
    else:
        sources = as_list(runs)
        names = distinct_names(sources, "run")
    if not sources:
        raise InputError("runs is empty. Give at least one run.")
    refuse_past(MAX_MEASURES, len(sources), "runs", "runs")
    return RunRankings([read_run(source, name) for name, source in zip(names, sources, strict=True)])


def _is_run(value: object) -> bool:
    """Tells a whole run from one query's results."""
    if isinstance(value, Mapping):
        return isinstance(next(iter(value.values()), None), Mapping | list | tuple | np.ndarray)
    return is_path(value) or getattr(value, "ndim", 0) == 2 or hasattr(value, "columns")
