"""A folder of documents as a corpus, with one text a file."""

import codecs
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from rankwise.data.collection import Corpus
from rankwise.data.ids import Ids
from rankwise.dataset.readers.decoding import decode_text
from rankwise.dataset.readers.opening import first_bytes, labels_from_folders, read_bytes
from rankwise.dataset.readers.texts.extraction import Unreadable, html_text, pdf_text, word_text
from rankwise.errors import InputError, Note
from rankwise.wording import counted, listed

PLAIN_SUFFIXES = (".txt", ".md", ".markdown", ".rst")
_PAGE_SUFFIXES = (".html", ".htm", ".xhtml")
_EXTRACTORS = {".pdf": pdf_text, ".docx": word_text, **dict.fromkeys(_PAGE_SUFFIXES, html_text)}
DOCUMENT_SUFFIXES = (*PLAIN_SUFFIXES, *_EXTRACTORS)
_LEFT_BY_PROGRAMS = re.compile(r"~\$|(thumbs\.db|desktop\.ini)$", re.IGNORECASE)
_REPORT_TITLE = " · rankwise</title>".encode()


def without_by_products(files: Mapping[str, Path]) -> dict[str, Path]:
    """Returns the files less Word's locks, rankwise's reports, and what a browser saves beside a page."""
    pages = {name for name, path in files.items() if path.suffix.lower() in _PAGE_SUFFIXES}
    assets = {f"{posixpath.splitext(name)[0]}_files" for name in pages}
    return {
        name: path
        for name, path in files.items()
        if not _LEFT_BY_PROGRAMS.match(path.name)
        and posixpath.dirname(name) not in assets
        and not (name in pages and _REPORT_TITLE in first_bytes(path))
    }


def read_documents(folder: Path, files: Mapping[str, Path]) -> Corpus:
    """Returns the files' texts. One that cannot be read stays, empty, as a search would miss it too."""
    texts = []
    n_stripped = []
    encoding_notes: list[Note] = []
    faults: dict[str, str] = {}
    for name, path in files.items():
        try:
            text = _text_of(path, encoding_notes)
        except Unreadable as fault:
            faults[name] = str(fault)
            text = ""
        body = text.removeprefix("\ufeff").lstrip()
        n_stripped.append(len(text) - len(body))
        texts.append(body.rstrip())
    blank = [name for name, text in zip(files, texts, strict=True) if not text and name not in faults]
    text_notes = list(_notes_on_files(blank, faults))
    if not any(texts):
        raise InputError(f"No file in {folder} has any text. {' '.join(note.message for note in text_notes)}")
    labels, notes = labels_from_folders(list(files))
    return Corpus(
        source=str(folder),
        ids=Ids(list(files)),
        texts=texts,
        n_stripped=np.array(n_stripped, np.int64),
        labels=labels,
        remarks=("one a file", *([] if labels is None else ["labels from sub-folders"])),
        notes=(*notes, *encoding_notes[:3], *text_notes),
    )


def _text_of(path: Path, notes: list[Note]) -> str:
    data = read_bytes(path)
    if data and (extract := _EXTRACTORS.get(path.suffix.lower())):
        return extract(data, path)
    text, own_notes = decode_text(data, path)
    notes += own_notes
    # Python's `open` gives the mark as a character, so offsets count it.
    return "\ufeff" + text if data.startswith(codecs.BOM_UTF8) else text


def _notes_on_files(blank: Sequence[str], faults: Mapping[str, str]) -> Iterator[Note]:
    if blank:
        has_pdf = any(name.lower().endswith(".pdf") for name in blank)
        yield Note(
            "empty_texts",
            f"{counted(len(blank), 'file has', 'files have')} no text to find: {listed(blank)}."
            + (" A scan needs OCR first." if has_pdf else ""),
        )
    if faults:
        yield Note(
            "unreadable_documents",
            f"{counted(len(faults), 'file')} could not be read, and so cannot be found: "
            f"{listed([f'{name} ({fault})' for name, fault in faults.items()])}.",
        )


def left_out(folder: Path, files: Sequence[str], read_as: str) -> tuple[Note, ...]:
    """Returns a note that names the files which were not read, if there are any."""
    message = (
        f"{folder} was read as {read_as}, so {counted(len(files), 'file was', 'files were')} left out: "
        f"{listed(files)}."
    )
    return (Note("unread_files", message),) if files else ()
