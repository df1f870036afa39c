"""How the command line takes a declared option."""

import inspect
from collections.abc import Collection
from dataclasses import MISSING
from functools import partial
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer

from evalkit.options import DECISIONS, GATES, ROWS, Audit, Columns, Declared, FileFormat, Names

# Typer converts these. An option of any other type reaches the API as text.
_CONVERTED = (bool, int, float, int | None, float | None, Path | None, list[Path] | None)

_FIRST_PANELS = (None, DECISIONS, GATES)
_LAST_PANELS = ("Output", Columns.PANEL, ROWS, FileFormat.PANEL, Audit.PANEL)


def place_in_help(entry: Declared) -> int:
    """What to work out comes first, then any other panel, then what to write and how to read."""
    order = (*_FIRST_PANELS, ..., *_LAST_PANELS)
    return order.index(entry.panel if entry.panel in order else ...)


def typed_as(entry: Declared) -> Any:
    if entry.option.repeatable or entry.type == Names | None:
        return list[str]
    return entry.type if entry.type in _CONVERTED else str


def is_argument(entry: Declared) -> bool:
    """Whether it goes by position, and not by a flag."""
    return entry.default is MISSING or entry.option.argument


def as_parameter(entry: Declared) -> inspect.Parameter:
    """The option as Typer wants it."""
    name, _, option, default, panel = entry
    if is_argument(entry):
        default = inspect.Parameter.empty
        spelling = typer.Argument(metavar=option.placeholder, help=option.help, show_default=False)
    else:
        spelling = typer.Option(
            *entry.flags,
            help=option.help,
            metavar=option.placeholder,
            show_default=default not in (None, False),
            rich_help_panel=panel,
        )
    annotation = Annotated[typed_as(entry), spelling]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def convert_only_if_needed(command: Any, context: Any) -> None:
    """Let text and defaults pass as they are.

    Typer loads pydantic for the first value that it converts, which is a fifth of a small run.
    """
    hints = get_type_hints(command.callback)
    texts = {name for name, kind in hints.items() if kind in (str, list[str])}
    for parameter in command.get_params(context):
        parameter.process_value = partial(_processed, parameter, texts)


def _processed(parameter: Any, texts: Collection[str], context: Any, value: Any) -> Any:
    if value is parameter.default and not parameter.required:
        return () if parameter.multiple else value
    if parameter.name in texts and isinstance(value, str | list | tuple) and len(value) > 0:
        return value
    return type(parameter).process_value(parameter, context, value)
