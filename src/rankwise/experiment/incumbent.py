"""Which candidate the user is taken to have today. Being listed first says nothing of that."""

from collections.abc import Sequence

from rankwise.measures import bases
from rankwise.systems.system import System


def uncompressed_original(systems: Sequence[System]) -> int | None:
    """The index of the exact search of which all the others are compressed forms, if there is one."""
    for at, original in enumerate(systems):
        others = [each for each in systems if each is not original and not each.candidate.is_random]
        if others and all(_is_compressed_form(each, original) for each in others):
            return at
    return None


def _is_compressed_form(form: System, original: System) -> bool:
    if not (form.measure and original.exact and form.model is original.model):
        return False
    spec = form.measure
    plain = original.exact.fitted.measure
    if spec.row is None or plain.row is None:
        return False
    steps = [step.name for step in spec.steps]
    shared = [step.name for step in plain.steps]
    added = spec.steps[len(shared) :]
    has_same_measure = spec.row is plain.row and spec.values == plain.values
    compares_signs = spec.row.base is bases.HAMMING and any(step.step.name == "binary" for step in added)
    is_smaller = form.candidate.cost.is_below(original.candidate.cost)
    is_quantised = spec.form is not None or any(step.step.items_only for step in added)
    return (
        steps[: len(shared)] == shared
        and (has_same_measure or compares_signs)
        and (is_smaller or is_quantised)
    )
