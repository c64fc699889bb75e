"""Which columns of a table hold the questions, the documents, the evidence and the grades."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from rankwise.dataset.readers.golden.cells import is_grade_word
from rankwise.dataset.readers.runs.forms import QRELS, pair_columns
from rankwise.dataset.readers.tables import cells, names
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.errors import InputError, Note
from rankwise.wording import listed


def _key(name: str) -> str:
    """Returns the name without case, separators and plural: "Relevant Docs" gives "relevantdoc"."""
    return names.plain(name).replace("_", "").replace("(s)", "").removesuffix("s")


def _keys(*words: str, qualified: bool = False) -> tuple[str, ...]:
    starts = ("relevant", "expected", "gold", "golden", "reference", "groundtruth", "correct", "positive")
    prefixes = (*starts, "supporting", "target", "", "source") if qualified else ("",)
    return tuple(_key(prefix + word) for prefix in prefixes for word in words)


_QUESTION = _keys(
    *("question", "query", "queries", "query_text", "question_text", "user_input", "user_query"),
    *("user_question", "search_query", "search_term", "input"),
)
_QUESTION_ID = _keys("query_id", "q_id", "topic_id", "question_id")
DOCUMENT = (
    *_keys(
        *("doc_id", "corpus_id", "document_id", "item_id", "doc_no", "p_id", "passage_id", "chunk_id"),
        *("context_id", "node_id", "product_id", "doc", "document", "item", "doc_name", "document_name"),
        *("file", "file_name", "file_path", "path", "source", "url"),
        qualified=True,
    ),
    *_keys("relevant_id", "expected_id", "gold_id", "positive_id", "ground_truth_id", "source_id"),
)
EVIDENCE = _keys(
    *("evidence", "evidence_text", "excerpt", "quote", "snippet", "context", "passage", "passage_text"),
    qualified=True,
)
START = _keys("start", "start_index", "start_char", "char_start", "start_offset", "start_char_idx", "begin")
END = _keys("end", "end_index", "end_char", "char_end", "end_offset", "end_char_idx", "stop")
GRADE = _keys(
    *QRELS.value_names,
    *("final_rating", "rating", "relevant", "is_relevant", "judgment", "judgement", "relevancy"),
    *("relevance_score", "relevance_grade", "relevance_label", "final_grade", "final_label"),
)
_PLACES = {*_keys("page", "page_number", "page_no", "line", "section", "chapter", "year"), *START, *END}
_ROWS_TO_LOOK_AT = 2000
_WITHOUT_SPACES = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]{2}")
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese."""


@dataclass(frozen=True, kw_only=True)
class Columns:
    question: int
    question_id: int | None
    documents: Sequence[int]
    evidence: Sequence[int] = ()
    start: int | None = None
    end: int | None = None
    grade: int | None = None
    is_qrels: bool = False
    """Whether the table would be qrels without its questions, so that a cell is one document's id."""
    notes: tuple[Note, ...] = ()

    def describe(self, table: InputTable) -> str:
        roles: dict[str, Sequence[int | None]] = {
            "questions": [self.question],
            "their ids": [self.question_id],
            "documents": self.documents,
            "evidence": [*self.evidence, self.start, self.end],
            "grades": [self.grade],
        }
        described = {
            role: [table.describe_column(j) for j in columns if j is not None]
            for role, columns in roles.items()
        }
        return ", ".join(f"{role} from {listed(columns)}" for role, columns in described.items() if columns)


def is_question(name: str) -> bool:
    return _key(name) in _QUESTION


def find_name(header: Sequence[str], candidates: Sequence[str]) -> int | None:
    """Returns the position of the first candidate that is among the names, or None."""
    keys = list(map(_key, header))
    return next((keys.index(key) for key in candidates if key in keys), None)


def names_a_target(header: Sequence[str]) -> bool:
    """Whether one of the names is that of documents or evidence."""
    return bool(_numbered(header, (*DOCUMENT, *EVIDENCE)))


def with_header(table: InputTable) -> InputTable:
    """Returns the table under the row that names its columns, where that was taken for data."""
    if any(map(is_question, table.header)) and names_a_target(table.header):
        return table
    return table.under_names(lambda row: any(map(is_question, row)) and names_a_target(row))


