"""A model's outputs for a list of inputs: from the cache where it has them, and else computed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rankwise.data.arrays import Array
from rankwise.encoders.cache import Batch, ModelCache
from rankwise.errors import Note
from rankwise.wording import as_option


@dataclass(frozen=True)
class Outputs:
    values: Array
    n_cut: int = 0
    n_computed: int = 0
    """Those that the cache lacked."""
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Embedded:
    vectors: Array
    measure: str
    """The one that the model was made for."""
    prompt: str
    milliseconds: float | None
    """To encode one input, if the model ran."""
    n_computed: int
    notes: tuple[Note, ...] = ()


def cached_outputs(
    cache: ModelCache, keys: Sequence[bytes], compute: Callable[[dict[bytes, int]], Iterable[Batch]]
) -> Outputs:
    """Returns the output for each key. `compute` gets the first row of each that the cache lacks."""
    first_rows = dict(zip(reversed(keys), reversed(range(len(keys))), strict=True))
    values = np.empty((0, 1), np.float32)
    are_truncated = np.zeros(len(keys), bool)
    missing = dict(first_rows)

    def fill(batches: Iterable[Batch]) -> None:
        nonlocal values
        for batch_keys, floats, cut in batches:
            if not len(values):
                values = np.empty((len(keys), floats.shape[1]), np.float32)
            rows = [missing.pop(key) for key in batch_keys]
            values[rows] = floats
            are_truncated[rows] = cut

    fill(cache.get(sorted(first_rows)))
    if n_computed := len(missing):
        fill(compute(dict(missing)))
    originals = np.array([first_rows[key] for key in keys], np.int64)
    copies = np.flatnonzero(originals != np.arange(len(keys)))
    values[copies] = values[originals[copies]]
    return Outputs(values, int(are_truncated[originals].sum()), n_computed, tuple(_damage_notes(cache)))


def _damage_notes(cache: ModelCache) -> Iterator[Note]:
    if cache.was_damaged:
        yield Note(
            "damaged_cache", f"The cache {cache.path} was damaged. What it had lost was computed again."
        )


def truncation_notes(
    model: str, outputs: Outputs, role: str, limit: int, is_rough: bool = False
) -> Iterator[Note]:
    about = "about " if is_rough else ""
    if outputs.n_cut:
        yield Note(
            "cut_texts",
            f"{model} reads only {about}the first {limit:,} tokens, which cuts {about}{outputs.n_cut:,} of "
            f"the {len(outputs.values):,} {role}. If their ends matter, give a smaller {as_option('chunk')}.",
        )
