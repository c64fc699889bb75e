"""What the names of columns and arrays say about what they hold."""

import re
from collections.abc import Sequence

ID_NAMES = ("id", "ids", "doc_id", "docid", "docno", "item_id", "query_id", "qid", "pid", "uid", "uuid")
_CLASS_NAMES = ("label", "labels", "class", "classes", "target", "category")
LABEL_NAMES = (*_CLASS_NAMES, "class_id", "label_id", "category_id")
LABEL_KEYS = (*LABEL_NAMES, "y")
VECTOR_NAMES = ("embedding", "embeddings", "vector", "vectors", "features")
TEXT_NAMES = ("text", "contents", "content", "body", "passage", "query", "question", "sentence", "caption")
_ITEM_TEXT_NAMES = (
    *(name for name in TEXT_NAMES if name not in ("query", "question")),
    *("document", "page_content", "abstract", "description", "question", "query"),
)
_QUERY_ID = re.compile(r"(query|question|topic|q)_?id")
_VECTOR_WORDS = {*VECTOR_NAMES, "emb", "embs", "embed", "embeds", "vec", "vecs", "feats"}
_KEY_NAMES = ("key", "name", "file", "filename", "file_name", "path", "image", "item", "sku", "stimulus")
_INDEX = re.compile(r"|unnamed_\d+|index_level_\d+|level_0|index|idx|row_number")
_KNOWN = {*ID_NAMES, *LABEL_NAMES, *VECTOR_NAMES, *TEXT_NAMES, *_KEY_NAMES, "cluster"}


def plain(name: str) -> str:
    """The name in snake case: "Doc ID", "doc-id" and "docId" all give "doc_id"."""
    return re.sub(r"[\s_.:-]+", "_", re.sub(r"(?<=[a-z])(?=I[dD]\b)", "_", name)).strip("_").casefold()


def is_index(name: str) -> bool:
    """Whether it is a name that a data frame's index gets when it is saved."""
    return bool(_INDEX.fullmatch(plain(name)))


def is_id(name: str) -> bool:
    word = plain(name)
    return word not in LABEL_NAMES and (word in ID_NAMES or word in _KEY_NAMES or word.endswith("_id"))


def is_surely_id(name: str) -> bool:
    """Whether it can only mean ids, as `doc_id` does and `name` does not."""
    return is_id(name) and plain(name) not in _KEY_NAMES


def text_names(role: str) -> tuple[str, ...]:
    """The names of a column with the texts of "items" or "queries", the most likely first."""
    return ("query", "question", *_ITEM_TEXT_NAMES) if role == "queries" else _ITEM_TEXT_NAMES


def is_text(name: str) -> bool:
    return plain(name) in ("title", *_ITEM_TEXT_NAMES)


def is_vector(name: str) -> bool:
    """Whether it ends in a word for vectors, as `title_emb` and `_source.embedding` do."""
    return plain(name).rpartition("_")[2] in _VECTOR_WORDS and not plain(name).startswith(("n_", "num_"))


def mentions_vectors(name: str) -> bool:
    """Whether it has such a word anywhere, as `embedding_ada` and `embedding_model` do."""
    return not _VECTOR_WORDS.isdisjoint(plain(name).split("_"))


def is_known(name: str) -> bool:
    """Whether a cell is more likely the name of a column than a value."""
    return plain(name) in _KNOWN or is_id(name)


def id_candidates(names: Sequence[str], role: str = "items") -> list[int]:
    """The positions of the names that suggest ids, the most certain for "items" or "queries" first."""

    def rank(position: int) -> tuple[bool, bool, bool]:
        word = plain(names[position])
        is_for_others = bool(_QUERY_ID.fullmatch(word)) != (role == "queries")
        return word not in ID_NAMES[:2], word in _KEY_NAMES, is_for_others

    return sorted((position for position, name in enumerate(names) if is_id(name)), key=rank)