def find_columns(table: InputTable) -> Columns | None:
    """Returns the columns' roles, or None if the table has no questions' texts."""
    header = table.header
    as_qrels = _columns_as_qrels(table)
    question_id = find_name(header, _QUESTION_ID)
    question = _question_column(table, has_ids=question_id is not None, may_be_ids=as_qrels is not None)
    if question is None:
        return None
    documents = _numbered(header, DOCUMENT)
    evidence = _numbered(header, EVIDENCE) or _columns_of_spans(table)
    grade = find_name(header, GRADE)
    is_qrels = False
    if as_qrels:
        query, item, value = as_qrels
        if question_id is None and query != question and _are_paired(table, query, question):
            question_id = query
        if item in evidence and not _has_words(_sample(table, item)):
            evidence = []
            documents = [item]
        has_grades = _key(header[value]) not in _PLACES
        holds_lists = item in documents and (len(documents) > 1 or header[item].lower().endswith("s"))
        is_qrels = query == question_id and has_grades and item not in evidence and not holds_lists
        if is_qrels:
            documents = [item]
            # Beside an id and a grade, a passage is the text that was judged.
            evidence = [j for j in evidence if not _key(header[j]).startswith(("passage", "context"))]
        if is_qrels or (grade is None and has_grades):
            grade = value
    if not documents and not evidence:
        if as_qrels:
            return None
        raise InputError(
            f"{table.source} has questions, but not what they should find: its columns are "
            f"{listed(header, 12)}. Add `document` with files' names or ids, or `evidence` with passages "
            "quoted from them."
        )
    start, end = find_name(header, START), find_name(header, END)
    if (start is None) != (end is None) and not evidence and not is_qrels:
        raise InputError(f"{table.source} has only one of the columns `start` and `end`. Add the other.")
    has_offsets = start is not None and end is not None
    notes = [] if grade is not None else list(_unused_grades(table, {question, *documents, start, end}))
    if question_id is None:
        question_id = _general_id_column(table, question, notes)
    return Columns(
        question=question,
        question_id=question_id,
        documents=documents,
        evidence=evidence,
        start=start if has_offsets else None,
        end=end if has_offsets else None,
        grade=grade,
        is_qrels=is_qrels,
        notes=tuple(notes),
    )


def _columns_as_qrels(table: InputTable) -> tuple[int, int, int] | None:
    """Returns the columns of queries, items and grades, if the table can be read as plain qrels."""
    with suppress(InputError):
        query, item, value = pair_columns(table, QRELS)
        if table.is_scalar(query) and table.is_scalar(item) and table.is_numeric(value):
            return query, item, value
    return None


def _sample(table: InputTable, column: int) -> set[str]:
    return set(map(cells.cell_text, table.columns[column][:_ROWS_TO_LOOK_AT])) - {""}


def _has_words(texts: set[str]) -> bool:
    """Whether a tenth of the texts have several words. Logs of searches are full of single words."""
    return (
        10 * sum(len(text.split()) > 1 or bool(_WITHOUT_SPACES.search(text)) for text in texts)
        >= len(texts)
        > 0
    )


def _question_column(table: InputTable, has_ids: bool, may_be_ids: bool) -> int | None:
    named = [j for j, name in enumerate(table.header) if is_question(name) and table.is_scalar(j)]
    named.sort(key=lambda j: _QUESTION.index(_key(table.header[j])))
    for j in named:
        texts = _sample(table, j)
        stems = {re.sub(r"\d+", "0", text) for text in texts}
        are_numbered = len(stems) == 1 and stems.pop().endswith("0")  # As "topic 7" is.
        if _has_words(texts) and not (are_numbered and may_be_ids and not has_ids):
            return j
    for j in named:
        texts = _sample(table, j)
        could_be_ids = may_be_ids and not has_ids and _key(table.header[j]) in ("query", "question")
        if not could_be_ids and 2 * sum(text.rstrip("?").isalpha() for text in texts) > len(texts):
            return j
    # Qrels quote no passages, so beside those even part numbers are questions.
    return (
        named[0] if named and not may_be_ids and not has_ids and _numbered(table.header, EVIDENCE) else None
    )


def _numbered(header: Sequence[str], candidates: Sequence[str]) -> list[int]:
    """Returns the columns with the first of the names, which may be numbered as `doc1` and `doc2` are."""
    stems = [name.rstrip("0123456789") for name in header]
    first = find_name(stems, candidates)
    return [] if first is None else [j for j, stem in enumerate(stems) if _key(stem) == _key(stems[first])]


def _columns_of_spans(table: InputTable) -> list[int]:
    """Returns `references` if its cells are lists of objects. As text it more often holds an answer."""
    column = table.find("references", "spans")
    holds_objects = column is not None and any(text.startswith("[{") for text in _sample(table, column))
    return [column] if column is not None and holds_objects else []


def _are_paired(table: InputTable, first: int, second: int) -> bool:
    """Whether each value of the first column comes with one value of the second."""
    pairs = set(zip(table.text(first).tolist(), table.text(second).tolist(), strict=True))
    return len(pairs) == len(dict(pairs))


def _general_id_column(table: InputTable, question: int, notes: list[Note]) -> int | None:
    """Returns the column `id`, unless it numbers the rows of questions that take several."""
    column = table.find("id", "_id", "uid", "uuid")
    if column is None or not table.is_scalar(column) or not (ids := set(table.text(column).tolist()) - {""}):
        return None
    # A few questions may be asked twice by chance.
    if len(ids) < table.n_rows or len(set(table.text(question).tolist()) - {""}) > 0.9 * table.n_rows:
        return column
    message = (
        f"{table.source}: `{table.header[column]}` differs among the rows of one question, so it was left "
        "out. If it holds the questions' ids, name it `query_id`."
    )
    notes.append(Note("guessed_layout", message))
    return None


def _unused_grades(table: InputTable, taken: set[int | None]) -> Iterator[Note]:
    for j, name in enumerate(table.header):
        if j in taken or table.is_key(j) or _key(name) in _PLACES:
            continue
        texts = _sample(table, j)
        if len(texts) > 1 and all(is_grade_word(text) or text in tuple("012345") for text in texts):
            yield Note(
                "guessed_layout",
                f"{table.source}: every row counts as relevant. If `{name}` holds grades, name it `grade`.",
            )
