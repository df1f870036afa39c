"""How declared options are typed on a command line, and the lines that need no conversion."""

from collections.abc import Collection, Sequence
from dataclasses import MISSING
from itertools import pairwise
from pathlib import Path
from typing import Any

from evalkit.options import DECISIONS, GATES, ROWS, Audit, Columns, Declared, FileFormat, Names

# Typer converts these. An option of any other type reaches the API as text.
_CONVERTED = (bool, int, float, int | None, float | None, Path | None, list[Path] | None)

_FIRST_PANELS = (None, DECISIONS, GATES)
_LAST_PANELS = ("Output", Columns.PANEL, ROWS, FileFormat.PANEL, Audit.PANEL)


_ADDING_UP = ("--accept", "--by", "--ignore", "--na", "--where")
"""A way out adds to what was typed for these flags, and takes the place of any other's value."""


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


def read_plain_line(entries: Collection[Declared], words: Sequence[str]) -> dict[str, Any] | None:
    """The values in a line of only files and `--flag text` pairs, or None for any other line.

    Loading Typer, and pydantic even to pass text on unchanged, would add a third to a small run.
    Numbers, switches, `--help` and every mistake are left to Typer.
    """
    arguments = [entry for entry in entries if is_argument(entry)]
    if [typed_as(entry) for entry in arguments] != [list[str]]:
        return None
    files = arguments[0].name
    text_options = {
        flag: entry
        for entry in entries
        if not is_argument(entry) and typed_as(entry) in (str, list[str])
        for flag in entry.flags
    }
    given: dict[str, Any] = {}
    remaining = iter(words)
    for word in remaining:
        if not word.startswith("-"):
            given.setdefault(files, []).append(word)
            continue
        entry, value = text_options.get(word), next(remaining, None)
        if entry is None or value is None or value.startswith("-"):
            return None
        repeats = typed_as(entry) is not str
        given[entry.name] = [*given.get(entry.name, ()), value] if repeats else value
    return given if files in given else None


def with_way_out(words: Sequence[str], way_out: Sequence[str]) -> list[str]:
    """A typed line with the arguments that settle an error, less those that they replace."""
    replaced = {
        flag
        for flag, value in pairwise(way_out)
        if flag.startswith("--") and not value.startswith("--") and flag not in _ADDING_UP
    }
    kept = [
        word
        for before, word in pairwise(["", *words])
        if before not in replaced and word.partition("=")[0] not in replaced
    ]
    return [*kept, *way_out]
