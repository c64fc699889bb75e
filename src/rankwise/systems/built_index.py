"""An index that is built here, in an engine's own library."""

from collections.abc import Iterator
from threading import Lock
from typing import Any

import numpy as np

from rankwise.compute.executor import local_executor
from rankwise.compute.lists import Lists
from rankwise.data.arrays import Array, Ints
from rankwise.data.candidate import Cost
from rankwise.data.rows import draw_rows
from rankwise.dataset.dataset import Model
from rankwise.engines.form_registry import FORMS
from rankwise.engines.forms import BuildInput, LibraryForms, LibraryIndex
from rankwise.engines.store import Settings
from rankwise.errors import InputError
from rankwise.measures.fitting import blocks_of
from rankwise.measures.forms import Form
from rankwise.measures.measure import Measure
from rankwise.measures.scoring import Fitted, Space, Vectors
from rankwise.systems.index import Index, Response, SearchSettings

_LONGEST_TIE = 1_000
_VALUES_A_BLOCK = 1 << 21


def split_settings(form: Form) -> tuple[Settings, Settings]:
    """Returns the build settings and the search settings of a spec's form."""
    forms = FORMS[form.engine]
    assert isinstance(forms, LibraryForms)
    build = {name: value for name, value in form.settings if name in forms.build_setting_names}
    return {"form": form.name, **build}, {name: value for name, value in form.settings if name not in build}


class BuiltIndex(Index):
    """A model's items in an engine's library. A copy that was pickled builds its own index."""

    def __init__(
        self, measure: Measure, model: Model, fitted: Fitted, seed: int, threads: int | None
    ) -> None:
        self.measure = measure
        self.model = model
        self._space = fitted.given_space
        self._seed = seed
        self._threads = threads
        assert measure.form
        self.build_settings, self.search_settings = split_settings(measure.form)
        self._open()
        self.is_exhaustive = self._index.is_exhaustive
        self.cost = Cost(
            self._index.bytes, disk_bytes=0, tokens=model.n_tokens, fixed_bytes=self._index.fixed_bytes
        )

    def close(self) -> None:
        self._index.close()

    def _open(self) -> None:
        form = self.measure.form
        row = self.measure.row
        items = self.model.items
        assert form and row
        forms = FORMS[form.engine]
        threads = local_executor(self._threads).resources.workers
        assert isinstance(forms, LibraryForms)
        source = BuildInput(items.n, self._space.dim, row.name, self._blocks, self._sample, threads)
        self._index: LibraryIndex = forms.build(form, source)
        # An engine spreads one search over all threads.
        self._searching = Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("_index", "_searching")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open()

    def search(self, queries: Ints, depth: int, settings: SearchSettings) -> Response:
        vectors = self._as_float32(self.model.query_vectors(queries))
        own = self.model.own_of(queries)
        most = min(self.model.items.n, depth + _LONGEST_TIE)
        # An engine cuts a tie where its list ends. An exhaustive search can look further for the rest.
        asked = depth + (own is not None) + (depth // 2 + 1 if self._index.is_exhaustive else 0)
        pending = np.arange(len(queries))
        parts = []
        while len(pending):
            with self._searching:
                self._index.configure(settings.values)
                rows, scores = self._index.search(vectors[pending], asked := min(asked, most))
            is_open = np.zeros(len(pending), bool)
            if self._index.is_exhaustive and asked < most:
                is_open = scores[:, -1] == scores[:, depth - (own is None)]
            kept = (rows >= 0) & ~is_open[:, None] & (True if own is None else rows != own[pending, None])
            parts.append((pending[np.nonzero(kept)[0]], rows[kept], scores[kept].astype(np.float64)))
            pending = pending[is_open]
            asked = 4 * asked
        owners, rows, scores = map(np.concatenate, zip(*parts, strict=True))
        return Response(Lists.from_entries(len(queries), owners, rows, scores).top(depth))

    def _blocks(self) -> Iterator[Array]:
        items = self.model.items
        return map(self._as_float32, blocks_of(items, max(1, _VALUES_A_BLOCK // items.dim)))

    def _sample(self, size: int) -> Array:
        items = self.model.items
        return self._as_float32(Vectors.of(items, draw_rows(items.n, size, self._seed)))

    def _as_float32(self, vectors: Vectors) -> Array:
        return as_float32(vectors, self._space)


def as_float32(vectors: Vectors, space: Space) -> Array:
    """Returns the vectors as an engine holds them, after the steps of `space`."""
    with np.errstate(over="ignore"):
        values = vectors.within(space).values.astype(np.float32)
        fits = np.isfinite(np.einsum("ij,ij->i", values, values))
    if not fits.all():
        raise InputError(
            f"{vectors.place(int(fits.argmin()))} (counted from 0) has values too large for an engine's "
            "float32. Scale the vectors first, for instance with @unit."
        )
    return values
