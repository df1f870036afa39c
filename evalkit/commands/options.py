"""What `score`, `compare` and `blend` take. It imports no library, so that `--help` is quick.

A command has the fields of its class and of the groups that the class extends. Those before
`KW_ONLY` are positional in Python. Making such a class takes time, so the commands that fit and
those that read a recipe have theirs in other modules.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from evalkit.options import (
    DECISIONS,
    GATES,
    ROWS,
    Amounts,
    Audit,
    Columns,
    Costs,
    FileFormat,
    MetricNames,
    Names,
    Option,
    Rates,
    Tables,
    Uncertainty,
    Values,
)

Files = Annotated[
    Tables | None,
    Option(
        "CSV, Parquet, Excel or other tables; NAME=FILE to name a model; - for stdin.",
        "FILES...",
        repeatable=True,
        argument=True,
        python_help="A path or a frame, a list of them, or a dict by model. None with arrays.",
    ),
]
Metrics = Annotated[
    MetricNames | None,
    Option(
        "Such as auc,f1 or map@3, or own.py:function. Repeatable.",
        "NAME",
        "--metric -m",
        repeatable=True,
        python_help="Names such as 'auc' or 'map@3', or functions f(y_true, y_pred).",
    ),
]
ScopedRequire = Annotated[
    Names | None,
    Option(
        "A gate: 'auc>=0.9', 'low(auc)>=0.8 overall', 'gap(f1)<0.1 where model=new'. "
        "Exit 1 if it fails.",
        "RULE",
        python_help="Gates, such as 'auc>=0.9', 'low(auc)>=0.8 overall' or "
        "'gap(f1)<0.1 where model=new'. The result's `passed` says if all held.",
        panel=GATES,
    ),
]
Threshold = Annotated[
    Rates | None,
    Option(
        "Positive from this score up (default: 0.5), or MODEL=T for each.",
        "T",
        python_help="A row is positive from this score up (default: 0.5). A dict gives each "
        "model its own.",
        panel=DECISIONS,
    ),
]
By = Annotated[
    Names | None,
    Option(
        "Slice by these columns, crossed. Repeat for more. Bands: age@4, age@18/65, day@month.",
        "COLS",
        python_help="Slice by columns: 'a,b' crosses two, and ['a', 'b'] takes each alone. "
        "'age@4', 'age@18/65' and 'day@month' make bands.",
    ),
]
Query = Annotated[str | None, Option("Ranking in long form: the query.", "COL", panel=ROWS)]
Item = Annotated[str | None, Option("Ranking in long form: the item.", "COL", panel=ROWS)]


def prices_option(verb: str) -> Option:
    return Option(
        f"{verb} the mean cost of a row. A price is a number or a column.",
        "fp=A,fn=B",
        repeatable=True,
        python_help=f"{verb} the mean cost of a row, at prices such as {{'fp': 5, 'fn': 'amount'}}:"
        " numbers, columns or arrays.",
        panel=DECISIONS,
    )


ScoredCost = Annotated[Costs | None, prices_option("Report")]


@dataclass(frozen=True, eq=False, repr=False)
class ScoreOptions(Audit, FileFormat, Uncertainty, Values, Columns):
    """What `score` and `inspect` take."""

    predictions: Files = None
    metrics: Metrics = None
    _: KW_ONLY
    require: ScopedRequire = None
    threshold: Threshold = None
    cost: ScoredCost = None
    confusion: Annotated[bool, Option("Add the confusion matrix and a per-class table.")] = False
    by: By = None
    interval: Annotated[bool, Option("Add a confidence interval to every value.")] = False
    query: Query = None
    item: Item = None
    scheduler: Annotated[
        str | None, Option("Score the shards on this Dask cluster, or 'local'.", "ADDRESS")
    ] = None


@dataclass(frozen=True, eq=False, repr=False)
class CompareOptions(Audit, FileFormat, Uncertainty, Values, Columns):
    """What `compare` takes."""

    predictions: Files = None
    metrics: Metrics = None
    _: KW_ONLY
    baseline: Annotated[
        str | None, Option("The model to beat (default: by name, as prod, or the first).", "NAME")
    ] = None
    max_drop: Annotated[
        Amounts | None,
        Option(
            "Exit 1 if a drop is significantly larger than X.",
            "METRIC=X",
            repeatable=True,
            python_help="Such as {'auc': 0.005}: fail if a drop is significantly larger.",
            panel=GATES,
        ),
    ] = None
    strict: Annotated[
        bool,
        Option(
            "Exit 1 unless every drop is shown to be under X.",
            python_help="Fail unless every drop is shown to be under `max_drop`.",
            panel=GATES,
        ),
    ] = False
    by: By = None
    require: ScopedRequire = None
    threshold: Threshold = None
    cost: ScoredCost = None
    query: Query = None
    item: Item = None


@dataclass(frozen=True, eq=False, repr=False)
class BlendOptions(Audit, FileFormat):
    """What `blend` takes."""

    predictions: Files = None
    _: KW_ONLY
    weights: Annotated[
        Amounts | None,
        Option("Each model's weight (default: equal).", "A=3,B=1", repeatable=True),
    ] = None
    space: Annotated[
        str, Option("What to average: mean (the values), rank, logit, or log (of 1 + x).", "NAME")
    ] = "mean"
    y_pred: Annotated[
        Names | None, Option("The columns to blend (default: those that differ).", "COLS")
    ] = None
    id: Annotated[Names | None, Option("Row id (default: id, or one like it).", "COLS")] = None


@dataclass(frozen=True, eq=False, repr=False)
class ListOptions:
    task: Annotated[str | None, Option("Only this task's.", "TASK")] = None
