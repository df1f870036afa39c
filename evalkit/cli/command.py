"""Make a function a command: expand its option groups, and map its errors to exit codes."""

import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import Field, fields, is_dataclass
from typing import Annotated, Any

import typer

from evalkit.cli.streams import print_message, showing_progress
from evalkit.errors import InputError
from evalkit.options import Names

GATE_FAILED, BAD_INPUT, FAULT, INTERRUPTED = 1, 2, 3, 130

_PANELS = {"FileFormat": "File format", "Folding": "Folds"}


def as_command(function: Callable[..., bool | None]) -> Callable[..., None]:
    """A parameter annotated with a dataclass becomes that class's fields, as options.

    The function returns False if a gate failed.
    """
    parameters = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if is_dataclass(p.annotation)
    }
    flat = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters if p.name not in groups]
    flat += [_option(group, field) for group in groups.values() for field in fields(group)]

    def run(**given: Any) -> bool | None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        with showing_progress():
            return function(**given)

    def command(**given: Any) -> None:
        raise typer.Exit(_exit_code(lambda: run(**given)))

    command.__name__, command.__doc__ = function.__name__, function.__doc__
    command.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return command


def _option(group: type, field: Field[Any]) -> inspect.Parameter:
    kind: Any = field.type
    if kind == Names | None:
        kind = list[str] | None
    elif field.default is None and kind != int | None and "Path" not in str(kind):
        kind = str | None
    option = typer.Option(
        f"--{field.name.replace('_', '-')}",
        *field.metadata["flags"],
        help=field.metadata["help"],
        metavar=field.metadata["metavar"],
        show_default=field.default not in (None, False),
        rich_help_panel=getattr(group, "PANEL", None)
        or _PANELS.get(group.__name__, group.__name__),
    )
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=field.default,
        annotation=Annotated[kind, option],
    )


def _exit_code(run: Callable[[], bool | None]) -> int:
    try:
        return GATE_FAILED if run() is False else 0
    except InputError as error:
        print_message("error", str(error))
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if os.environ.get("EVALKIT_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        print_message(
            "error",
            f"evalkit failed with {type(error).__name__}: {error}. This is a fault in evalkit. "
            "Please report it, with the output of the same command under EVALKIT_DEBUG=1.",
        )
        return FAULT
