"""The command line: a skin on the API. Nothing heavy is imported until a command runs."""

from collections.abc import Sequence
from typing import Annotated

import typer

import evalkit
from evalkit.cli import commands
from evalkit.cli.command import BAD_INPUT, add_command

_COMMANDS = {
    function.__name__: function
    for function in (
        commands.score,
        commands.threshold,
        commands.calibrate,
        commands.prune,
        commands.tune,
        commands.apply,
        commands.export,
        commands.monitor,
        commands.blend,
        commands.compare,
        commands.inspect,
        commands.metrics,
    )
}


def build_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """The app that runs these arguments. It has every command, unless they start with one.

    Declaring the options of commands that will not run would only slow the start.
    """
    chosen = [name for name in arguments[:1] if name in _COMMANDS]
    app = typer.Typer(
        name="evalkit",
        # A command's options are shown in Rich's panels. The list of commands needs none.
        rich_markup_mode="rich" if chosen else None,
        # These options cannot follow a command, and converting their defaults loads pydantic.
        add_completion=not chosen,
        add_help_option=not chosen,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        epilog="Exit codes: 0 done, 1 a gate failed, 2 bad input or usage, 3 a fault in evalkit.",
    )
    app.callback(invoke_without_command=True, subcommand_metavar="COMMAND [ARGS]...")(_root)
    for name in chosen or _COMMANDS:
        add_command(app, _COMMANDS[name], _COMMANDS, arguments[1:] if chosen else ())
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"evalkit {evalkit.__version__}")
        raise typer.Exit


def _root(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Score predictions, tune thresholds, calibrate probabilities and prune ensembles.

    Start with: evalkit score predictions.csv
    """
    # Typer's no_args_is_help would do, but its stream and exit code vary by release.
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
        raise typer.Exit(BAD_INPUT)


def __getattr__(name: str) -> typer.Typer:
    """`app` has every command, for tools that expect a Typer object. It is built on demand."""
    if name == "app":
        return build_app()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
