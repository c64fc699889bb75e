"""Writes docs/catalogue.md from the catalogue's rows: python -m scripts.catalogue_page"""

from pathlib import Path

from rankwise.commands.explain.listing import Listing

PAGE = Path(__file__).parents[1] / "docs" / "catalogue.md"

INTRODUCTION = """\
# Measures, steps and presets

<!-- Written by `python -m scripts.catalogue_page`. Edit the catalogue's rows or that script. -->

{summary} Whatever a step fits, it fits on the collection.
`rankwise measures` prints these tables, and [`rankwise explain`](explain.md) gives a measure's name in search
engines.
"""

DETAILS = """\
## Parameters

The `degree` of poly and npoly is any number above 0; unless it is whole, a negative base is an error.
`@weights(path="w.npy")` takes a factor for each coordinate, and `mahalanobis(covariance="c.npy")` a matrix in
place of the items' own. Both files hold only numbers: as `.npy`, as `.csv` with commas and no header, or as
text with spaces.

`hausdorff` with `align="translation"` or `"rigid"` (rotation too, never a mirror image) first moves one set
onto the other, by iterated closest points from several starts and then reweighting to shrink the largest gap.
The value is deterministic, symmetric and never above the unaligned one, but a better motion may exist. It
takes points of up to 16 coordinates, and costs up to hundreds of unaligned distances a pair.
`align="similarity"` first scales each set's distinct points to a root-mean-square radius of 1. The value is
in units of that radius, so it can exceed the unaligned distance of small sets.

## Your own measure

A Python function is a measure too. It takes two vectors, or two matrices for speed:

```python
import rankwise as rw
from sklearn.datasets import load_digits


def top_half(queries, items):
    return queries[:, :32] @ items[:, :32].T


print(rw.compare(load_digits().data, ["dot", top_half]).summary)
```

Larger is closer, unless the function is 0 from an item to itself and never negative, which makes it a
distance. `top_half.larger_is_closer = True` settles it. Its ties are its own: a matrix product can score
identical rows differently in the last bit.
"""


def page():
    listing = Listing(settings={})
    parts = [INTRODUCTION.format(summary=listing.summary)]
    for table in listing.tables.values():
        parts += [f"## {table.title}\n", table.to_markdown(), table.caption and f"{table.caption}\n"]
    return "\n".join(filter(None, [*parts, DETAILS]))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
