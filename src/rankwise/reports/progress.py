"""A progress bar with the time left, on standard error and on a terminal only."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

Advance = Callable[[float], None]
_SHOWING = Lock()
"""Held while a bar shows, so that the parts of its job draw none of their own."""


@contextmanager
def progress(label: str, total: float) -> Iterator[Advance]:
    if _SHOWING.locked() or not (sys.stderr and sys.stderr.isatty()):
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    title = TextColumn(label, markup=False)
    columns = title, BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), "left"
    with (
        _SHOWING,
        Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar,
    ):
        task = bar.add_task(label, total=total)
        yield lambda amount: bar.advance(task, amount)
