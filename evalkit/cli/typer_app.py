"""The commands as a Typer app, which converts values, prints help and explains mistakes."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer

import evalkit
from evalkit.cli.command import BAD_INPUT, CommandFunction, entries_of, run_command
from evalkit.cli.spelling import is_argument, place_in_help, typed_as
from evalkit.options import Declared


def build_app(every: Mapping[str, CommandFunction], arguments: Sequence[str] = ()) -> typer.Typer:
    """The app that runs these arguments. It has every command, unless they start with one.

    Declaring the options of commands that will not run would only slow the start.
    """
    chosen = [name for name in arguments[:1] if name in every]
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
    for name in chosen or every:
        add_command(app, every[name], every)
    return app


def add_command(
    app: typer.Typer, function: CommandFunction, every: Mapping[str, CommandFunction]
) -> None:
    """Add a command with a flag for each of the function's options."""

    def command(context: typer.Context, **parsed: Any) -> None:
        # Omitted options are left to their declared defaults, as Typer's stand-ins vary by release.
        given = {name: value for name, value in parsed.items() if _was_typed(context, name)}
        raise typer.Exit(run_command(function, every, given))

    entries = sorted(entries_of(function).values(), key=place_in_help)
    parameters = [inspect.signature(command).parameters["context"], *map(_as_parameter, entries)]
    command.__name__, command.__doc__ = function.__name__, _unwrapped(function.__doc__ or "")
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command()(command)


def _unwrapped(docstring: str) -> str:
    """Rich keeps a docstring's line ends, which are ragged on a terminal of another width."""
    paragraphs = inspect.cleandoc(docstring).split("\n\n")
    return "\n\n".join(p if p.startswith("\b") else p.replace("\n", " ") for p in paragraphs)


def _was_typed(context: Any, name: str) -> bool:
    return context.get_parameter_source(name).name == "COMMANDLINE"


def _as_parameter(entry: Declared) -> inspect.Parameter:
    """The option as Typer wants it."""
    name, _, option, default, panel = entry
    if is_argument(entry):
        default = inspect.Parameter.empty
        # Typer adds its own dots to an argument that repeats.
        metavar = option.placeholder and option.placeholder.removesuffix("...")
        spelling = typer.Argument(metavar=metavar, help=option.help, show_default=False)
    else:
        spelling = typer.Option(
            *entry.flags,
            help=option.help,
            # A switch takes no value, but Typer would show its type in that place.
            metavar="" if entry.type is bool else option.placeholder,
            show_default=default not in (None, False),
            rich_help_panel=panel,
        )
    annotation = Annotated[typed_as(entry), spelling]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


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
