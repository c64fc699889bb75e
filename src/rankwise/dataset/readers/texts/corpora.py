"""Reads the texts or the images that a model is to embed, or BM25 to index."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.data.arrays import TEXT, Array
from rankwise.data.collection import Corpus
from rankwise.data.ids import Ids
from rankwise.data.pixels import for_screen
from rankwise.dataset.readers.collections import holds_images
from rankwise.dataset.readers.labels import aligned_ids_and_labels, with_ids_and_labels
from rankwise.dataset.readers.llama_index import is_storage_folder
from rankwise.dataset.readers.opening import (
    COLUMNAR_FILES,
    files_by_name,
    format_of,
    is_path,
    split_key,
    suffix_of,
)
from rankwise.dataset.readers.read_options import NO_IDS, ReadOptions
from rankwise.dataset.readers.shards import list_shards
from rankwise.dataset.readers.tables import cells
from rankwise.dataset.readers.texts.columns import corpus_of_table
from rankwise.dataset.readers.texts.documents import (
    DOCUMENT_SUFFIXES,
    PLAIN_SUFFIXES,
    left_out,
    read_documents,
    without_by_products,
)
from rankwise.dataset.readers.texts.tables import HoldsVectors, table_of_texts
from rankwise.engines.snapshot import is_store
from rankwise.errors import InputError, Note
from rankwise.wording import ON_COMMAND_LINE, as_option, counted, listed


@dataclass(frozen=True)
class BeirFolder:
    corpus: Path
    queries: Path | None
    qrels: Path | None


def beir_folder(source: object) -> BeirFolder | None:
    """The files of a folder in BEIR's layout, with the judgments for testing; or None."""
    if not (is_path(source) and os.path.isdir(source)):  # noqa: PTH112
        return None
    folder = Path(source)
    corpus, queries = (min(folder.glob(f"{stem}.jsonl*"), default=None) for stem in ("corpus", "queries"))
    splits = {path.stem: path for path in sorted(folder.glob("qrels/*.tsv"))}
    qrels = splits.get("test") or splits.get("dev") or next(iter(splits.values()), None)
    return BeirFolder(corpus, queries, qrels if queries else None) if corpus else None


def one_source(given: Any, role: str) -> Any:
    """The only path in a list of paths. Anything else, such as a list of texts, comes back as it is."""
    if not (isinstance(given, list | tuple) and given and all(map(_is_meant_as_path, given))):
        return given
    if len(given) > 1:
        raise InputError(
            f"With texts or images, give the {role} as one file or folder, not {len(given)}. "
            f"To compare models on them, repeat {as_option('model')}."
        )
    return given[0]


def is_list_of_texts(given: object) -> bool:
    """Whether it is a list of sentences, which could not be a list of files."""
    if not (isinstance(given, list | tuple) and all(isinstance(one, str) for one in given)):
        return False
    return any(" " in one and os.sep not in one for one in given) and not any(map(_is_meant_as_path, given))


def _is_meant_as_path(value: object) -> bool:
    if not isinstance(value, str) or ON_COMMAND_LINE.is_set():
        return is_path(value)
    looks_like_file = " " not in value and suffix_of(Path(value)) in (".jsonl", ".csv", ".tsv", ".txt")
    return looks_like_file or (os.path.exists(value) and (os.sep in value or "." in value))  # noqa: PTH110


def read_corpus(
    source: Any,
    *,
    role: str = "items",
    column: str | None = None,
    id_column: str | None = None,
    ids: Any = None,
    labels: Any = None,
    threads: int | None = None,
    may_hold_vectors: bool = True,
) -> Corpus:
    """The texts in a file, a folder, a table, a sequence or a dict by id; or the images in a folder.

    Raises `HoldsVectors` for arrays, and for a table that has vectors too unless it `may_hold_vectors`.
    """
    if is_store(source):
        raise HoldsVectors("a store holds vectors")
    ids, labels, label_column = aligned_ids_and_labels(source, ids, labels)
    options = ReadOptions(role, column, id_column, label_column, ids is not None, labels is not None)
    if beir := beir_folder(source):
        source = beir.queries or beir.corpus if role == "queries" else beir.corpus
    path = split_key(source)[0] if is_path(source) else None
    is_storage = path is not None and is_storage_folder(path)
    if is_storage and not may_hold_vectors:
        raise HoldsVectors(f"{path} holds vectors")
    if path is not None and path.is_dir() and not is_storage:
        corpus = _read_folder(path, options, threads, may_hold_vectors)
    else:
        corpus = corpus_of_table(table_of_texts(source, options), options, may_hold_vectors)
    corpus = with_ids_and_labels(corpus, ids, labels, role)
    are_named = any(note.code in ("empty_texts", "unreadable_documents") for note in corpus.notes)
    return corpus if are_named else _with_notes(corpus, _empty_texts(corpus))


