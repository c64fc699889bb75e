"""Prints and writes a result as the output options ask."""

import io
import json
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from rankwise.cli.options import Output
from rankwise.errors import InputError, Note
from rankwise.options import MetricOptions
from rankwise.wording import SINGULAR_FLAGS

if TYPE_CHECKING:
    from rankwise.reports.tables import Table
    from rankwise.results import Result

AnyResult = TypeVar("AnyResult", bound="Result")
ARGUMENTS: ContextVar[list[str]] = ContextVar("arguments")


def deliver(output: Output | None, analyse: Callable[[], AnyResult], out: Path | None = None) -> AnyResult:
    """Checks the output options, runs the analysis, prints its result and returns it.

    `out` is a file that the analysis writes itself.
    """
    from rankwise.reports.labels import escape_controls
    from rankwise.reports.terminal import show
    from rankwise.reports.view import Section, View
    from rankwise.results import view_of, write_report
    from rankwise.storage import all_or_none

    output = output or Output()
    _check(output, out)
    with all_or_none():
        result = analyse()
        table = _table_of(result, output.table) if output.format or output.table else None
        if output.html:
            write_report(result, output.html, shlex.join(["rankwise", *ARGUMENTS.get()]))
        if output.figures and not result.save_figures(output.figures):
            print("Note: this result has no chart for --figures to save.", file=sys.stderr)
    if output.json:
        _write_data(json.dumps(result.to_dict(), allow_nan=False) + "\n")
    elif output.format:
        _write_data(getattr(table, f"to_{output.format}")())
        _tell_beside_data(view_of(result, full=False).subject, result.notes)
    elif table:
        with _printing():
            show(View(title="", verdict=(), sections=[Section("", [table])]))
    else:
        view = view_of(result, full=output.full)
        with _printing():
            show(view)
            if output.html:
                print(f"\nReport: {escape_controls(str(output.html))}")
    return result


@contextmanager
def _printing() -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        # What is still in the buffer would fail again when Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise InputError(f"Cannot write to standard output: {error.strerror or error}.") from error


def _write_data(text: str) -> None:
    """Writes to standard output in UTF-8 whatever the code page, since programs read it."""
    with _printing():
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        sys.stdout.write(text)


def _table_of(result: "Result", name: str | None) -> "Table":
    if not (tables := result.tables):
        raise InputError("This result has no table to print.")
    if name is not None and name.lower() not in tables:
        raise InputError(f"There is no table {name!r}. Choices: {', '.join(tables)}.")
    return tables[name.lower()] if name else next(iter(tables.values()))


def _check(output: Output, out: Path | None) -> None:
    from rankwise.outputs import input_paths, protect_inputs
    from rankwise.storage import check_folder, check_writable

    if output.json and (output.format or output.table):
        other = "--format" if output.format else "--table"
        raise InputError(f"--json and {other} both take standard output. Give one of them.")
    if output.html:
        check_writable(output.html)
    if output.figures:
        check_folder(output.figures)
    files = [Path(os.path.realpath(path)) for path in (out, output.html) if path]
    figures = Path(os.path.realpath(output.figures)) if output.figures else None
    for file in files:
        if files.count(file) > 1 or (figures and figures.is_relative_to(file)):
            raise InputError(f"{file} is named for two outputs. Give one of them another name.")
    # Each file is checked again as it is written. This only saves the wait.
    protect_inputs(filter(None, (output.html, output.figures)), input_paths(_typed_options()))


def _typed_options() -> dict[str, list[str]]:
    """Returns the command line's values by the keyword of their flag, and positional ones as "data"."""
    keywords = {flag: keyword for keyword, flag in SINGULAR_FLAGS.items()}
    options: dict[str, list[str]] = {}
    for before, value in pairwise(ARGUMENTS.get()):
        flag = before.lstrip("-").replace("-", "_") if before.startswith("-") else "data"
        if flag != "table":  # This flag names a table to print, not one to read.
            options.setdefault(keywords.get(flag, flag), []).append(value)
    return options


def deliver_gated(
    output: Output | None,
    analyse: Callable[[], AnyResult],
    gates: Callable[[AnyResult], list[str]],
    out: str | None = None,
) -> int:
    """Runs `deliver`, and returns the exit code: 1 if `gates` gives any reason to fail, else 0."""
    reasons: list[str] = []

    def checked() -> AnyResult:
        result = analyse()
        reasons.extend(gates(result))
        return result

    deliver(output, checked, Path(out) if out else None)
    for reason in reasons:
        tell(f"Failed: {reason}")
    return 1 if reasons else 0


def stream(
    out: Path | None, produce: Callable[[Callable[[str], object]], tuple[str, Iterable[Note]]]
) -> None:
    """Calls `produce` with a function that writes to `out` or standard output, then prints its notes."""
    from rankwise.storage import replacing

    if out is None:
        read, notes = produce(_write_data)
    else:
        with replacing(out) as file:
            read, notes = produce(lambda lines: file.write(lines.encode()))
    _tell_beside_data(read, notes)


def _tell_beside_data(read: str, notes: Iterable[Note]) -> None:
    """Prints what was read, and the notes, on standard error, so that standard output holds only data."""
    if read:
        tell(f"Read: {read}")
    for note in notes:
        tell(f"Note: {note.message}")


def with_report_curves(metrics: MetricOptions, output: Output | None) -> MetricOptions:
    """Returns the options with curves set to "auto" if a report or figures will be drawn."""
    is_drawn = output is not None and bool(output.html or output.figures)
    return replace(metrics, curves="auto") if is_drawn and not metrics.curves else metrics


def tell(message: str) -> None:
    """Prints the message on standard error, with control characters escaped."""
    from rankwise.reports.labels import escape_controls

    print(escape_controls(message), file=sys.stderr)
