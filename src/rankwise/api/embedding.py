"""The public function that turns texts or images into vectors."""

from typing import Any

from rankwise.commands.embed import Embeddings, embed_corpus
from rankwise.options import ModelOptions
from rankwise.storage import PathLike


def embed(
    data: Any,
    model: Any,
    *,
    out: PathLike | None = None,
    role: str = "items",
    query_prompt: str | None = None,
    document_prompt: str | None = None,
    trust_remote_code: bool = False,
    cache: PathLike | None = None,
    ids: Any = None,
    column: str | None = None,
    id_column: str | None = None,
    threads: int | None = None,
) -> Embeddings:
    """A model's vectors for texts or images, as `result.vectors` and `result.ids`.

    Args:
        data: Texts, as a file, a folder, a table, a list or a dict by id; or a folder of images.
        model: A name on the Hugging Face hub, a folder, or a function from a list of texts to vectors.
        out: A .parquet file to write; or an .npy, with its ids beside it in NAME.ids.txt.
        role: "items" or "queries", which decides the prompt.
        query_prompt, document_prompt: What goes before each text, in place of the model's own prompt.
        trust_remote_code: Let the model run code from its own repository.
        cache: The folder that keeps vectors between runs. Default: RANKWISE_CACHE, or the user's cache.
        ids: A file or a sequence of ids. Default: the id column, or row numbers from 0.
        column, id_column: The columns that hold the texts and the ids.
        threads: Default: all cores.
    """
    options = ModelOptions(model, query_prompt, document_prompt, trust_remote_code, cache)
    return embed_corpus(
        data, options, out=out, role=role, ids=ids, column=column, id_column=id_column, threads=threads
    )
