"""Make a function a command: give it its options' flags, and map its errors to exit codes."""

import errno
import inspect
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

import typer

from evalkit.cli.spelling import as_parameter, is_argument, place_in_help, read_plain_line
from evalkit.cli.streams import print_commands, print_message, showing_progress
from evalkit.errors import InputError
from evalkit.frozen import frozen
from evalkit.options import Audit, Declared, Names, Option, declared

GATE_FAILED, BAD_INPUT, FAULT, INTERRUPTED = 1, 2, 3, 130

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENAMETOOLONG)
_NOT_OUR_FAULT = (*_NO_ROOM, errno.EROFS, errno.EACCES)

CommandFunction = Callable[..., bool | None]
"""Takes dataclasses of options, and returns False if a gate failed."""


@frozen
class _Trust:
    PANEL = Audit.PANEL

    allow_import: Annotated[
        Names | None, Option("Let --config load a metric from this file or package.", "NAME")
    ] = None


def _groups(function: CommandFunction) -> dict[str, Any]:
    return {name: p.annotation for name, p in inspect.signature(function).parameters.items()}


def _offered(group: Any) -> list[Declared]:
    return [entry for entry in declared(group) if not entry.option.python_only]


def _entries(function: CommandFunction) -> dict[str, Declared]:
    """A command's arguments and options, by key."""
    flat = {entry.key: entry for group in _groups(function).values() for entry in _offered(group)}
    if "metric" in flat:
        flat.setdefault("allow-import", *declared(_Trust))
    return flat


def add_command(
    app: typer.Typer,
    function: CommandFunction,
    every: Mapping[str, CommandFunction],
    words: Sequence[str] = (),
) -> None:
    """Add a command that fills the function's options from `words`, the rest of the line.

    `every` holds all the commands, since a config file may have settings for any of them.
    """

    def run(given: dict[str, Any]) -> bool | None:
        filled = {
            name: group(**{e.name: given[e.name] for e in _offered(group) if e.name in given})
            for name, group in _groups(function).items()
        }
        with showing_progress():
            return function(**filled)

    def run_configured(given: dict[str, Any]) -> bool | None:
        from evalkit.cli.config import configured

        known = {
            name: {key: entry for key, entry in _entries(each).items() if not is_argument(entry)}
            for name, each in every.items()
        }
        options = known[function.__name__]
        typed = {key: given[entry.name] for key, entry in options.items() if entry.name in given}
        with configured(given["config"], function.__name__, known, typed) as values:
            return run(given | {options[key].name: value for key, value in values.items()})

    def run_and_exit(given: dict[str, Any]) -> None:
        chosen = run_configured if "config" in given else run
        raise typer.Exit(_exit_code(lambda: chosen(given)))

    entries = sorted(_entries(function).values(), key=place_in_help)
    if plain := read_plain_line(entries, words):
        unparsed = {"allow_extra_args": True, "ignore_unknown_options": True}
        register = app.command(function.__name__, context_settings=unparsed, add_help_option=False)
        register(lambda: run_and_exit(plain))
        return

    def command(context: typer.Context, **parsed: Any) -> None:
        # Omitted options are left to their declared defaults, as Typer's stand-ins vary by release.
        run_and_exit({name: value for name, value in parsed.items() if _was_typed(context, name)})

    parameters = [inspect.signature(command).parameters["context"], *map(as_parameter, entries)]
    command.__name__, command.__doc__ = function.__name__, function.__doc__
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command()(command)


def _was_typed(context: Any, name: str) -> bool:
    return context.get_parameter_source(name).name == "COMMANDLINE"


def _exit_code(run: Callable[[], bool | None]) -> int:
    try:
        return GATE_FAILED if run() is False else 0
    except InputError as error:
        print_message("error", f"{error.cause} [{error.doubt}]" if error.doubt else error.cause)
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
