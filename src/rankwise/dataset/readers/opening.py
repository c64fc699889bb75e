"""Finds a file, tells its format, and turns whatever goes wrong while reading it into one message."""

import atexit
import bz2
import gzip
import lzma
import os
import posixpath
import re
import shutil
import sys
from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from io import BufferedIOBase
from pathlib import Path
from typing import NoReturn, TextIO, TypeGuard

import numpy as np

from rankwise.data.arrays import Array
from rankwise.engines.scratch import needing_room, scratch_folder
from rankwise.errors import InputError, MissingFile, Note, refuse_address
from rankwise.limits import MAX_LOADED_BYTES, refuse_past
from rankwise.storage import PathLike
from rankwise.wording import listed

ARCHIVES = ("npz", "hdf5", "mat", "safetensors")
"""The formats that hold several named arrays."""
ARRAY_FILES = ("npy", "idx", "vecs", "bin")
"""Those that hold one."""
COLUMNAR_FILES = ("parquet", "arrow")
MTEB_KEY = "mteb_model_meta"
"""The first key of MTEB's prediction files."""

_SIGNATURES = {
    "npy": rb"\x93NUMPY",
    "npz": rb"PK(\x03\x04|\x05\x06)",
    "parquet": rb"PAR1\x15",
    "arrow": rb"ARROW1\0\0|\xff\xff\xff\xff...\0",
    "hdf5": rb"\x89HDF\r\n|MATLAB 7\.3 MAT-file",
    "mat": rb"MATLAB 5\.0 MAT-file",
    "safetensors": rb'....\0\0\0\0\{\s*["}]',
    "idx": rb"\x00\x00[\x08\x09\x0b-\x0e][\x01-\x04]",
    "word2vec": rb"\d+ \d+ ?\r?\n[^ ]* .*?[\0-\x08\x0e-\x19]",
}
_PICKLE = "a pickle, which could run code. Save the array with numpy.save or as safetensors"
_NOT_READ = {
    rb"\x80[\x02\x03][\]}(c)X\x8a]|\x80[\x04\x05]\x95|PK\x03\x04.{26}[^/]+/data\.pkl": _PICKLE,
    rb"SQLite format 3\0": "an SQLite database, which rankwise does not read. Export the table as CSV",
    rb".{8}DUCK.\0": "a DuckDB database, which rankwise does not read. Export the table as Parquet",
    rb"PGDMP\x01|PGCOPY\n\xff": "PostgreSQL's binary output, which rankwise does not read. Export it as CSV",
    rb"I[xwHB][A-Za-z2]{2}..\0\0": "a FAISS index. To read its vectors, put faiss: before its path",
    rb"Obj\x01|ORC[\0-\x08\x0a\x11]": "Avro or ORC, which rankwise does not read. Save it as Parquet",
    rb"FEA1\0": "Feather version 1, which rankwise does not read. Save it as version 2",
    rb"(RD[AX]\d\n)?X\n\0\0\0": "R's own format, which rankwise does not read. Save it as CSV or Parquet",
    rb"\x89PNG|\xff\xd8\xff": "one image. Give a folder of images",
    rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18|.{257}ustar[\0 ]": "an archive, which is not read. Unpack it",
}
_COMPRESSIONS = {
    ".gz": rb"\x1f\x8b",
    ".bz2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    ".xz": rb"\xfd7zXZ\0",
    ".zst": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
}
_STANDARD_INPUT = ("-", "/dev/stdin")
_START_BYTES = 4096
_SUFFIXES = {
    **dict.fromkeys([".fvecs", ".bvecs", ".ivecs"], "vecs"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "workbook"),
    **dict.fromkeys([".h5", ".hdf5"], "hdf5"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".svm", ".libsvm"], "text"),
    **dict.fromkeys([".fbin", ".f16bin", ".u8bin", ".i8bin", ".ibin"], "bin"),
    **dict.fromkeys([".arrow", ".arrows", ".feather", ".ipc"], "arrow"),
    ".mat": "text",  # Octave's default is text. MATLAB's own files are known by their signature.
    ".safetensors": "safetensors",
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
    refuse_address(source)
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
    """The file's bytes, decompressed if need be."""
    with reading(path), Path(path).open("rb") as file:
        match _compression(file.peek(10)):
            case ".gz":
                yield gzip.GzipFile(fileobj=file)
            case ".bz2":
                yield bz2.BZ2File(file)
            case ".xz":
                with lzma.open(file) as stream:
                    yield stream
            case ".zst":
                import pyarrow as pa

                yield pa.CompressedInputStream(file, "zstd")
            case _:
                yield file


def _compression(start: bytes) -> str | None:
    return next((suffix for suffix, pattern in _COMPRESSIONS.items() if re.match(pattern, start)), None)


def is_compressed(path: Path) -> bool:
    with reading(path), path.open("rb") as file:
        return _compression(file.read(10)) is not None


def first_bytes(path: Path) -> bytes:
    """Enough of a file's unpacked bytes to tell its format."""
    with unpacked(path) as file:
        return file.read(_START_BYTES)


