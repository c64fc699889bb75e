"""Checks that the rows which were searched are those that were read. No snapshot can ensure that.

A snapshot hides new rows from our queries, but they still take the places of an index's candidates.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from rankwise.commands.audit.outcome import Measurement
from rankwise.data.arrays import Array, Ints
from rankwise.engines.function import FunctionStore
from rankwise.errors import InputError, Note
from rankwise.experiment.neighbours import ExactNeighbours
from rankwise.systems.live_index import LiveIndex
from rankwise.wording import flag_of, percent

_MOST_DISTURBED = 0.005
"""The share of a trial's results that may concern changed rows. Recall is off by about that, at most."""


def check_rows(
    index: LiveIndex, cases: Mapping[str | None, ExactNeighbours], *measured: Sequence[Measurement]
) -> list[Note]:
    """Returns a note if a few results concern rows that changed, and raises `InputError` if more do.

    Each of `measured` has an entry for each case.
    """
    store = index.store
    if isinstance(store, FunctionStore):  # An id that it makes up is simply a wrong result.
        return []
    lists = [each for some in measured for one in some for each in (one.exact.codes, one.lists.codes)]
    changed = np.zeros(index.dataset.n_items, bool)
    if store.is_live:
        seen = np.unique(np.concatenate(lists))
        changed[seen] = ~_unchanged(index, seen)[seen]
    share = 0.0
    for case, (where, exact) in enumerate(cases.items()):
        moved = changed
        if store.is_live and where is not None:
            moved = changed | (index.matching(where) != exact.allowed)
        share = max(share, *(_disturbed(some[case], moved) for some in measured))
    causes = ["rows were added, changed or deleted during the audit"] * store.is_live
    causes += [f"{flag_of('data')} lacks rows of the index"] * (not index.has_own_vectors)
    effect = f"{percent(min(share, 1))} of the results concern rows that are not as they were read"
    if share > _MOST_DISTURBED:
        fixes = ["audit it while little is written, or audit a copy"] * store.is_live
        fixes += ["give all its vectors"] * (not index.has_own_vectors)
        raise InputError(
            f"Cannot tell the recall of {store.address.shown}: {', or '.join(causes) or 'it is damaged'}, so "
            f"{effect}. {', or '.join(fixes).capitalize() or 'Build it again'}."
        )
    message = f"{', or '.join(causes).capitalize()}: {effect}, so recall may be off by that much."
    return [Note("rows_changed", message)] if share and store.is_live else []


def _unchanged(index: LiveIndex, rows: Ints) -> Array:
    """Returns, for each item, whether it is among `rows`, and the store still has it with the same vector."""
    dataset = index.dataset
    unchanged = np.zeros(dataset.n_items, bool)
    with index.store.asking("read"):
        for ids, vectors in index.store.reread(dataset.item_ids.texts(rows)):
            if len(ids):
                codes = index.lookup.codes(list(map(str, ids)))
                # The user's own vectors may differ from the store's, which rounds or normalises them.
                is_same = not index.has_own_vectors or _are_alike(
                    dataset.models[0].items.take(codes), vectors
                )
                unchanged[codes] = is_same
    return unchanged


def _are_alike(before: Array, now: Array) -> Array:
    """Returns whether each row is about the same. Chroma reads from its log at first, then its index."""
    if before.shape != now.shape:
        return np.zeros(len(now), bool)
    return np.asarray(np.isclose(before, now, rtol=1e-5, atol=0).all(axis=1))


def _disturbed(measured: Measurement, changed: Array) -> float:
    """Returns the share of the exact results' places that a new or changed row may have taken or left."""
    both = (measured.exact, measured.lists)
    counts = [np.bincount(each.owners[changed[each.codes]], minlength=len(each)) for each in both]
    return float(measured.trial.values["n_unknown"].sum() + np.maximum(*counts).sum()) / len(
        measured.exact.codes
    )
