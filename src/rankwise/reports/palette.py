"""One style for each measure: a colour, a marker and a dash."""

from collections.abc import Iterable
from dataclasses import dataclass

# Okabe and Ito's colours for colour-blind readers, without the yellow, which fades on white.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#30343b")
# In matplotlib's notation. Five against seven colours makes 35 pairs before one repeats.
MARKERS = ("o", "s", "^", "D", "v")
DASHES: tuple[tuple[float, ...], ...] = ((), (4, 2), (1, 1.5), (6, 1.5, 1, 1.5), (8, 3))


@dataclass(frozen=True)
class SeriesStyle:
    """Indexes into COLOURS, MARKERS and DASHES."""

    colour: int
    marker: int = 0
    dash: int = 0


INK = SeriesStyle(colour=len(COLOURS) - 1)
CUT = SeriesStyle(colour=1, dash=1)


def series_styles(names: Iterable[str]) -> dict[str, SeriesStyle]:
    """Returns a style for each name, which depends only on the name's position."""
    return {
        name: SeriesStyle(place % len(COLOURS), place % len(MARKERS), place // len(COLOURS) % len(DASHES))
        for place, name in enumerate(dict.fromkeys(names))
    }
