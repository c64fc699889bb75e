"""Faults in the vectors themselves, which no search setting cures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankwise.compute.blas import one_blas_thread
from rankwise.compute.executor import Executor
from rankwise.compute.fold import ListKeeper, fold
from rankwise.compute.lists import Lists
from rankwise.data.arrays import Array, Floats, Ints
from rankwise.data.rows import ArrayRows, draw_rows
from rankwise.dataset.dataset import Dataset
from rankwise.errors import Note
from rankwise.experiment.relevance.judgments import pair_keys
from rankwise.measures.fitting import fit_measures
from rankwise.measures.measure import parse_measure
from rankwise.systems.exact.system import ExactSystem
from rankwise.systems.planner import Plan, top_lists
from rankwise.wording import percent

_FEWEST_DIMENSIONS = 16
_QUERIES = 100
_BLOCKS = 8
_ROWS_PER_BLOCK = 250
_ROWS_TO_CONFIRM = 30_000
# Between MiniLM and E5 the share is under 0.2, and on healthy data over 0.7.
_FOREIGN_SHARE = 1 / 3
_LEAST_CONTRAST = 0.15
_MANY_DUPLICATES = 0.05
_LEAST_OVERLAP = 0.9
_SAME_VECTOR = 0.9999
# A text's own vector is at least this share of the way from an unrelated one's cosine to 1.
_MATCHING_SHARE = 0.75


@dataclass(frozen=True)
class Cause:
    """A fault with its evidence in numbers, and what to do about it."""

    code: str
    evidence: str
    remedy: str
    fix: str = ""
    """Code for the remedy, in the store's own language."""
    rows: Sequence[str] = ()
    """The ids of the rows at fault, where they are known."""

    @property
    def note(self) -> Note:
        return Note(self.code, f"{self.evidence} {self.remedy}")


def data_causes(dataset: Dataset, seed: int, by_dot: tuple[Lists, Executor] | None = None) -> list[Cause]:
    """Returns the faults of the first model's vectors.

    `by_dot` has the exact top, if that is by inner product.
    """
    if not dataset.models or dataset.profile is None:
        return []
    causes = (
        foreign_queries(dataset, seed),
        zero_vectors(dataset),
        duplicates(dataset),
        by_dot and uneven_lengths(dataset, *by_dot, seed),
    )
    return [each for each in causes if each]


def _units(vectors: Floats) -> Array:
    """Returns the rows at length 1 in float32. They are scaled first, so that no square overflows."""
    largest = np.maximum(vectors.max(axis=1), -vectors.min(axis=1)).clip(min=np.finfo(float).tiny)
    units: Array = np.divide(vectors, largest[:, None], out=np.empty(vectors.shape, np.float32))
    units /= np.sqrt(np.einsum("ij,ij->i", units, units)).clip(min=1)[:, None]
    return units


