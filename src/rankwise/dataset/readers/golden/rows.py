"""Gathers the rows of a table into a golden set."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rankwise.data.collection import Corpus
from rankwise.data.ids import Ids
from rankwise.dataset.golden_set import GoldenSet, Passage
from rankwise.dataset.readers.golden.cells import (
    BadCell,
    NameSplitter,
    elements,
    grades_of_words,
    is_blank,
    is_scalar,
)
from rankwise.dataset.readers.golden.columns import DOCUMENT, END, EVIDENCE, GRADE, START, Columns, find_name
from rankwise.dataset.readers.runs.forms import HIGHEST_GRADE
from rankwise.dataset.readers.tables import cells
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.errors import InputError, Note
from rankwise.limits import MAX_FIELD_BYTES
from rankwise.wording import counted, listed

_HOP = re.compile(r"^<\d+-hop>\s*")
"""What RAGAS puts before each context of a question that needs several."""
_HIGHEST_OFFSET = 1 << 53


def golden_set_of(table: InputTable, columns: Columns) -> GoldenSet:
    """Returns the golden set in a table whose columns have these roles."""
    question_of_row, questions, notes = _questions(table, columns)
    gathered = _Judgments(table, columns)
    for row, question in enumerate(question_of_row):
        try:
            gathered.add_row(row, question)
        except BadCell as fault:
            raise InputError(f"{table.place(row)}: {fault}") from None
    if not gathered.grades and not gathered.evidence:
        lack = "grades" if gathered.ungraded else "documents or evidence"
        raise InputError(f"{table.source} has no {lack} for any of its questions. Fill them in.")
    words = [f"{word} = {grade}" for word, grade in gathered.words.items()]
    return GoldenSet(
        source=table.source,
        questions=questions,
        grades=gathered.grades,
        evidence=list(gathered.evidence),
        read_as=columns.describe(table) + (f" ({', '.join(words)})" if words else ""),
        notes=(*columns.notes, *notes, *gathered.notes(questions.texts)),
    )


def _questions(table: InputTable, columns: Columns) -> tuple[list[int], Corpus, list[Note]]:
    """Returns each row's question, the questions, and notes. A blank one is the one above."""
    written: list[str] = table.text(columns.question).tolist()
    has_ids = columns.question_id is not None
    keys: list[str] = written if columns.question_id is None else table.text(columns.question_id).tolist()
    place_of: dict[str, int] = {}
    texts: list[str] = []
    rows: list[int] = []
    faults = []
    for row, (key, text) in enumerate(zip(keys, written, strict=True)):
        if not key:
            if not rows or text not in ("", texts[rows[-1]]):
                lack = "id" if text else "text"
                raise InputError(f"{table.place(row)}: the question has no {lack}. Fill it in.")
            rows.append(rows[-1])
            continue
        rows.append(place_of.setdefault(key, len(texts)))
        if rows[-1] == len(texts):
            texts.append(text)
        elif text and texts[rows[-1]] not in ("", text):
            faults.append(f"{table.place(row)}: the id {cells.quoted(key)} comes again with another question")
        texts[rows[-1]] = texts[rows[-1]] or text
    faults += [
        f"{table.source}: the id {cells.quoted(key)} has no question"
        for key, place in place_of.items()
        if not texts[place]
    ]
    # Qrels are judged by id, whatever the texts beside them.
    if faults and not columns.is_qrels:
        raise InputError(f"{faults[0]}. Give each id one question.")
    questions = Corpus(
        source=table.source,
        ids=Ids(list(place_of) if has_ids else len(texts)),
        texts=texts,
        remarks=(f"read from {table.describe_column(columns.question)}",),
    )
    return rows, questions, [Note("doubtful_questions", f"{fault}.") for fault in faults[:1]]


