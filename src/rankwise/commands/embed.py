"""The analysis behind `embed`: one model's vectors for a corpus."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from rankwise.checks import choice, whole_number
from rankwise.data.arrays import Array
from rankwise.dataset.chunks import Chunking, split_documents
from rankwise.dataset.readers.texts.corpora import read_corpus
from rankwise.dataset.readers.texts.tables import HoldsVectors
from rankwise.dataset.readers.writing import ids_file, vector_files, write_vectors
from rankwise.encoders.embedding import check_hosted, given_prompts, open_encoders
from rankwise.errors import InputError, Note
from rankwise.options import ModelOptions, settings_of
from rankwise.outputs import check_output
from rankwise.reports.tables import Table
from rankwise.reports.view import Section, View
from rankwise.results import Result
from rankwise.storage import PathLike
from rankwise.wording import as_option, counted, listed


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Embeddings(Result):
    kind: ClassVar[str] = "embed"

    vectors: Array
    ids: list[str]
    model: str
    measure: str
    """The one that the model was made for."""
    prompt: str
    n_computed: int
    """The distinct inputs that the cache lacked."""
    files: list[Path]
    subject: str

    def _fields(self) -> dict[str, Any]:
        return {**self._facts(), "prompt": self.prompt, "files": self.files}

    def _written(self) -> list[Any]:
        return self.files

    def _facts(self) -> dict[str, Any]:
        n_items, dims = self.vectors.shape
        sizes = {"n_items": n_items, "dims": dims, "n_computed": self.n_computed}
        return {"model": self.model, "measure": self.measure, **sizes}

    def _view(self, full: bool) -> View:
        made = f"{counted(len(self.ids), 'vector')} of {counted(self.vectors.shape[1], 'dimension')}"
        outcome = f"Wrote {made} to {listed(self.files)}." if self.files else f"Made {made}."
        computed = f"The model ran on {counted(self.n_computed, 'input')}."
        table = Table(
            name="embedding",
            title="Embedding",
            columns=["model", "measure", "vectors", "dimensions", "computed"],
            rows=[list(self._facts().values())],
        )
        return View(
            title=f"Vectors from {self.model}",
            verdict=[f"{outcome} Search them by {self.measure}. {computed}"],
            subject=self.subject,
            sections=[Section("", [table])] if full else [],
            main_table="embedding",
        )


def embed_corpus(
    data: Any,
    options: ModelOptions,
    *,
    out: PathLike | None,
    role: str,
    chunk: object,
    ids: Any,
    column: str | None,
    id_column: str | None,
    threads: int | None,
) -> Embeddings:
    if options.model is None:
        raise InputError(f"Name the model that is to embed the data, with {as_option('model', 'NAME')}.")
    role = {"documents": "items"}.get(role) or choice(role, "role", ("items", "queries"))
    threads = None if threads is None else whole_number(threads, "threads")
    try:
        corpus = read_corpus(data, role=role, column=column, id_column=id_column, ids=ids, threads=threads)
    except HoldsVectors as error:
        raise InputError(f"A model embeds texts or images, but {error}.") from None
    subject = corpus.describe(role)
    if chunking := Chunking.parse(chunk):
        corpus = replace(split_documents(corpus, chunking)[0], notes=corpus.notes)
        subject += f"; {counted(len(corpus), 'chunk')}"
    files = [] if out is None else vector_files(out, corpus.ids)
    # Without ids, an earlier file of them is removed, so that must be no input either.
    for file in {*files, *(ids_file(each) for each in files[:1] if each.suffix.lower() == ".npy")}:
        check_output(file, data=corpus.source, ids=ids, model=options.model)
    (name, encoder), *others = open_encoders(options, threads).items()
    if others:
        raise InputError(f"A file holds one model's vectors. Embed once for each {as_option('model')}.")
    check_hosted([encoder], {role: corpus}, options)
    embedded = encoder.embed(corpus, role, *given_prompts(options, role, 1))
    if out is not None:
        write_vectors(out, embedded.vectors, corpus.ids, corpus.labels)
    return Embeddings(
        vectors=embedded.vectors,
        ids=corpus.ids.texts(),
        model=name,
        measure=embedded.measure,
        prompt=embedded.prompt,
        n_computed=embedded.n_computed,
        files=files,
        subject=subject,
        notes=(*corpus.notes, *prompt_notes(name, {role: embedded.prompt}), *embedded.notes),
        settings=settings_of(
            options, data=data, out=out, role=role, chunk=chunk, ids=ids, column=column, id_column=id_column
        ),
    )


def prompt_notes(model: str, prompts: dict[str, str]) -> Iterator[Note]:
    if used := [f"{prompt!r} before {role}" for role, prompt in prompts.items() if prompt]:
        yield Note(
            "prompts",
            f"{Path(model).name} got {listed(used)}. Set others with {as_option('query_prompt')} and "
            f"{as_option('document_prompt')}.",
        )
