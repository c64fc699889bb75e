"""Writes docs/catalogue.md from the catalogue's rows: python -m scripts.catalogue_page"""

from pathlib import Path

from rankwise.analyses.theory.listing import Listing
from rankwise.analyses.theory.offers import advise
from rankwise.measures.catalogue import ROWS
from rankwise.measures.measure import parse_measure

PAGE = Path(__file__).parents[1] / "docs" / "catalogue.md"

INTRODUCTION = """\
# The catalogue

<!-- Written by `python -m scripts.catalogue_page`. Edit the catalogue's rows, not this page. -->

{summary} Whatever a step fits, it fits on the collection.

```sh
rankwise measures
```

With `--json` it gives `measures`, `steps` and `presets`. [explain.md](explain.md) says which measures give
the same order.
"""

ADDING = """\
## Parameters

| parameter | takes |
| --- | --- |
| `degree` of poly and npoly | Any number above 0. Unless it is whole, a negative base is an error. |
| `@weights(path="w.npy")` | One row or column: a factor for each coordinate of items and queries. |
| `mahalanobis(covariance="c.npy")` | A covariance matrix, in place of the items' own. |

Both files hold only numbers: as `.npy`, as `.csv` with commas and no header, or as text with spaces.

## Adding a measure

A measure that is a function of an existing base (`src/rankwise/measures/bases.py`) is one row in
`src/rankwise/measures/catalogue.py`:

```text
Row(
    name="cauchy",
    formula="1 / (1 + ‖x−y‖²)",
    base=bases.SQUARED_L2,
    link=lambda squared, _: 1 / (1 + squared),
    link_formula="1 / (1 + t)",
    link_falls=True,
    keeps_gaps=False,
    axioms=MAXIMAL,
)
```

Its proofs, thresholds and engine names follow from the base, and the theory tests hold them and
the declared axioms against computed scores. Then run `python -m scripts.catalogue_page` to update this page.
"""


def page():
    listing = Listing(settings={})
    parts = [INTRODUCTION.format(summary=listing.summary)]
    for table in listing.tables.values():
        parts += [f"## {table.title}\n", table.to_markdown(), table.caption and f"{table.caption}\n"]
    parts.append("## In search engines\n")
    for row in ROWS:
        if row.engines:
            parts += [f"### {row.name}\n", advise(parse_measure(row.name)).table.to_markdown()]
    return "\n".join(filter(None, [*parts, ADDING]))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
