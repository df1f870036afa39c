"""What the commands that read a recipe take. It imports no library, so that `--help` is quick."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import TYPE_CHECKING, Annotated

from evalkit.commands.options import By, Files, Metrics, ScopedRequire, ScoredCost
from evalkit.options import (
    GATES,
    ROWS,
    Amounts,
    Audit,
    Columns,
    FileFormat,
    Labels,
    Names,
    OneTable,
    Option,
    Scale,
    Uncertainty,
)

if TYPE_CHECKING:
    from evalkit.commands.recipe import Recipe


@dataclass(frozen=True)
class RecipeInput:
    """A recipe, and how to find its inputs in new rows."""

    recipe: Annotated[
        "Recipe | str | PathLike[str]",
        Option(
            "A file written by --save.",
            "RECIPE",
            python_help="A fit's `recipe`, or the path of a saved one.",
        ),
    ]
    predictions: Files = None
    _: KW_ONLY
    y_pred: Annotated[Names | None, Option("One model a column: names or a glob.", "COLS")] = None
    proba: Annotated[Names | None, Option("One model, with a column a class.", "COLS")] = None
    labels: Annotated[Labels | None, Option("The class of each --proba column.", "A,B,C")] = None
    scale: Scale = None
    id: Annotated[Names | None, Option("Row id (default: as when fitted, or id).", "COLS")] = None
    model: Annotated[
        str | None, Option("Names each row's model (default: as when fitted).", "COL")
    ] = None
    series: Annotated[
        str | None, Option("Names each forecast's series (default: as when fitted).", "COL")
    ] = None

    def input_columns(self) -> Columns:
        names = ("y_pred", "proba", "labels", "scale", "id", "model", "series")
        return Columns(**{name: getattr(self, name) for name in names})


@dataclass(frozen=True)
class ExportOptions:
    recipe: Annotated[
        "Recipe | str | PathLike[str]",
        Option(
            "A file written by --save.",
            "RECIPE",
            python_help="A fit's `recipe`, or the path of a saved one.",
        ),
    ]
    _: KW_ONLY
    dialect: Annotated[
        str | None, Option("duckdb, postgres, sqlite, bigquery, snowflake or spark.", "NAME")
    ] = None
    table: Annotated[
        str | None, Option("The table or view of predictions, as in live or ml.live.", "NAME")
    ] = None
    scores: Annotated[bool, Option("Add the score behind each decision.")] = False
    id: Annotated[
        Names | None, Option("The columns to pass on (default: the id, series and time).", "COLS")
    ] = None
    column: Annotated[
        Names | Mapping[str, str] | None,
        Option("Read NAME from this column of the table.", "NAME=COLUMN", repeatable=True),
    ] = None


@dataclass(frozen=True)
class ApplyOptions(RecipeInput, Audit, FileFormat):
    _: KW_ONLY
    like: Annotated[
        OneTable | None, Option("A sample submission, whose header and order to take.", "FILE")
    ] = None
    top: Annotated[
        int | None, Option("Write the K likeliest classes, separated by spaces.", "K")
    ] = None
    scores: Annotated[bool, Option("Add the score behind each decision.")] = False


@dataclass(frozen=True)
class MonitorOptions(RecipeInput, Audit, FileFormat, Uncertainty):
    _: KW_ONLY
    metrics: Metrics = None
    truth: Annotated[
        OneTable | None,
        Option(
            "A file with the truth so far, joined on the id.",
            "FILE",
            python_help="A file or a frame with the truth so far, joined on the id.",
        ),
    ] = None
    y_true: Annotated[
        Names | None, Option("Truth column, which may have gaps (default: as when fitted).", "COL")
    ] = None
    unmatched: Annotated[
        str,
        Option(
            "Rows with no truth yet are kept; pass negative to count them as negatives. Ids that "
            "one of several files of predictions lacks: refuse or drop.",
            "HOW",
            panel=ROWS,
        ),
    ] = "refuse"
    by: By = None
    max_drop: Annotated[
        Amounts | None,
        Option(
            "Exit 1 if a value is significantly more than X worse than promised.",
            "METRIC=X",
            repeatable=True,
            python_help="Such as {'auc': 0.03}: fail if a value is significantly more than that "
            "worse than promised.",
            panel=GATES,
        ),
    ] = None
    require: ScopedRequire = None
    cost: ScoredCost = None
    weight: Annotated[
        str | None, Option("Row weights (default: as when fitted).", "COL", panel=ROWS)
    ] = None
    group: Annotated[
        str | None,
        Option("Rows that belong together (default: as when fitted).", "COL", panel=ROWS),
    ] = None
