"""The two ways to tell users about their input: an error that stops, and a note that does not."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches

from rankwise.addresses import text_without_secrets
from rankwise.wording import for_the_caller


class InputError(ValueError):
    """Bad input or usage. The message names the cause, the place and the fix."""

    def __str__(self) -> str:
        return for_the_caller(text_without_secrets(super().__str__()))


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
        object.__setattr__(self, "message", for_the_caller(self.message))


DOUBTFUL_IDS = "doubtful_ids"
"""The code of a note which says that ids do not match. It voids any recommendation."""


def unknown(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones."""
    spellings = {option.lower(): option for option in known}
    close = get_close_matches(name.lower(), spellings, n=1)
    if close:
        return InputError(f"Unknown {what} {name!r}. Did you mean {spellings[close[0]]!r}?")
    choices = ", ".join(list(spellings.values())[:40]) or "none"
    return InputError(f"Unknown {what} {name!r}. Choices: {choices}.")


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wraps the import of an optional dependency, to name the extra that brings it."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'{purpose} needs the {extra} extra. Install it with: pip install "rankwise[{extra}]"'
        ) from error
