"""The list of commands, and the exit codes."""

import gc
import io
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from cyclopts import App, CycloptsError, Group, Parameter, UnknownCommandError, UnusedCliTokensError

from rankwise.addresses import text_without_secrets, without_secrets
from rankwise.cli.indexes import audit, compress, tune
from rankwise.cli.judging import judge, queries
from rankwise.cli.labelled import bias, clusters, learn
from rankwise.cli.options import MAIN
from rankwise.cli.output import ARGUMENTS, tell
from rankwise.cli.perception import perceive, quality, ratings, survey
from rankwise.cli.similarity import compare, demo, embed, evaluate, explain, measures, search
from rankwise.cli.trend import trend
from rankwise.errors import InputError
from rankwise.version import __version__
from rankwise.wording import ON_COMMAND_LINE, SHORT_FLAGS, SINGULAR_FLAGS, listed

COMMANDS: dict[str, tuple[Callable[..., Any], ...]] = {
    "Choose a model, a measure or a chunk size": (compare, demo, evaluate, explain, measures, search, embed),
    "Judge results, if you have no ground truth": (queries, judge),
    "Compress, tune and audit an index": (compress, tune, audit),
    "Watch a running system": (trend,),
    "Labelled data": (learn, clusters, bias),
    "Image quality": (quality, survey, ratings, perceive),
}
_OUTPUT_FLAGS = ("--out", "--html", "--figures")


def build_app() -> App:
    app = App(
        name="rankwise",
        help="Tests a similarity search on your own data: which measure or model to take, how small the "
        "vectors can be, and whether the index returns what exact search would.\n\n"
        "Try `rankwise demo`. `rankwise COMMAND --help` lists a command's options.",
        version=__version__,
        default_parameter=Parameter(
            negative=(),
            show_default=lambda default: None if default is None or default is False else str(default),
            name_transform=lambda name: SINGULAR_FLAGS.get(name, name.replace("_", "-")),
            short_alias=lambda field, _: SHORT_FLAGS.get(field.name),
        ),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    app["--help"].group = app["--version"].group = Group("Options", sort_key=len(COMMANDS))
    for place, (title, commands) in enumerate(COMMANDS.items()):
        group = Group(title, sort_key=place)
        for order, command in enumerate(commands):
            app.command(command, group=group, sort_key=order, group_parameters=MAIN)
    return app


def run(arguments: Sequence[str]) -> int:
    """Runs one command line and returns its exit code."""
    ARGUMENTS.set(list(map(without_secrets, arguments)))
    ON_COMMAND_LINE.set()
    try:
        code = build_app()(_with_standard_input(arguments), exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except InputError as error:
        return _refuse(_without_arguments_secrets(str(error), arguments))
    except CycloptsError as error:
        return _refuse(_misuse(error, arguments))
    except MemoryError:
        return _refuse("Out of memory. Lower --memory or --threads, or use fewer items.")
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception:
        # Not 1, which a CI job would take for a tripped gate.
        print(_without_arguments_secrets(traceback.format_exc(), arguments), end="", file=sys.stderr)
        tell("Error: rankwise itself failed. The traceback above shows where.")
        return 3
    finally:
        ON_COMMAND_LINE.clear()
    return int(code or 0)


def _with_standard_input(arguments: Sequence[str]) -> list[str]:
    """Returns the arguments with /dev/stdin for the file -, which cyclopts would take for an option."""
    return [
        f"/dev/stdin{token[1:]}" if token.partition(":")[0] == "-" and before not in _OUTPUT_FLAGS else token
        for before, token in zip(["", *arguments], arguments, strict=False)
    ]


def _misuse(error: CycloptsError, arguments: Sequence[str]) -> str:
    message = str(error)
    if isinstance(error, UnusedCliTokensError):
        extra = listed([repr(without_secrets(token)) for token in error.unused_tokens or ()])
        message = f"Nothing takes {extra}. To give an option several values, repeat the option."
    elif isinstance(error, UnknownCommandError):
        message = message.partition(" Available commands")[0]  # cyclopts cuts that list short.
    message = _without_arguments_secrets(message, arguments)
    return f"{message} See `{' '.join(['rankwise', *(error.command_chain or ())])} --help`."


def _without_arguments_secrets(message: str, arguments: Sequence[str]) -> str:
    """Returns the message without passwords. Only the arguments show where one with a space in it ends."""
    values = [each.partition("=")[2] if each.startswith("--") else each for each in arguments]
    for value in values:
        if (shown := without_secrets(value)) != value:
            for spelling in (value, repr(value)[1:-1], str(Path(value))):
                message = message.replace(spelling, shown)
    return text_without_secrets(message)


def _refuse(message: str) -> int:
    tell(f"Error: {message}")
    return 2


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    code = run(sys.argv[1:])
    gc.freeze()  # Collecting numba's many objects would only delay the exit.
    sys.exit(code)
