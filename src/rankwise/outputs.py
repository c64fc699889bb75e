"""Keeps every output away from the files and folders that a command reads."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from rankwise import specs
from rankwise.addresses import Address, is_address
from rankwise.checks import as_list
from rankwise.errors import InputError
from rankwise.storage import PathLike, check_writable

# The options that can name something on disk. Others must not count: `--engine faiss` is no folder.
_DATA_OPTIONS = {
    *("data", "queries", "ids", "query_ids", "texts", "query_texts", "store", "runs", "scores"),
    *("qrels", "truth", "labels", "query_labels", "assignments", "parents", "examples"),
    *("reference", "references", "distorted", "folder", "table", "ratings"),
}
_MODEL_OPTIONS = {"model", "rerank", "assistant"}
_SPEC_OPTIONS = {"measure", "measures", "baseline", "truth", "first", "second"}
# These take a column's name too, and never a folder.
_FILE_OPTIONS = {"labels", "query_labels", "ids", "query_ids", "parents"}

Inputs = dict[Path, bool]
"""Absolute paths, and for each whether a report may lie inside it: in a store or a model it may not."""


def input_paths(options: Mapping[str, object], start: str = "") -> Inputs:
    """Returns the files and folders that these options name. Relative paths start at the folder `start`."""
    inputs: Inputs = {}
    for option, value in options.items():
        is_there = os.path.isfile if option in _FILE_OPTIONS else os.path.exists
        for text in _texts_in(value):
            for name in filter(None, _names_in(option, text)):
                for spelling in (name, os.path.expanduser(name)):  # noqa: PTH111
                    if is_there(path := Path(start, spelling)):
                        inputs[path.absolute()] = option not in _MODEL_OPTIONS and not is_address(text)
    return inputs


def _texts_in(value: object) -> Iterator[str]:
    parts = value.values() if isinstance(value, dict) else as_list(value)
    return (os.fspath(part) for part in parts if isinstance(part, str | os.PathLike))


def _names_in(option: str, text: str) -> Iterator[str]:
    with suppress(InputError):  # Whoever reads the option says what is wrong with it.
        if option in _DATA_OPTIONS | _MODEL_OPTIONS:
            yield text
            if is_address(text):
                yield Address.parse(text).location
            elif os.path.isfile(file := text.rpartition(":")[0]):  # noqa: PTH113
                yield file  # As in "vectors.npz:key".
        if option in _SPEC_OPTIONS:
            yield from _files_in_spec(text)


def _files_in_spec(spec: str) -> Iterator[str]:
    for call in specs.parse(spec):
        for value in (*call.arguments, *dict(call.keywords).values()):
            if isinstance(value, str) and call.name == "rescore":
                yield from _files_in_spec(value)
            elif isinstance(value, str) and not os.path.isdir(value):  # noqa: PTH112
                yield value


def check_output(path: PathLike, **options: object) -> None:
    """Refuses, before the work, a path that cannot be written or that would harm what `options` name."""
    check_writable(path)
    protect_inputs([path], input_paths(options))


def protect_inputs(outputs: Iterable[PathLike], inputs: Inputs) -> None:
    """Refuses an output that is an input, or lies in a folder of inputs, where the next run would read it."""
    guarded = {
        identity: (source, takes_reports)
        for source, takes_reports in inputs.items()
        for identity in _identities_under(source)
    }
    for output in outputs:
        target = Path(os.path.realpath(output))
        if _identity(target) in guarded and not target.is_dir():
            raise InputError(f"Cannot write {output}: it is one of the inputs. Give the output another name.")
        for folder in (target, *target.parents):
            source, takes_reports = guarded.get(_identity(folder) or (0, 0), (None, False))
            if source and not (takes_reports and target.suffix.lower() in (".html", ".htm")):
                raise InputError(
                    f"Cannot write {output}: it lies in {source}, which is one of the inputs. "
                    "Give the output a place outside that folder."
                )
        if _belongs_to_a_model(target):
            raise InputError(
                f"Cannot write {output}: it belongs to a model or its cache. Choose another name."
            )


def _identity(path: PathLike) -> tuple[int, int] | None:
    """Returns the file's device and inode, or None if there is no such file."""
    with suppress(OSError, ValueError):
        status = Path(path).stat()
        return status.st_dev, status.st_ino
    return None


def _identities_under(source: Path) -> set[tuple[int, int]]:
    """Returns the device and inode of an input, and of the target of every link inside it."""
    identities: set[tuple[int, int]] = set()
    pending = [(str(source), True)]
    while pending:
        path, counts = pending.pop()
        if counts:
            if (identity := _identity(path)) is None or identity in identities:
                continue
            identities.add(identity)
        with suppress(OSError), os.scandir(path) as entries:
            pending += [
                (each.path, each.is_symlink()) for each in entries if each.is_symlink() or each.is_dir()
            ]
    return identities


def _belongs_to_a_model(target: Path) -> bool:
    """Returns whether the path is a downloaded model's or a cache's, which no option has to name."""
    if any(folder.name.startswith("models--") for folder in target.parents):
        return True
    with suppress(OSError):
        if target.is_file():
            with target.open("rb") as file:
                return file.read(16) == b"SQLite format 3\0"
    return False
