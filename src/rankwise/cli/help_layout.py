"""One layout for every command's --help: its usage line, placeholders and defaults."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, get_origin

if TYPE_CHECKING:
    from cyclopts.help import HelpEntry, HelpPanel
    from rich.console import Console, ConsoleOptions

# By an option's name and not its type, so that it reads alike in every command that has it.
_OPTIONS_BY_PLACEHOLDER = {
    "FILE": "assignments html ids out qrels queries query-ids query-texts references run scores texts",
    "FILE|COLUMN": "labels query-labels",
    "COLUMN": "by column group id-column observer-column opinion score-column stimulus-column",
    "COLUMN...": "columns ignore",
    "SPEC": "baseline measure truth",
    "NAME": "classifier engine features format language linkage method metric preset rows scale table ties",
    "N": "dims k max-rescore n-queries practice rerank-depth sample-items seed threads truth-k",
    "DEGREE": "fail-under threshold",
    "SECONDS": "exposure gap",
    "DATA": "data",
    "MODEL": "model rerank",
    "TEXT": "document-prompt query-prompt",
    "items|queries": "as",
    "SCORE": "cutoff",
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


def show_panel(console: "Console", options: "ConsoleOptions", panel: "HelpPanel") -> None:
    from cyclopts.help import DefaultFormatter

    DefaultFormatter()(console, options, panel.copy(entries=list(map(_worded, panel.entries))))


def _worded(entry: "HelpEntry") -> "HelpEntry":
    """Plain defaults are said as the computed ones are, in the text. A flag's goes without saying."""
    from rich.text import Text

    if entry.default not in (None, "False"):
        entry.description.append(Text(f"Default: {entry.default}."))
    named = next((_PLACEHOLDERS[name] for name in entry.names if name in _PLACEHOLDERS), None)
    placeholder = named or (entry.metavar and entry.metavar.replace("FLOAT", "NUMBER"))
    return entry.copy(default=None, choices=None, required=False, metavar=placeholder)
