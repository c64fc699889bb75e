"""Matches runs and score matrices to the ids of the dataset, and makes systems of them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from rankwise.boundary.inputs import Inputs, SystemGroup
from rankwise.compute.lists import Lists, offsets_of
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.pairs import IdColumn, RowNumbers, ScoredPairs, some_of
from rankwise.dataset.dataset import Dataset
from rankwise.dataset.readers.opening import is_path
from rankwise.errors import DOUBTFUL_IDS, InputError, Note
from rankwise.systems.run import MatrixSystem, RunSystem
from rankwise.wording import as_option, counted, listed


def open_runs(
    dataset: Dataset,
    inputs: Inputs,
    runs: Mapping[str, ScoredPairs],
    item_codes: Sequence[Ints],
    latencies: Mapping[str, float],
) -> SystemGroup:
    """Returns a system for each run. `item_codes` come from `with_items_of_runs`."""
    systems = []
    notes = []
    for (name, run), items in zip(runs.items(), item_codes, strict=True):
        query_codes, unknown_queries = dataset.find_queries(run.query_keys)
        _refuse_unmatched_ids(dataset, run, query_codes, items)
        lists = sorted_lists(dataset.n_queries, query_codes[run.queries], items, run.values)
        if inputs.queries.n_queries is not None and dataset.query_items is not None:
            unknown_queries = []  # They were not drawn.
        notes += [*run.notes, *_unknown_id_notes(dataset, name, lists, unknown_queries)]
        notes += doubts_about_ids(dataset, run, name)
        if dataset.query_items is not None:
            others = lists.codes != dataset.query_items[lists.owners]
            notes += _own_item_notes(name, int((~others).sum())) if dataset.has_collection else ()
            lists = lists.where(others)
        is_whole = _lists_every_item(dataset, lists) and not inputs.queries.ignore_identical_ids
        systems.append(
            RunSystem(name, lists, paths_of(inputs.run_sources[name]), is_whole, latencies.get(name))
        )
    if not (dataset.has_collection or dataset.has_fixed_queries):
        _refuse_disjoint(list(runs.values()), [system.answered for system in systems])
    forms = "; ".join(dict.fromkeys(run.read_as for run in runs.values() if run.read_as))
    saved = [counted(len(runs) - len(latencies), "run") + (f" ({forms})" if forms else "")] * (
        len(runs) > len(latencies)
    )
    live = [
        f"{name}, which takes a median of {ms:,.3g} ms a query"
        if ms < 1000
        else f"{name}, which takes a median of {ms / 1000:.1f} s a query"
        for name, ms in latencies.items()
    ]
    return SystemGroup(systems, "runs", "; ".join([*saved, *live]), notes)


def with_items_of_runs(dataset: Dataset, runs: Mapping[str, ScoredPairs]) -> tuple[Dataset, list[Ints]]:
    """Returns the dataset with the items that only runs name, and the code of each run's every result."""
    keys = [run.items for run in runs.values()]
    if dataset.has_collection or not keys:
        by_run = []
        for of_run in keys:
            dataset, codes = dataset.with_items(of_run)
            by_run.append(codes)
        return dataset, by_run
    # Matching all runs at once is much faster than one after another.
    dataset, codes = dataset.with_items(IdColumn.joined([each.as_ids() for each in keys]))
    if dataset.labels is not None and len(dataset.labels) < dataset.n_items:
        unlabelled = listed(dataset.item_ids.texts(np.arange(len(dataset.labels), dataset.n_items)), 3)
        raise InputError(
            f"The labels lack the item {unlabelled} that the runs name. Give every item's label, with its id."
        )
    return dataset, np.split(codes, np.cumsum([len(each) for each in keys])[:-1])


def chunk_hint(what: str) -> str:
    """Returns the sentence to add where two sets of ids of `what` have none in common."""
    return (
        ""
        if what == "query"
        else f" If one side holds chunks of the other's documents, give {as_option('parents')}."
    )


def doubts_about_ids(dataset: Dataset, pairs: ScoredPairs, name: str) -> Iterator[Note]:
    """A note if a run or judgments plainly count from 1, while the data's rows count from 0."""
    options = {
        as_option("ids"): dataset.counts_from_one(pairs.items),
        as_option("query_ids"): dataset.counts_from_one(pairs.query_keys, of_queries=True),
    }
    if wanted := [option for option, is_wanted in options.items() if is_wanted]:
        yield Note(
            DOUBTFUL_IDS,
            f"The ids probably do not match: {name} counts from 1, and rows count from 0. "
            f"Give the right ids with {listed(wanted)}.",
        )


def _lists_every_item(dataset: Dataset, lists: Lists) -> bool:
    # Where only runs name the items, a lone query's list holds them all, however short it is.
    is_known = dataset.has_collection or dataset.labels is not None or dataset.n_queries > 1
    return bool(
        is_known and (lists.lengths == dataset.list_length).all() and (lists.codes < dataset.n_items).all()
    )