def foreign_queries(dataset: Dataset, seed: int) -> Cause | None:
    """Returns the cause if the queries are hardly nearer to the items than shuffled coordinates are."""
    model = dataset.models[0]
    items = model.items
    if (
        dataset.query_items is not None
        or model.own_measure
        or items.compact is not None
        or items.dim < _FEWEST_DIMENSIONS
    ):
        return None
    rng = np.random.default_rng(seed)
    queries = _units(model.queries.floats(draw_rows(model.queries.n, _QUERIES, seed)))
    asked = np.vstack([queries, rng.permuted(queries, axis=1)])

    def cosines(rows: Ints) -> tuple[float, float, float] | None:
        """Returns the mean cosine with the nearest of these rows, for queries, shuffled ones and items."""
        own = _units(items.floats(np.sort(rng.permutation(rows)[:_QUERIES])))
        nearest = np.full(len(asked) + len(own), -1, np.float32)
        for some in np.array_split(rows, -(-len(rows) // 2000)):
            with one_blas_thread():
                products = np.vstack([asked, own]) @ _units(items.floats(some)).T
            of_items = products[len(asked) :]
            of_items[of_items > _SAME_VECTOR] = -1
            nearest = np.maximum(nearest, products.max(axis=1))
        real, shuffled, among_items = (
            float(each.mean()) for each in np.split(nearest, [len(queries), len(asked)])
        )
        contrast = among_items - shuffled
        is_foreign = contrast >= _LEAST_CONTRAST and real - shuffled < _FOREIGN_SHARE * contrast
        return (real, shuffled, among_items) if is_foreign else None

    # A few runs of rows are cheap to read from any file. Only if they look wrong does a fair sample decide.
    starts = np.linspace(0, max(0, items.n - _ROWS_PER_BLOCK), _BLOCKS).astype(np.int64)
    runs = np.unique(np.minimum(starts[:, None] + np.arange(_ROWS_PER_BLOCK), items.n - 1))
    if not (cosines(runs) and (figures := cosines(draw_rows(items.n, _ROWS_TO_CONFIRM, seed)))):
        return None
    return Cause(
        "foreign_queries",
        "The queries seem to come from another model than the items. Their nearest items have a cosine of "
        f"{figures[0]:.2f}, where shuffled coordinates get {figures[1]:.2f}, and items among themselves "
        f"{figures[2]:.2f}.",
        "Embed both sides with one model.",
    )


def zero_vectors(dataset: Dataset) -> Cause | None:
    profile = dataset.profile
    # Among counts and bits, a row of zeros is as likely as any other.
    if not (profile and profile.n_zero) or dataset.models[0].items.compact is not None:
        return None
    is_whole = len(profile.norms) == dataset.n_items
    return Cause(
        "zero_vectors",
        f"{profile.n_zero:,} of {len(profile.norms):,} vectors "
        f"({percent(profile.n_zero / len(profile.norms))}) are all zeros, as when embedding has failed.",
        "Embed those rows again, or remove them.",
        rows=dataset.item_ids.texts(np.flatnonzero(profile.norms == 0)) if is_whole else (),
    )


def duplicates(dataset: Dataset, top: Lists | None = None) -> Cause | None:
    """Returns the cause if many rows repeat others. With the exact `top`, it says what that costs."""
    profile = dataset.profile
    n_copies = profile.n_duplicates - max(0, profile.n_zero - 1) if profile else 0
    if not profile or n_copies < _MANY_DUPLICATES * len(profile.norms):
        return None
    evidence = (
        f"{n_copies:,} of {len(profile.norms):,} vectors ({percent(n_copies / len(profile.norms))}) repeat "
        "another"
    )
    rows: Sequence[str] = ()
    if top is not None and (groups := dataset.duplicate_groups) is not None:
        distinct = len(np.unique(pair_keys(top.owners, groups[top.codes]))) / len(top)
        evidence += f", so a search has {round(distinct, 1):g} distinct results in {top.lengths.max():,}"
        is_copy = profile.norms > 0
        is_copy[np.unique(groups, return_index=True)[1]] = False
        rows = dataset.item_ids.texts(np.flatnonzero(is_copy))
    return Cause(
        "duplicates", f"{evidence}.", "If rows were ingested more than once, remove the copies.", rows=rows
    )


def uneven_lengths(dataset: Dataset, top: Lists, executor: Executor, seed: int) -> Cause | None:
    """Returns the cause if the exact `top` by inner product is not that by cosine."""
    assert dataset.profile
    lengths = dataset.profile.norms[dataset.profile.norms > 0]
    if not len(lengths) or np.ptp(lengths) < 0.01 * lengths.max():
        return None
    model = dataset.models[0]
    queries = draw_rows(dataset.n_queries, _QUERIES, seed)
    k = int(top.lengths.max())
    system = ExactSystem("cosine", model, fit_measures([parse_measure("cosine")], model.items, seed)[0])
    by_cosine = top_lists(system, dataset, k, executor, queries=queries, cut_ties=False)
    by_dot = top.select(queries)
    overlap = float(
        np.isin(pair_keys(by_dot.owners, by_dot.codes), pair_keys(by_cosine.owners, by_cosine.codes)).mean()
    )
    if overlap >= _LEAST_OVERLAP:
        return None
    low, high = np.percentile(lengths, [1, 99])
    return Cause(
        "uneven_lengths",
        f"The search is by inner product, but the vectors' lengths run from {low:.3g} to {high:.3g}, so "
        f"long ones win: only {percent(overlap)} of the top {k:,} are those by cosine.",
        "Unless the model was made for that, normalise the vectors, or index them by cosine.",
    )


def stale_vectors(
    dataset: Dataset, rows: Ints, fresh: Array, model_name: str, executor: Executor
) -> Cause | None:
    """Returns the cause if the `fresh` vectors of these rows' texts are not the stored ones."""
    model = dataset.models[0]
    embedded = _units(np.asarray(fresh, np.float64))
    stored = model.items.floats(rows)
    # Some models put all texts close together, so a match is measured from what unrelated texts get.
    unrelated = (
        float(np.median((embedded @ embedded.T)[np.triu_indices(len(rows), 1)])) if len(rows) > 1 else 0.0
    )
    least = min(unrelated + _MATCHING_SHARE * (1 - unrelated), _SAME_VECTOR)
    is_stale = ((embedded * _units(stored)).sum(axis=1) < least) & stored.any(axis=1)
    if not (n_stale := int(is_stale.sum())):
        return None
    asking = replace(
        model, queries=ArrayRows(embedded[is_stale], "the stored texts' vectors"), query_items=None
    )
    system = ExactSystem("cosine", asking, fit_measures([parse_measure("cosine")], model.items, 0)[0])
    keeper = ListKeeper(1, cut_ties=True)
    n_elsewhere = int(
        (fold(Plan([system], n_stale), [keeper], executor, cut_ties=True)[keeper].scores >= least).sum()
    )
    why = "No row holds their vectors: the texts have changed, or another model embedded them."
    if 2 * n_elsewhere > n_stale:
        why = (
            f"For {n_elsewhere:,} of them another row holds the vector, so texts and vectors were paired "
            "wrongly."
        )
    return Cause(
        "stale_vectors",
        f"{n_stale:,} of {len(rows):,} stored texts ({percent(n_stale / len(rows))}), embedded again by "
        f"{model_name}, do not match their vectors. {why}",
        # Where none match, the fault may be in what the audit was given.
        "Embed the rows again."
        if n_stale < len(rows) or 2 * n_elsewhere > n_stale
        else "Check that these are the texts, the model and the prompt that you mean. If so, embed the rows "
        "again.",
        rows=dataset.item_ids.texts(rows[is_stale]),
    )
