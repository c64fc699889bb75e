"""Which forms to try, and in what order, so that few slow ones are built."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from rankwise.engines.forms import Forms, Quantizer
from rankwise.measures.forms import Form

_FEWEST_DIMENSIONS = 16
_MULTIPLES_OF_K = (2, 4, 6)
_LEAST_SAVING = 0.05

GOALS = (True, False)
"""Whether rescoring is allowed, for each of the two answers."""


@dataclass(frozen=True, eq=False)
class FormSpec:
    """An engine's form, after a step or none."""

    prefix: str
    """The spec of the measure and the step."""
    name: str
    quantizer: Quantizer

    @property
    def has_step(self) -> bool:
        return "@" in self.prefix

    @property
    def name_in_pilot(self) -> str:
        return f"{self.prefix}@{form.step}" if (form := self.quantizer.stand_in) else self.name


@dataclass(frozen=True)
class FormStatus:
    """What is known of a form from its trial, or estimated from its pilot."""

    bytes: int
    safe_alone: bool
    safe_at_best: bool
    """Alone, or at any rescoring depth."""
    is_estimated: bool = False
    saves_memory: bool = True
    """Its codebooks may outweigh what it saves, and it then rules out no larger form."""

    def is_safe(self, rescoring: bool) -> bool:
        return self.safe_at_best if rescoring else self.safe_alone


Statuses = Mapping[FormSpec, FormStatus | None]


def form_specs(engine: str, forms: Forms, metric: str, dim: int) -> list[FormSpec]:
    # Whole bytes of bits, and widths that product quantisers divide.
    half = dim // 32 * 16
    quarter = dim // 64 * 16
    cuts = [("dims", half), ("dims", quarter), ("pca", quarter)]
    widths = {metric: dim} | {
        f"{metric}@{step}({n})": n for step, n in cuts if step in forms.steps and n >= _FEWEST_DIMENSIONS
    }
    quantizers = [
        (prefix, quantizer) for prefix, width in widths.items() for quantizer in forms.quantizers(width)
    ]
    quantizers += [
        (f"{metric}@center", quantizer) for quantizer in forms.quantizers(dim) if quantizer.keeps_signs
    ]
    specs = [
        FormSpec(prefix, f"{prefix}@{Form(engine, quantizer.name).step}", quantizer)
        for prefix, quantizer in quantizers
    ]
    return sorted(specs, key=lambda spec: spec.quantizer.is_slow)


def rescoring_depths(k: int, most: int) -> list[int]:
    """2, 4, 6, 10, 20, 40, … times k, and `most` itself."""
    depths = {most}
    for power in range(len(str(most))):
        depths |= {k * 10**power * times for times in (1, *_MULTIPLES_OF_K)}
    return sorted(depth for depth in depths if k < depth <= most)


class Schedule:
    """Picks the next form to look at. It takes it that, within a family, a larger form is no worse.

    Its methods take what is `known`, which holds None for a form that could not be built.
    """

    def __init__(
        self, specs: Sequence[FormSpec], are_items_many: bool, ceiling: Callable[[str], FormStatus | None]
    ) -> None:
        """`ceiling` gives what a prefix with a step achieves with no compression at all."""
        self._specs = specs
        self._are_items_many = are_items_many
        self._ceiling = ceiling

    def next(self, known: Statuses) -> FormSpec | None:
        if quick := self._quick(known):
            return quick[0]
        if not (first := next(self._still_open(known), None)):
            return None
        family = [spec for spec in self._specs if spec not in known and _are_of_one_family(spec, first)]
        for rescoring in GOALS:
            if still_open := [spec for spec in family if not self.obstacle(spec, rescoring, known)]:
                still_open.sort(key=lambda spec: spec.quantizer.least_bytes)
                # Where there is a size to beat, the largest form within it usually settles its whole family.
                return still_open[len(still_open) // 2 if _least_safe(known, rescoring) is None else -1]
        return None

    def n_left(self, known: Statuses) -> int:
        """About how many more will be looked at: every quick form, and one of each other family."""
        quick = self._quick(known)
        # Before the quick ones are known, nothing is ruled out.
        others = [each for each in self._specs if each not in known] if quick else self._still_open(known)
        return len(quick) + len(
            {(each.prefix, each.quantizer.family) for each in others if each not in quick}
        )

    def leads(self, spec: FormSpec, known: Statuses) -> bool:
        """Whether it is an answer, as far as is known."""
        return (status := known[spec]) is not None and any(
            status.is_safe(rescoring) and not _size_obstacle(spec, rescoring, known) for rescoring in GOALS
        )

    def obstacle(self, spec: FormSpec, rescoring: bool, known: Statuses) -> str:
        """Why it cannot be the answer with rescoring, or without; empty if it can."""
        if by_size := _size_obstacle(spec, rescoring, known):
            return by_size
        for other, status in known.items():
            is_larger = (
                _are_of_one_family(spec, other) and other.quantizer.least_bytes >= spec.quantizer.least_bytes
            )
            if is_larger and status and not status.is_safe(rescoring):
                return "a larger form of its kind falls short"
        if spec.has_step and (ceiling := self._ceiling(spec.prefix)) and not ceiling.is_safe(rescoring):
            return f"{spec.prefix} falls short even uncompressed"
        return ""

    def _quick(self, known: Statuses) -> list[FormSpec]:
        """Returns the quick forms that are tried even if they cannot win, to show the whole choice."""
        return [
            spec
            for spec in self._specs
            if not (spec in known or spec.quantizer.is_slow or (self._are_items_many and spec.has_step))
        ]

    def _still_open(self, known: Statuses) -> Iterator[FormSpec]:
        for spec in self._specs:
            if spec not in known and not all(self.obstacle(spec, goal, known) for goal in GOALS):
                yield spec


def _size_obstacle(spec: FormSpec, rescoring: bool, known: Statuses) -> str:
    status = known.get(spec)
    size = status.bytes if status else spec.quantizer.least_bytes
    if (least := _least_safe(known, rescoring)) is not None and size > least:
        return "a smaller form is safe"
    tried = {other: status for other, status in known.items() if status and not status.is_estimated}
    if spec not in tried and size == _least_safe(tried, rescoring):
        return "a form of the same size is safe"
    # Two slow forms that both had a pilot must not rule each other out.
    rivals = {other: known[other] for other in known if not (status and other.quantizer.is_slow)}
    to_beat = _least_safe(rivals, rescoring) if spec.quantizer.is_slow else None
    if to_beat is not None and size > (1 - _LEAST_SAVING) * to_beat:
        return f"it is slow to train and would save less than {_LEAST_SAVING:.0%}"
    return ""


def _are_of_one_family(one: FormSpec, other: FormSpec) -> bool:
    return (one.prefix, one.quantizer.family) == (other.prefix, other.quantizer.family)


def _least_safe(known: Statuses, rescoring: bool) -> int | None:
    safe = (each for each in known.values() if each and each.is_safe(rescoring) and each.saves_memory)
    return min((each.bytes for each in safe), default=None)
