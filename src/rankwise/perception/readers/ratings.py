"""A panel's raw ratings, from one table or several."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from rankwise.perception.readers import stimulus_names as naming
from rankwise.perception.readers.opinion_headers import find_reference
from rankwise.perception.readers.rating_layouts import Sheet, read_sheet
from rankwise.perception.readers.tables import (
    FIVE,
    HUNDRED,
    RatingLayout,
    Scale,
    parse_scale,
    read_table_or_result,
    with_infinities,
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
    sheets, copies = _without_copies(_with_normalised_names(_read_sheets(data, layout)))
    stimuli, stimulus = _numbered(chain.from_iterable(sheet.stimuli for sheet in sheets))
    observers, observer = _numbered(chain.from_iterable(sheet.observers for sheet in sheets))
    score = np.concatenate([sheet.scores for sheet in sheets])
    scale = _checked_scale(sheets, score, observer, _declared_scale(sheets, scale))
    reference_names, versions = (
        (_references_in_ratings(sheets), []) if references is None else _given_references(references, stimuli)
    )
    hidden = _hidden_references(stimuli, reference_names, versions)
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
            *_notes_on_surveys(sheets),
            *copies,
            *(note for sheet in sheets for note in (*sheet.table.notes, *sheet.notes)),
            *_notes_on_names(sheets, stimuli, observers),
            *_notes_on_references(stimuli, reference_names, hidden),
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
            *sorted(_surveys_of(sheet)),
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
    _check_version(table)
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


FORMAT_VERSION = 2
"""Version 2 added `scale_top` and `form`. Version 1 knew only five grades of single images."""


def _check_version(table: InputTable) -> None:
    version = table.find("format_version")
    if version is not None and (table.numbers(version, allow_empty=True) > FORMAT_VERSION).any():
        raise InputError(f"{table.source} comes from the survey of a newer rankwise. Upgrade rankwise.")


def _surveys_of(sheet: Sheet) -> set[str]:
    return set(_cells(sheet, "survey")) - {""}


def _declared_scale(sheets: Sequence[Sheet], given: Scale | None) -> Scale | None:
    """The scale that the survey files were graded on, or else the given one."""
    sources = {} if given is None else {given: as_option("scale")}
    for sheet in sheets:
        if _surveys_of(sheet) and sheet.table.find("format_version") is not None:
            for top in set(_cells(sheet, "scale_top")) or {""}:
                sources.setdefault(parse_scale(top.removesuffix(".0")) if top else FIVE, sheet.table.source)
    if len(sources) > 1:
        both = listed([f"{scale.name} in {source}" for scale, source in sources.items()])
        raise InputError(f"The scales differ: {both}. Analyse each scale by itself.")
    return next(iter(sources), None)


def _notes_on_surveys(sheets: Sequence[Sheet]) -> Iterator[Note]:
    files = {survey: sheet.table.source for sheet in sheets for survey in sorted(_surveys_of(sheet))}
    if len(files) > 1:
        yield Note(
            "mixed_surveys",
            f"{len(files):,} surveys with different images or options are pooled, so one name may stand for "
            f"two images. See {listed(list(dict.fromkeys(files.values())), 2)}.",
        )
    cropped = [
        observer
        for sheet in sheets
        for observer, cell in zip(sheet.observers, _cells(sheet, "cropped"), strict=False)
        if cell.lower() in ("true", "1")
    ]
    if cropped:
        yield Note(
            "cropped_grades",
            f"{counted(len(cropped), 'grade was', 'grades were')} given to an image that did not fit the "
            f"window, by {listed(list(dict.fromkeys(cropped)), 3)}. They count like the others.",
        )


def _cells(sheet: Sheet, name: str) -> list[str]:
    """The column's text for each rating, or nothing where there is no such column."""
    column = sheet.table.find(name)
    if column is None or np.isin(column, sheet.columns):
        return []
    return list(sheet.table.text(column)[sheet.rows].tolist())


_SCORES_OF_A_COPY = {"mse": 0.0, "psnr": np.inf, "ssim": 1.0}


def _references_in_ratings(sheets: list[Sheet]) -> dict[str, str]:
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
