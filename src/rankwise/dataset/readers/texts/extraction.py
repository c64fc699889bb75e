"""The text of a PDF, an HTML page or a Word file, with a blank line between paragraphs."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from rankwise.errors import needs_extra
from rankwise.limits import MAX_LOADED_BYTES, refuse_past

_LIGATURES = {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"}
_LIGATURE = re.compile(f"[{''.join(_LIGATURES)}]")
# PDFium gives a hyphen at the end of a line as one of two marks.
_BROKEN_WORD = re.compile(r"\b(\w++)[\x02\ufffe]\n?(?=(\w*))")
_COMPOUND = re.compile(r"\b(\w++)-(?=(\w+))")
_INVISIBLE = re.compile(r"\xad\n?|[\0-\x08\x0e-\x1f\ufffe\uffff]")

_NOT_TEXT = {"script", "style", "template", "noscript", "svg", "iframe", "nav", "select", "canvas"}
_PARAGRAPHS = {
    *("title", "p", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "blockquote", "table", "ul", "ol", "dl", "hr"),
    *("main", "article", "section", "aside", "header", "footer", "figure", "form", "details", "address"),
}
_LINES = {"div", "br", "li", "tr", "dt", "dd", "caption", "figcaption", "summary", "legend", "center"}
_GAPS = ("", " ", "\t", "\n", "\n\n")
"""What may stand between two pieces of a page's text, from the weakest break to the strongest."""
_GAP_AROUND = {"button": 1, "td": 2, "th": 2, **dict.fromkeys(_LINES, 3), **dict.fromkeys(_PARAGRAPHS, 4)}

_WORD_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formatting, deleted text, and the second copy that Word keeps of each text box.
_NOT_WORD_TEXT = {"pPr", "del", "moveFrom", "Fallback"}
_WORD_NOTES = ("/footnotes", "/endnotes")
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"


class Unreadable(Exception):
    """Why a file gives no text, in a few words."""


def pdf_text(data: bytes, path: Path) -> str:
    with needs_extra("documents", f"Reading {path}"):
        import pypdfium2 as pdfium

    pages = []
    try:
        with closing(pdfium.PdfDocument(data)) as document:
            for page in document:
                with closing(page), closing(page.get_textpage()) as characters:
                    pages.append(characters.get_text_range())
    except pdfium.PdfiumError as error:
        raise Unreadable("needs a password" if "password" in str(error) else "damaged") from error
    return searchable("\n\n".join(pages))


def searchable(text: str) -> str:
    """Returns PDFium's text with words as they are typed: whole across lines, and without ligatures."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = _LIGATURE.sub(lambda match: _LIGATURES[match[0]], text)
    compounds = set(_COMPOUND.findall(text.lower()))

    def first_half(match: re.Match[str]) -> str:
        first, second = match.groups()
        starts_anew = second[:1].isdigit() or (second[:1].isupper() and not first.isupper())
        return f"{first}-" if starts_anew or (first.lower(), second.lower()) in compounds else first

    return _INVISIBLE.sub("", _BROKEN_WORD.sub(first_half, text))


def html_text(data: bytes, path: Path) -> str:
    from bs4 import BeautifulSoup, ParserRejectedMarkup, UnicodeDammit

    markup = UnicodeDammit(data, user_encodings=["utf-8"], is_html=True).unicode_markup or ""
    try:
        with warnings.catch_warnings(action="ignore"):
            page = BeautifulSoup(markup.replace("\r\n", "\n"), "html.parser")
    except ParserRejectedMarkup as error:
        raise Unreadable("damaged") from error
    parts = []
    gap = 0
    for piece in _pieces_of_page(page):
        if isinstance(piece, int):
            gap = max(gap, piece)
        elif piece:
            parts += [_GAPS[gap], piece]
            gap = 0
    return "".join(parts[1:]).replace("\xad", "")


def _pieces_of_page(page: Any) -> Iterator[str | int]:
    """Yields the texts, and the gaps between them. Tags that are never closed nest too deep to recurse."""
    from bs4.element import PreformattedString, Tag

    pending: list[tuple[Any, bool]] = [(page, False)]
    while pending:
        node, keeps_spaces = pending.pop()
        if isinstance(node, int):
            yield node
        elif isinstance(node, Tag):
            if node.name not in _NOT_TEXT and node.get("hidden") in (None, "until-found"):
                yield (gap := _GAP_AROUND.get(node.name, 0))
                pending.append((gap, False))
                pending += [(child, keeps_spaces or node.name == "pre") for child in reversed(node.contents)]
        elif isinstance(node, PreformattedString):  # A comment or a declaration.
            continue
        elif keeps_spaces:
            yield str(node)
        else:
            yield from (int(node[:1].isspace()), " ".join(node.split()), int(node[-1:].isspace()))


def word_text(data: bytes, path: Path) -> str:
    with needs_extra("documents", f"Reading {path}"):
        import docx

    if data.startswith(_OFFICE_CONTAINER):
        raise Unreadable("needs a password, or is an old .doc")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        parts = []
        if size <= MAX_LOADED_BYTES:
            document = docx.Document(io.BytesIO(data))
            notes = [each for each in document.part.rels.values() if each.reltype.endswith(_WORD_NOTES)]
            parts = [document.element.body, *(docx.oxml.parse_xml(each.target_part.blob) for each in notes)]
    except Exception as error:  # python-docx lists no errors of a damaged file.
        raise Unreadable("damaged") from error
    refuse_past(MAX_LOADED_BYTES, size, "unpacked bytes", str(path))
    return re.sub(r"\n{3,}", "\n\n", "".join(map(_text_within, parts))).strip()


def _text_within(element: Any) -> str:
    """Returns an element's text. python-docx's own leaves out tracked insertions and content controls."""
    name = str(element.tag).rpartition("}")[2]
    if name in _NOT_WORD_TEXT:
        return ""
    if name == "t":
        return str(element.text or "")
    inner = "".join(map(_text_within, element))
    match name:
        case "p" | "tbl":
            return f"{inner}\n\n"
        case "txbxContent":
            return f"\n\n{inner}"
        case "tc":
            return " ".join(inner.split()) + "\t"
        case "tr":
            return inner.removesuffix("\t") + "\n"
    return _WORD_CHARACTERS.get(name, inner)
