"""What each command and its function take. It imports no library, so that `--help` is quick.

A command has the fields of its class and of the groups that the class extends. Those before
`KW_ONLY` are positional in Python.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from evalkit.errors import InputError
from evalkit.flags import Flag
from evalkit.options import (
    DECISIONS,
    GATES,
    ROWS,
    Amounts,
    Audit,
    Columns,
    Costs,
    Covering,
    FileFormat,
    Folding,
    Labels,
    MetricNames,
    Names,
    OneTable,
    Option,
    Rates,
    Scale,
    Tables,
    Uncertainty,
    Values,
)

if TYPE_CHECKING:
    from evalkit.commands.recipe import Recipe


@dataclass(frozen=True, kw_only=True)
class Training:
    PANEL = "Training, with models.yaml"

    jobs: Annotated[int | None, Option("Fits at a time (default: one a core).", "N")] = None
    cache: Annotated[
        str | os.PathLike[str] | None,
        Option("Keep each fit's predictions here, and reuse them.", "DIR"),
    ] = None
    test: Annotated[
        OneTable | None, Option("Also predict these new rows, with each member.", "FILE")
    ] = None
    allow_import: Annotated[
        Names | None,
        Option(
            "Let the YAML file or --config load code from this package or file.",
            "NAME",
            python_help="Let the YAML file load code from these packages or files.",
        ),
    ] = None
    scheduler: Annotated[str | None, Option("Fit on this Dask cluster, or 'local'.", "ADDRESS")] = (
        None
    )

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1 and self.jobs != -1:
            raise InputError(
                f"{Flag('--jobs')} must be 1 or more, or -1 for every core, not {self.jobs}."
            )
        if self.jobs is not None and self.scheduler is not None:
            raise InputError(
                f"With {Flag('--scheduler')}, each worker does a fit at a time. Leave out "
                f"{Flag('--jobs')}."
            )


def is_yaml(given: object) -> bool:
    return isinstance(given, str | os.PathLike) and Path(given).suffix.lower() in (".yaml", ".yml")


def refuse_without_yaml(options: Iterable[tuple[str, object]]) -> None:
    for name, value in options:
        if value is not None and not (isinstance(value, list | tuple) and not value):
            flag = Flag("--" + name.replace("_", "-"))
            raise InputError(
                f"{flag} is for training, as in `evalkit prune models.yaml data.csv`. "
                "Stored predictions need none: leave it out."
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
MetricsToOptimise = Annotated[
    MetricNames | None,
    Option(
        "The metric to optimise, then others to report.", "NAME", "--metric -m", repeatable=True
    ),
]
Require = Annotated[
    Names | None,
    Option(
        "A gate, such as 'auc>=0.9'. Exit 1 if it fails.",
        "RULE",
        python_help="Gates, such as 'auc>=0.9'. The result's `passed` says if all held.",
        panel=GATES,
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
SubjectTo = Annotated[
    Names | None,
    Option("A constraint on the decisions, such as 'recall>=0.9'.", "RULE", panel=DECISIONS),
]
Ablate = Annotated[
    Names | None, Option("Refit without each of these models: names or a glob.", "NAMES")
]
Confidence = Annotated[
    float | None,
    Option(
        "How sure a limit on recall, specificity, fnr, fpr or flag_rate is to hold.",
        "P",
        panel=DECISIONS,
    ),
]


def _prices(verb: str) -> Option:
    return Option(
        f"{verb} the mean cost of a row. A price is a number or a column.",
        "fp=A,fn=B",
        repeatable=True,
        python_help=f"{verb} the mean cost of a row, at prices such as {{'fp': 5, 'fn': 'amount'}}:"
        " numbers, columns or arrays.",
        panel=DECISIONS,
    )


Cost = Annotated[Costs | None, _prices("Minimise")]
ScoredCost = Annotated[Costs | None, _prices("Report")]

CALIBRATORS = (
    "auto, none, platt (or sigmoid), power, clip, beta, isotonic, temperature, matrix, "
    "stack-logistic, stack-gbdt or stack-mlp."
)


@dataclass(frozen=True)
class ScoreOptions(Audit, FileFormat, Uncertainty, Values, Columns):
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


@dataclass(frozen=True)
class CompareOptions(Audit, FileFormat, Uncertainty, Values, Columns):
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


@dataclass(frozen=True)
class ThresholdOptions(Audit, FileFormat, Columns, Folding):
    predictions: Files = None
    metrics: MetricsToOptimise = None
    _: KW_ONLY
    method: Annotated[str, Option("exact, grid, nelder-mead, expected or by-row.", "NAME")] = (
        "exact"
    )
    subject_to: SubjectTo = None
    confidence: Confidence = None
    cost: Cost = None
    require: Require = None


@dataclass(frozen=True)
class CalibrateOptions(Audit, FileFormat, Columns, Folding, Covering):
    predictions: Files = None
    metrics: MetricsToOptimise = None
    _: KW_ONLY
    method: Annotated[str, Option(CALIBRATORS, "NAME")] = "auto"
    prior: Annotated[
        Rates | None, Option("Move to this base rate, or to CLASS=RATE,CLASS=RATE.", "RATE")
    ] = None
    require: Require = None


def _stage(command: str) -> Option:
    return Option(f"A method of `{command}`, or none (default: what suits the metric).", "NAME")


@dataclass(frozen=True)
class TuneOptions(Audit, FileFormat, Columns, Folding, Covering):
    predictions: Files = None
    metrics: MetricsToOptimise = None
    _: KW_ONLY
    blend: Annotated[str | None, _stage("prune")] = None
    calibrate: Annotated[str | None, _stage("calibrate")] = None
    threshold: Annotated[str | None, _stage("threshold")] = None
    ablate: Ablate = None
    subject_to: SubjectTo = None
    confidence: Confidence = None
    cost: Cost = None
    require: Require = None


@dataclass(frozen=True)
class PruneOptions(Audit, FileFormat, Columns, Folding, Training):
    predictions: Files = None
    data: Annotated[OneTable | None, Option("The rows to train on.", python_only=True)] = None
    _: KW_ONLY
    metrics: MetricsToOptimise = None
    method: Annotated[
        str, Option("backward, forward, caruana, bagged, linear or auto.", "NAME")
    ] = "backward"
    tolerance: Annotated[
        float | None, Option("Take the smallest ensemble within X of the best.", "X")
    ] = None
    max_size: Annotated[int | None, Option("Keep at most N members.", "N")] = None
    ablate: Ablate = None
    require: Require = None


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


@dataclass(frozen=True)
class BlendOptions(Audit, FileFormat):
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


@dataclass(frozen=True)
class ListOptions:
    task: Annotated[str | None, Option("Only this task's.", "TASK")] = None
