"""Which forms to try, and in what order, so that few slow ones are built."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from rankwise.engines.forms import Forms, Offer
from rankwise.measures.forms import Form

_FEWEST_DIMENSIONS = 16
_MULTIPLES_OF_K = (2, 4, 6)


@dataclass(frozen=True)
class Option:
    """An engine's form, after a step or none."""

    prefix: str
    """The spec of the measure and the step."""
    name: str
    offer: Offer


@dataclass(frozen=True)
class Standing:
    """What is known of an option that was tried."""

    bytes: int
    safe_alone: bool
    safe_at_best: bool
    """Alone, or at any rescoring depth."""

    def is_safe(self, rescoring: bool) -> bool:
        return self.safe_at_best if rescoring else self.safe_alone


def options_of(engine: str, forms: Forms, metric: str, dim: int) -> list[Option]:
    # Whole bytes of bits, and widths that product quantisers divide.
    half, quarter = dim // 32 * 16, dim // 64 * 16
    cuts = [("dims", half), ("dims", quarter), ("pca", quarter)]
    widths = {metric: dim} | {
        f"{metric}@{step}({n})": n for step, n in cuts if step in forms.steps and n >= _FEWEST_DIMENSIONS
    }
    offers = [(prefix, offer) for prefix, width in widths.items() for offer in forms.offers(width)]
    offers += [(f"{metric}@center", offer) for offer in forms.offers(dim) if offer.keeps_signs]
    options = [Option(prefix, f"{prefix}@{Form(engine, offer.name).step}", offer) for prefix, offer in offers]
    return sorted(options, key=lambda option: option.offer.is_slow)


def rescoring_depths(k: int, most: int) -> list[int]:
    """2, 4, 6, 10, 20, 40, … times k, and `most` itself."""
    depths = {most}
    for power in range(len(str(most))):
        depths |= {k * 10**power * times for times in (1, *_MULTIPLES_OF_K)}
    return sorted(depth for depth in depths if k < depth <= most)


class Schedule:
    """Picks the next option to try. It takes it that, within a family, a larger form is no worse."""

    def __init__(
        self, options: Sequence[Option], are_all_slow: bool, ceiling: Callable[[str], Standing | None]
    ) -> None:
        """`ceiling` gives what a prefix achieves with no compression at all, unless that is exact search."""
        self._options, self._are_all_slow, self._ceiling = options, are_all_slow, ceiling

    def waiting(self, known: Mapping[Option, Standing | None]) -> list[Option]:
        """Those that may yet be tried. `known` holds None for an option that could not be built."""
        return [
            option
            for option in self._options
            if option not in known and (not self._is_slow(option) or not all(self.obstacles(option, known)))
        ]

    def n_left(self, known: Mapping[Option, Standing | None]) -> int:
        """About how many more will be tried: every quick option, and one of each slow family."""
        waiting = self.waiting(known)
        return len({(each.prefix, each.offer.family) if self._is_slow(each) else each for each in waiting})

    def next(self, known: Mapping[Option, Standing | None]) -> Option | None:
        if not (waiting := self.waiting(known)):
            return None
        if quick := [option for option in waiting if not self._is_slow(option)]:
            return quick[0]
        family = [option for option in waiting if _are_kin(option, waiting[0])]
        for goal, rescoring in enumerate((True, False)):
            if hopeful := [option for option in family if not list(self.obstacles(option, known))[goal]]:
                hopeful.sort(key=lambda option: option.offer.least_bytes)
                # Where there is a size to beat, the largest form within it usually settles its whole family.
                return hopeful[len(hopeful) // 2 if _least_safe(known, rescoring) is None else -1]
        return None

    def obstacles(self, option: Option, known: Mapping[Option, Standing | None]) -> Iterator[str]:
        """Why it cannot be the answer with rescoring, and then without; empty where it can."""
        size = option.offer.least_bytes
        larger = [
            standing
            for other, standing in known.items()
            if standing and _are_kin(option, other) and other.offer.least_bytes >= size
        ]
        for rescoring in (True, False):
            least = _least_safe(known, rescoring)
            if least is not None and size > least:
                yield "a smaller form is safe"
            elif not all(standing.is_safe(rescoring) for standing in larger):
                yield "a larger form of its kind is not safe"
            elif (ceiling := self._ceiling(option.prefix)) and not ceiling.is_safe(rescoring):
                yield f"{option.prefix} is not safe even uncompressed"
            else:
                yield ""

    def _is_slow(self, option: Option) -> bool:
        return self._are_all_slow or option.offer.is_slow


def _are_kin(one: Option, other: Option) -> bool:
    return (one.prefix, one.offer.family) == (other.prefix, other.offer.family)


def _least_safe(known: Mapping[Option, Standing | None], rescoring: bool) -> int | None:
    return min((each.bytes for each in known.values() if each and each.is_safe(rescoring)), default=None)
