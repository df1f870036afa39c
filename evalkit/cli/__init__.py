"""The command line: a skin on the API. Nothing heavy is imported until a command runs."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any

from evalkit.cli.command import CommandFunction, entries_of, run_command
from evalkit.cli.spelling import read_plain_line

_HOMES = {
    "score": "commands",
    "threshold": "fit_commands",
    "calibrate": "fit_commands",
    "prune": "fit_commands",
    "tune": "fit_commands",
    "apply": "recipe_commands",
    "export": "recipe_commands",
    "monitor": "recipe_commands",
    "blend": "commands",
    "compare": "commands",
    "inspect": "commands",
    "metrics": "commands",
}


class _Commands(Mapping[str, CommandFunction]):
    """Each command's function, which is loaded with its options only when it is asked for."""

    def __getitem__(self, name: str) -> CommandFunction:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __iter__(self) -> Iterator[str]:
        return iter(_HOMES)

    def __len__(self) -> int:
        return len(_HOMES)


_COMMANDS = _Commands()


def run(arguments: Sequence[str]) -> None:
    """Run a command line, and exit. Typer is loaded only for a line that needs it."""
    function = _COMMANDS.get(arguments[0]) if arguments else None
    if function and (given := read_plain_line(entries_of(function).values(), arguments[1:])):
        sys.exit(run_command(function, _COMMANDS, given))
    from evalkit.cli.typer_app import build_app

    build_app(_COMMANDS, arguments)(list(arguments), prog_name="evalkit")


def __getattr__(name: str) -> Any:
    """`app` has every command, for tools that expect a Typer object. It is built on demand."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from evalkit.cli.typer_app import build_app

    return build_app(_COMMANDS)
