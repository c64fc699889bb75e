"""Finds a file, tells its format, and turns whatever goes wrong while reading it into one message."""

import gzip
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import TypeGuard

from rankwise.errors import InputError, MissingFile
from rankwise.limits import MAX_LOADED_BYTES, refuse_past
from rankwise.storage import PathLike

_SIGNATURES = {
    "npy": rb"\x93NUMPY",
    "npz": rb"PK(\x03\x04|\x05\x06)",
    "parquet": rb"PAR1\x15",
    "hdf5": rb"\x89HDF\r\n",
    "idx": rb"\x00\x00[\x08\x09\x0b-\x0e][\x01-\x04]",
}
_SUFFIXES = {
    **dict.fromkeys([".fvecs", ".bvecs", ".ivecs"], "vecs"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "workbook"),
    **dict.fromkeys([".h5", ".hdf5"], "hdf5"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".csv", ".tsv", ".txt", ".jsonl", ".ndjson"], "text"),
    ".npy": "npy",
    ".npz": "npz",
}
_PICKLES = {".pkl", ".pickle", ".joblib", ".pt", ".pth"}


class NoRowsError(InputError):
    """A valid file with no rows. A folder of shards skips such a file."""


def is_path(source: object) -> TypeGuard[PathLike]:
    return isinstance(source, str | os.PathLike)


@contextmanager
def reading(source: object, what: str = "a file") -> Iterator[None]:
    """Turns any error within into an InputError, since no library lists those of a damaged file."""
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise MissingFile(f"{source}: no such file.") from None
    except IsADirectoryError:
        raise InputError(f"{source} is a folder. Give a file.") from None
    except MemoryError:
        raise InputError(f"{source} does not fit in memory. Save it as .npy or Parquet.") from None
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"Cannot read {source}: {error.strerror}.") from error
        reason = str(error).partition("\n")[0][:200].rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot read {source} as {what}: {reason}. If it is damaged or cut short, save it again."
        ) from error


@contextmanager
def unpacked(path: PathLike) -> Iterator[BufferedIOBase]:
    """The file's bytes, gunzipped if need be."""
    with reading(path), Path(path).open("rb") as file:
        yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file


def pieces_of(path: PathLike) -> Iterator[bytes]:
    """A file's unpacked bytes in pieces, up to the limit for files that are read whole."""
    size = 0
    with unpacked(path) as file:
        refuse_past(MAX_LOADED_BYTES, Path(path).stat().st_size, "bytes to read whole", str(path))
        while piece := file.read(1 << 24):
            size += len(piece)
            refuse_past(MAX_LOADED_BYTES, size, "unpacked bytes", str(path))
            yield piece


def read_bytes(path: PathLike) -> bytes:
    return b"".join(pieces_of(path))


def split_key(source: PathLike) -> tuple[Path, str | None]:
    """ "file.npz:key" as the file and the key, unless a file has that very name."""
    text = os.fspath(source)
    if not text:
        raise InputError("A file name is empty.")
    file, _, key = text.rpartition(":")
    with reading(text):
        if not Path(text).exists() and file and Path(file).is_file():
            if format_of(Path(file)) not in ("npz", "hdf5", "workbook"):
                raise InputError(f"{text}: only .npz, HDF5 and .xlsx files take a name after a colon.")
            return Path(file), key
    return Path(text), None


def without_gz(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def suffix_of(path: Path) -> str:
    return without_gz(path).suffix.lower()


def has_known_suffix(path: Path) -> bool:
    return suffix_of(path) in _SUFFIXES


def format_of(path: Path) -> str:
    """npy, npz, parquet, hdf5, idx, vecs, workbook or text."""
    if suffix_of(path) in _PICKLES:
        raise InputError(f"{path} is a pickle, which could run code. Save the array with numpy.save.")
    named = _SUFFIXES.get(suffix_of(path), "text")
    with reading(path):
        if named in ("vecs", "workbook") or path.is_fifo():  # A pipe can be read only once.
            return named
    with unpacked(path) as file:
        start = file.read(8)
    return next((name for name, pattern in _SIGNATURES.items() if re.match(pattern, start)), named)
