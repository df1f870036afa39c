"""How the command line takes a declared option."""

import inspect
from dataclasses import MISSING
from pathlib import Path
from typing import Annotated, Any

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
            # A new Typer would print <bool>, as if a switch took a value.
            metavar=option.placeholder or " ",
            show_default=default not in (None, False),
            rich_help_panel=panel,
        )
    annotation = Annotated[typed_as(entry), spelling]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )
