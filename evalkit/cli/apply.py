"""evalkit apply and evalkit blend, which write new predictions."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import evalkit
from evalkit.api.signatures import ApplyOptions, BlendOptions
from evalkit.cli.output import Output, write_frame
from evalkit.cli.streams import print_message
from evalkit.errors import InputError, counted, listed
from evalkit.frozen import frozen
from evalkit.options import Option


@frozen()
class Destination:
    output: Annotated[Path | None, Option("Write here, not to stdout.", "PATH", "--output -o")] = (
        None
    )


def apply(destination: Destination, output: Output, options: ApplyOptions) -> None:
    """Replay a recipe on new predictions.

    Writes CSV: the id, then y_pred or a column a class. Members are found by name.

    \b
    Examples:
      evalkit apply recipe.json test_*.csv -o submission.csv
      evalkit apply recipe.json test.csv --like sample_submission.csv
    """
    _predict(lambda: evalkit.apply(**vars(options)), destination, output)


def blend(destination: Destination, output: Output, options: BlendOptions) -> None:
    """Average submissions, with no truth needed.

    Joins the files on the id, and writes CSV with the first one's header and order. Each model is
    named after its file, less the words that all the files share.

    \b
    Examples:
      evalkit blend sub_lgb.csv sub_nn.csv --weights lgb=3,nn=1 -o submission.csv
      evalkit blend sub_*.csv --space rank
    """
    _predict(lambda: evalkit.blend(**vars(options)), destination, output)


def _predict(
    job: "Callable[[], evalkit.Applied]", destination: Destination, output: Output
) -> None:
    path = None if str(destination.output) == "-" else destination.output
    if output.name == "value":
        raise InputError("This command scores nothing, so it has no --format value.")
    with output.guarding(path):
        result = job()
    summary = output.name in ("json", "markdown")
    if path or not summary:
        write_frame(result.to_frame(), path, result)
    if summary:
        output.emit(result)
    else:
        output.write(result)
        if result._provenance and not (output.report or str(path).lower().endswith(".xlsx")):
            print_message("note", "The predictions have no place for --provenance. Add --report.")
    if path:
        # On stderr, so that a script's next command has stdout to itself.
        from evalkit.report.steps import describe_recipe

        rows, columns = counted(result.rows, "row"), listed(result.columns, show=str)
        steps = describe_recipe(result._steps)
        how = f"Space: {result.method}; {steps}" if result.method else f"Recipe: {steps}"
        print_message("note", f"Wrote {rows} to {path} ({columns}). {how}.")
