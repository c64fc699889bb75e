"""Names the data sets, and reads each with its labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from rankwise.checks import as_list
from rankwise.data.collection import Collection
from rankwise.errors import InputError
from rankwise.io.collections import is_column_name, read_collection
from rankwise.io.naming import distinct_names
from rankwise.io.opening import is_path
from rankwise.limits import MAX_SETS, refuse_past
from rankwise.wording import counted, listed


def name_sets(data: Sequence[Any]) -> dict[str, Any]:
    if len(data) == 1 and isinstance(data[0], Mapping):
        sources = {str(name): source for name, source in data[0].items()}
    else:
        given = as_list(data[0]) if len(data) == 1 else data
        sources = dict(zip(distinct_names(given, "set "), given, strict=True))
    if len(sources) < 2:
        raise InputError("bias compares data sets, so give at least two.")
    refuse_past(MAX_SETS, len(sources), "data sets", "bias")
    return sources


def read_sets(sources: Mapping[str, Any], labels: Any, **options: Any) -> Iterator[Collection]:
    """Each set under its name, which messages use too. `options` go to `read_collection`."""
    for (name, source), own in zip(sources.items(), _labels_by_set(labels, list(sources)), strict=True):
        try:
            collection = read_collection(source, labels=own, **options)
        except InputError as error:
            if is_path(source):
                raise
            raise InputError(f"{name}: {error}") from error
        if not is_path(source):
            collection.rows.source = name
        yield replace(collection, name=name)


def _labels_by_set(labels: Any, names: Sequence[str]) -> list[Any]:
    if isinstance(labels, Mapping):
        if set(map(str, labels)) != set(names):
            raise InputError(f"A dict of labels must have the sets' names as its keys: {listed(names)}.")
        by_name = {str(name): given for name, given in labels.items()}
        return [by_name[name] for name in names]
    given = as_list(labels) or [None]
    if len(given) == 1 and (given[0] is None or is_column_name(given[0])):
        return given * len(names)
    if len(given) != len(names):
        raise InputError(
            f"--labels was given {counted(len(given), 'time')} for {len(names)} sets. Give one file for each "
            "set, in their order, or one column's name for all."
        )
    return given
