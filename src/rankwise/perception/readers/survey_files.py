"""What a survey's files say beside their ratings: the scale, the form, and which is the latest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rankwise.dataset.readers.tables.table import InputTable
from rankwise.errors import InputError, Note
from rankwise.perception.readers.rating_layouts import Sheet
from rankwise.perception.readers.tables import FIVE, GRADES, IMPAIRMENTS, Scale, parse_scale
from rankwise.wording import as_option, counted, listed

FORMAT_VERSION = 3
"""Version 1 knew only five grades of single images.

Version 2 added `scale_top` and `form`, and version 3 `session` and `revision`.
"""


def check_version(table: InputTable) -> None:
    version = table.find("format_version")
    if version is not None and (table.numbers(version, allow_empty=True) > FORMAT_VERSION).any():
        raise InputError(f"{table.source} comes from the survey of a newer rankwise. Upgrade rankwise.")


def surveys_of(sheet: Sheet) -> set[str]:
    return set(_cells(sheet, "survey")) - {""}


def declared_scale(sheets: Sequence[Sheet], given: Scale | None) -> Scale | None:
    """The scale that the survey files were graded on, or else the given one."""
    sources = {} if given is None else {given: as_option("scale")}
    for sheet in filter(_is_survey_file, sheets):
        for top in set(_cells(sheet, "scale_top")) or {""}:
            sources.setdefault(parse_scale(top.removesuffix(".0")) if top else FIVE, sheet.table.source)
    if len(sources) > 1:
        both = listed([f"{scale.name} in {source}" for scale, source in sources.items()])
        raise InputError(f"The scales differ: {both}. Analyse each scale by itself.")
    return next(iter(sources), None)


def declared_words(sheets: Sequence[Sheet]) -> tuple[str, ...]:
    """The names of the five grades that the survey's observers chose from."""
    sources: dict[bool, str] = {}
    for sheet in filter(_is_survey_file, sheets):
        for form in set(_cells(sheet, "form")) or {"single"}:
            sources.setdefault(form == "double", sheet.table.source)
    if len(sources) > 1:
        raise InputError(
            f"The forms differ: {sources[True]} grades impairment against an original, and {sources[False]} "
            "the quality of single images. Analyse each form by itself."
        )
    return IMPAIRMENTS if True in sources else GRADES


def _is_survey_file(sheet: Sheet) -> bool:
    return bool(surveys_of(sheet)) and sheet.table.find("format_version") is not None


def latest_saves(sheets: Sequence[Sheet]) -> tuple[list[Sheet], list[Note]]:
    """The sheets without the ratings that a later save of the same session replaces, and a note on those."""
    saves = [_saves_of(sheet) for sheet in sheets]
    latest: dict[tuple[str, str], float] = {}
    for session, revision in (save for each in saves for save in each):
        latest[session] = max(revision, latest.get(session, revision))
    kept = []
    replaced = []
    for sheet, each in zip(sheets, saves, strict=True):
        current = [at for at, (session, revision) in enumerate(each) if revision == latest[session]]
        if len(current) == len(each):
            kept.append(sheet)
        else:
            replaced.append(sheet.table.source)
            kept += [_only(sheet, current)] if current else []
    message = f"Left out the grades in {listed(replaced, 3)} that their observer saved again later."
    return kept, [Note("replaced_files", message)] if replaced else []


def _saves_of(sheet: Sheet) -> list[tuple[tuple[str, str], float]]:
    """Each rating's observer and session, and its revision; nothing for a table that has none."""
    sessions = _sessions_of(sheet)
    if not any(sessions):
        return []
    revisions = sheet.table.numbers(sheet.table.column("revision"), allow_empty=True)[sheet.rows]
    return list(
        zip(zip(sheet.observers, sessions, strict=True), np.nan_to_num(revisions).tolist(), strict=True)
    )


def _sessions_of(sheet: Sheet) -> list[str]:
    has_sessions = _is_survey_file(sheet) and sheet.table.find("revision") is not None
    return (has_sessions and _cells(sheet, "session")) or [""] * len(sheet.scores)


def _only(sheet: Sheet, ratings: list[int]) -> Sheet:
    return replace(
        sheet,
        observers=[sheet.observers[at] for at in ratings],
        stimuli=[sheet.stimuli[at] for at in ratings],
        scores=sheet.scores[ratings],
        rows=sheet.rows[ratings],
        columns=sheet.columns[ratings],
        references=sheet.references and [sheet.references[at] for at in ratings],
    )


def refuse_repeated_trials(sheets: Sequence[Sheet]) -> None:
    """Refuses two grades for one trial of one observer, unless they come from different sessions."""
    seen: dict[tuple[str, ...], dict[str, tuple[Sheet, int]]] = {}
    for sheet in filter(_is_survey_file, sheets):
        trials = zip(
            _cells(sheet, "survey"), sheet.observers, sheet.stimuli, _cells(sheet, "trial"), strict=False
        )
        for rating, (trial, session) in enumerate(zip(trials, _sessions_of(sheet), strict=False)):
            earlier = seen.setdefault(trial, {})
            for other, (first, at) in earlier.items():
                if other == session or "" in (other, session):
                    raise InputError(
                        f"{sheet.observers[rating]} graded one trial twice, in {first.place(at)} and in "
                        f"{sheet.place(rating)}, and nothing tells which was saved later. Give only the "
                        "later save or, if these are two people, rename one."
                    )
            earlier[session] = sheet, rating


def notes_on_surveys(sheets: Sequence[Sheet]) -> Iterator[Note]:
    files = {survey: sheet.table.source for sheet in sheets for survey in sorted(surveys_of(sheet))}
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
