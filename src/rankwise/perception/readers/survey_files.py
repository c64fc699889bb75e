"""What the files that `survey` saves say beyond their ratings."""

from collections.abc import Iterator, Sequence

import numpy as np

from rankwise.dataset.readers.tables.table import InputTable
from rankwise.errors import InputError, Note
from rankwise.perception.readers.rating_layouts import Sheet
from rankwise.perception.readers.scales import FIVE, Scale, parse_scale
from rankwise.wording import as_option, counted, listed

FORMAT_VERSION = 2
"""Version 2 added `scale_top` and `form`. Version 1 knew only five grades of single images."""


def check_version(table: InputTable) -> None:
    version = table.find("format_version")
    if version is not None and (table.numbers(version, allow_empty=True) > FORMAT_VERSION).any():
        raise InputError(f"{table.source} comes from the survey of a newer rankwise. Upgrade rankwise.")


def surveys_of(sheet: Sheet) -> set[str]:
    return set(_cells(sheet, "survey")) - {""}


def declared_scale(sheets: Sequence[Sheet], given: Scale | None) -> Scale | None:
    """The scale that the survey files were graded on, or else the given one."""
    sources = {} if given is None else {given: as_option("scale")}
    for sheet in sheets:
        if surveys_of(sheet) and sheet.table.find("format_version") is not None:
            for top in set(_cells(sheet, "scale_top")) or {""}:
                sources.setdefault(parse_scale(top.removesuffix(".0")) if top else FIVE, sheet.table.source)
    if len(sources) > 1:
        both = listed([f"{scale.name} in {source}" for scale, source in sources.items()])
        raise InputError(f"The scales differ: {both}. Analyse each scale by itself.")
    return next(iter(sources), None)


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