@lru_cache(maxsize=1)
def _stdin_as_file(stream: TextIO) -> Path:
    """Standard input as a file, so that every reader can seek in it. It lasts as long as the process."""
    if stream is None or stream.isatty():
        raise InputError("The file - is standard input, but nothing is piped to it.")
    kept = ExitStack()
    atexit.register(kept.close)
    path = kept.enter_context(scratch_folder()) / "stdin"

    def size() -> int:
        return path.stat().st_size + sum(map(len, iter(lambda: stream.buffer.read(1 << 20), b"")))

    with reading("standard input"), needing_room("standard input", size), path.open("wb") as file:
        shutil.copyfileobj(stream.buffer, file)
    return path


def read_chunks(path: PathLike) -> Iterator[bytes]:
    """A file's unpacked bytes in pieces, up to the limit for files that are read whole."""
    size = 0
    with unpacked(path) as file:
        refuse_past(MAX_LOADED_BYTES, Path(path).stat().st_size, "bytes to read whole", str(path))
        while piece := file.read(1 << 24):
            size += len(piece)
            refuse_past(MAX_LOADED_BYTES, size, "unpacked bytes", str(path))
            yield piece


def read_bytes(path: PathLike) -> bytes:
    return b"".join(read_chunks(path))


def split_key(source: PathLike) -> tuple[Path, str | None]:
    """The path and the key in "file.npz:key". The key is None if a file has that very name; "-" is stdin."""
    text = os.fspath(source)
    if not text:
        raise InputError("A file name is empty.")
    if text in _STANDARD_INPUT:
        return _stdin_as_file(sys.stdin), None
    file, _, key = text.rpartition(":")
    with reading(text):
        path = _stdin_as_file(sys.stdin) if file in _STANDARD_INPUT else Path(file)
        if not Path(text).exists() and file and path.is_file():
            if format_of(path) not in (*ARCHIVES, "workbook") and MTEB_KEY.encode() not in first_bytes(path):
                raise InputError(
                    f"{text}: only .npz, HDF5, .mat, safetensors, .xlsx and MTEB's prediction files take a "
                    "name after a colon."
                )
            return path, key
    return Path(text), None


def without_compression(path: Path) -> Path:
    """The path without a suffix such as .gz."""
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path


def suffix_of(path: Path) -> str:
    return without_compression(path).suffix.lower()


def has_known_suffix(path: Path) -> bool:
    return suffix_of(path) in _SUFFIXES


def format_of(path: Path) -> str:
    """The file's format: in ARCHIVES, ARRAY_FILES or COLUMNAR_FILES, "word2vec", "workbook" or "text"."""
    if suffix_of(path) in _PICKLES:
        raise InputError(f"{path} is {_PICKLE}.")
    named = _SUFFIXES.get(suffix_of(path), "text")
    with reading(path):
        if named in ("vecs", "bin", "workbook") or path.is_fifo():  # A pipe can be read only once.
            return named
    start = first_bytes(path)
    for pattern, what in _NOT_READ.items():
        if re.match(pattern, start, re.DOTALL):
            raise InputError(f"{path} is {what}.")
    kind = next((name for name, pattern in _SIGNATURES.items() if re.match(pattern, start, re.DOTALL)), named)
    if kind in (*ARCHIVES, *COLUMNAR_FILES) and is_compressed(path):
        raise InputError(f"{path} is compressed, and its format is read in place. Unpack it first.")
    return kind


def short_name(path: Path) -> str:
    """A folder's name, or a file's without its suffixes."""
    return path.resolve().name if path.is_dir() else without_compression(path).stem


def files_by_name(root: Path, suffixes: Container[str] | None = None) -> dict[str, Path]:
    """The files below `root` by their relative POSIX paths, sorted and without hidden ones."""
    paths = (path for path in _files_below(root) if suffixes is None or path.suffix.lower() in suffixes)
    return dict(sorted((valid_unicode(path.relative_to(root).as_posix()), path) for path in paths))


def labels_from_folders(names: Sequence[str]) -> tuple[Array | None, list[Note]]:
    """Each file's sub-folder as its label (None with fewer than two sub-folders), and notes."""
    folders = [posixpath.dirname(name) for name in names]
    if len(set(folders) - {""}) < 2:
        return None, []
    shared = posixpath.commonpath(folders)
    labels = [folder.removeprefix(shared).lstrip("/") or "." for folder in folders]
    loose = [name for name, label in zip(names, labels, strict=True) if label == "."]
    message = f"Files outside the sub-folders share the label '.': {listed(loose)}."
    return np.array(labels), [Note("unlabelled_images", message)] if loose else []


def valid_unicode(name: str) -> str:
    """The name as valid Unicode, which JSON, CSV and HTML need and a disk does not."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _files_below(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> NoReturn:
        raise InputError(f"Cannot list the folder {error.filename}: {error.strerror}.")

    for parent, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        here = Path(parent)
        # Linked folders are followed, unless they lead back up the way we came.
        above = {folder.resolve() for folder in (here, *here.parents)}
        folders[:] = [name for name in folders if _is_shown(name) and (here / name).resolve() not in above]
        yield from (here / name for name in files if _is_shown(name))


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"
