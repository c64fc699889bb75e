"""Reads a folder of Qdrant's local mode without Qdrant's client, which would run whatever its pickles name.

Here no name in a pickle is imported. Qdrant's two models are read as dicts, and any other name is refused.
"""

import io
import json
import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

CONFIG_FILE = "meta.json"

_MODELS = [("qdrant_client.http.models.models", name) for name in ("PointStruct", "SparseVector")]


class _ForbiddenObject(ValueError):
    """A pickle names a class or a function other than Qdrant's models."""


class _ModelFields(dict[str, Any]):
    """An inert stand-in for a pydantic model: the dict of its fields."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.update(state["__dict__"])


class _PointUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_ModelFields]:
        if (module, name) not in _MODELS:
            raise _ForbiddenObject(
                f"a point holds the Python object {f'{module}.{name}'!r}, and nothing in a file is ever run. "
                "Payloads must be plain JSON values: store dates and the like as text"
            )
        return _ModelFields


def collections_in(folder: Path) -> dict[str, Any]:
    """Returns each collection's configuration, by its name."""
    return dict(json.loads((folder / CONFIG_FILE).read_bytes())["collections"])


def points_in(folder: Path, collection: str) -> Iterator[dict[str, Any]]:
    """Yields each point as a dict of its id, vector and payload, in the order in which they were written."""
    path = (folder / "collection" / collection / "storage.sqlite").absolute()
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        for (stored,) in database.execute("SELECT point FROM points ORDER BY rowid"):
            try:
                point = dict(_PointUnpickler(io.BytesIO(stored)).load())
            except _ForbiddenObject:
                raise
            except Exception as error:  # pickle has no fixed set of errors for damaged input.
                raise ValueError(f"a point in {path} is damaged") from error
            yield point
