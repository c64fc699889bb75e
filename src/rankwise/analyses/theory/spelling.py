"""Vectors and point sets, short enough for a sentence."""

from itertools import groupby

from rankwise.data.arrays import Array

_MOST_VALUES = 12
_MOST_ITEMS = 5


def spell_item(item: Array) -> str:
    if item.ndim == 2:
        return "{" + ", ".join(map(spell_item, item)) + "}"
    words: list[str] = []
    for value, run in groupby(item.tolist()):
        count = len(list(run))
        words += [f"{count:,} zeros"] if value == 0 and count > 6 else [f"{value:g}"] * count
    return "[" + ", ".join(words[:_MOST_VALUES] + ["…"] * (len(words) > _MOST_VALUES)) + "]"


def spell_items(collection: Array | None) -> str:
    """A sentence to follow another, on the collection that an example needs."""
    if collection is None:
        return ""
    if len(collection) > _MOST_ITEMS:
        return f" The collection is one of {len(collection):,} items, which --json lists."
    return f" The collection is {', '.join(map(spell_item, collection))}."
