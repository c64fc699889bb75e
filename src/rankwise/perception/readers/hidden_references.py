"""Each stimulus's reference, and the rated stimulus that is that reference, for DMOS."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from rankwise.data.arrays import Ints
from rankwise.dataset.readers.tables.table import InputTable
from rankwise.errors import InputError, Note
from rankwise.perception.readers import stimulus_names as naming
from rankwise.perception.readers.opinion_headers import find_reference
from rankwise.perception.readers.rating_layouts import Sheet
from rankwise.perception.readers.tables import read_table_or_result, with_infinities
from rankwise.wording import counted, listed

_SCORES_OF_A_COPY = {"mse": 0.0, "psnr": np.inf, "ssim": 1.0}
_FOLDERS_OF_ORIGINALS = {"original", "orig", "reference", "ref", "source", "src", "pristine"}


def find_references(
    sheets: Sequence[Sheet], stimuli: list[str], source: object
) -> tuple[dict[str, str], Ints, list[Note]]:
    """Each stimulus's reference by name, the code of the stimulus that is that reference or -1, and notes."""
    references, is_copy = (
        (_references_in_ratings(sheets), {}) if source is None else _given_references(source, stimuli)
    )
    versions = {code for code, same in is_copy.items() if not same}
    # "cat" finds "cat.png"; "cat.png" does not find "cat.jpg".
    by_name = naming.unique_spellings(stimuli, naming.stem) | naming.unique_spellings(stimuli, str)
    by_name = {name: code for name, code in by_name.items() if code not in versions}
    in_folders = {}
    for reference, codes in _in_sub_folders(stimuli, set(references.values()) - set(by_name)).items():
        # From the surest sign on. A stimulus with a reference of its own is else a version.
        choices = (
            [code for code in codes if is_copy.get(code)],
            [
                code
                for code in codes
                if code not in versions and _is_among_originals(stimuli[code], reference)
            ],
            [code for code in codes if stimuli[code] not in references],
        )
        if len(chosen := next(filter(None, choices), [])) == 1:
            in_folders[reference] = chosen[0]
    originals = by_name | in_folders
    hidden = np.array([originals.get(references.get(name, ""), -1) for name in stimuli])
    # A stimulus that names only itself is a version that kept the file name of its source.
    hidden[hidden == np.arange(len(hidden))] = -1
    serving = hidden[hidden >= 0]
    hidden[serving] = np.where(hidden[serving] < 0, serving, hidden[serving])
    notes = list(_notes_on_references(stimuli, references, hidden))
    if unproved := sorted(
        stimuli[code] for code in in_folders.values() if code in serving and code not in is_copy
    ):
        notes.append(
            Note("references_by_name", f"Taken as originals, by their names: {listed(unproved, 3)}.")
        )
    return references, hidden, notes


def _in_sub_folders(stimuli: Sequence[str], references: Collection[str]) -> dict[str, list[int]]:
    """For each reference, the stimuli that have its name below some folder."""
    codes = defaultdict(list)
    for code, name in enumerate(stimuli):
        for tail in naming.tails(name)[1:]:
            for reference in {tail, naming.stem(tail)}:
                if reference in references:
                    codes[reference].append(code)
    return codes


def _is_among_originals(stimulus: str, reference: str) -> bool:
    """Whether the folder that holds the reference's name is called "originals" or the like."""
    folder = naming.tails(stimulus)[-len(naming.tails(reference)) - 1].partition("/")[0]
    return folder.lower().removesuffix("s") in _FOLDERS_OF_ORIGINALS


def _references_in_ratings(sheets: Sequence[Sheet]) -> dict[str, str]:
    references: dict[str, str] = {}
    for sheet in sheets:
        for rating, (name, reference) in enumerate(zip(sheet.stimuli, sheet.references or (), strict=False)):
            if reference and references.setdefault(name, reference) != reference:
                raise InputError(
                    f"{sheet.table.place(int(sheet.rows[rating]))}: the reference of {name} is {reference}, "
                    f"but earlier it was {references[name]}. Give each stimulus one name and one reference."
                )
    return references


def _given_references(source: object, stimuli: list[str]) -> tuple[dict[str, str], dict[int, bool]]:
    """Each stimulus's reference and, by code, whether the table's scores show it to be a copy of that."""
    table = read_table_or_result(source, "the references")
    column = find_reference(table)
    names = naming.stimulus_names(table)
    references = naming.names_in(table, table.column("reference") if column is None else column)
    # The row "a.png" is about "versions/a.png", and not about "originals/a.png".
    with_a_row = set(names)
    originals = {
        code
        for reference, codes in _in_sub_folders(stimuli, set(references)).items()
        for code in codes
        if _is_among_originals(stimuli[code], reference) and stimuli[code] not in with_a_row
    }
    others = [code for code in range(len(stimuli)) if code not in originals]
    matches = naming.match_names([stimuli[code] for code in others], names)
    if not matches:
        raise InputError(
            f"{table.source} names none of the stimuli. It has {listed(names, 3)}; the ratings have "
            f"{listed(stimuli, 3)}."
        )
    known = {others[place]: row for place, row in matches.items() if references[row]}
    is_copy = _copies_by_row(table)
    return (
        {stimuli[code]: references[row] for code, row in known.items()},
        {code: is_copy[row] for code, row in known.items() if row in is_copy},
    )


def _copies_by_row(table: InputTable) -> dict[int, bool]:
    """For each row that has a score, whether that is the score of an unaltered image."""
    for name, perfect in _SCORES_OF_A_COPY.items():
        if (column := table.find(name)) is not None:
            scores = with_infinities(table, column)
            is_copy = np.isclose(scores, perfect)
            return {row: bool(is_copy[row]) for row in np.flatnonzero(~np.isnan(scores)).tolist()}
    return {}


def _notes_on_references(stimuli: list[str], references: Mapping[str, str], hidden: Ints) -> Iterator[Note]:
    lacking = [
        references[name]
        for name, code in zip(stimuli, hidden, strict=True)
        if code < 0 and name in references
    ]
    if lacking:
        yield Note(
            "unrated_references",
            f"There is no DMOS for {counted(len(lacking), 'stimulus', 'stimuli')}, whose reference was not "
            f"rated as a stimulus of its own: {listed(list(dict.fromkeys(lacking)))}.",
        )
