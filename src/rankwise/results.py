"""The base class of every command's result: numbers as a dict, and a view that all renderers draw."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from rankwise.errors import InputError, Note
from rankwise.options import ModelOptions, TextSearchOptions, TruthOptions
from rankwise.outputs import Inputs, input_paths, protect_inputs
from rankwise.reports.tables import Table
from rankwise.reports.view import Axes, Chart, View
from rankwise.storage import PathLike, all_or_none, check_writable, write_text

SCHEMA = 1


def strict_json(value: Any) -> Any:
    """Returns the value in types that JSON can hold, with an infinity as "inf" and NaN as None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): strict_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return str(value) if isinstance(value, Path) else value


def _working_folder() -> str:
    try:
        return str(Path.cwd())
    except FileNotFoundError:  # It was deleted, so no input lies in it.
        return ""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(ABC):
    """Subclasses are dataclasses with the same options, and have a `plot_*` method for each chart."""

    kind: ClassVar[str]
    settings: Mapping[str, Any]
    """The options in force, under their keyword names. Data in memory is described, not held."""
    notes: tuple[Note, ...] = ()
    as_given: Mapping[str, Any] = field(default_factory=dict)
    """The options that would not repeat the run with their values in force: a named baseline is kept."""
    _working_folder: str = field(default_factory=_working_folder)
    """Where the relative paths in `settings` start, even if the program moves on."""

    @abstractmethod
    def _fields(self) -> dict[str, Any]:
        """Returns the JSON keys and values that are particular to this kind. Values may be NumPy's."""

    @abstractmethod
    def _view(self, full: bool) -> View:
        """Returns the view without notes and settings. `full` adds what is too much for a terminal."""

    def to_dict(self) -> dict[str, Any]:
        """Returns the object that --json prints."""
        notes = [asdict(note) for note in self.notes]
        view = self._view(full=False)
        head = {"schema": SCHEMA, "kind": self.kind, "summary": self.summary, "read": view.subject}
        return dict(strict_json({**head, **self._fields(), "notes": notes, "settings": self.settings}))

    @property
    def summary(self) -> str:
        """The conclusion in plain words."""
        return " ".join(self._view(full=False).verdict)

    @property
    def tables(self) -> dict[str, Table]:
        """The result's tables by name, the main one first."""
        view = self._view(full=True)
        tables = (block for block in view.blocks if isinstance(block, Table))
        return {table.name: table for table in sorted(tables, key=lambda each: each.name != view.main_table)}

    def to_html(self, path: PathLike) -> None:
        """Writes the report: one file that opens offline."""
        write_report(self, path)

    def save_figures(self, folder: PathLike) -> list[Path]:
        """Writes every chart as SVG and PNG, and returns the files' paths."""
        from rankwise.reports.charts import save_figures

        view = view_of(self, full=True)
        names = [block.name for block in view.blocks if isinstance(block, Chart)]
        files = [Path(folder, f"{name}.{kind}") for name in names for kind in ("svg", "png")]
        protect_inputs([folder, *files], self._input_paths())
        with all_or_none():
            return save_figures(view, folder)

    def _input_paths(self) -> Inputs:
        """Returns the files and folders that were read, which no output may replace."""
        return input_paths(self.settings, self._working_folder)

    def _written(self) -> list[Any]:
        """Returns the files that the analysis itself wrote."""
        return [path for name in ("out", "assistant_out") if (path := self.settings.get(name))]

    def _draw(self, chart: Chart, ax: Axes | None) -> Axes:
        from rankwise.reports.charts import draw

        return draw(chart, ax, series=self._view(full=False).series)

    def _repr_html_(self) -> str:
        from rankwise.reports.html import notebook

        return notebook(view_of(self, full=True))

    def __repr__(self) -> str:
        from rankwise.reports.terminal import as_text

        return as_text(view_of(self, full=False))


_ANY_MODEL = ("model", "rerank", "assistant", "llm")
_DEPENDENT_OPTIONS = {
    "trust_remote_code": (ModelOptions.trust_remote_code, _ANY_MODEL),
    "max_tokens": (ModelOptions.max_tokens, _ANY_MODEL),
    "rerank_depth": (TextSearchOptions.rerank_depth, ("rerank",)),
    "language": (TextSearchOptions.language, ("bm25", "hybrid")),
    "truth_k": (TruthOptions.truth_k, ("truth", "qrels")),
}
"""Each option's default, and the options without which it has no effect."""


def _that_apply(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the settings without the defaults that had no effect on this run."""
    unused = {
        name
        for name, (default, needs) in _DEPENDENT_OPTIONS.items()
        if settings.get(name) == default and not any(map(settings.get, needs))
    }
    return {name: value for name, value in settings.items() if name not in unused}


def view_of(result: Result, *, full: bool, command: str | None = None) -> View:
    """Returns the result's view with its notes and settings. `command` defaults to the Python call."""
    settings = strict_json(_that_apply(result.settings))
    given = settings | strict_json(result.as_given)
    arguments = ", ".join(f"{key}={value!r}" for key, value in given.items() if value is not None)
    command = command or f"rw.{result.kind}({arguments})"
    return replace(result._view(full), notes=result.notes, settings=settings, command=command)


def write_report(result: Result, path: PathLike, command: str | None = None) -> None:
    from rankwise.reports.html import page

    check_writable(path)
    protect_inputs([path], result._input_paths())
    if Path(os.path.realpath(path)) in {
        Path(result._working_folder, each).resolve() for each in result._written()
    }:
        raise InputError(f"{path} is named for two outputs. Give the report another name.")
    write_text(path, page(view_of(result, full=True, command=command)))
