"""Names for several inputs of one kind: runs, models, score matrices, data sets."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rankwise.addresses import Address, is_address
from rankwise.data.collection import Collection
from rankwise.dataset.readers.opening import is_path, short_name, split_key


def distinct_names(sources: Sequence[object], noun: str) -> list[str]:
    """A distinct name for each source: a file's stem, or as much more of its path as it takes.

    A source that is no file is named by the noun and its position, as in "run2".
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
    if is_address(source):
        address = Address.parse(source)
        return [address.table or Path(address.location.partition("?")[0]).stem, address.shown]
    path, key = split_key(source)
    tails = (Path(*path.parts[-count:]).as_posix() for count in range(1, len(path.parts) + 1))
    return [f"{name}:{key}" if key else name for name in (short_name(path), *tails)]


def named(given: Any, stem: str) -> dict[str, Any]:
    """A dict of tables by name, from one table, a list of them or a dict of them."""
    if isinstance(given, Mapping) and given and all(map(_is_whole_table, given.values())):
        return {str(name): table for name, table in given.items()}
    several = isinstance(given, list | tuple) and len(given) > 0 and all(map(_is_whole_table, given))
    tables = list(given) if several else [given]
    return dict(zip(distinct_names(tables, stem), tables, strict=True))


def tell_apart(collections: Sequence[Collection], names: Sequence[str]) -> None:
    """Adds its name to the `source` of each in-memory collection, so that messages say which is meant."""
    for collection, name in zip(collections, names, strict=False):
        if len(names) > 1 and collection.rows.source == f"the {collection.name}":
            collection.rows.source += f" of {name!r}"


def _is_whole_table(value: object) -> bool:
    return is_path(value) or len(getattr(value, "shape", ())) >= 2
