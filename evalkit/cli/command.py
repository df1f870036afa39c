"""Run a function as a command: fill its options, and map its errors to exit codes."""

import errno
import inspect
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from evalkit.cli.spelling import is_argument, with_way_out
from evalkit.cli.streams import print_commands, print_message, showing_progress
from evalkit.errors import InputError
from evalkit.options import Audit, Declared, Names, Option, declared

GATE_FAILED, BAD_INPUT, FAULT, INTERRUPTED = 1, 2, 3, 130

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENAMETOOLONG)
_NOT_OUR_FAULT = (*_NO_ROOM, errno.EROFS, errno.EACCES)

CommandFunction = Callable[..., bool | None]
"""Takes dataclasses of options, and returns False if a gate failed."""


@dataclass(frozen=True, eq=False)
class _Trust:
    PANEL = Audit.PANEL

    allow_import: Annotated[
        Names | None, Option("Let --config load a metric from this file or package.", "NAME")
    ] = None


def _groups(function: CommandFunction) -> dict[str, Any]:
    return {name: p.annotation for name, p in inspect.signature(function).parameters.items()}


def _offered(group: Any) -> list[Declared]:
    return [entry for entry in declared(group) if not entry.option.python_only]


def entries_of(function: CommandFunction) -> dict[str, Declared]:
    """A command's arguments and options, by key."""
    flat = {entry.key: entry for group in _groups(function).values() for entry in _offered(group)}
    if "metric" in flat:
        flat.setdefault("allow-import", *declared(_Trust))
    return flat


def run_command(
    function: CommandFunction, every: Mapping[str, CommandFunction], typed_values: dict[str, Any]
) -> int:
    """Fill the function's options with the values that were typed, and return its exit code.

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
            name: {key: entry for key, entry in entries_of(each).items() if not is_argument(entry)}
            for name, each in every.items()
        }
        options = known[function.__name__]
        typed = {key: given[entry.name] for key, entry in options.items() if entry.name in given}
        with configured(given["config"], function.__name__, known, typed) as values:
            return run(given | {options[key].name: value for key, value in values.items()})

    chosen = run_configured if "config" in typed_values else run
    return _exit_code(lambda: chosen(typed_values))


def _exit_code(run: Callable[[], bool | None]) -> int:
    try:
        return GATE_FAILED if run() is False else 0
    except InputError as error:
        print_message("error", f"{error.cause} [{error.doubt}]" if error.doubt else error.cause)
        print_commands(with_way_out(sys.argv[1:], flags) for flags in error._ways_out)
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
