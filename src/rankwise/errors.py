"""The two ways to tell users about their input: an error that stops, and a note that does not."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches

from rankwise.addresses import NOT_UNDERSTOOD, is_address, may_hold_secret, text_without_secrets


class InputError(ValueError):
    """Bad input or usage. The message names the cause, the place and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(text_without_secrets(message))


class MissingFile(InputError):
    """A path that does not exist."""


class LooksLikeRun(InputError):
    """A TREC run that was given in place of vectors."""


@dataclass(frozen=True)
class Note:
    """Something that bears on a result. Scripts match on `code`; `message` is for people."""

    code: str
    message: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", text_without_secrets(self.message))


DOUBTFUL_IDS = "doubtful_ids"
"""The code of a note which says that ids do not match. It voids any recommendation."""


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """Returns the error for an unknown name, with the closest known name or else all of them."""
    spellings = {option.lower(): option for option in known}
    close = get_close_matches(name.lower(), spellings, n=1)
    if close:
        return InputError(f"Unknown {what} {name!r}. Did you mean {spellings[close[0]]!r}?")
    choices = ", ".join(list(spellings.values())[:40]) or "none"
    return InputError(f"Unknown {what} {name!r}. Choices: {choices}.")


def refuse_address(path: object) -> None:
    """Raises if an address is given as a file's name, before any message can quote its password."""
    if isinstance(path, str | os.PathLike) and may_hold_secret(text := os.fspath(path)):
        if is_address(text):
            raise InputError("A file is needed here, and not the address of a store.")
        raise MissingFile(f"No such file. {NOT_UNDERSTOOD}")


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turns a failed import within the block into an error that names the extra to install."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'{purpose} needs the {extra} extra. Install it with: pip install "rankwise[{extra}]"'
        ) from error


DEFAULT_CHUNKS = "default_chunks"
"""The code of the note that texts were chunked unasked, which every verdict repeats."""
