"""Keeps the image libraries' own messages off the terminal: we say what is wrong with a file ourselves."""

import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr

from rankwise.limits import MAX_PIXELS

_STDERR = 2
_lock = threading.Lock()
_undo = ExitStack()
_users = 0


@contextmanager
def quiet_decoders() -> Iterator[None]:
    """What it changes belongs to the whole process, so the first thread in sets it and the last undoes it.

    Enter it before a progress bar, which then finds the real terminal in `sys.stderr`.
    """
    global _users
    with _lock:
        if not _users:
            _silence()
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _undo.close()


def _silence() -> None:
    from PIL import Image

    _undo.enter_context(warnings.catch_warnings())
    warnings.filterwarnings("ignore", module=r"PIL\.")
    # Pillow's limit on pixels is lower than ours. It refuses an image at twice this number.
    _undo.callback(setattr, Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
    if sys.__stderr__:
        _divert_descriptor(sys.__stderr__.encoding)


def _divert_descriptor(encoding: str) -> None:
    """libpng and libtiff write straight to the descriptor, with no switch that Python can reach."""
    terminal = _undo.enter_context(
        os.fdopen(os.dup(_STDERR), "w", buffering=1, encoding=encoding, errors="backslashreplace")
    )
    if sys.stderr is sys.__stderr__:
        _undo.enter_context(redirect_stderr(terminal))
    _undo.callback(os.dup2, terminal.fileno(), _STDERR)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, _STDERR)
    os.close(nowhere)