class _Judgments:
    """The grades and the evidence of the rows so far."""

    def __init__(self, table: InputTable, columns: Columns) -> None:
        self._table = table
        self._columns = columns
        self._splitters = {
            j: NameSplitter(table.header[j], table.text(j).tolist() if table.is_scalar(j) else [])
            for j in columns.documents
        }
        graded = () if columns.grade is None else table.columns[columns.grade]
        self.words = grades_of_words(set(map(cells.cell_text, graded)))
        self.grades: dict[tuple[int, str], float] = {}
        self.evidence: dict[Passage, None] = {}
        self.ungraded: list[int] = []
        self._repeats: list[int] = []
        self._documents_above: dict[int, list[str]] = {}

    def add_row(self, row: int, question: int) -> None:
        columns = self._columns
        named = [each for j in columns.documents for each in self._documents(row, j)]
        quoted = [each for j in columns.evidence for each in self._quotes(row, j)]
        spans = _spans(self._elements(row, columns.start), self._elements(row, columns.end))
        documents = [each for each in named if isinstance(each, str)]
        if spans and not documents and is_blank(self._table.columns[columns.question][row]):
            documents = self._documents_above.get(question, [])  # Its cell is merged, as the question's is.
        self._documents_above = {question: documents}
        if not (named or quoted or documents or spans):
            return
        grades = [1.0] if columns.grade is None else self._grades(row, columns.grade)
        if not grades:
            self.ungraded.append(row)
            return
        texts = [each for each in quoted if isinstance(each, str)]
        passages = _passages(question, documents, texts, spans)
        if len(grades) > 1 and len(grades) != len(documents or passages):
            raise BadCell(f"{len(grades)} grades are not one for each document. Give one, or one for each.")
        for document, grade in zip(documents, _repeated(grades, len(documents)), strict=False):
            self._add_grade(row, (question, document), grade, has_passages=bool(quoted or spans))
        if len(grades) not in (1, len(passages)):
            grades = [max(grades)]
        for passage, grade in zip(passages, _repeated(grades, len(passages)), strict=True):
            if grade > 0:
                self.evidence[passage] = None
        for each in (*named, *quoted):
            if isinstance(each, Mapping):
                self._add_object(row, question, each, documents, max(grades), each in quoted)

    def _add_object(
        self,
        row: int,
        question: int,
        fields: Mapping[Any, Any],
        documents: Sequence[str],
        grade: float,
        is_evidence: bool,
    ) -> None:
        """Adds {"file": …, "start": …, "end": …, "text": …}, or else {document: grade}."""

        def field(candidates: Sequence[str]) -> list[Any]:
            place = find_name(list(map(str, fields)), candidates)
            return [] if place is None else elements(list(fields.values())[place])

        own = list(map(cells.cell_text, field((*DOCUMENT, *(() if is_evidence else ("id",))))))
        if not own and not is_evidence:
            for name, value in fields.items():
                self._add_grade(row, (question, cells.cell_text(name)), self._grade(value), False)
            return
        span = field(["span"])
        spans = _spans(span[:1] or field(START), span[1:] or field(END))
        texts = field((*EVIDENCE, "text", "content", "pagecontent") if is_evidence else EVIDENCE)
        if is_evidence and not (texts or spans):
            raise BadCell(f"the evidence has the fields {listed(list(fields))}. It needs `text`.")
        grade = next(map(self._grade, field(GRADE)), grade)
        for name in own:
            self._add_grade(row, (question, name), grade, has_passages=bool(texts or spans))
        if grade > 0:
            passages = _passages(question, own or documents, list(map(cells.cell_text, texts)), spans)
            self.evidence |= dict.fromkeys(passages)

    def _add_grade(self, row: int, pair: tuple[int, str], grade: float, has_passages: bool) -> None:
        if len(pair[1]) > MAX_FIELD_BYTES:
            raise BadCell("a document's name is as long as a text. Name a column of passages `evidence`.")
        earlier = self.grades.get(pair)
        if earlier is not None and not has_passages:
            if earlier != grade:
                raise BadCell(
                    f"the question has the document {pair[1]} again, with the grade {grade:g} after "
                    f"{earlier:g}. Keep one."
                )
            self._repeats.append(row)
        # A document is as relevant as its best passage.
        self.grades[pair] = grade if earlier is None else max(grade, earlier)

    def _elements(self, row: int, column: int | None) -> list[Any]:
        if column is None:
            return []
        try:
            return elements(self._table.columns[column][row])
        except BadCell as fault:
            raise InputError(f"{self._table.place(row, column)} {fault}") from None

    def _documents(self, row: int, column: int) -> list[Any]:
        cell = self._table.columns[column][row]
        text = cells.cell_text(cell) if is_scalar(cell) else None
        if self._columns.is_qrels:
            return [text] if text else []
        listed_names = self._elements(row, column)
        if text and listed_names == [cell]:
            return [] if text.lower() in ("n/a", "#n/a", "-") else self._splitters[column].split(text)
        return _texts_and_objects(listed_names)

    def _quotes(self, row: int, column: int) -> list[Any]:
        quotes = _texts_and_objects(self._elements(row, column))
        return list(filter(None, (_HOP.sub("", one) if isinstance(one, str) else one for one in quotes)))

    def _grades(self, row: int, column: int) -> list[float]:
        values = self._elements(row, column)
        if len(values) == 1 and isinstance(values[0], str) and not cells.is_number(values[0]):
            values = [] if cells.is_missing(values[0]) else re.split(r"[;|,\n]", values[0])
        return list(map(self._grade, values))

    def _grade(self, value: object) -> float:
        text = cells.cell_text(value)
        if not cells.is_number(text):
            words = self.words if text in self.words else grades_of_words({text, *self.words})
            if text not in words:
                raise BadCell(
                    f"{cells.quoted(text)} is no grade. Write a number, or yes, no, relevant, not relevant, "
                    "partially relevant or highly relevant. If the column holds no grades, rename it."
                )
            return float(words[text])
        if abs(grade := cells.number(text)) > HIGHEST_GRADE:
            raise BadCell(f"the grade is past the limit of {HIGHEST_GRADE:g}.")
        return grade

    def notes(self, questions: Sequence[str]) -> Iterator[Note]:
        table = self._table
        if self._repeats:
            yield Note(
                "repeated_judgments",
                f"{table.place(self._repeats[0])} repeats a judgment with the same grade, so it counts once. "
                f"The qrels have {counted(len(self._repeats), 'such repeat')}.",
            )
        if self.ungraded:
            yield Note(
                "ungraded_rows",
                f"{counted(len(self.ungraded), 'row has', 'rows have')} no grade, and so no judgment, such "
                f"as {table.place(self.ungraded[0])}.",
            )
        if doubtful := [name for splitter in self._splitters.values() for name in splitter.doubtful]:
            yield Note(
                "guessed_layout",
                f"{table.source}: {cells.quoted(doubtful[0])} was read as one document's name. If it is "
                'several, write them as ["a", "b"], or one a row.',
            )
        judged = {question for question, _ in self.grades} | {each.question for each in self.evidence}
        if bare := [text for question, text in enumerate(questions) if question not in judged]:
            yield Note(
                "nothing_to_find",
                f"{counted(len(bare), 'question has', 'questions have')} no document or evidence in "
                f"{table.source}, such as {cells.quoted(bare[0])}.",
            )


