"""Why a search is bad, where its settings are not why: each cause with its evidence and its fix."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from rankwise.commands.audit.outcome import Measurement
from rankwise.compute.lists import Lists
from rankwise.data.arrays import Array
from rankwise.data.rows import draw_rows
from rankwise.dataset.readers.texts.by_id import read_texts
from rankwise.engines.store import Store
from rankwise.errors import DOUBTFUL_IDS, InputError, Note
from rankwise.experiment.data_checks import (
    Cause,
    duplicates,
    foreign_queries,
    stale_vectors,
    uneven_lengths,
    zero_vectors,
)
from rankwise.experiment.experiment import Experiment
from rankwise.experiment.neighbours import ExactNeighbours
from rankwise.systems.live_index import LiveIndex
from rankwise.wording import as_option, counted, listed, percent

# While one of these stands, the recall of any other settings says nothing.
VOID_ADVICE = (DOUBTFUL_IDS, "stale_index", "dead_rows")
# A search that finds the exact neighbours of the wrong vectors is still broken.
FAIL_THE_GATE = ("foreign_queries", "stale_vectors")
_SAMPLED_TEXTS = 200
_MOST_IDS_IN_CODE = 40
_SHIFTS = (1, -1, 2, -2)


@dataclass(frozen=True)
class Embedder:
    """The model that the store's vectors should come from."""

    name: str
    embed: Callable[[Sequence[str]], Array]
    """From items' texts to their vectors."""


def causes_in_data(
    experiment: Experiment,
    index: LiveIndex,
    exact: ExactNeighbours,
    embedder: Embedder | None,
    *,
    checks_lengths: bool,
) -> tuple[list[Cause], list[Note]]:
    """Returns the faults of the vectors with the store's code for each, and a note on what could not be
    checked.
    """
    dataset = experiment.dataset
    store = index.store
    stale, notes = _stale_vectors(experiment, store, embedder) if embedder else (None, [])
    lengths = (
        uneven_lengths(dataset, exact.top, experiment.executor, experiment.seed)
        if checks_lengths and dataset.profile
        else None
    )
    causes = filter(
        None,
        (
            stale,
            foreign_queries(dataset, experiment.seed),
            zero_vectors(dataset),
            duplicates(dataset, exact.top),
            lengths,
        ),
    )
    with store.asking("describe"):
        return [
            replace(
                each, fix=store.fix_for(each.code, _ids_in_code(each), embedder.name if embedder else None)
            )
            for each in causes
        ], notes


def _ids_in_code(cause: Cause) -> str:
    """Returns Python code that sets `ids` to the cause's rows, as texts."""
    if len(cause.rows) <= _MOST_IDS_IN_CODE:
        return f"ids = {list(cause.rows)!r}"
    return (
        "import json\n# First save this audit: add --json > audit.json\n"
        'causes = json.load(open("audit.json"))["causes"]\n'
        f'ids = next(each["rows"] for each in causes if each["code"] == "{cause.code}")'
    )


def _stale_vectors(
    experiment: Experiment, store: Store, embedder: Embedder
) -> tuple[Cause | None, list[Note]]:
    dataset = experiment.dataset
    rows = draw_rows(dataset.n_items, _SAMPLED_TEXTS, experiment.seed)
    ids = dataset.item_ids.texts(rows)
    if dataset.texts.texts is not None:
        texts = read_texts(dataset.texts.texts, dataset.item_ids, ids, joint=" ")
    else:
        with store.asking("read texts from"):
            texts = store.texts(ids)
    has_text = np.array([bool((texts.get(each) or "").strip()) for each in ids])
    if not has_text.any():
        message = (
            "No stored text was found to check the vectors against. Name their column with "
            f"{as_option('text_column')}, or give {as_option('texts')}."
        )
        return None, [Note("texts_unchecked", message)]
    fresh = embedder.embed([texts[each].strip() for each in compress(ids, has_text)])
    if (width := dataset.models[0].items.dim) != fresh.shape[1]:
        raise InputError(
            f"{embedder.name} gives {fresh.shape[1]:,} dimensions, but the store has {width:,}. Give the "
            "model that filled it."
        )
    return stale_vectors(dataset, rows[has_text], fresh, embedder.name, experiment.executor), []


def causes_in_index(
    index: LiveIndex, current: Measurement, exact: ExactNeighbours, target: float
) -> list[Cause]:
    """Returns the faults that the unfiltered search shows: in the ids of `--data`, or else in the index
    itself.
    """
    if not index.has_own_vectors and (
        cause := _repeated_ids(index.store) or _misplaced_rows(index, current, exact)
    ):
        return [cause]
    with index.store.asking("check"):
        faults = index.store.index_faults(falls_short=current.recall < target)
    return [Cause(each.code, each.evidence, each.remedy, each.fix) for each in faults]


def _repeated_ids(store: Store) -> Cause | None:
    if store.is_live:  # A server keeps its ids distinct, and listing them costs it a full read.
        return None
    with store.asking("read"):
        counts = Counter(map(str, store.ids()))
    if not (repeated := [name for name, count in counts.items() if count > 1]):
        return None
    return Cause(
        DOUBTFUL_IDS,
        f"{counted(len(repeated), 'id stands', 'ids stand')} for more than one vector in the index "
        f"({listed(repeated, 3)}).",
        "Build it again with an id of its own for each.",
        rows=repeated,
    )


def _misplaced_rows(index: LiveIndex, current: Measurement, exact: ExactNeighbours) -> Cause | None:
    lists = current.lists
    queries = current.trial.queries
    n_items = index.dataset.n_items
    if current.recall > 0.5 or not len(lists.codes):
        return None
    remedy = (
        f"Give {as_option('data')} in the order in which the index was filled, or give its ids with "
        f"{as_option('ids')}."
    )

    def recall_with(shift: int) -> float:
        shifted = Lists(lists.offsets, (lists.codes + shift) % n_items, lists.scores)
        return float(exact.grade(queries, shifted)["recall"].mean())

    recall, shift = max((recall_with(shift), shift) for shift in _SHIFTS)
    if recall > 2 * current.recall + 0.1:
        direction = f"{counted(abs(shift), 'row')} {'later' if shift > 0 else 'earlier'}"
        return Cause(
            DOUBTFUL_IDS,
            f"The ids probably do not match: recall is {current.recall:.3f}, but {recall:.3f} against the "
            f"vectors {direction}.",
            remedy,
        )
    # Even a poor index returns items that are fairly near.
    drawn = np.random.default_rng(0).integers(n_items, size=len(lists.codes), dtype=np.int32)
    returned, at_random = (
        exact.scores_of(queries, Lists(lists.offsets, codes, lists.scores)).mean()
        for codes in (lists.codes, drawn)
    )
    if (share := (returned - at_random) / max(exact.top.scores.mean() - at_random, 1e-30)) < 0.1:
        return Cause(
            DOUBTFUL_IDS,
            "The ids probably do not match: by these vectors, the results are about as far from the "
            f"queries as random rows ({percent(max(0.0, share))} of the way to the nearest).",
            remedy,
        )
    return None
