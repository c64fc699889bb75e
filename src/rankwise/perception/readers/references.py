"""Which stimulus was made from which, for DMOS."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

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


@dataclass(frozen=True, eq=False)
class References:
    names: Mapping[str, str]
    hidden: Ints
    """For each stimulus, the stimulus that is its reference, or -1."""
    notes: tuple[Note, ...]


def read_references(source: object, sheets: list[Sheet], stimuli: list[str]) -> References:
    """From the table `source`, or else from the ratings' own column."""
    names, versions = (_own_references(sheets), []) if source is None else _given_references(source, stimuli)
    hidden = _hidden_references(stimuli, names, versions)
    return References(names, hidden, tuple(_notes_on_references(stimuli, names, hidden)))


def _own_references(sheets: list[Sheet]) -> dict[str, str]:
    references: dict[str, str] = {}
    for sheet in sheets:
        for rating, (name, reference) in enumerate(zip(sheet.stimuli, sheet.references or (), strict=False)):
            if reference and references.setdefault(name, reference) != reference:
                raise InputError(
                    f"{sheet.table.place(int(sheet.rows[rating]))}: the reference of {name} is {reference}, "
                    f"but earlier it was {references[name]}. Give each stimulus one name and one reference."
                )
    return references


def _given_references(source: object, stimuli: list[str]) -> tuple[dict[str, str], list[int]]:
    """Each stimulus's reference, and the stimuli that the table's scores show to differ from theirs."""
    table = read_table_or_result(source, "the references")
    column = find_reference(table)
    names = naming.stimulus_names(table)
    references = naming.names_in(table, table.column("reference") if column is None else column)
    matches = naming.match_names(stimuli, names)
    if not matches:
        raise InputError(
            f"{table.source} names none of the stimuli. It has {listed(names, 3)}; the ratings have "
            f"{listed(stimuli, 3)}."
        )
    known = {code: row for code, row in matches.items() if references[row]}
    altered = _altered_rows(table)
    return (
        {stimuli[code]: references[row] for code, row in known.items()},
        [code for code, row in known.items() if row in altered],
    )


def _altered_rows(table: InputTable) -> set[int]:
    for name, perfect in _SCORES_OF_A_COPY.items():
        if (column := table.find(name)) is not None:
            scores = with_infinities(table, column)
            return set(np.flatnonzero(~np.isnan(scores) & ~np.isclose(scores, perfect)).tolist())
    return set()


def _hidden_references(stimuli: list[str], references: Mapping[str, str], versions: list[int]) -> Ints:
    """Each stimulus's rated reference, or -1. "cat" finds "cat.png"; "cat.png" does not find "cat.jpg"."""
    codes = naming.unique_spellings(stimuli, naming.stem) | naming.unique_spellings(stimuli, str)
    hidden = np.array([codes.get(references.get(name, ""), -1) for name in stimuli])
    hidden[np.isin(hidden, versions)] = -1
    # A stimulus that names only itself is a version that kept the file name of its source.
    hidden[hidden == np.arange(len(hidden))] = -1
    serving = hidden[hidden >= 0]
    hidden[serving] = np.where(hidden[serving] < 0, serving, hidden[serving])
    return hidden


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
