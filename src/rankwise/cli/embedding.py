"""The command that turns texts or images into vectors."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import rankwise as rw
from rankwise.cli.options import MODELS, OUTPUT, ModelFlags, NeedlessSeed, Output, Reading, Threads
from rankwise.cli.output import deliver
from rankwise.options import ModelOptions


def embed(
    data: str,
    /,
    *,
    out: Annotated[Path, Parameter(group=OUTPUT)],
    models: ModelFlags = ModelOptions(),
    role: Annotated[
        Literal["items", "documents", "queries"], Parameter(name=["--as", "--role"], group=MODELS)
    ] = "items",
    ids: Reading = None,
    column: Reading = None,
    id_column: Reading = None,
    output: Output | None = None,
    threads: Threads = None,
    seed: NeedlessSeed = 0,
) -> None:
    """Write a model's vectors for texts or images.

    Example: `rankwise embed docs.jsonl --model intfloat/e5-small-v2 --out docs.parquet`

    Args:
        data: A file or a folder of texts, or a folder of images.
        out: A .parquet file; or an .npy, with its ids beside it in NAME.ids.txt.
        role: Embed them as items or as queries, which decides the prompt.
        ids: A file with the ids, one a line. Default: the id column, or row numbers from 0.
        column: The column that holds the texts, or several: title,body.
        id_column: The column that holds the ids, or 'none'.
    """
    embedding = partial(rw.embed, data, out=out, role=role, ids=ids, column=column, id_column=id_column)
    deliver(output, lambda: embedding(threads=threads, **vars(models)), out)
