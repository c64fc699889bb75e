"""Chunks of documents: cutting them, and knowing where each one lies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from rankwise.compute.lists import Lists
from rankwise.data.arrays import Ints
from rankwise.data.collection import Corpus
from rankwise.data.ids import Ids
from rankwise.dataset.dataset import Dataset
from rankwise.errors import InputError
from rankwise.limits import MAX_CHUNKS, refuse_past
from rankwise.wording import flag_of

_SPAN = re.compile(r".*#(\d{1,15})-(\d{1,15})", re.DOTALL)
# Neighbouring chunks may share a word or two by chance, but hardly so many characters.
_LEAST_OVERLAP = 15


@dataclass(frozen=True)
class Chunking:
    """Sizes count characters, so that every model and BM25 get the same chunks."""

    size: int
    overlap: int = 0

    @classmethod
    def parse(cls, given: object) -> "Chunking | None":
        """Returns the chunking for "SIZE" or "SIZE:OVERLAP", and None for "none"."""
        if given is None or (text := str(given).strip().lower()) == "none":
            return None
        match = re.fullmatch(r"([0-9]{1,9})(?: *: *([0-9]{1,9}))?", text)
        if not match or int(match[2] or 0) >= int(match[1]):
            raise InputError(
                f"{flag_of('chunk')} takes a size in characters such as 1000, a size and a smaller overlap "
                f"such as 1000:200, or none; not {given!r}."
            )
        return cls(int(match[1]), int(match[2] or 0))

    @property
    def name(self) -> str:
        return f"chunk({self.size},{self.overlap})" if self.overlap else f"chunk({self.size})"


@dataclass(frozen=True, eq=False)
class Chunks:
    """The arrays are by the chunks' codes."""

    documents: Ints
    """The code of each chunk's document."""
    spans: Ints | None = None
    """Each chunk's start and end in its document's text, if they are known. The end is excluded."""
    are_spans_guessed: bool = False
    """Whether the documents' texts were pieced together, so that offsets into the originals do not fit."""

    @classmethod
    def whole(cls, documents: Corpus) -> "Chunks":
        """Returns each document as one chunk."""
        starts = _first_offsets(documents)
        return cls(
            np.arange(len(documents)), np.column_stack([starts, starts + list(map(len, documents.texts))])
        )

    def to_documents(self, lists: Lists) -> Lists:
        """Returns lists of documents, in which each stands once, where its best chunk does."""
        by_document = Lists(lists.offsets, self.documents[lists.codes].astype(np.int32), lists.scores)
        is_best = np.zeros(len(lists.codes), bool)
        is_best[np.unique(lists.owners.astype(np.int64) << 32 | by_document.codes, return_index=True)[1]] = (
            True
        )
        return by_document.where(is_best)


def split_documents(documents: Corpus, chunking: Chunking | None) -> tuple[Corpus, Chunks]:
    """Returns the chunks' texts under the ids DOCUMENT#START-END, and where they lie."""
    if documents.images:
        raise InputError(f"{flag_of('chunk')} cuts texts, but {documents.source} holds images.")
    if chunking is None:
        return documents, Chunks.whole(documents)
    from semantic_text_splitter import TextSplitter

    n_characters = sum(map(len, documents.texts))
    refuse_past(
        MAX_CHUNKS, n_characters // (chunking.size - chunking.overlap), "chunks", f"{flag_of('chunk')}"
    )
    splitter = TextSplitter(chunking.size, overlap=chunking.overlap)
    texts = []
    places = []
    for row, (text, first) in enumerate(
        zip(documents.texts, _first_offsets(documents).tolist(), strict=True)
    ):
        for offset, chunk in splitter.chunk_indices(text):
            texts.append(chunk)
            places.append((row, first + offset, first + offset + len(chunk)))
    names = documents.ids.texts()
    rows, spans = np.split(np.array(places), [1], axis=1)
    corpus = Corpus(
        source=documents.source,
        ids=Ids([f"{names[row]}#{start}-{end}" for row, start, end in places]),
        texts=texts,
        labels=None if documents.labels is None else documents.labels[rows[:, 0]],
    )
    return corpus, Chunks(rows[:, 0], spans)


def _first_offsets(documents: Corpus) -> Ints:
    return np.zeros(len(documents), np.int64) if documents.n_stripped is None else documents.n_stripped


def unstripped_texts(documents: Corpus) -> list[str]:
    """Returns the texts as offsets count them."""
    return [
        " " * n + text for n, text in zip(_first_offsets(documents).tolist(), documents.texts, strict=True)
    ]


def spans_in_ids(ids: Sequence[str]) -> Ints | None:
    """Returns the offsets of chunks whose ids all end in #START-END, and else None."""
    matches = list(takewhile(bool, map(_SPAN.fullmatch, ids)))
    if not ids or len(matches) < len(ids):
        return None
    spans = np.array([match.groups() for match in matches if match], dtype=np.int64)
    return spans if (spans[:, 0] < spans[:, 1]).all() else None


def join_chunks(texts: Sequence[str], chunks: Chunks) -> tuple[list[str], Chunks]:
    """Returns each document's text as far as its chunks tell, and the chunks with their spans in it.

    Without spans that fit the texts, the chunks follow each other in the order given, and text that two
    neighbours share stands once.
    """
    given = chunks.spans
    if given is not None:
        # An id may hold page numbers, or offsets into a text that was trimmed afterwards.
        fits = np.abs(given[:, 1] - given[:, 0] - list(map(len, texts))).max() <= 2
        given = given if fits and given.max() <= MAX_CHUNKS + 100 * sum(map(len, texts)) else None
    pieces: list[list[str]] = [[] for _ in range(chunks.documents.max() + 1)]
    lengths = [0] * len(pieces)
    previous = [""] * len(pieces)
    spans = np.empty((len(texts), 2), np.int64)
    for row in range(len(texts)) if given is None else np.argsort(given[:, 0], kind="stable").tolist():
        text = texts[row]
        document = chunks.documents[row]
        end = lengths[document]
        if given is not None:
            start = int(given[row, 0])
        else:
            start = end - shared if (shared := _overlap(previous[document], text)) else end + bool(end)
        pieces[document].append(" " * (start - end) + text[max(0, end - start) :])
        lengths[document] = max(end, start + len(text))
        previous[document] = text
        spans[row] = start, start + len(text)
    return list(map("".join, pieces)), Chunks(chunks.documents, spans, are_spans_guessed=given is None)


def _overlap(earlier: str, later: str) -> int:
    """Returns the length of the longest end of `earlier` that `later` starts with, or 0 if it is short."""
    at = -1
    while len(later) >= _LEAST_OVERLAP and (at := earlier.find(later[:_LEAST_OVERLAP], at + 1)) >= 0:
        if later.startswith(earlier[at:]):
            return len(earlier) - at
    return 0


@dataclass(frozen=True)
class Searched:
    """The items of one index: the documents themselves, or one set of their chunks."""

    dataset: Dataset
    chunks: Chunks | None = None
    """None if the items are the documents, and no others are chunks."""
    chunking: Chunking | None = None
