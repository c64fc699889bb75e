"""pgvector's indexes, on temporary tables, which PostgreSQL drops when the session ends in any way."""

import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from threading import Timer
from typing import Any

import numpy as np
import psycopg
from psycopg.conninfo import conninfo_to_dict

from rankwise.addresses import HIDDEN, NOT_UNDERSTOOD, Address
from rankwise.data.arrays import Array
from rankwise.engines.builders.builder import Build, Builder, OutOfTime, Recipe, Workload, n_lists_for
from rankwise.engines.forms import BuildFailed, BuildInput
from rankwise.engines.store import CONNECT_SECONDS, Settings
from rankwise.errors import InputError

_OPERATORS = {"cosine": ("<=>", "cosine"), "dot": ("<#>", "ip"), "l2": ("<->", "l2")}
_MOST_DIMENSIONS = {"vector": 2_000, "halfvec": 4_000, "bit": 64_000}
_MOST_EF_SEARCH = 1_000
_PAGE = 8192
_GRACE_SECONDS = 60
_MOST_MEGABYTES = 2_000
_TABLE = "pg_temp.rankwise_tune"
_COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)


class PgvectorBuilder(Builder):
    title = "pgvector"
    comment = "--"
    address = "'postgresql://USER@HOST/DATABASE#items'"
    memory_remark = "That is the index alone: the table comes on top, and rescoring reads from it."

    def __init__(self, scratch: str) -> None:
        self._address = Address.parse(scratch)
        if self._address.shown == HIDDEN:
            raise InputError(NOT_UNDERSTOOD)
        with self._connected(time.monotonic()):  # A wrong address shows before the data is read.
            pass

    def recipes(self, workload: Workload, n_items: int) -> list[Recipe]:
        def graph(stored: str, links: int, construction: int) -> Recipe:
            return Recipe(
                kind=f"hnsw {stored} {links}",
                n_items=n_items,
                name=f"hnsw on {stored}" + ", rescored" * (stored == "bit"),
                build={"type": stored, "m": links, "ef_construction": construction},
                breadth="hnsw.ef_search",
                least_breadth=min(workload.k + 1, _MOST_EF_SEARCH),
                most_breadth=_MOST_EF_SEARCH,
                is_lossy=stored == "halfvec",
                fixed_bytes=_PAGE,
            )

        def inverted(stored: str) -> Recipe:
            n_lists = n_lists_for(n_items, 1)
            return Recipe(
                kind=f"ivfflat {stored}",
                n_items=n_items,
                name=f"ivfflat on {stored}",
                build={"type": stored, "lists": n_lists},
                breadth="ivfflat.probes",
                most_breadth=n_lists,
                n_lists=n_lists,
                is_lossy=stored == "halfvec",
                fixed_bytes=n_lists * (_PAGE // 2 + workload.dim * (4 if stored == "vector" else 2)),
            )

        indexes = [
            graph("halfvec", 16, 64),
            graph("vector", 16, 64),
            inverted("halfvec"),
            graph("bit", 16, 64),
            graph("halfvec", 32, 128),
            inverted("vector"),
        ]
        usable = (each for each in indexes if workload.dim <= _MOST_DIMENSIONS[each.build["type"]])
        return [Recipe(kind="exact", n_items=n_items, name="no index"), *usable]

    @contextmanager
    def _connected(self, deadline: float) -> Iterator[psycopg.Connection[Any]]:
        seconds = max(0, deadline - time.monotonic())
        try:
            options: dict[str, Any] = {
                "connect_timeout": CONNECT_SECONDS,
                "fallback_application_name": "rankwise",
                **conninfo_to_dict(f"postgresql:{self._address.url}"),
            }
        except (psycopg.Error, ValueError):  # Its message quotes the address.
            raise InputError(NOT_UNDERSTOOD) from None
        try:
            with (
                psycopg.connect(
                    **options, autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor
                ) as connection,
                socket.socket(fileno=socket.dup(connection.fileno())) as line,
            ):
                # A frozen server cannot apply its own timeout.
                cutting = Timer(seconds + _GRACE_SECONDS, line.shutdown, [socket.SHUT_RDWR])
                cutting.daemon = True
                cutting.start()
                try:
                    self._prepare(connection, seconds)
                    yield connection
                finally:
                    cutting.cancel()
        except psycopg.errors.QueryCanceled:
            raise OutOfTime from None
        except psycopg.Error as error:
            reason = str(error).strip().partition("\n")[0].replace(self._address.key or "\0", "…")
            raise BuildFailed(
                f"Cannot build in {self._address.shown.partition('#')[0]}: {reason.rstrip('.')}."
            ) from None

    def _prepare(self, connection: psycopg.Connection[Any], seconds: float) -> None:
        schema = connection.execute(
            "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
        ).fetchone()
        if not schema:
            raise BuildFailed(
                f"{self._address.shown} lacks the extension pgvector. Run CREATE EXTENSION vector there."
            )
        settings = {
            "search_path": schema[0],
            "statement_timeout": round(1000 * (seconds + CONNECT_SECONDS)),
            "jit": "off",
        }
        if connection.info.server_version >= 140000:  # Or a build would outlive a killed client.
            settings["client_connection_check_interval"] = 500
        for name, value in settings.items():
            connection.execute("SELECT set_config($1, $2, false)", (name, str(value)))

    @contextmanager
    def build(self, recipe: Recipe, source: BuildInput, deadline: float) -> Iterator[Build]:
        with self._connected(deadline) as connection:
            yield _PgvectorBuild(connection, recipe, source)
            connection.execute(f"DROP TABLE {_TABLE}")

    def code(self, recipe: Recipe, settings: Settings, workload: Workload) -> str:
        lines = [
            f"-- items: your table, with an id and a column embedding of the type vector({workload.dim})."
        ]
        if not recipe.is_exact:
            lines += ["-- The build is far faster if maintenance_work_mem holds the index."]
            lines += [f"{_create_index(recipe, 'items', workload.metric, workload.dim)};", "ANALYZE items;"]
        for name, value in settings.items():
            lines += [
                f"SET {name} = {value};  -- For all connections: ALTER ROLE CURRENT_USER SET {name} = {value}"
            ]
        query = _query(recipe, "items", workload.metric, workload.dim, workload.k, settings)
        return "\n".join([*lines, f"PREPARE search (vector) AS {query};", ""])


def _indexed(recipe: Recipe, vector: str, metric: str, dim: int) -> tuple[str, str, str]:
    """Returns the expression that the index holds of a vector, with its operator and its operator class."""
    stored = recipe.build.get("type", "vector")
    if stored == "bit":
        return f"(binary_quantize({vector})::bit({dim}))", "<~>", "bit_hamming_ops"
    operator, name = _OPERATORS[metric]
    return vector if stored == "vector" else f"({vector}::halfvec({dim}))", operator, f"{stored}_{name}_ops"


def _create_index(recipe: Recipe, table: str, metric: str, dim: int) -> str:
    expression, _, operator_class = _indexed(recipe, "embedding", metric, dim)
    options = ", ".join(f"{name} = {value}" for name, value in recipe.build.items() if name != "type")
    return (
        f"CREATE INDEX ON {table} USING {recipe.name.split()[0]} ({expression} {operator_class}) WITH "
        f"({options})"
    )


def _query(recipe: Recipe, table: str, metric: str, dim: int, k: int, settings: Settings) -> str:
    (column, operator, _), (query, *_) = (
        _indexed(recipe, each, metric, dim) for each in ("embedding", "$1::vector")
    )
    if recipe.build.get("type") != "bit":
        return f"SELECT id FROM {table} ORDER BY {column} {operator} {query} LIMIT {k}"
    shortlist = (
        f"SELECT id, embedding FROM {table} ORDER BY {column} {operator} {query} LIMIT "
        f"{settings['hnsw.ef_search']}"
    )
    return (
        f"SELECT id FROM ({shortlist}) AS shortlist ORDER BY embedding {_OPERATORS[metric][0]} $1::vector "
        f"LIMIT {k}"
    )


class _PgvectorBuild(Build):
    def __init__(self, connection: psycopg.Connection[Any], recipe: Recipe, source: BuildInput) -> None:
        self._connection = connection
        self._query = partial(_query, recipe, _TABLE, source.metric, source.dim)
        megabytes = min(_MOST_MEGABYTES, 64 + 2 * source.n * (4 * source.dim + 600) // 10**6)
        # A temporary table is cached in temp_buffers, as a real one would be in shared_buffers.
        for name, size in (("temp_buffers", 2 * megabytes), ("maintenance_work_mem", megabytes)):
            connection.execute("SELECT set_config($1, $2, false)", (name, f"{size}MB"))
        connection.execute(
            f"CREATE TEMPORARY TABLE {_TABLE} (id int, embedding vector({source.dim}))".encode()
        )
        self._fill(source)
        sizing = "pg_total_relation_size" if recipe.is_exact else "pg_indexes_size"
        if not recipe.is_exact:
            connection.execute(_create_index(recipe, _TABLE, source.metric, source.dim).encode())
            connection.execute("SET enable_seqscan = off")
        ((self.bytes,),) = connection.execute(f"SELECT {sizing}('{_TABLE}')".encode()).fetchall()

    def _fill(self, source: BuildInput) -> None:
        # A row of binary COPY: its number of fields, then each with its length. A vector starts with its
        # width.
        layout = np.dtype(
            [("n", ">i2"), ("head", ">i4", 3), ("dim", ">i2", 2), ("values", ">f4", (source.dim,))]
        )
        first = 0
        with self._connection.cursor().copy(f"COPY {_TABLE} FROM STDIN (FORMAT BINARY)") as copy:
            copy.write(_COPY_HEADER)
            for block in source.blocks():
                rows = np.zeros(len(block), layout)
                rows["n"] = 2
                rows["head"] = 4, 0, 4 + 4 * source.dim
                rows["head"][:, 1] = first + np.arange(len(block))
                rows["dim"][:, 0] = source.dim
                rows["values"] = block
                copy.write(rows.tobytes())
                first += len(block)
            copy.write(b"\xff\xff")

    def searcher(self, k: int, settings: Settings) -> Callable[[Array], Sequence[int]]:
        for name, value in settings.items():
            self._connection.execute("SELECT set_config($1, $2, false)", (name, str(value)))
        statement = self._query(k, settings).encode()
        return lambda query: [row[0] for row in self._connection.execute(statement, [str(query.tolist())])]


BUILDER = PgvectorBuilder
