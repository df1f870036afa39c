"""evalkit apply"""

from pathlib import Path
from typing import Annotated

import typer

import evalkit
from evalkit.cli.arguments import Files, takes
from evalkit.cli.output import Output, write_frame
from evalkit.cli.streams import print_message
from evalkit.errors import InputError, counted, listed
from evalkit.options import FileFormat


def apply(
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help="A file written by --save.")],
    files: Files,
    *,
    output: Annotated[
        Path | None, takes("PATH", "Write here, not to stdout.", "--output", "-o")
    ] = None,
    like: Annotated[
        str | None, takes("FILE", "A sample submission, whose header and order to take.")
    ] = None,
    y_pred: Annotated[
        list[str] | None, takes("COLS", "One model a column: names or a glob.")
    ] = None,
    proba: Annotated[list[str] | None, takes("COLS", "One model, with a column a class.")] = None,
    labels: Annotated[str | None, takes("A,B,C", "The class of each --proba column.")] = None,
    id: Annotated[str | None, takes("COL", "Row id (default: as when fitted, or id).")] = None,
    out: Output,
    layout: FileFormat,
) -> None:
    """Replay a recipe on new predictions.

    Writes CSV: the id, then y_pred or a column a class. Members are found by name.

    \b
    Examples:
      evalkit apply recipe.json test_*.csv -o submission.csv
      evalkit apply recipe.json test.csv --like sample_submission.csv
    """
    output = None if str(output) == "-" else output
    out.check([recipe, *files, like], output)
    if out.name == "value":
        raise InputError("apply scores nothing, so it has no --format value.")
    result = evalkit.apply(
        recipe, files, like=like, y_pred=y_pred, proba=proba, labels=labels, id=id, **vars(layout)
    )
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
