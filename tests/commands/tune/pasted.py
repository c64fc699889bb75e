"""Runs the code that `tune` prints, as a user would paste it."""

from contextlib import contextmanager

import numpy as np


@contextmanager
def pasted(engine, code, vectors, folder, postgres=None):
    """Yields the search that the code sets up, and the bytes of its index."""
    names = {"vectors": vectors}
    if engine == "pgvector":
        with _in_postgres(code, vectors, postgres) as built:
            yield built
        return
    if engine == "qdrant":
        from tests.commands.compress.edge_client import EdgeClient

        names["client"] = EdgeClient(folder)
    elif engine == "lancedb":
        import lancedb

        names["db"] = lancedb.connect(folder)
    exec(code, names)
    if engine == "faiss":
        size = len(names["faiss"].serialize_index(names["index"]))
    elif engine == "lancedb":
        size = _bytes(folder.glob("*/_indices/**/*")) or _bytes(folder.glob("*/data/*"))
    else:
        size = (_bytes(folder.rglob("quantized.data")) or vectors.size * 4) + _bytes(
            folder.rglob("links*.bin")
        )
    yield names["search"], size


def _bytes(paths):
    return sum(path.stat().st_size for path in paths if path.is_file())


@contextmanager
def _in_postgres(code, vectors, address):
    import psycopg

    with psycopg.connect(address, autocommit=True, prepare_threshold=None) as connection:
        connection.execute(
            "SET maintenance_work_mem = '1GB'; SET temp_buffers = '1GB'; CREATE TEMPORARY TABLE items (id "
            f"int, embedding vector({vectors.shape[1]}))"
        )
        with connection.cursor().copy("COPY items FROM STDIN") as copy:
            for row, vector in enumerate(np.asarray(vectors).tolist()):
                copy.write_row((row, str(vector)))
        connection.execute(code)
        size = connection.execute(
            "SELECT coalesce(nullif(pg_indexes_size('items'), 0), pg_total_relation_size('items'))"
        ).fetchone()[0]
        yield (
            lambda query: [row[0] for row in connection.execute(f"EXECUTE search('{query.tolist()}')")],
            size,
        )
