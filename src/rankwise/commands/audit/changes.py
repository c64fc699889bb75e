"""Checks that the rows which were searched are those that were read. No snapshot can ensure that.

A snapshot hides new rows from our queries, but they still take the places of an index's candidates.
"""

from collections.abc import Sequence

import numpy as np

from rankwise.commands.audit.outcome import Trial
from rankwise.commands.audit.trials import Asker
from rankwise.commands.audit.truth import Truth, allowed_by
from rankwise.data.arrays import Array, Ints
from rankwise.engines.function import FunctionStore
from rankwise.errors import InputError, Note
from rankwise.wording import flag_of, percent

_MOST_DISTURBED = 0.005
"""The share of a trial's results that may concern changed rows. Recall is off by about that, at most."""


def check_rows(
    asker: Asker, cases: Sequence[tuple[str | None, Truth]], *trials: Sequence[Trial]
) -> list[Note]:
    """A note if a few results concern rows that changed. More of them are refused.

    Each of `trials` has one for each case.
    """
    store = asker.store
    if isinstance(store, FunctionStore):  # An id that it makes up is simply a wrong result.
        return []
    lists = [
        each for some in trials for one in some for each in (one.graded.exact.codes, one.graded.found.codes)
    ]
    changed = np.zeros(asker.dataset.n_items, bool)
    if store.is_live:
        seen = np.unique(np.concatenate(lists))
        changed[seen] = ~_unchanged(asker, seen)[seen]
    share = 0.0
    for case, (where, truth) in enumerate(cases):
        moved = changed
        if store.is_live and where is not None:
            moved = changed | (allowed_by(where, store, asker.lookup, len(changed)) != truth.allowed)
        share = max(share, *(_disturbed(some[case], moved) for some in trials))
    causes = ["rows were added, changed or deleted during the audit"] * store.is_live
    causes += [f"{flag_of('data')} lacks rows of the index"] * asker.has_data
    found = f"{percent(min(share, 1))} of the results concern rows that are not as they were read"
    if share > _MOST_DISTURBED:
        fixes = ["audit it while little is written, or audit a copy"] * store.is_live
        fixes += ["give all its vectors"] * asker.has_data
        raise InputError(
            f"Cannot tell the recall of {store.address.shown}: {', or '.join(causes) or 'it is damaged'}, so "
            f"{found}. {', or '.join(fixes).capitalize() or 'Build it again'}."
        )
    message = f"{', or '.join(causes).capitalize()}: {found}, so recall may be off by that much."
    return [Note("rows_changed", message)] if share and store.is_live else []


def _unchanged(asker: Asker, rows: Ints) -> Array:
    """For each item: whether it is among `rows`, and the store still has it with the same vector."""
    dataset = asker.dataset
    unchanged = np.zeros(dataset.n_items, bool)
    with asker.store.asking("read"):
        for ids, vectors in asker.store.reread(dataset.item_ids.texts(rows)):
            if len(ids):
                codes = asker.lookup.codes(list(map(str, ids)))
                # The user's own vectors may differ from the store's, which rounds or normalises them.
                is_same = asker.has_data or _are_alike(dataset.models[0].items.take(codes), vectors)
                unchanged[codes] = is_same
    return unchanged


def _are_alike(before: Array, now: Array) -> Array:
    """Row by row. Chroma may give a vector back from its log at first and from its index later."""
    if before.shape != now.shape:
        return np.zeros(len(now), bool)
    return np.asarray(np.isclose(before, now, rtol=1e-5, atol=0).all(axis=1))


def _disturbed(trial: Trial, changed: Array) -> float:
    """The share of the exact results' places that a new or changed row may have taken or left."""
    exact = trial.graded.exact
    found = trial.graded.found
    counts = [np.bincount(each.owners[changed[each.codes]], minlength=len(each)) for each in (exact, found)]
    return (trial.n_unknown + int(np.maximum(*counts).sum())) / len(exact.codes)
