"""The command line: a skin on the API. Nothing heavy is imported until a command runs."""

import sys
from collections.abc import Sequence
from typing import Any

from evalkit.cli import commands
from evalkit.cli.command import entries_of, run_command
from evalkit.cli.spelling import read_plain_line

_COMMANDS = {
    function.__name__: function
    for function in (
        commands.score,
        commands.compare,
        commands.threshold,
        commands.calibrate,
        commands.prune,
        commands.tune,
        commands.apply,
        commands.export,
        commands.monitor,
        commands.blend,
        commands.inspect,
        commands.metrics,
    )
}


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
