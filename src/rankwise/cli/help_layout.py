"""One layout for every command's --help: its usage line, main options, placeholders and defaults."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, get_origin

from cyclopts import App, Group

if TYPE_CHECKING:
    from cyclopts.help import HelpEntry, HelpPanel
    from rich.console import Console, ConsoleOptions

MAIN = Group("Main options", sort_key=0)
"""The options that belong to no shared group, after those that most users of the command need."""
_MOST_NEEDED = {
    "compare": "queries measure preset model qrels labels k html",
    "compress": "queries",
    "evaluate": "queries qrels labels truth measure model run metric html",
    "search": "queries measure k model out",
    "embed": "model out as",
    "explain": "at data",
    "learn": "labels out",
    "clusters": "labels",
    "bias": "labels",
    "survey": "html",
}

# By an option's name and not its type, so that it reads alike in every command that has it.
_OPTIONS_BY_PLACEHOLDER = {
    "FILE": "assignments html ids out qrels queries query-ids query-texts references run scores texts",
    "FILE|COLUMN": "labels query-labels",
    "COLUMN": "by column group id-column observer-column opinion score-column stimulus-column",
    "COLUMN...": "columns ignore",
    "MEASURE": "measure truth",
    "NAME": "classifier engine features format language linkage method metric preset rows table ties",
    "CANDIDATE": "baseline",
    "N": "dims k max-rescore n-queries practice rerank-depth sample-items seed threads truth-k",
    "DEGREE": "threshold",
    "RECALL": "target",
    "1-5|0-100": "scale",
    "SECONDS": "exposure gap",
    "DATA": "data",
    "MODEL": "model rerank",
    "TEXT": "document-prompt query-prompt",
    "items|queries": "as",
    "SCORE": "at cutoff",
    "RULE": "require",
    "FILTER": "where",
    "NAME=VALUE": "set",
    "FOLDER": "cache figures reference",
    "SIZE": "memory",
    "ADDRESS": "scheduler",
}
_PLACEHOLDERS = {
    f"--{name}": placeholder
    for placeholder, names in _OPTIONS_BY_PLACEHOLDER.items()
    for name in names.split()
}


def usage_of(command: Callable[..., Any]) -> str:
    """Names the optional arguments too, which cyclopts would show as [ARGS]."""
    words = []
    for name, parameter in inspect.signature(command).parameters.items():
        required = parameter.default is parameter.empty
        if parameter.kind is parameter.VAR_POSITIONAL:
            words.append(f"[{name.upper()}...]")
        elif parameter.kind is parameter.POSITIONAL_ONLY:
            word = f"{name.upper()}..." if get_origin(parameter.annotation) is list else name.upper()
            words.append(word if required else f"[{word}]")
        elif required:
            words.append(f"--{name} {_PLACEHOLDERS[f'--{name}']}")
    return " ".join(["Usage: rankwise", command.__name__, *words, "[OPTIONS]"])


@contextmanager
def laid_out(app: App, arguments: Sequence[str]) -> Iterator[None]:
    """Holds back any help that `app` prints, since an option can only change panels once all are known."""
    panels: list[HelpPanel] = []

    def keep(console: "Console", options: "ConsoleOptions", panel: "HelpPanel") -> None:
        panels.append(panel.copy(entries=list(map(_worded, panel.entries))))

    app.help_formatter = keep
    yield
    if panels:
        from cyclopts.help import DefaultFormatter

        command = " ".join(app.parse_commands([word for word in arguments if word not in app.help_flags])[0])
        for panel in _main_options_first(panels, _MOST_NEEDED.get(command, "").split()):
            DefaultFormatter()(app.console, app.console.options, panel)


def _main_options_first(panels: Sequence["HelpPanel"], needed: Sequence[str]) -> list["HelpPanel"]:
    from cyclopts.help import HelpPanel

    by_flag = {
        flag.lstrip("-"): entry for panel in panels for entry in panel.entries for flag in entry.all_options
    }
    first = [by_flag[name] for name in needed]
    rest = {
        panel.title: panel.copy(entries=[entry for entry in panel.entries if entry not in first])
        for panel in panels
    }
    arguments, main = (
        rest.pop(title, HelpPanel(format="parameter", title=title)) for title in ("Arguments", MAIN.name)
    )
    return [arguments, main.copy(entries=[*first, *main.entries]), *rest.values()]


def _worded(entry: "HelpEntry") -> "HelpEntry":
    """Plain defaults are said as the computed ones are, in the text. A flag's goes without saying."""
    from rich.text import Text

    if entry.default not in (None, "False"):
        entry.description.append(Text(f"Default: {entry.default}."))
    named = next((_PLACEHOLDERS[name] for name in entry.names if name in _PLACEHOLDERS), None)
    placeholder = named or (entry.metavar and entry.metavar.replace("FLOAT", "NUMBER"))
    names = tuple(name for name in entry.positive_names if name != "--k")  # -k is enough.
    return entry.copy(positive_names=names, default=None, choices=None, required=False, metavar=placeholder)
