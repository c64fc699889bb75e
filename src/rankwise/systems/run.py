"""Runs: ready result lists, as search systems write them."""

from collections.abc import Iterator, Sequence

import numpy as np

from rankwise.boundary.inputs import Inputs, paths_of
from rankwise.compute.lists import Lists, Request, offsets_of
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.candidate import Candidate
from rankwise.data.pairs import IdColumn, RowNumbers, ScoredPairs, some_of
from rankwise.data.rows import Rows
from rankwise.dataset.dataset import Dataset
from rankwise.errors import DOUBTFUL_IDS, InputError, Note
from rankwise.systems.system import System, SystemGroup
from rankwise.wording import as_option, counted, listed


class RunSystem(System):
    """A query that the run lacks has an empty list."""

    answered: Array

    def __init__(
        self, name: str, lists: Lists, source: object = None, lists_every_item: bool = False
    ) -> None:
        self.candidate = Candidate(
            name, whole_lists=False, lists_every_item=lists_every_item, tie_rule="trec"
        )
        self._lists = lists
        self.aliases = paths_of(source)
        self.answered = lists.lengths > 0

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        return self._lists.select(request.queries).top(request.depth, request.cut_ties)

    def longest_list(self, depth: int | None) -> int:
        return int(self._lists.lengths.max())


def open_runs(dataset: Dataset, inputs: Inputs) -> SystemGroup:
    systems = []
    notes = []
    for (name, run), items in zip(inputs.runs.items(), _item_codes(dataset, inputs), strict=True):
        query_codes, unknown_queries = dataset.find_queries(run.query_keys)
        _refuse_unmatched_ids(dataset, run, query_codes, items)
        lists = _sorted(dataset.n_queries, query_codes[run.queries], items, run.values)
        if inputs.queries.n_queries is not None and dataset.query_items is not None:
            unknown_queries = []  # They were not drawn.
        notes += [*run.notes, *_unknown_id_notes(dataset, name, lists, unknown_queries)]
        notes += doubts_about_ids(dataset, run, name)
        if dataset.query_items is not None:
            others = lists.codes != dataset.query_items[lists.owners]
            notes += _own_item_notes(name, int((~others).sum())) if dataset.has_collection else ()
            lists = lists.where(others)
        is_whole = _lists_every_item(dataset, lists) and not inputs.queries.ignore_identical_ids
        systems.append(RunSystem(name, lists, inputs.run_sources[name], is_whole))
    if not dataset.has_collection:
        _refuse_disjoint(list(inputs.runs.values()), [system.answered for system in systems])
    forms = "; ".join(dict.fromkeys(run.read_as for run in inputs.runs.values() if run.read_as))
    return SystemGroup(
        systems, "runs", counted(len(systems), "run") + (f" ({forms})" if forms else ""), notes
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


def _item_codes(dataset: Dataset, inputs: Inputs) -> list[Ints]:
    keys = [run.items for run in inputs.runs.values()]
    if dataset.has_collection or not keys:
        return [dataset.admit_items(each) for each in keys]
    # Matching all runs at once is much faster than one after another.
    codes = dataset.admit_items(IdColumn.joined([each.as_ids() for each in keys]))
    if dataset.labels is not None and len(dataset.labels) < dataset.n_items:
        unlabelled = listed(dataset.item_ids.texts(np.arange(len(dataset.labels), dataset.n_items)), 3)
        raise InputError(
            f"The labels lack the item {unlabelled} that the runs name. Give every item's label, with its id."
        )
    return np.split(codes, np.cumsum([len(each) for each in keys])[:-1])


def _sorted(n_queries: int, queries: Ints, items: Ints, scores: Floats) -> Lists:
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
                f"the data {listed(ids.texts(np.arange(min(3, len(ids)))))}. Give its ids with {option}."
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


class MatrixSystem(System):
    """Where items stand in for queries, it has a row for every item."""

    def __init__(self, name: str, matrix: Rows, query_items: Ints | None, source: object = None) -> None:
        self.candidate = Candidate(name)
        self.aliases = paths_of(source)
        self.paths = matrix.paths
        self._matrix = matrix
        self._query_items = query_items

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        if self._query_items is None:
            lists = _top(self._matrix.floats(request.queries), request.depth)
        else:
            own = self._query_items[request.queries]
            lists = _top(self._matrix.floats(own), request.depth and request.depth + 1)
            lists = lists.where(lists.codes != own[lists.owners])
        return lists.top(request.depth, request.cut_ties)

    def longest_list(self, depth: int | None) -> int:
        # A row is read whole at any depth.
        return self._matrix.dim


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
        systems.append(MatrixSystem(name, table.rows, dataset.query_items, inputs.matrix_sources[name]))
    notes = [note for table in inputs.matrices.values() for note in table.notes]
    return SystemGroup(
        systems, "score matrices", counted(len(systems), "score matrix", "score matrices"), notes
    )


def _top(scores: Floats, depth: int | None) -> Lists:
    n_queries, n_items = scores.shape
    if depth is not None and 8 * depth < n_items:
        kth = np.partition(scores, -depth, axis=1)[:, -depth]
        owners, codes = np.nonzero(scores >= kth[:, None])
        return Lists.from_entries(n_queries, owners, codes, scores[owners, codes])
    order = np.argsort(-scores, axis=1)
    offsets = np.arange(n_queries + 1, dtype=np.int64) * n_items
    return Lists(offsets, order.astype(np.int32).ravel(), np.take_along_axis(scores, order, axis=1).ravel())
