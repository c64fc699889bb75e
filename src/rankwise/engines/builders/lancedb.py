"""LanceDB's indexes, in a temporary folder."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import lancedb
import lancedb.index
import numpy as np

from rankwise.data.arrays import Array
from rankwise.engines.builders.builder import Build, Builder, Recipe, Workload, bytes_under, n_lists_for
from rankwise.engines.forms import BuildInput
from rankwise.engines.scratch import needing_room, scratch_folder
from rankwise.engines.store import Settings
from rankwise.errors import InputError

_MOST_EF = 2_048
_ITEMS_PER_GRAPH = 1_000_000
_SAMPLE_RATE = 256
_ROWS_AT_ONCE = 100_000


class LancedbBuilder(Builder):
    title = "LanceDB"
    address = "'lancedb:FOLDER#items'"
    memory_remark = "That is the index alone: the table stays on disk, and rescoring reads from it."

    def recipes(self, workload: Workload, n_items: int) -> list[Recipe]:
        dim = workload.dim
        n_lists = n_lists_for(n_items, 0.5)
        # LanceDB makes fewer partitions than it was asked for, unless each has `sample_rate` items.
        rate = {"sample_rate": max(1, n_items // n_lists)} if n_items < _SAMPLE_RATE * n_lists else {}

        def inverted(kind: str, *factors: int, **build: int) -> Recipe:
            return Recipe(
                kind=kind,
                n_items=n_items,
                name=kind,
                build={"num_partitions": n_lists, **rate, **build},
                breadth="nprobes",
                most_breadth=n_lists,
                n_lists=n_lists,
                variants=[{"refine_factor": each} if each else {} for each in factors or [0]],
                is_lossy=kind != "IVF_FLAT",
                fixed_bytes=4 * dim * (n_lists + {"IVF_PQ": 256}.get(kind, 0)),
            )

        graph = Recipe(
            kind="IVF_HNSW_SQ",
            n_items=n_items,
            name="IVF_HNSW_SQ",
            build={"num_partitions": -(-n_items // _ITEMS_PER_GRAPH), "m": 20, "ef_construction": 150},
            breadth="ef",
            least_breadth=2 * (workload.k + 1),
            most_breadth=max(_MOST_EF, 2 * (workload.k + 1)),
            variants=[
                {"nprobes": -(-n_items // _ITEMS_PER_GRAPH)} | each for each in ({}, {"refine_factor": 2})
            ],
            is_lossy=True,
        )
        parts = next(parts for parts in range(max(1, dim // 8), 0, -1) if dim % parts == 0)
        return [
            Recipe(kind="exact", n_items=n_items, name="no index"),
            graph,
            inverted("IVF_SQ", 0, 2),
            inverted("IVF_FLAT"),
            *[inverted("IVF_RQ", 5, 20)] * (dim % 8 == 0),
            inverted("IVF_PQ", 5, 20, num_sub_vectors=parts),
        ]

    @contextmanager
    def build(self, recipe: Recipe, source: BuildInput, deadline: float) -> Iterator[Build]:
        with scratch_folder() as folder, needing_room("LanceDB's table", lambda: 8 * source.n * source.dim):
            try:
                yield _LancedbBuild(folder, recipe, source)
            except (RuntimeError, ValueError) as error:
                raise InputError(
                    f"LanceDB cannot build it: {str(error).partition(', /')[0][:200].rstrip('.')}."
                ) from None

    def code(self, recipe: Recipe, settings: Settings, workload: Workload) -> str:
        options = "".join(f", {name}={value}" for name, value in recipe.build.items())
        index = (
            f'config = lancedb.index.{_config_name(recipe)}(distance_type="{workload.metric}"{options})\n'
            'table.create_index("vector", config=config)\n'
        )
        calls = "".join(f".{name}({value})" for name, value in settings.items())
        return f"""\
import lancedb.index
import numpy as np
import pyarrow as pa

# db: your lancedb.connect(FOLDER). vectors: your items, as n rows and {workload.dim} columns.
def rows(start):
    block = np.asarray(vectors[start : start + {_ROWS_AT_ONCE}], dtype="float32")
    column = pa.FixedSizeListArray.from_arrays(block.ravel(), {workload.dim})
    return pa.table({{"id": start + np.arange(len(block)), "vector": column}})

table = db.create_table("items", rows(0))
for start in range({_ROWS_AT_ONCE}, len(vectors), {_ROWS_AT_ONCE}):
    table.add(rows(start))
{index * (not recipe.is_exact)}
def search(query):
    asked = table.search(query).distance_type("{workload.metric}").limit({workload.k}){calls}
    return asked.select(["id", "_distance"]).to_arrow()["id"].to_pylist()
"""


def _config_name(recipe: Recipe) -> str:
    return recipe.name.title().replace("_", "")


class _LancedbBuild(Build):
    def __init__(self, folder: Path, recipe: Recipe, source: BuildInput) -> None:
        import pyarrow as pa

        self._metric = source.metric
        schema = pa.schema({"id": pa.int64(), "vector": pa.list_(pa.float32(), source.dim)})
        self._table = lancedb.connect(folder).create_table("items", schema=schema)
        first = 0
        for block in source.blocks():
            vectors = pa.FixedSizeListArray.from_arrays(block.ravel(), source.dim)
            self._table.add(pa.table([first + np.arange(len(block)), vectors], schema=schema))
            first += len(block)
        if not recipe.is_exact:
            config = getattr(lancedb.index, _config_name(recipe))(distance_type=source.metric, **recipe.build)
            self._table.create_index("vector", config=config)
        self.bytes = bytes_under(folder / "items.lance" / ("data" if recipe.is_exact else "_indices"))

    def _asked(self, vectors: Any, k: int, settings: Settings) -> Any:
        query = self._table.search(vectors).distance_type(self._metric).limit(k)
        for name, value in settings.items():
            query = getattr(query, name)(value)
        return query.select(["id", "_distance"]).to_arrow()

    def searcher(self, k: int, settings: Settings) -> Callable[[Array], Sequence[int]]:
        return lambda query: self._asked(query, k, settings)["id"].to_pylist()


BUILDER = LancedbBuilder