def as_prose(source: Any) -> Corpus | None:
    """The source as a corpus if it holds sentences and not vectors; else None."""
    with suppress(InputError):
        if is_path(source) and holds_images(split_key(source)[0]):
            return None
        corpus = read_corpus(source, id_column=NO_IDS, may_hold_vectors=False)
        texts = corpus.texts[:100]
        words = [word for text in texts for word in text.replace(",", " ").replace(";", " ").split()]
        if len(words) > len(texts) and 2 * sum(map(str.isalpha, words)) > len(words):
            return corpus
    return None


def _read_folder(folder: Path, options: ReadOptions, threads: int | None, may_hold_vectors: bool) -> Corpus:
    from rankwise.dataset.readers.images.files import list_images

    files = without_by_products(files_by_name(folder))
    documents = {name: path for name, path in files.items() if path.suffix.lower() in DOCUMENT_SUFFIXES}
    # A README or a licence beside images or tables needs no note.
    formatted = [name for name, path in documents.items() if path.suffix.lower() not in PLAIN_SUFFIXES]
    images = list_images(folder).keys() & files.keys()
    if len(images) > len(documents) and holds_images(folder):
        return _with_notes(_read_images(folder, threads), left_out(folder, formatted, "images"))
    tables = [path for path in list_shards(folder) if suffix_of(path) not in PLAIN_SUFFIXES]
    if len(documents) > len(tables):
        _refuse_queries(folder, [name for name in documents if name == "queries.txt"], options)
        others = [name for name in files if name not in documents and name not in images]
        kinds = "text, Markdown, HTML, PDF and .docx files"
        return _with_notes(read_documents(folder, documents), left_out(folder, others, kinds))
    if not tables:
        raise InputError(
            f"{folder} holds no images, tables or files ending in {listed(DOCUMENT_SUFFIXES, 12)}."
        )
    if any(format_of(path) not in ("text", *COLUMNAR_FILES) for path in tables):
        raise HoldsVectors(f"{folder} holds vectors")
    _refuse_queries(folder, [path.name for path in tables if "quer" in path.stem.lower()], options)
    first = table_of_texts(tables[0], options)
    shards = chain([first], (table_of_texts(path, options) for path in tables[1:]))
    parts = [corpus_of_table(shard, options, may_hold_vectors, first) for shard in shards]
    return _with_notes(_joined(str(folder), parts), left_out(folder, formatted, "tables"))


def _with_notes(corpus: Corpus, notes: Iterable[Note]) -> Corpus:
    return replace(corpus, notes=(*corpus.notes, *notes))


def _refuse_queries(folder: Path, files: Sequence[str], options: ReadOptions) -> None:
    if files and options.role == "items":
        raise InputError(
            f"{folder} holds {files[0]} too. Give that to {as_option('queries')}, and the texts' file as "
            "DATA."
        )


def _read_images(folder: Path, threads: int | None) -> Corpus:
    from rankwise.dataset.readers.images.files import list_images
    from rankwise.dataset.readers.images.folder import read_image_folder

    # Decoding small copies first finds the unreadable ones, before a model spends time on the rest.
    small = read_image_folder(folder, threads=threads)
    files = list_images(folder)
    return Corpus(
        source=str(folder),
        ids=small.ids,
        images=[files[name] for name in small.ids.texts()],
        read_pixels=_pixels,
        labels=small.labels,
        thumbnail=small.thumbnail,
        remarks=() if small.labels is None else ("labels from sub-folders",),
        notes=small.notes,
    )


def _pixels(path: Path) -> Array:
    from rankwise.dataset.readers.images.files import read_image

    return for_screen(read_image(path).pixels)


def _joined(source: str, parts: Sequence[Corpus]) -> Corpus:
    if len({part.remarks for part in parts}) > 1:
        raise InputError(f"The tables in {source} differ in their columns. Name one of them.")
    texts = [text for part in parts for text in part.texts]
    names = np.array([name for part in parts for name in part.ids.texts()], dtype=TEXT)
    are_numbered = parts[0].ids.are_row_numbers
    if not are_numbered and (repeat := cells.first_repeat(names)):
        raise InputError(
            f"{source} has the id {cells.quoted(names[repeat[0]])} twice. Make the ids distinct."
        )
    labels = [part.labels for part in parts if part.labels is not None]
    return Corpus(
        source=source,
        ids=Ids(len(texts) if are_numbered else names),
        texts=texts,
        n_stripped=np.concatenate([part.n_stripped for part in parts if part.n_stripped is not None]),
        labels=np.concatenate(labels) if labels else None,
        remarks=(*parts[0].remarks, f"in {counted(len(parts), 'file')}"),
        notes=tuple(note for part in parts for note in part.notes),
        has_numbers=any(part.has_numbers for part in parts),
    )


def _empty_texts(corpus: Corpus) -> Iterator[Note]:
    empty = np.flatnonzero([not text for text in corpus.texts])
    if len(empty) == len(corpus):
        raise InputError(
            f"{corpus.source}: every text is empty. If they are in another column, give "
            f"{as_option('column')}."
        )
    if len(empty):
        yield Note(
            "empty_texts",
            f"{counted(len(empty), 'text is', 'texts are')} empty in {Path(corpus.source).name} "
            f"({listed(corpus.ids.texts(empty), 3)}). A model gives those one vector, and BM25 no match.",
        )
