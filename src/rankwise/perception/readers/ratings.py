"""A panel's raw ratings, from one table or several."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from rankwise.data.arrays import Floats, Ints, numeric
from rankwise.dataset.readers.opening import is_path, without_compression
from rankwise.dataset.readers.tables.frames import is_table
from rankwise.dataset.readers.tables.table import InputTable
from rankwise.errors import InputError, Note
from rankwise.perception.options import RatingLayout
from rankwise.perception.readers import survey_files
from rankwise.perception.readers.hidden_references import find_references
from rankwise.perception.readers.rating_layouts import Sheet, read_sheet
from rankwise.perception.readers.tables import (
    FIVE,
    HUNDRED,
    Scale,
    parse_scale,
    read_table_or_result,
)
from rankwise.wording import as_option, counted, listed

_TOO_MANY_TO_COINCIDE = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class Panel:
    stimuli: list[str]
    observers: list[str]
    """Both in the order of their first rating."""
    stimulus: Ints
    observer: Ints
    score: Floats
    """With `stimulus` and `observer`, one entry a rating."""
    scale: Scale
    references: Mapping[str, str]
    hidden_reference: Ints
    """For each stimulus, the stimulus that is its reference, or -1."""
    description: str
    notes: tuple[Note, ...]


def read_ratings(data: object, layout: RatingLayout, references: object) -> Panel:
    scale = None if layout.scale is None else parse_scale(layout.scale)
    sheets, replaced = survey_files.latest_saves(_with_normalised_names(_read_sheets(data, layout)))
    sheets, copies = _without_copies(sheets)
    stimuli, stimulus = _numbered(chain.from_iterable(sheet.stimuli for sheet in sheets))
    observers, observer = _numbered(chain.from_iterable(sheet.observers for sheet in sheets))
    score = np.concatenate([sheet.scores for sheet in sheets])
    scale = _checked_scale(sheets, score, observer, survey_files.declared_scale(sheets, scale))
    scale = replace(scale, words=survey_files.declared_words(sheets))
    survey_files.refuse_repeated_trials(sheets)
    reference_names, hidden, reference_notes = find_references(sheets, stimuli, references)
    return Panel(
        stimuli=stimuli,
        observers=observers,
        stimulus=stimulus,
        observer=observer,
        score=score,
        scale=scale,
        references=reference_names,
        hidden_reference=hidden,
        description=(
            f"{counted(len(score), 'rating')} of {counted(len(stimuli), 'stimulus', 'stimuli')} by "
            f"{counted(len(observers), 'observer')} on the {scale.name} scale "
            f"({'; '.join(dict.fromkeys(sheet.shape for sheet in sheets))})"
        ),
        notes=(
            *survey_files.notes_on_surveys(sheets),
            *replaced,
            *copies,
            *(note for sheet in sheets for note in (*sheet.table.notes, *sheet.notes)),
            *_notes_on_names(sheets, stimuli, observers),
            *reference_notes,
        ),
    )


def _read_sheets(data: object, layout: RatingLayout) -> list[Sheet]:
    parts = list(data) if isinstance(data, list | tuple) else [None]
    several = all(is_path(part) or (is_table(part) and not _is_record(part)) for part in parts)
    sources = parts if several else [data]
    if not sources:
        raise InputError("Give at least one table of ratings.")
    titles = [f"table {number}" for number in range(1, len(sources) + 1)] if several else ["the ratings"]
    stems = [
        without_compression(Path(one)).stem if is_path(one) else title
        for one, title in zip(sources, titles, strict=True)
    ]
    # A file that is given twice must name the same observer both times, to be known as a copy.
    places = [
        str(Path(one).resolve()) if is_path(one) else stem for one, stem in zip(sources, stems, strict=True)
    ]
    distinct = len(set(stems)) == len(set(places))
    owners: dict[str, str] = {}
    sheets = []
    for source, title, short, place in zip(sources, titles, stems, places, strict=True):
        table = _table_of(source, title)
        owner = owners.setdefault(place, short if distinct else table.source)
        sheets.append(read_sheet(table, layout, owner, len(set(places)) == 1))
        if not len(sheets[-1].scores):
            raise InputError(f"{table.source} holds no ratings: every score is empty.")
    return sheets


def _with_normalised_names(sheets: list[Sheet]) -> list[Sheet]:
    """The sheets with one spelling for names that differ only in Unicode normalisation."""
    first: dict[str, str] = {}

    @cache
    def spelled(name: str) -> str:
        return first.setdefault(unicodedata.normalize("NFC", name), name)

    return [
        replace(
            sheet,
            observers=list(map(spelled, sheet.observers)),
            stimuli=list(map(spelled, sheet.stimuli)),
            references=sheet.references and list(map(spelled, sheet.references)),
        )
        for sheet in sheets
    ]


def _without_copies(sheets: list[Sheet]) -> tuple[list[Sheet], list[Note]]:
    """The sheets less those that repeat an earlier one, as a second download does, and a note on those."""
    kept: dict[object, Sheet] = {}
    copies = []
    for sheet in sheets:
        content = (
            *sheet.observers,
            *sheet.stimuli,
            sheet.scores.tobytes(),
            *sorted(survey_files.surveys_of(sheet)),
        )
        if kept.setdefault(content, sheet) is not sheet:
            copies.append(sheet.table.source)
    message = f"Counted once, since an earlier table has the same observers and ratings: {listed(copies, 3)}."
    return list(kept.values()), [Note("duplicate_files", message)] if copies else []


def _is_record(source: object) -> bool:
    """Whether it is one row of a list of dicts, as opposed to a dict of columns."""
    return isinstance(source, Mapping) and any(np.isscalar(value) for value in source.values())


def _table_of(source: object, what: str) -> InputTable:
    if isinstance(source, np.ndarray | list | tuple) and not is_table(source):
        matrix = numeric(source, what)
        if matrix.ndim != 2 or not matrix.size:
            raise InputError(
                f"An array of ratings needs rows and columns; this has the shape {matrix.shape}."
            )
        return InputTable(what, tuple(map(str, range(matrix.shape[1]))), list(matrix.T), has_header=False)
    table = read_table_or_result(source, what)
    survey_files.check_version(table)
    return table


def _numbered(texts: Iterable[str]) -> tuple[list[str], Ints]:
    codes: dict[str, int] = {}
    coded = np.fromiter((codes.setdefault(text, len(codes)) for text in texts), np.int64)
    return list(codes), coded


def _checked_scale(sheets: list[Sheet], score: Floats, observer: Ints, given: Scale | None) -> Scale:
    """The given scale, or the one that most ratings lie on. A rating off it is refused."""
    on_five = FIVE.holds(score)
    plainly_hundred = on_five.mean() < 0.5 and (score > 10).mean() >= 0.25
    scale = given or (HUNDRED if plainly_hundred else FIVE)
    off = np.flatnonzero(~scale.holds(score))
    if len(off):
        sheet, rating = _locate(sheets, int(off[0]))
        others = f", as {counted(len(off) - 1, 'other is', 'others are')}" if len(off) > 1 else ""
        advice = ""
        if given is None and HUNDRED.holds(score).all():
            advice = (
                f" If the ratings run from 0 to 100, give {as_option('scale', '')}{HUNDRED.name!r}. Convert "
                "any other scale, such as 1-10, to one of the two."
            )
        raise InputError(
            f"{sheet.place(rating)}: the score {score[off[0]]:.10g} is off the {scale.name} scale{others}. "
            f"Fix it, or leave the cell empty.{advice}"
        )
    counts = np.bincount(observer)
    apart = (np.bincount(observer, on_five) == counts) & (counts > 2)
    if given is None and scale is HUNDRED and apart.any():
        sheet, rating = _locate(sheets, int(apart[observer].argmax()))
        raise InputError(
            f"{sheet.place(rating)}: all the ratings of {sheet.observers[rating]} lie from 1 to 5, while the "
            "others use the 0-100 scale. Use one scale or, if they do, give "
            f"{as_option('scale', '')}{HUNDRED.name!r}."
        )
    return scale


def _locate(sheets: list[Sheet], rating: int) -> tuple[Sheet, int]:
    for sheet in sheets:
        if rating < len(sheet.scores):
            break
        rating -= len(sheet.scores)
    return sheet, rating


def _notes_on_names(sheets: list[Sheet], stimuli: list[str], observers: list[str]) -> Iterator[Note]:
    earlier: dict[object, Sheet] = {}
    for sheet in sheets:
        twin = earlier.setdefault((*sheet.stimuli, sheet.scores.tobytes()), sheet)
        if twin is not sheet and len(sheet.scores) >= _TOO_MANY_TO_COINCIDE:
            yield Note(
                "identical_ratings",
                f"{sheet.table.source} has the same ratings as {twin.table.source}. Both count: leave one "
                "out if it is a copy.",
            )
    tables = Counter(name for sheet in sheets for name in dict.fromkeys(sheet.observers))
    if shared := [name for name, count in tables.items() if count > 1]:
        yield Note(
            "merged_observers",
            f"More than one table has ratings by {listed(shared)}. One name is taken as one person: if they "
            "are different people, rename them.",
        )
    for names in (observers, stimuli):
        spellings = Counter(name.casefold() for name in names)
        if alike := sorted((name for name in names if spellings[name.casefold()] > 1), key=str.casefold):
            yield Note("similar_names", f"{listed(alike)} differ only in letter case, and are kept apart.")
