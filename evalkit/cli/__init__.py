"""The command line: a skin on the API. Nothing heavy is imported until a command runs."""

import os
from typing import Annotated

import typer

import evalkit
from evalkit.cli import apply, calibrate, compare, metrics, prune, score, threshold, tune
from evalkit.cli.plumbing import as_command

app = typer.Typer(
    name="evalkit",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit codes: 0 done, 1 a gate failed, 2 bad input or usage, 3 a fault in evalkit.",
)

for _function in (
    score.score,
    threshold.threshold,
    calibrate.calibrate,
    prune.prune,
    tune.tune,
    apply.apply,
    compare.compare,
    metrics.metrics,
):
    app.command()(as_command(_function))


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


def main() -> None:
    # evalkit spreads its own work over the cores. BLAS threads would compete with that, and
    # make the last digits depend on their number.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    app(prog_name="evalkit")
