"""What LlamaIndex saves: a storage folder, and a data set of questions with their corpus."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rankwise.dataset.readers.opening import read_bytes, reading
from rankwise.dataset.readers.tables import cells
from rankwise.dataset.readers.tables.columns import InputTable
from rankwise.dataset.readers.tables.frames import table_of_frame
from rankwise.errors import InputError
from rankwise.wording import listed


def is_qa_dataset(content: object) -> bool:
    """Whether it is {queries, corpus, relevant_docs}, each by id."""
    return isinstance(content, Mapping) and all(
        isinstance(content.get(key), Mapping) for key in ("queries", "relevant_docs")
    )


def question_records(content: Mapping[str, Any], source: str) -> list[dict[str, Any]]:
    """Returns a row for each question of such a data set, with its id, its text and its documents."""
    questions = content["queries"]
    relevant = content["relevant_docs"]
    if not questions:
        raise InputError(f"{source} has no `queries`.")
    if unknown := [key for key in relevant if key not in questions]:
        raise InputError(f"{source}: `relevant_docs` has {cells.quoted(unknown[0])}, which `queries` lacks.")
    return [
        {"query_id": key, "query": text, "relevant_docs": relevant.get(key) or []}
        for key, text in questions.items()
    ]


def texts_of_qa_dataset(content: Mapping[str, Any], role: str, source: str) -> InputTable:
    """Returns the ids and texts of its corpus, or of its queries."""
    part = "queries" if role == "queries" else "corpus"
    texts = content.get(part)
    if not isinstance(texts, Mapping) or not texts:
        raise InputError(f"{source} has no `{part}` with texts by id.")
    return table_of_frame(source, {"id": list(texts), "text": list(texts.values())})


def is_storage_folder(path: Path) -> bool:
    return path.is_dir() and all((path / name).is_file() for name in ("docstore.json", "index_store.json"))


def stored_vectors(folder: Path) -> InputTable:
    """Returns the nodes' ids and vectors, and their documents' ids as `ref_doc_id`."""
    with reading(folder, "LlamaIndex's storage"):
        stores = {path: _json_in(path) for path in sorted(folder.glob("*vector_store.json"))}
        filled = {path.name: store for path, store in stores.items() if store.get("embedding_dict")}
        if not filled:
            raise InputError(
                f"{folder} is LlamaIndex's storage, but its vectors are kept elsewhere. Give that store."
            )
        if len(filled) > 1:
            raise InputError(f"{folder} has the vector stores {listed(list(filled))}. Keep one in it.")
        (store,) = filled.values()
        vectors = store["embedding_dict"]
        parents = store.get("text_id_to_ref_doc_id") or {}
        columns = {
            "id": list(vectors),
            "embedding": list(vectors.values()),
            "ref_doc_id": [key if parents.get(key, "None") == "None" else parents[key] for key in vectors],
        }
    return table_of_frame(str(folder), columns)


def stored_texts(folder: Path) -> InputTable:
    """Returns the nodes' ids and texts, and their documents' ids as `ref_doc_id`."""
    with reading(folder, "LlamaIndex's storage"):
        store = _json_in(folder / "docstore.json")
        nodes = {key: node["__data__"] for key, node in store.get("docstore/data", {}).items()}
        if not nodes:
            raise InputError(f"{folder} is LlamaIndex's storage, but its texts are kept elsewhere.")
        details = store.get("docstore/metadata", {})
        columns = {
            "id": list(nodes),
            "text": [node.get("text") or "" for node in nodes.values()],
            "ref_doc_id": [details.get(key, {}).get("ref_doc_id") or key for key in nodes],
        }
    return table_of_frame(str(folder), columns)


def _json_in(path: Path) -> Any:
    data = read_bytes(path)
    # Other stores save their own format under the same name.
    if path.name.endswith("vector_store.json") and not data.lstrip().startswith(b"{"):
        raise InputError(f"{path} is not JSON. If it is a FAISS index, put faiss: before its path.")
    return json.loads(data)
