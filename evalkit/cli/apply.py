"""evalkit apply"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, cast

import evalkit
from evalkit.api.signatures import ApplyOptions
from evalkit.cli.output import Output, write_frame
from evalkit.cli.streams import print_message
from evalkit.errors import InputError, counted, listed
from evalkit.options import Option


@dataclass(frozen=True)
class Destination:
    output: Annotated[Path | None, Option("Write here, not to stdout.", "PATH", "--output -o")] = (
        None
    )


def apply(destination: Destination, out: Output, options: ApplyOptions) -> None:
    """Replay a recipe on new predictions.

    Writes CSV: the id, then y_pred or a column a class. Members are found by name.

    \b
    Examples:
      evalkit apply recipe.json test_*.csv -o submission.csv
      evalkit apply recipe.json test.csv --like sample_submission.csv
    """
    output = None if str(destination.output) == "-" else destination.output
    out.check([options.recipe, *cast("list[str]", options.predictions), options.like], output)
    if out.name == "value":
        raise InputError("apply scores nothing, so it has no --format value.")
    result = evalkit.apply(**vars(options))
    summary = out.name in ("json", "markdown")
    if output or not summary:
        write_frame(result.to_frame(), output)
    if summary:
        out.emit(result)
    else:
        out.write(result)
    if output:
        # On stderr, so that a script's next command has stdout to itself.
        from evalkit.report.steps import describe_recipe

        rows, columns = counted(result.rows, "row"), listed(result.columns, show=str)
        recipe = describe_recipe(result.steps)
        print_message("note", f"Wrote {rows} to {output} ({columns}). Recipe: {recipe}.")
