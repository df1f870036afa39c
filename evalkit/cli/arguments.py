"""Arguments and options that several commands have."""

from typing import Annotated, Any

import typer


def takes(placeholder: str, help: str, *flags: str) -> Any:
    """An option that takes a value, which the help shows as the placeholder."""
    return typer.Option(*flags, metavar=placeholder, help=help)


Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILES...",
        help="CSV or Parquet files, NAME=FILE to name a model, or - for stdin.",
        show_default=False,
    ),
]
Metrics = Annotated[
    list[str] | None,
    takes("NAME", "Metrics, such as auc,f1 or map@3. Repeatable.", "--metric", "-m"),
]
MetricsToOptimise = Annotated[
    list[str] | None,
    takes("NAME", "The metric to optimise, then others to report.", "--metric", "-m"),
]
Require = Annotated[
    list[str] | None, takes("RULE", "A gate, such as 'auc>=0.9'. Exit 1 if it fails.")
]
Threshold = Annotated[
    float | None, takes("T", "A row is positive from this score up (default: 0.5).")
]
By = Annotated[
    list[str] | None, takes("COLS", "Slice by these columns, crossed. Repeat for more slicings.")
]
Query = Annotated[str | None, takes("COL", "Ranking in long form: the query.")]
Item = Annotated[str | None, takes("COL", "Ranking in long form: the item.")]
SubjectTo = Annotated[
    list[str] | None, takes("RULE", "A constraint on the decisions, such as 'recall>=0.9'.")
]
Confidence = Annotated[
    float | None, takes("P", "How sure a floor on recall or specificity must be to hold.")
]
Cost = Annotated[str | None, takes("fp=A,fn=B", "Minimise the mean cost of a row at these prices.")]
