"""Arguments and options that several commands have."""

from typing import Annotated

import typer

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
    typer.Option(
        "--metric", "-m", metavar="NAME", help="Metrics, such as auc,f1 or map@3. Repeatable."
    ),
]
MetricsToOptimise = Annotated[
    list[str] | None,
    typer.Option(
        "--metric", "-m", metavar="NAME", help="The metric to optimise, then others to report."
    ),
]
Require = Annotated[
    list[str] | None,
    typer.Option(metavar="RULE", help="A gate, such as 'auc>=0.9'. Exit 1 if it fails."),
]
Threshold = Annotated[
    float | None,
    typer.Option(metavar="T", help="A row is positive from this score up (default: 0.5)."),
]
By = Annotated[
    list[str] | None,
    typer.Option(metavar="COLS", help="Slice by these columns, crossed. Repeat for more slicings."),
]
Query = Annotated[str | None, typer.Option(metavar="COL", help="Ranking in long form: the query.")]
Item = Annotated[str | None, typer.Option(metavar="COL", help="Ranking in long form: the item.")]
SubjectTo = Annotated[
    list[str] | None,
    typer.Option(metavar="RULE", help="A constraint on the decisions, such as 'recall>=0.9'."),
]
Confidence = Annotated[
    float | None,
    typer.Option(metavar="P", help="How sure a floor on recall or specificity must be to hold."),
]
Cost = Annotated[
    str | None,
    typer.Option(metavar="fp=A,fn=B", help="Minimise the mean cost of a row at these prices."),
]
