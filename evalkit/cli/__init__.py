"""The command line: a skin on the API. Nothing heavy is imported until a command runs."""

from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

import evalkit
from evalkit.cli import apply, jobs, metrics, prune
from evalkit.cli.command import BAD_INPUT, as_command


class _PlainHelp(TyperGroup):
    """The list of commands needs no panels, and loading Rich for them would double its time."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        markup, self.rich_markup_mode = self.rich_markup_mode, None
        super().format_help(ctx, formatter)
        self.rich_markup_mode = markup

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        # Typer's no_args_is_help shows plain help in some releases only.
        if not args and not ctx.resilient_parsing:
            typer.echo(ctx.get_help())
            raise typer.Exit(BAD_INPUT)
        return super().parse_args(ctx, args)


class _PlainUsage(TyperCommand):
    """Arguments are shown as they were declared, without Typer's braces and further dots."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (each for each in self.params if isinstance(each, TyperArgument))
        return ["[OPTIONS]", *(str(argument.metavar) for argument in arguments)]


app = typer.Typer(
    name="evalkit",
    cls=_PlainHelp,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit codes: 0 done, 1 a gate failed, 2 bad input or usage, 3 a fault in evalkit.",
)

for _function in (
    jobs.score,
    jobs.threshold,
    jobs.calibrate,
    prune.prune,
    jobs.tune,
    apply.apply,
    apply.blend,
    jobs.compare,
    metrics.metrics,
):
    app.command(cls=_PlainUsage)(as_command(_function))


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
