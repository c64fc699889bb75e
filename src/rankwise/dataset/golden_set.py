"""A golden set: questions, with the documents and the passages that answer them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rankwise.data.collection import Corpus
from rankwise.errors import Note


@dataclass(frozen=True)
class Passage:
    """Evidence for a question. It has its text, or its document and offsets, or both."""

    question: int
    """A row of `GoldenSet.questions`."""
    document: str | None = None
    start: int | None = None
    end: int | None = None
    """In characters of the document's text; `end` is excluded."""
    text: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class GoldenSet:
    source: str
    questions: Corpus
    """Each question once. Without ids in the file, they are numbered from 0 in order of first appearance."""
    grades: Mapping[tuple[int, str], float]
    """By the question's row and the document's name as it was written."""
    evidence: Sequence[Passage] = ()
    has_corpus: bool = False
    """Whether the file holds the documents too, so that it can be read as DATA."""
    read_as: str = ""
    """What was read as what: "questions from `question`, documents from `source`"."""
    notes: tuple[Note, ...] = ()
