"""Vectors in an engine's form as a system, at the engine's real cost."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from threading import Lock
from typing import Any

import numpy as np

from rankwise.compute.executor import local_executor
from rankwise.compute.lists import Lists, Request
from rankwise.data.arrays import Array, Ints
from rankwise.data.candidate import Candidate, Cost
from rankwise.data.rows import draw_rows
from rankwise.dataset.dataset import Model
from rankwise.engines.form_registry import FORMS
from rankwise.engines.forms import BuildInput, ExactForms, Index, LibraryForms
from rankwise.errors import InputError
from rankwise.measures.fitting import blocks_of
from rankwise.measures.measure import Measure
from rankwise.measures.scoring import Fitted, Vectors
from rankwise.systems.exact.system import ExactSystem
from rankwise.systems.system import System

# Engines are slow at whole lists, so a form's lists end where a TREC run's do.
_WHOLE_LIST = 1_000
_LONGEST_TIE = 1_000
_VALUES_A_BLOCK = 1 << 21


def exact_part(measure: Measure) -> Measure:
    """What is fitted for a spec: all of it, or what comes before an engine's library takes over."""
    forms = FORMS[measure.form.engine] if measure.form else None
    return forms.as_measure(measure) if isinstance(forms, ExactForms) else replace(measure, form=None)


def open_form(
    measure: Measure, model: Model, fitted: Fitted, seed: int, threads: int | None
) -> Callable[[str, int], System]:
    """What gives systems on one copy of the form, from a name and the results that a search asks for."""
    assert measure.form
    forms = FORMS[measure.form.engine]
    if not isinstance(forms, ExactForms):
        built = BuiltForm(measure, model, fitted, seed, threads)
        shared = cache(partial(FormSystem, built))
        # The planner searches once for all that hold the same system.
        return (lambda name, k: shared(name, _WHOLE_LIST)) if built.index.is_exhaustive else shared
    cost = Cost(forms.bytes(measure.form, fitted.given_space.dim), disk_bytes=0)

    def exact(name: str, k: int) -> System:
        system = ExactSystem(name, model, fitted)
        system.candidate = replace(system.candidate, cost=cost)
        system.measure = measure
        return system

    return exact


class BuiltForm:
    """A model's items in an engine's library. A copy that was pickled builds its own index."""

    def __init__(
        self, measure: Measure, model: Model, fitted: Fitted, seed: int, threads: int | None
    ) -> None:
        self.measure = measure
        self.model = model
        self._space = fitted.given_space
        self._seed = seed
        self._threads = threads
        self._open()

    def _open(self) -> None:
        form = self.measure.form
        row = self.measure.row
        items = self.model.items
        assert form and row
        forms = FORMS[form.engine]
        threads = local_executor(self._threads).resources.workers
        assert isinstance(forms, LibraryForms)
        source = BuildInput(items.n, self._space.dim, row.name, self._blocks, self._sample, threads)
        self.index: Index = forms.build(form, source)
        # An engine spreads one search over all threads.
        self._searching = Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("index", "_searching")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open()

    def lists(self, queries: Ints, depth: int) -> Lists:
        """At least `depth` results a query, where the engine finds so many."""
        vectors = self._as_float32(self.model.query_vectors(queries))
        own = self.model.own_of(queries)
        most = min(self.model.items.n, depth + _LONGEST_TIE)
        # An engine cuts a tie where its list ends. An exhaustive search can look further for the rest.
        asked = depth + (own is not None) + (depth // 2 + 1 if self.index.is_exhaustive else 0)
        pending = np.arange(len(queries))
        parts = []
        while len(pending):
            with self._searching:
                rows, scores = self.index.search(vectors[pending], asked := min(asked, most))
            is_open = np.zeros(len(pending), bool)
            if self.index.is_exhaustive and asked < most:
                is_open = scores[:, -1] == scores[:, depth - (own is None)]
            kept = (rows >= 0) & ~is_open[:, None] & (True if own is None else rows != own[pending, None])
            parts.append((pending[np.nonzero(kept)[0]], rows[kept], scores[kept].astype(np.float64)))
            pending = pending[is_open]
            asked = 4 * asked
        owners, rows, scores = map(np.concatenate, zip(*parts, strict=True))
        return Lists.from_entries(len(queries), owners, rows, scores).top(depth)

    def _blocks(self) -> Iterator[Array]:
        items = self.model.items
        return map(self._as_float32, blocks_of(items, max(1, _VALUES_A_BLOCK // items.dim)))

    def _sample(self, size: int) -> Array:
        items = self.model.items
        return self._as_float32(Vectors.of(items, draw_rows(items.n, size, self._seed)))

    def _as_float32(self, vectors: Vectors) -> Array:
        with np.errstate(over="ignore"):
            values = vectors.within(self._space).values.astype(np.float32)
            fits = np.isfinite(np.einsum("ij,ij->i", values, values))
        if not fits.all():
            raise InputError(
                f"{vectors.place(int(fits.argmin()))} (counted from 0) has values too large for an engine's "
                "float32. Scale the vectors first, for instance with @unit."
            )
        return values


class FormSystem(System):
    def __init__(self, built: BuiltForm, name: str, k: int) -> None:
        """`k` is how many results an application asks for. What a graph finds depends on it."""
        model = built.model
        self.built = built
        self._k = k
        is_whole = built.index.is_exhaustive and model.items.n <= _WHOLE_LIST
        self.candidate = Candidate(
            name,
            Cost(built.index.bytes, disk_bytes=0),
            larger_is_closer=bool(built.measure.row and built.measure.row.larger_is_closer),
            whole_lists=is_whole,
            max_depth=None if is_whole else max(k, _WHOLE_LIST),
        )
        self.measure = built.measure
        self.aliases = (built.measure.name,)
        self.paths = (*model.items.paths, *model.queries.paths)

    @property
    def model(self) -> Model:
        return self.built.model

    def rank(self, request: Request, *inputs: Lists) -> Lists:
        depth = self.longest_list(request.depth)
        lists = self.built.lists(request.queries, depth)
        if self.built.index.is_exhaustive or depth == self._k:
            return lists
        first = self.built.lists(request.queries, self._k)
        return first if depth < self._k else _continued(first, lists)

    def longest_list(self, depth: int | None) -> int:
        return min(depth or max(self._k, _WHOLE_LIST), self.built.model.items.n)


def _continued(first: Lists, deeper: Lists) -> Lists:
    """`first`, and then the rest of `deeper`, whose better items would flatter an index."""
    known, keys = (each.owners.astype(np.int64) << 32 | each.codes for each in (first, deeper))
    rest = deeper.where(~np.isin(keys, known))
    ceiling = np.full(len(first), np.inf)
    np.minimum.at(ceiling, first.owners, np.nextafter(first.scores, -np.inf))
    return Lists.merged(
        [first, Lists(rest.offsets, rest.codes, np.minimum(rest.scores, ceiling[rest.owners]))]
    )