def _repeated(values: Sequence[Any], count: int) -> Sequence[Any]:
    return list(values) * count if len(values) == 1 else values


def _texts_and_objects(values: Sequence[Any]) -> list[Any]:
    if not all(is_scalar(value) or isinstance(value, Mapping) for value in values):
        raise BadCell("a list holds another list. Give one list of texts.")
    return list(filter(None, (cells.cell_text(value) if is_scalar(value) else value for value in values)))


def _spans(starts: Sequence[Any], ends: Sequence[Any]) -> list[tuple[int, int]]:
    starts, ends = (
        [text for value in values for text in re.split(r" *[;|\n] *|, +", cells.cell_text(value))]
        for values in (starts, ends)
    )
    if all(map(cells.is_missing, (*starts, *ends))):
        return []
    if len(starts) != len(ends):
        raise BadCell("each start needs an end. Fill in both, or neither.")
    spans = list(zip(map(_offset, starts), map(_offset, ends), strict=True))
    for start, end in spans:
        if end <= start:
            raise BadCell(
                f"the end {end} is not after the start {start}. The end is excluded, as in a slice."
            )
    return spans


def _offset(text: str) -> int:
    # Three zeros after the mark could as well be thousands.
    is_number = cells.is_number(text) and text[0].isdigit() and not re.fullmatch(r"\d+[.,]000", text)
    if not (is_number and 0 <= (offset := cells.number(text)) <= _HIGHEST_OFFSET and offset.is_integer()):
        raise BadCell(f"{cells.quoted(text)} is no offset. Write a whole number of characters, from 0.")
    return int(offset)


def _passages(
    question: int, documents: Sequence[str], texts: Sequence[str], spans: Sequence[tuple[int, int]]
) -> list[Passage]:
    if not spans or (texts and len(documents) not in (1, len(spans))):
        document = documents[0] if len(documents) == 1 else None
        return [Passage(question, document, text=text) for text in texts]
    if len(documents) not in (1, len(spans)):
        raise BadCell("offsets need the one document that they count in. Name it.")
    if len(texts) not in (0, len(spans)):
        raise BadCell("the passages and the offsets differ in number. Give one passage a row.")
    parts = zip(_repeated(documents, len(spans)), spans, texts or [""] * len(spans), strict=True)
    return [Passage(question, document, start, end, text or None) for document, (start, end), text in parts]