def sorted_lists(n_queries: int, queries: Ints, items: Ints, scores: Floats) -> Lists:
    """Returns a run's entries as lists, without those whose query is -1."""
    order = np.argsort(queries, kind="stable")[np.count_nonzero(queries < 0) :]
    queries = queries[order]
    items = items[order]
    scores = scores[order]
    # Most runs come best first, and need no sort by score.
    if ((scores[1:] > scores[:-1]) & (queries[1:] == queries[:-1])).any():
        return Lists.from_entries(n_queries, queries, items, scores)
    return Lists(offsets_of(np.bincount(queries, minlength=n_queries)), items.astype(np.int32), scores)


def _refuse_unmatched_ids(dataset: Dataset, run: ScoredPairs, queries: Ints, items: Ints) -> None:
    numbered = dataset.has_collection and isinstance(run.query_keys, RowNumbers)
    if numbered and dataset.query_items is None and len(queries) != dataset.n_queries:
        raise InputError(
            f"{run.source} has {counted(len(queries), 'row')} of results for "
            f"{counted(dataset.n_queries, 'query', 'queries')}. Give a row for each, in their order."
        )
    for what, option, keys, ids, has_any in (
        ("query", as_option("query_ids"), run.query_keys, dataset.query_ids, (queries >= 0).any()),
        ("item", as_option("ids"), run.items, dataset.item_ids, (items < dataset.n_items).any()),
    ):
        if not has_any:
            raise InputError(
                f"{run.source} and the data have no {what} id in common: it has ids such as {some_of(keys)}, "
                f"the data {listed(ids.texts(np.arange(min(3, len(ids)))))}. Give its ids with "
                f"{option}.{chunk_hint(what)}"
            )


def _refuse_disjoint(runs: Sequence[ScoredPairs], answered: Sequence[Array]) -> None:
    shared = np.sum(answered, axis=0) > 1
    for index, run in enumerate(runs):
        if len(runs) > 1 and not shared[answered[index]].any():
            other = runs[index - 1]
            raise InputError(
                f"{run.source} and {other.source} have no query id in common: the first has "
                f"{some_of(run.query_keys)}, the second {some_of(other.query_keys)}. Use the same ids."
            )


def _unknown_id_notes(dataset: Dataset, name: str, lists: Lists, queries: Sequence[str]) -> Iterator[Note]:
    if (unknown := lists.codes[lists.codes >= dataset.n_items]).size:
        ids = dataset.item_ids.texts(np.unique(unknown))
        hint = (
            f" Without {as_option('ids')}, ids are row numbers from 0."
            if dataset.item_ids.are_row_numbers
            else ""
        )
        yield Note(
            "unknown_ids",
            f"{name} names {counted(len(ids), 'item')} that the collection lacks ({listed(ids, 3)}), in "
            f"{len(unknown):,} of its {len(lists.codes):,} results. They keep their ranks.{hint}",
        )
        if 2 * len(unknown) > len(lists.codes):
            message = f"The ids probably do not match: most of {name}'s results are not in the collection."
            yield Note(DOUBTFUL_IDS, message)
    if queries:
        yield Note(
            "unknown_ids",
            f"{name} answers {counted(len(queries), 'query', 'queries')} that the data lacks "
            f"({listed(queries, 3)}). Those are left out.",
        )


def _own_item_notes(name: str, count: int) -> Iterator[Note]:
    if count:
        yield Note(
            "own_items",
            f"{name} finds the query itself for {counted(count, 'query', 'queries')}. That result is "
            "dropped, as in exact search, so ask for one more than you compare.",
        )


def open_matrices(dataset: Dataset, inputs: Inputs) -> SystemGroup:
    systems = []
    shape = dataset.n_queries if dataset.query_items is None else dataset.n_items, dataset.n_items
    for name, table in inputs.matrices.items():
        if (table.rows.n, table.rows.dim) != shape:
            hint = (
                ""
                if dataset.query_items is None
                else f" Give the queries' vectors with {as_option('queries')}."
            )
            raise InputError(
                f"{table.rows.source} is {table.rows.n:,} × {table.rows.dim:,}, but a row for each query and "
                f"a column for each item make {shape[0]:,} × {shape[1]:,}.{hint}"
            )
        systems.append(
            MatrixSystem(name, table.rows, dataset.query_items, paths_of(inputs.matrix_sources[name]))
        )
    notes = [note for table in inputs.matrices.values() for note in table.notes]
    return SystemGroup(
        systems, "score matrices", counted(len(systems), "score matrix", "score matrices"), notes
    )


def paths_of(source: object) -> tuple[Path, ...]:
    return (Path(source),) if is_path(source) else ()
