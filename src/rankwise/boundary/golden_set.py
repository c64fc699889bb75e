"""Matches a golden set's questions, documents and evidence to a dataset."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property, lru_cache
from textwrap import shorten

import numpy as np

from rankwise.boundary.text_search import all_texts
from rankwise.compute.lists import offsets_of
from rankwise.data.arrays import Ints
from rankwise.data.collection import Corpus
from rankwise.data.ids import Ids
from rankwise.data.pairs import IdColumn, ScoredPairs
from rankwise.dataset.chunks import unstripped_texts
from rankwise.dataset.dataset import Dataset
from rankwise.dataset.golden_set import GoldenSet, Passage
from rankwise.errors import InputError, Note
from rankwise.experiment.relevance.evidence import Span
from rankwise.wording import as_option, counted, listed

# A word that a PDF breaks at its hyphen comes back without it.
_HYPHENS = "-‐‑–—"
_PLAIN_MARKS = str.maketrans("‘’‚“”„", "'''\"\"\"", _HYPHENS)


def match_golden_set(golden: GoldenSet, dataset: Dataset) -> tuple[ScoredPairs, dict[str, list[list[Span]]]]:
    """Returns the judgments of documents, and by query id the occurrences of each passage that was found."""
    query_ids = _query_ids(golden, dataset)
    names = {name for _, name in golden.grades} | {each.document for each in golden.evidence if each.document}
    documents = _document_ids(golden.source, names, dataset.item_ids)
    grades = {(question, documents[name]): grade for (question, name), grade in golden.grades.items()}
    codes = dict(zip(documents, dataset.item_ids.codes(list(documents.values())).tolist(), strict=True))
    finder = _PassageFinder(dataset)
    evidence: dict[str, list[list[Span]]] = {}
    lost = []
    for passage in golden.evidence:
        if spans := finder.occurrences(passage, codes[passage.document] if passage.document else None):
            evidence.setdefault(query_ids[passage.question], []).append(spans)
        else:
            lost.append(passage)
        holders = dataset.item_ids.texts(np.unique([span[0] for span in spans]).astype(np.int64))
        for document in [documents[passage.document]] if passage.document else holders:
            grades.setdefault((passage.question, document), 1)
    if not grades:
        raise InputError(
            f"None of the evidence in {golden.source} is in the documents' texts. Give the documents that "
            "it was taken from as DATA."
        )
    # Copies of a question, or two names of a document, must not give a pair twice.
    by_id = {(query_ids[question], document): grade for (question, document), grade in grades.items()}
    places = {name: place for place, name in enumerate(dict.fromkeys(query for query, _ in by_id))}
    qrels = ScoredPairs(
        source=golden.source,
        query_keys=IdColumn.of_texts(list(places)),
        queries=np.array([places[query] for query, _ in by_id]),
        items=IdColumn.of_texts([document for _, document in by_id]),
        values=np.array(list(by_id.values()), np.float64),
        notes=(*golden.notes, *_lost_evidence(golden, lost, query_ids, evidence), *finder.notes()),
        read_as=golden.read_as,
    )
    return qrels, evidence


def _query_ids(golden: GoldenSet, dataset: Dataset) -> list[str]:
    """Returns each question's id among the queries: by its text where both have texts, and else as it is."""
    questions = golden.questions
    own = questions.ids.texts()
    if (source := dataset.texts.query_texts) is not None:
        texts = all_texts(source, dataset.query_ids, "queries", [])
        if list(texts) == list(questions.texts):
            return dataset.query_ids.texts()
        by_text = dict(zip(map(_squeezed, texts), dataset.query_ids.texts(), strict=True))
        matches = [by_text.get(_squeezed(text)) for text in questions.texts]
        if questions.ids.are_row_numbers:
            return [match or text for match, text in zip(matches, questions.texts, strict=True)]
        return [match or name for match, name in zip(matches, own, strict=True)]
    if not set(questions.texts).isdisjoint(dataset.query_ids.texts()):  # The questions serve as ids.
        return list(questions.texts)
    if questions.ids.are_row_numbers and dataset.has_collection:
        if len(questions) != dataset.n_queries:
            raise InputError(
                f"{golden.source} has {counted(len(questions), 'question')} without ids, but there are "
                f"{counted(dataset.n_queries, 'query', 'queries')}. Give one query for each question in "
                f"their order, or their texts with {as_option('query_texts')}."
            )
        return dataset.query_ids.texts()
    if questions.ids.are_row_numbers and not set(dataset.query_ids.texts()) <= set(own):
        raise InputError(
            f"{golden.source} has no ids for its questions, so they count from 0, but the runs have queries "
            f"such as {listed(sorted(set(dataset.query_ids.texts()) - set(own)), 3)}. Add a column `id`."
        )
    return own


