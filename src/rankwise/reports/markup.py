"""Names and sentences as escaped HTML, whose lines end at good places."""

import re

from markupsafe import Markup, escape

from rankwise.reports.labels import escape_controls, split_at_breaks

_SHORT_NAME = 14
_CODE = re.compile(r"(?<![`\w])(``?)(?!`) ?(.{1,2000}?) ?(?<!`)\1(?![`\w])")
# Unlike English words, names, dates and flags are not to be broken at a hyphen.
_NAME = re.compile(r"@[a-z]|-[-\dA-Z]|\d-")
_FLAG = re.compile(r"(?<= )(--?[a-z][-a-z\d]{0,24})(?= |$)")


def breakable(name: str) -> Markup:
    """Returns a spec or a path that is broken between its steps if that will do, and at a hyphen last."""
    name = escape_controls(name)
    if len(name) <= _SHORT_NAME or " " in name:
        return Markup("<wbr>").join(split_at_breaks(name)) if len(name) > _SHORT_NAME else escape(name)
    steps = []
    for step in re.split(r"(?=@\D)", name):
        pieces = split_at_breaks(step)
        joined = Markup("<wbr>").join(_whole(piece) if "-" in piece else piece for piece in pieces)
        steps.append(_whole(joined) if len(pieces) > 1 and step != name else joined)
    return Markup("<wbr>").join(steps)


def prose(text: str, with_code: bool = True) -> Markup:
    """Returns sentences with their names kept whole, and with what stands in backticks as code."""
    text = escape_controls(text)
    pieces = _CODE.split(text) if with_code else [text]
    html = _with_whole_names(pieces[0])
    for code, after in zip(pieces[2::3], pieces[3::3], strict=True):
        html += Markup("<code>{}</code>").format(code) + _with_whole_names(after)
    return html


def with_whole_flags(code: str) -> Markup:
    """Returns code in which no line ends inside a flag, where "--" would read as an argument of its own."""
    pieces = _FLAG.split(escape_controls(code))
    flag = Markup('<span class="rw-flag">{}</span>')
    return Markup().join(flag.format(piece) if at % 2 else piece for at, piece in enumerate(pieces))


def _with_whole_names(text: str) -> Markup:
    words = re.split(r"(\s+)", text)
    return Markup().join(_whole(breakable(word)) if _NAME.search(word) else word for word in words)


def _whole(text: str) -> Markup:
    """Returns text that is broken only if no line could hold it."""
    return Markup('<span class="rw-whole">{}</span>').format(text)
