"""Which image is held against which reference."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from rankwise.dataset.readers.images.files import require_images
from rankwise.dataset.readers.opening import is_path
from rankwise.errors import InputError, Note, refuse_address
from rankwise.perception.readers.stimulus_names import SPELLINGS
from rankwise.wording import as_option, counted, listed


@dataclass(frozen=True)
class ImagePair:
    name: str
    reference_name: str
    reference: object
    distorted: object
    """Each a path, an array or a Pillow image."""


def match_pairs(
    reference: object, distorted: object, skip_unmatched: bool
) -> tuple[list[ImagePair], list[Note]]:
    """Each distorted image with its reference. A side is one image, a folder, or a mapping by name."""
    references = _named(reference, "reference")
    versions = _named(distorted, "distorted")
    if not _is_many(reference):
        (only,) = references
        return [ImagePair(name, only, reference, image) for name, image in versions.items()], []
    find = _reference_lookup(references)
    matches = {name: find(name) for name in versions}
    pairs = [ImagePair(name, key, references[key], versions[name]) for name, key in matches.items() if key]
    unmatched = [name for name, key in matches.items() if not key]
    if not pairs:
        raise InputError(
            f"No reference has the name of a distorted image, whatever the extension. The references are "
            f"{listed(list(references), 3)}; the distorted images are {listed(unmatched, 3)}."
        )
    unused = sorted(set(references) - set(matches.values())) if _is_many(distorted) else []
    faults = [
        f"{counted(len(names), kind)} without {lacking}: {listed(names, 20)}."
        for names, kind, lacking in (
            (unmatched, "distorted image", "a reference"),
            (unused, "reference", "a version"),
        )
        if names
    ]
    if faults and not skip_unmatched:
        raise InputError(
            f"Unmatched files. {' '.join(faults)} Add or rename them, or pass "
            f"{as_option('skip_unmatched', True)}."
        )
    return pairs, [Note("unmatched_files", f"Left out {fault}") for fault in faults]


def _is_many(source: object) -> bool:
    return isinstance(source, Mapping) or (is_path(source) and Path(source).is_dir())


def _named(source: object, role: str) -> Mapping[str, object]:
    if isinstance(source, Mapping):
        if not source:
            raise InputError(f"{role} holds no images.")
        return {str(name): image for name, image in source.items()}
    if not is_path(source):
        return {role: source}
    if not Path(source).exists():
        refuse_address(source)
        raise InputError(f"{source}: no such file or folder.")
    return require_images(source)


def _reference_lookup(references: Collection[str]) -> Callable[[str], str | None]:
    """A function from an image's name to the name of its reference, or to None.

    "q10/a.jpg" finds "q10/a.png", or else "a.png" if q10 is not a folder of the references.
    """
    folders = {name.partition("/")[0] for name in references if "/" in name}
    known = defaultdict(list)
    for reference in references:
        for spell in SPELLINGS:
            known[spell, spell(reference)].append(reference)

    def find(name: str) -> str | None:
        for spell in SPELLINGS:
            matches = known.get((spell, spell(name)), [])
            if len(matches) > 1:
                raise InputError(f"{name} matches several references: {listed(matches)}. Keep one of them.")
            if matches:
                return matches[0]
        folder, _, rest = name.partition("/")
        return find(rest) if rest and folder not in folders else None

    return find
