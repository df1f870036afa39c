"""Make a function a command: give it its options' flags, and map its errors to exit codes."""

import errno
import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import MISSING
from pathlib import Path
from typing import Annotated, Any

import typer

from evalkit.cli.streams import print_commands, print_message, showing_progress
from evalkit.errors import InputError
from evalkit.options import Declared, Names, declared

GATE_FAILED, BAD_INPUT, FAULT, INTERRUPTED = 1, 2, 3, 130

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENAMETOOLONG)
_NOT_OUR_FAULT = (*_NO_ROOM, errno.EROFS, errno.EACCES)

# Typer converts these. An option of any other type reaches the API as text.
_CONVERTED = (bool, int, float, int | None, float | None, Path | None, list[Path] | None)


def as_command(function: Callable[..., bool | None]) -> Callable[..., None]:
    """Each of the function's parameters is a dataclass of options, filled from the command line.

    The function returns False if a gate failed.
    """
    groups = {name: p.annotation for name, p in inspect.signature(function).parameters.items()}
    entries = {
        name: [entry for entry in declared(group) if not entry.option.python_only]
        for name, group in groups.items()
    }

    def run(given: dict[str, Any]) -> bool | None:
        filled = {
            name: group(**{entry.name: given[entry.name] for entry in entries[name]})
            for name, group in groups.items()
        }
        with showing_progress():
            return function(**filled)

    def command(**given: Any) -> None:
        raise typer.Exit(_exit_code(lambda: run(given)))

    flat = [_parameter(entry) for name in groups for entry in entries[name]]
    command.__name__, command.__doc__ = function.__name__, function.__doc__
    command.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return command


def _parameter(entry: Declared) -> inspect.Parameter:
    """The option as Typer wants it. One without a default is a positional argument."""
    name, kind, option, default, panel = entry
    if option.repeatable or kind == Names | None:
        kind = list[str]
    elif kind not in _CONVERTED:
        kind = str
    if default is MISSING or option.argument:
        default = inspect.Parameter.empty
        spelling = typer.Argument(metavar=option.placeholder, help=option.help, show_default=False)
    else:
        spelling = typer.Option(
            *option.flags.split() or [f"--{name.replace('_', '-')}"],
            help=option.help,
            metavar=option.placeholder,
            show_default=default not in (None, False),
            rich_help_panel=panel,
        )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, spelling]
    )


def _exit_code(run: Callable[[], bool | None]) -> int:
    try:
        return GATE_FAILED if run() is False else 0
    except InputError as error:
        print_message("error", str(error))
        print_commands([*sys.argv[1:], *flags] for flags in error._ways_out)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _NOT_OUR_FAULT:
            print_message("error", f"Cannot use {error.filename or 'a file'}: {error.strerror}.")
            return BAD_INPUT
        if os.environ.get("EVALKIT_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        print_message(
            "error",
            f"evalkit failed with {type(error).__name__}: {error}. This is a fault in evalkit. "
            "Please report it, with the output of the same command under EVALKIT_DEBUG=1.",
        )
        return FAULT
