"""What LangChain and LlamaIndex save, cut down to the fields that are read."""

import json
from types import SimpleNamespace

import pytest

from rankwise.data.ids import Ids
from rankwise.dataset.readers.collections import read_collection
from rankwise.dataset.readers.texts.by_id import read_texts
from rankwise.dataset.readers.texts.corpora import read_corpus
from rankwise.errors import InputError

TEXTS = ["Cats purr.", "Dogs bark."]


def test_langchain_documents(saved_as):
    metadata = {"source": "a.txt", "doc_id": "a"}
    records = [{"id": None, "metadata": metadata, "page_content": text, "type": "Document"} for text in TEXTS]
    for source in (
        saved_as("a.jsonl", "\n".join(map(json.dumps, records))),
        saved_as("a.json", [{"lc": 1, "id": ["langchain", "Document"], "kwargs": one} for one in records]),
        [SimpleNamespace(**one) for one in records],
    ):
        corpus = read_corpus(source, labels="metadata.source")
        assert (corpus.ids.texts(), corpus.texts) == (["0", "1"], TEXTS)
        assert corpus.labels.tolist() == ["a.txt", "a.txt"]


def test_llama_index_storage(saved_as):
    nodes = {key: {"__data__": {"text": text}} for key, text in zip("nm", TEXTS, strict=True)}
    folder = saved_as("docstore.json", {"docstore/data": nodes}).parent
    saved_as("index_store.json", {})
    saved_as("image__vector_store.json", {"embedding_dict": {}})
    with pytest.raises(InputError, match="kept elsewhere"):
        read_collection(folder)
    store = {
        "embedding_dict": {"m": [1.0, 2.0], "n": [3.0, 4.0]},
        "text_id_to_ref_doc_id": {"m": "d", "n": "None"},
    }
    saved_as("default__vector_store.json", store)
    collection = read_collection(folder, labels="ref_doc_id")
    assert (collection.ids.texts(), collection.labels.tolist()) == (["m", "n"], ["d", "n"])
    assert collection.rows.read(0, 2).tolist() == [[1, 2], [3, 4]]
    assert read_corpus(folder).texts == TEXTS
    assert read_texts(folder, Ids(["m", "n"]), ["m"]) == {"m": "Dogs bark."}