def _document_ids(source: str, names: Set[str], ids: Ids) -> dict[str, str]:
    """Returns the id that each name stands for: itself, or the one file with that path, name or stem."""
    known = set(all_ids := ids.texts())
    if names <= known:
        return {name: name for name in names}
    by_path: dict[str, list[str]] = {}
    by_ending: dict[str, list[str]] = {}
    by_stem: dict[str, list[str]] = {}
    for name in all_ids:
        endings = _endings(name)
        by_path.setdefault(endings[0], []).append(name)
        for ending in endings:
            by_ending.setdefault(ending, []).append(name)
            by_stem.setdefault(posixpath.splitext(ending)[0], []).append(name)

    def resolve(name: str) -> str:
        whole, *shorter = _endings(name)
        # The name may be a longer path than the id, as from another folder or machine.
        tries = (by_path.get(whole), by_ending.get(whole), by_stem.get(whole), *map(by_path.get, shorter))
        matches = next(filter(None, tries), [name])
        if len(matches) > 1:
            raise InputError(
                f"{source} names the document {name!r}, which could be {listed(matches, 3)}. Give more of "
                "its path."
            )
        return matches[0]

    return {name: name if name in known else resolve(name) for name in sorted(names)}


def _endings(path: str) -> list[str]:
    """Returns "a/b.md" and "b.md" for "A\\b.md"."""
    parts = [
        part
        for part in re.split(r"[/\\]", unicodedata.normalize("NFC", path).casefold())
        if part not in ("", ".")
    ]
    return ["/".join(parts[first:]) for first in range(len(parts))] or [path]


def _squeezed(text: str) -> str:
    """Returns the text without white space and hyphens, and with plain quotes, which typing often changes."""
    return "".join(text.split()).translate(_PLAIN_MARKS)


class _PassageFinder:
    """Finds evidence by its offsets or, with white space and hyphens ignored, by its text."""

    def __init__(self, dataset: Dataset) -> None:
        self._corpus = dataset.texts.texts if isinstance(dataset.texts.texts, Corpus) else None
        self._offsets_fit = not (dataset.has_pieced_texts or (self._corpus and self._corpus.is_joined))
        self._n_misplaced = 0

    @cached_property
    def _texts(self) -> list[str]:
        return unstripped_texts(self._corpus) if self._corpus else []

    @cached_property
    def _squeezed(self) -> tuple[str, Ints]:
        """All texts end to end without white space, a line each, and where each line starts."""
        texts = list(map(_squeezed, self._texts))
        return "\n".join(texts), offsets_of(np.array([len(text) + 1 for text in texts]))

    def occurrences(self, passage: Passage, document: int | None) -> list[Span]:
        """Returns where the passage stands. `document` is its document's code: -1 if unknown, or None."""
        if document == -1 or (self._corpus and (document or 0) >= len(self._corpus)):
            return []
        if (
            document is not None
            and passage.start is not None
            and passage.end is not None
            and self._offsets_fit
        ):
            if self._corpus is None:
                return [(document, passage.start, passage.end)]
            there = _squeezed(self._texts[document][passage.start : passage.end])
            is_inside = passage.end <= len(self._texts[document]) + 2  # White space at the end was stripped.
            if there and (there == _squeezed(passage.text) if passage.text else is_inside):
                return [(document, passage.start, min(passage.end, len(self._texts[document])))]
            self._n_misplaced += bool(passage.text)
        return self._by_text(_squeezed(passage.text or ""), document) if self._corpus else []

    def _by_text(self, wanted: str, document: int | None) -> list[Span]:
        text, starts = self._squeezed
        at, stop = (0, len(text)) if document is None else starts[document : document + 2].tolist()
        spans = []
        while wanted and (at := text.find(wanted, at, stop)) >= 0:
            holder = int(np.searchsorted(starts, at, side="right")) - 1
            offsets = _kept_offsets(self._texts[holder])
            first = at - int(starts[holder])
            spans.append((holder, int(offsets[first]), int(offsets[first + len(wanted) - 1]) + 1))
            at += len(wanted)
        return spans

    def notes(self) -> Iterator[Note]:
        if self._n_misplaced:
            yield Note(
                "misplaced_evidence",
                f"{counted(self._n_misplaced, 'passage is', 'passages are')} not at the offsets given, and "
                "so looked for by text.",
            )


@lru_cache(maxsize=8)
def _kept_offsets(text: str) -> Ints:
    """Returns the offset of each character that `_squeezed` keeps."""
    spaced = text.translate(dict.fromkeys(map(ord, _HYPHENS), " "))
    return np.flatnonzero(~np.fromiter(map(str.isspace, spaced), bool, len(text)))


def _lost_evidence(
    golden: GoldenSet, lost: Sequence[Passage], query_ids: Sequence[str], evidence: Mapping[str, object]
) -> Iterator[Note]:
    if lost:
        without = {each.question for each in lost if query_ids[each.question] not in evidence}
        example = shorten(lost[0].text or f"{lost[0].document} at {lost[0].start}", 60, placeholder="…")
        effect = f" {counted(len(without), 'question has', 'questions have')} no other." if without else ""
        yield Note(
            "evidence_not_found",
            f"{len(lost):,} of the {len(golden.evidence):,} passages of evidence are not in the documents' "
            f"texts, and do not count, such as {example!r}.{effect}",
        )
