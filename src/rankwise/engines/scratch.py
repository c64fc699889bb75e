"""Temporary copies of users' data, which go with the process however that ends."""

import errno
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from rankwise.errors import InputError

_REMOVE_AT_END_OF_INPUT = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], True)"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder, for a client that needs files with names.

    Only another process can remove it after `kill -9`. That one waits on a pipe, which closes when we end.
    """
    folder = TemporaryDirectory(prefix="rankwise-")
    command = [sys.executable, "-I", "-S", "-c", _REMOVE_AT_END_OF_INPUT, folder.name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as remover:
        try:
            with folder:
                yield Path(folder.name)
        finally:
            remover.kill()  # A forked child may hold the pipe open.


@contextmanager
def scratch_copy(original: Path) -> Iterator[Path]:
    """A private copy of a folder, for a client that writes to whatever it opens."""
    with scratch_folder() as copy:
        before = _sizes_and_times(original)
        with needing_room(f"a copy of {original}", lambda: sum(size for size, _ in before.values())):
            copy_files(original, copy)
        if _sizes_and_times(original) != before:
            raise InputError(
                f"{original} changed while it was copied, so the copy may be torn. Try again when nothing "
                "writes to it, or give the address of its server."
            )
        yield copy


def _sizes_and_times(folder: Path) -> dict[Path, tuple[int, int]]:
    files = {path: path.stat() for path in folder.rglob("*") if path.is_file()}
    return {path: (file.st_size, file.st_mtime_ns) for path, file in files.items()}


@contextmanager
def needing_room(what: str, n_bytes: Callable[[], int]) -> Iterator[None]:
    """Turns a failed write to the temporary folder into a message with the room that `what` needs."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"The temporary folder {gettempdir()} has no room for {what}, which needs about "
            f"{max(n_bytes() / 1e6, 0.1):,.1f} MB. Make room there, or set TMPDIR to another folder."
        ) from None


def copy_files(original: Path, folder: Path) -> None:
    """Writable copies of all that a folder holds. Unlike `shutil.copytree`, it keeps an error's number."""
    for each in original.iterdir():
        if each.is_dir():
            (folder / each.name).mkdir()
            copy_files(each, folder / each.name)
        else:
            shutil.copyfile(each, folder / each.name)
