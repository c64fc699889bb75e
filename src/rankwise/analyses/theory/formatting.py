"""Vectors and point sets, short enough for a sentence."""

from itertools import groupby

from rankwise.data.arrays import Array

_MOST_VALUES = 12
_MOST_ITEMS = 5


def format_item(item: Array) -> str:
    if item.ndim == 2:
        return "{" + ", ".join(map(format_item, item)) + "}"
    words: list[str] = []
    for value, run in groupby(item.tolist()):
        count = len(list(run))
        words += [f"{count:,} zeros"] if value == 0 and count > 6 else [f"{value:g}"] * count
    shown = words if len(words) <= _MOST_VALUES else [*words[:_MOST_VALUES], "…"]
    return f"[{', '.join(shown)}]"


def describe_collection(collection: Array | None) -> str:
    """A sentence, led by a space, on the collection that an example needs. Empty if it needs none."""
    if collection is None:
        return ""
    if len(collection) > _MOST_ITEMS:
        return f" The collection is one of {len(collection):,} items, which --json lists."
    return f" The collection is {', '.join(map(format_item, collection))}."
