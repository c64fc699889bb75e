"""Checks the options of `queries`, and reads its documents."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from rankwise.boundary.inputs import Inputs
from rankwise.checks import whole_number
from rankwise.commands.queries import WrittenQueries, write_queries
from rankwise.dataset.readers.texts.corpora import read_corpus
from rankwise.dataset.readers.texts.tables import HoldsVectors
from rankwise.encoders.chat import open_chat
from rankwise.errors import InputError
from rankwise.limits import refuse_past
from rankwise.options import QuestionOptions, settings_of
from rankwise.outputs import check_output
from rankwise.storage import PathLike, exclusive
from rankwise.wording import as_option

_MOST_QUESTIONS = 10_000


def queries_for(inputs: Inputs, llm: Any, out: PathLike | None, options: QuestionOptions) -> WrittenQueries:
    n_queries = whole_number(options.n_queries, "n_queries")
    refuse_past(_MOST_QUESTIONS, n_queries, "questions", "One run")
    path = None if out is None else Path(out)
    if path:
        check_output(path, **settings_of(data=inputs.data, ids=inputs.queries.ids, examples=options.examples))
        if path.suffix.lower() not in (".jsonl", ".ndjson"):
            raise InputError(
                f"The questions are written as JSON Lines. Give {as_option('out')} a name that ends in "
                ".jsonl."
            )
    chat = open_chat(llm, inputs.models, "llm")
    reading = inputs.reading
    try:
        documents = read_corpus(
            inputs.data, column=reading.column, id_column=reading.id_column, ids=inputs.queries.ids
        )
        examples = [] if options.examples is None else read_corpus(options.examples, role="queries").texts
    except HoldsVectors as error:
        raise InputError(f"Questions are written from texts, but {error}.") from None
    if documents.images:
        raise InputError(f"Questions are written from texts, but {documents.source} holds images.")
    with exclusive(path) if path else nullcontext():
        result = write_queries(
            documents, chat, n_queries, path, list(filter(None, examples)), options.about, inputs.seed
        )
    given = settings_of(options, data=inputs.data, llm=llm, out=out, ids=inputs.queries.ids, seed=inputs.seed)
    return replace(result, settings=given | settings_of(column=reading.column, id_column=reading.id_column))
