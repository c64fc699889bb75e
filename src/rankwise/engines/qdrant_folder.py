"""Reads a folder of Qdrant's local mode without Qdrant's client, which would unpickle its points.

A pickle is a list of instructions. Those that build plain values are followed here. No name in it is looked
up, imported or called: a model is read as the dict of its fields, and any other instruction is refused.
"""

import json
import pickletools
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

CONFIG_FILE = "meta.json"

_MODELS = [("qdrant_client.http.models.models", name) for name in ("PointStruct", "SparseVector")]
_LITERALS = {"BINFLOAT", "BININT", "BININT1", "BININT2", "LONG1", "SHORT_BINUNICODE", "BINUNICODE", "NONE"}
# Tuples and sets become lists, as in JSON.
_EMPTY = {"EMPTY_DICT": dict, "EMPTY_LIST": list, "EMPTY_TUPLE": list, "EMPTY_SET": list}
_OPERANDS = {"APPEND": 1, "SETITEM": 2, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_NOT_PLAIN = (
    "a point holds {}, and nothing in a file is ever run. Payloads must be plain JSON values: store dates "
    "and the like as text"
)


def collections_in(folder: Path) -> dict[str, Any]:
    """Each collection's configuration, by its name."""
    return dict(json.loads((folder / CONFIG_FILE).read_bytes())["collections"])


def points_in(folder: Path, collection: str) -> Iterator[dict[str, Any]]:
    """Each point's id, vector and payload. Of two rows with one id, the later comes later."""
    path = (folder / "collection" / collection / "storage.sqlite").absolute()
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        for (stored,) in database.execute("SELECT point FROM points ORDER BY rowid"):
            try:
                yield plain_value(stored)
            except (LookupError, TypeError, AttributeError):
                raise ValueError(f"a point in {path} is damaged") from None


def plain_value(stored: bytes) -> Any:
    stack: list[Any] = []
    marks: list[int] = []
    memo: list[Any] = []
    for opcode, argument, _ in pickletools.genops(stored):
        match name := opcode.name:
            case _ if name in _LITERALS:
                stack.append(argument)
            case _ if name in _EMPTY:
                stack.append(_EMPTY[name]())
            case "NEWTRUE" | "NEWFALSE":
                stack.append(name == "NEWTRUE")
            case "MARK":
                marks.append(len(stack))
            case "MEMOIZE":
                memo.append(stack[-1])
            case "BINGET" | "LONG_BINGET":
                stack.append(memo[int(argument or 0)])
            case "APPEND" | "APPENDS" | "ADDITEMS":
                values = _operands(name, stack, marks)
                stack[-1].extend(values)
            case "SETITEM" | "SETITEMS":
                values = _operands(name, stack, marks)
                stack[-1].update(zip(values[::2], values[1::2], strict=True))
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(_operands(name, stack, marks))
            case "STACK_GLOBAL":
                if (named := (stack.pop(-2), stack.pop())) not in _MODELS:
                    raise ValueError(_NOT_PLAIN.format(f"the Python object {'.'.join(named)!r}"))
                stack.append(None)
            case "NEWOBJ":
                stack[-2:] = [{}]
            case "BUILD":
                fields = stack.pop()["__dict__"]
                stack[-1].update(fields)
            case "PROTO" | "FRAME" | "STOP":
                pass
            case _:
                raise ValueError(_NOT_PLAIN.format(f"the pickle instruction {name}"))
    return stack.pop()


def _operands(name: str, stack: list[Any], marks: list[int]) -> list[Any]:
    """Takes as many values off the stack as the instruction names, or else all since the last mark."""
    first = len(stack) - _OPERANDS[name] if name in _OPERANDS else marks.pop()
    values = stack[first:]
    stack[first:] = []
    return values
