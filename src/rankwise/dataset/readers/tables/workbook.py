"""Spreadsheets."""

from pathlib import Path

from rankwise.dataset.readers.opening import reading
from rankwise.dataset.readers.tables.cells import spelled
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.layout.header import table_of_rows
from rankwise.errors import InputError, needs_extra, unknown
from rankwise.wording import listed


def table_of_workbook(path: Path, sheet: str | None) -> InputTable:
    with needs_extra("formats", f"Reading {path}"):
        from python_calamine import CalamineWorkbook

    with (
        reading(path, "a spreadsheet"),
        path.open("rb") as file,
        CalamineWorkbook.from_filelike(file) as book,
    ):
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path}: {unknown('sheet', sheet, book.sheet_names)}")
        sheets = [book.get_sheet_by_name(name) for name in book.sheet_names if sheet in (None, name)]
        filled = [one for one in sheets if one.height]
        if len(filled) > 1:
            raise InputError(
                f"{path} has the sheets {listed([one.name for one in filled])}. "
                f"Name one, as in {path}:{filled[0].name}."
            )
        rows = filled[0].to_python(skip_empty_area=False) if filled else []
    source = str(path) if sheet is None else f"{path}:{sheet}"
    return table_of_rows(source, ((line, list(map(spelled, row))) for line, row in enumerate(rows, 1)))
