"""Asks a running system, an endpoint or a function, for its results. From then on they are a run."""

import time
from collections.abc import Callable, Set
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import UUID

import numpy as np

from rankwise.boundary.inputs import Inputs
from rankwise.boundary.text_search import all_texts
from rankwise.compute.executor import local_executor
from rankwise.compute.lists import spans
from rankwise.data.arrays import Array
from rankwise.data.pairs import IdColumn, ScoredPairs
from rankwise.dataset.dataset import Dataset
from rankwise.dataset.readers.texts.by_id import read_texts
from rankwise.errors import InputError
from rankwise.limits import MAX_ITEMS, refuse_past
from rankwise.reports.progress import progress
from rankwise.storage import PathLike
from rankwise.wording import as_option

if TYPE_CHECKING:
    from rankwise.engines.endpoint import Endpoint

Search = Callable[[str, str | None, Array | None, int], tuple[list[str], float]]
"""From a query's id, text and vector, and k, to the results' ids and the seconds that they took."""
# A system's lists have no end that could be asked for, and several chunks may be of one document.
_DEEP = 100
_CHUNKS_PER_DOCUMENT = 10


def fetch_runs(inputs: Inputs, dataset: Dataset) -> tuple[dict[str, ScoredPairs], dict[str, float]]:
    """Returns every run in the order given, and the median milliseconds of a query for each live system."""
    # All files are checked before the first request.
    systems = {
        name: each if callable(each) else open_endpoint(each) for name, each in inputs.live_sources.items()
    }
    runs = dict(inputs.runs)
    latencies = {}
    for name, system in systems.items():
        runs[name], latencies[name] = _fetch(name, system, dataset, _depth(inputs, dataset))
    return {name: runs[name] for name in inputs.run_sources}, latencies


def open_endpoint(path: PathLike) -> "Endpoint":
    from rankwise.engines.endpoint import Endpoint

    return Endpoint(Path(path))


def _depth(inputs: Inputs, dataset: Dataset) -> int:
    depth = inputs.deepest or _DEEP
    refuse_past(MAX_ITEMS, depth, "results", "A query")
    may_find_itself = dataset.query_items is not None or inputs.queries.ignore_identical_ids
    return (depth + may_find_itself) * (1 if inputs.chunks.parents is None else _CHUNKS_PER_DOCUMENT)


def query_texts_of(dataset: Dataset) -> list[str] | None:
    if dataset.texts.query_texts is not None:
        return all_texts(dataset.texts.query_texts, dataset.query_ids, "queries", [])
    if dataset.texts.texts is None or dataset.query_items is None:
        return None
    ids = dataset.query_ids.texts()
    texts = read_texts(dataset.texts.texts, dataset.item_ids, ids, joint=" ")
    return [texts.get(each, "") for each in ids]


def _fetch(
    name: str, system: "Endpoint | Callable[..., Any]", dataset: Dataset, k: int
) -> tuple[ScoredPairs, float]:
    ids = dataset.query_ids.texts()
    texts = query_texts_of(dataset)
    vectors = (
        dataset.models[0].queries if dataset.models else dataset.queries.rows if dataset.queries else None
    )
    needs = {"vector" if texts is None else "query"} if callable(system) else system.needs
    if "query" in needs and texts is None:
        raise InputError(
            f"{name} takes the queries' texts. Give them as {as_option('queries')}, or beside vectors with "
            f"{as_option('query_texts')}."
        )
    if "vector" in needs and vectors is None:
        raise InputError(
            f"{name} takes the queries' vectors. Give them as {as_option('queries')}, or give DATA and "
            f"{as_option('model')}."
        )
    if "vector" in needs and len(dataset.models) > 1:
        raise InputError(
            f"{name} takes one model's vectors, but there are several. Save its results first, with "
            "`rankwise search`."
        )
    opened = nullcontext(partial(_call, name, system)) if callable(system) else system.connected()
    # A function need not be safe to call from several threads.
    executor = local_executor(1 if callable(system) else system.connections)

    def ask(search: Search, at: int) -> tuple[list[str], float]:
        vector = vectors.take(np.array([at]))[0] if vectors and "vector" in needs else None
        return search(ids[at], texts[at] if texts else None, vector, k)

    lists = []
    seconds = []
    with opened as search, progress(f"Asking {name}", len(ids)) as advance:
        for hits, took in executor.map(ask, search, range(len(ids))):
            lists.append(list(dict.fromkeys(hits))[:k])
            seconds.append(took)
            advance(1)
    if not any(lists):
        raise InputError(
            f"{name} gives no results for any query." if callable(system) else system.why_all_empty()
        )
    lengths = np.array(list(map(len, lists)))
    run = ScoredPairs(
        source=name,
        query_keys=IdColumn.of_texts(ids),
        queries=np.repeat(np.arange(len(ids)), lengths),
        items=IdColumn.of_texts(list(chain.from_iterable(lists))),
        values=-spans(np.ones_like(lengths), lengths).astype(np.float64),
    )
    return run, round(1000 * float(np.median(seconds)), 2)


def _call(
    name: str, function: Callable[..., Any], query_id: str, text: str | None, vector: Array | None, k: int
) -> tuple[list[str], float]:
    start = time.perf_counter()
    try:
        results = function(vector if text is None else text, k)
        hits = None if results is None or isinstance(results, str | Set) else list(islice(results, 2 * k))
    except Exception as error:
        raise InputError(f"{name} failed on the query {query_id!r}: {error!r}") from error
    if hits is None or not all(isinstance(each, str | int | np.integer | UUID) for each in hits):
        raise InputError(
            f"{name} must return a list of ids, best first, but for the query {query_id!r} it did not."
        )
    # FAISS and its like fill a short list up with -1.
    return [str(each) for each in hits if str(each) != "-1"], time.perf_counter() - start
