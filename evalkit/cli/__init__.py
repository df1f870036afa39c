"""The command line: a skin on the API. Nothing heavy is imported until a command runs."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup
from typer.main import get_command

import evalkit
from evalkit.cli import commands
from evalkit.cli.command import BAD_INPUT, as_command
from evalkit.cli.spelling import convert_only_if_needed

_FUNCTIONS = {
    function.__name__: function
    for function in (
        commands.score,
        commands.threshold,
        commands.calibrate,
        commands.prune,
        commands.tune,
        commands.apply,
        commands.blend,
        commands.compare,
        commands.inspect,
        commands.metrics,
    )
}


class _Commands(Mapping[str, Any]):
    """Each command is built when it is asked for, since a run needs the options of only one."""

    def __getitem__(self, name: str) -> Any:
        alone = typer.Typer(add_completion=False)
        alone.command(cls=_PlainUsage)(as_command(_FUNCTIONS[name], _FUNCTIONS))
        return get_command(alone)

    def __iter__(self) -> Iterator[str]:
        return iter(_FUNCTIONS)

    def __len__(self) -> int:
        return len(_FUNCTIONS)


class _PlainHelp(TyperGroup):
    """The list of commands needs no panels, and loading Rich for them would double its time."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = _Commands()  # type: ignore[assignment]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        markup, self.rich_markup_mode = self.rich_markup_mode, None
        super().format_help(ctx, formatter)
        self.rich_markup_mode = markup

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Typer's no_args_is_help shows plain help in some releases only.
        if not args and not ctx.resilient_parsing:
            typer.echo(ctx.get_help())
            raise typer.Exit(BAD_INPUT)
        convert_only_if_needed(self, ctx)
        return super().parse_args(ctx, args)


class _PlainUsage(TyperCommand):
    """Arguments are shown as they were declared, without Typer's braces and further dots."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (each for each in self.params if isinstance(each, TyperArgument))
        return ["[OPTIONS]", *(str(argument.metavar) for argument in arguments)]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        # A new Typer would print Python's types beside --help and the files.
        parameters: list[Any] = self.get_params(ctx)
        for parameter in parameters:
            parameter.display_type = lambda _: None
        super().format_help(ctx, formatter)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        convert_only_if_needed(self, ctx)
        return super().parse_args(ctx, args)


app = typer.Typer(
    name="evalkit",
    cls=_PlainHelp,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit codes: 0 done, 1 a gate failed, 2 bad input or usage, 3 a fault in evalkit.",
)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"evalkit {evalkit.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Score predictions, tune thresholds, calibrate probabilities and prune ensembles.

    Start with: evalkit score predictions.csv
    """
