# Written by docs/make_stub.py. Edit the code, then run `make docs`.

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

from evalkit.estimators.scoring import MetricScorer
from evalkit.options import ArrayLike, ArrowStream
from evalkit.commands.apply import Applied as Applied
from evalkit.commands.fitting.run import FitResult as FitResult
from evalkit.commands.inspect import Inspection as Inspection
from evalkit.commands.list_metrics import MetricList as MetricList
from evalkit.commands.monitor import MonitorResult as MonitorResult
from evalkit.commands.prune import PruneResult as PruneResult
from evalkit.commands.recipe import Recipe as Recipe
from evalkit.commands.result import Result as Result
from evalkit.errors import InputError as InputError
from evalkit.estimators.tuned import TunedClassifier as TunedClassifier
from evalkit.estimators.tuned import TunedRegressor as TunedRegressor
from evalkit.findings import ColumnsRead as ColumnsRead
from evalkit.findings import Comparison as Comparison
from evalkit.findings import Gate as Gate
from evalkit.findings import MetricFacts as MetricFacts
from evalkit.findings import Notice as Notice
from evalkit.findings import Row as Row
from evalkit.findings import Spread as Spread

__version__: str
__all__ = ['Applied', 'ColumnsRead', 'Comparison', 'FitResult', 'Gate', 'InputError', 'Inspection', 'MetricFacts', 'MetricList', 'MonitorResult', 'Notice', 'PruneResult', 'Recipe', 'Result', 'Row', 'Spread', 'TunedClassifier', 'TunedRegressor', 'apply', 'blend', 'calibrate', 'compare', 'custom_metric', 'export', 'inspect', 'list_metrics', 'monitor', 'prune', 'score', 'scorer', 'threshold', 'tune']

def apply(
    recipe: Recipe | str | PathLike[str],
    predictions: str | PathLike[str] | ArrayLike | ArrowStream | Sequence[Any] | Mapping[str, Any] | None = None,
    *,
    y_pred: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    proba: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    labels: str | Sequence[str | int | float | bool] | ArrayLike | None = None,
    id: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    model: str | Sequence[Any] | ArrayLike | None = None,
    series: str | Sequence[Any] | ArrayLike | None = None,
    like: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    top: int | None = None,
    scores: bool = False,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = 'utf-8',
    na: str | Sequence[str] | None = None,
    drop_missing: bool = False,
    sheet: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    unmatched: str = 'refuse',
    ignore: str | Sequence[str] | None = None,
    accept: str | Sequence[str] | None = None,
    provenance: bool = False,
    scale: str | None = None,
) -> Applied:
    """Run a recipe's steps on predictions that need no truth. Members are found by name.

    `like` is a sample submission whose header and order of ids the output takes. Raises InputError
    on bad input.

    Args:
        recipe: A fit's `recipe`, or the path of a saved one.
        predictions: A path or a frame, a list of them, or a dict by model. None with arrays.
        y_pred: One model a column: names or a glob. Or pass the values.
        proba: One model, with a column a class. Or pass the values.
        labels: The class of each `proba` column.
        id: Row id (default: as when fitted, or id). Or pass the values.
        model: Names each row's model (default: as when fitted). Or pass the values.
        series: Names each forecast's series (default: as when fitted). Or pass the values.
        like: A sample submission, whose header and order to take.
        top: Write the K likeliest classes, separated by spaces.
        scores: Add the score behind each decision.
        sep: Field separator (default: found in the file).
        decimal: Decimal mark: a point or a comma.
        encoding: Text encoding, such as cp949 or utf-16.
        na: Text that means missing; COL=TEXT for one column.
        drop_missing: Leave out rows with a missing value, and count them.
        sheet: The sheet of a workbook (default: the one with data).
        where: Use only these rows: {'split': 'test'}, 'COL=A,B' or 'COL!=A'.
        unmatched: Ids that a file lacks: refuse, drop, or negative for the truth.
        ignore: Read as if these columns were absent: names or a glob.
        accept: These doubts were checked, and the file is right.
        provenance: Add the version, the options and each input's SHA-256 to reports.
        scale: What the scores are: probability, percent, logit or raw.

    Example:
        >>> import evalkit
        >>> fit = evalkit.threshold(y_true=["no", "yes"] * 25, y_pred=[0.1, 0.3] * 25)
        >>> evalkit.apply(fit.recipe, y_pred=[0.35, 0.05]).to_frame()["y_pred"].tolist()
        ['yes', 'no']
    """

def blend(
    predictions: str | PathLike[str] | ArrayLike | ArrowStream | Sequence[Any] | Mapping[str, Any] | None = None,
    *,
    weights: str | Sequence[str] | Mapping[str, float] | None = None,
    space: str = 'mean',
    y_pred: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    id: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = 'utf-8',
    na: str | Sequence[str] | None = None,
    drop_missing: bool = False,
    sheet: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    unmatched: str = 'refuse',
    ignore: str | Sequence[str] | None = None,
    accept: str | Sequence[str] | None = None,
    provenance: bool = False,
) -> Applied:
    """Take the weighted mean of submissions, with rows matched by id and columns by name.

    `to_frame()` has the first one's header and order. Raises InputError on bad input.

    Args:
        predictions: A path or a frame, a list of them, or a dict by model. None with arrays.
        weights: Each model's weight (default: equal).
        space: What to average: mean (the values), rank, logit, or log (of 1 + x).
        y_pred: The columns to blend (default: those that differ). Or pass the values.
        id: Row id (default: id, or one like it). Or pass the values.
        sep: Field separator (default: found in the file).
        decimal: Decimal mark: a point or a comma.
        encoding: Text encoding, such as cp949 or utf-16.
        na: Text that means missing; COL=TEXT for one column.
        drop_missing: Leave out rows with a missing value, and count them.
        sheet: The sheet of a workbook (default: the one with data).
        where: Use only these rows: {'split': 'test'}, 'COL=A,B' or 'COL!=A'.
        unmatched: Ids that a file lacks: refuse, drop, or negative for the truth.
        ignore: Read as if these columns were absent: names or a glob.
        accept: These doubts were checked, and the file is right.
        provenance: Add the version, the options and each input's SHA-256 to reports.

    Example:
        >>> import evalkit
        >>> blended = evalkit.blend({"a": [0.0, 4.0], "b": [4.0, 8.0]}, weights={"a": 3, "b": 1})
        >>> blended.to_frame()["y_pred"].tolist()
        [1.0, 5.0]
    """

def calibrate(
    predictions: str | PathLike[str] | ArrayLike | ArrowStream | Sequence[Any] | Mapping[str, Any] | None = None,
    metrics: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None = None,
    *,
    method: str = 'auto',
    prior: float | str | Mapping[str, float] | None = None,
    require: str | Sequence[str] | None = None,
    coverage: float | None = None,
    per_class: bool = False,
    one_bound: bool = False,
    folds: int | None = None,
    gap: int = 0,
    seed: int = 0,
    y_true: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    y_pred: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    proba: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    quantiles: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    truth: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    id: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    model: str | Sequence[Any] | ArrayLike | None = None,
    fold: str | Sequence[Any] | ArrayLike | None = None,
    weight: str | Sequence[Any] | ArrayLike | None = None,
    group: str | Sequence[Any] | ArrayLike | None = None,
    per: str | Sequence[Any] | ArrayLike | None = None,
    strata: str | Sequence[Any] | ArrayLike | None = None,
    time: str | Sequence[Any] | ArrayLike | None = None,
    series: str | Sequence[Any] | ArrayLike | None = None,
    history: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    task: str | None = None,
    positive: str | int | float | bool | None = None,
    labels: str | Sequence[str | int | float | bool] | ArrayLike | None = None,
    scale: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = 'utf-8',
    na: str | Sequence[str] | None = None,
    drop_missing: bool = False,
    sheet: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    unmatched: str = 'refuse',
    ignore: str | Sequence[str] | None = None,
    accept: str | Sequence[str] | None = None,
    provenance: bool = False,
) -> FitResult:
    """Fit a calibrator, or a stack of several models, and judge it on held-out folds.

    `prior` moves the output to another base rate: the positive class's, or one for each class.
    `coverage` adds sets of classes or, for predicted numbers, intervals. Raises InputError on
    bad input.

    Args:
        predictions: A path or a frame, a list of them, or a dict by model. None with arrays.
        metrics: The metric to optimise, then others to report.
        method: auto, none, platt (or sigmoid), power, clip, beta, isotonic, temperature, matrix, stack-logistic, stack-gbdt or stack-mlp.
        prior: Move to this base rate, or to CLASS=RATE,CLASS=RATE.
        require: Gates, such as 'auc>=0.9'. The result's `passed` says if all held.
        coverage: Give each row an interval or a set that holds the truth this often.
        per_class: Hold the coverage for each class.
        one_bound: Keep one bound for all rows and classes, even if some fall short.
        folds: Number of folds (default: the fold column, else 5). 0 skips cross-fitting.
        gap: With `time`, leave the last N times before each fold out of its fit.
        seed: Seed of every random draw.
        y_true: Truth column (default: y_true). Several: labels or targets. Or pass the values.
        y_pred: One model a column: names or a glob (default: y_pred). Or pass the values.
        proba: One model, with a column a class or label. Or pass the values.
        quantiles: One model's quantiles, as in 0.1=low,0.9=high. Or pass the values.
        truth: A file or a frame that holds the truth, joined on the id.
        id: Row id, of one column or more (default: id). Or pass the values.
        model: Names each row's model, if they are stacked. Or pass the values.
        fold: Fold column (default: fold or kfold, if there). Or pass the values.
        weight: Row weights. Or pass the values.
        group: Rows that belong together: never split, resampled whole. Or pass the values.
        per: Work out each metric within these groups, then take the mean. Or pass the values.
        strata: As `per`, for fixed groups: intervals draw rows within each. Or pass the values.
        time: Dates or eras: folds learn from earlier ones; intervals draw whole ones. Or pass the values.
        series: Names each forecast's series (default: unique_id or item_id). Or pass the values.
        history: A file or a frame of the series' earlier values, for mase and rmsse.
        task: regression, binary, multiclass, ordinal, multilabel or ranking.
        positive: The positive class of a binary task.
        labels: All classes, in order.
        scale: What the scores are: probability, percent, logit or raw.
        sep: Field separator (default: found in the file).
        decimal: Decimal mark: a point or a comma.
        encoding: Text encoding, such as cp949 or utf-16.
        na: Text that means missing; COL=TEXT for one column.
        drop_missing: Leave out rows with a missing value, and count them.
        sheet: The sheet of a workbook (default: the one with data).
        where: Use only these rows: {'split': 'test'}, 'COL=A,B' or 'COL!=A'.
        unmatched: Ids that a file lacks: refuse, drop, or negative for the truth.
        ignore: Read as if these columns were absent: names or a glob.
        accept: These doubts were checked, and the file is right.
        provenance: Add the version, the options and each input's SHA-256 to reports.

    Example:
        >>> import evalkit
        >>> y, p = [0, 0, 0, 1, 0, 1, 1, 1] * 25, ([0.01] * 4 + [0.99] * 4) * 25
        >>> fit = evalkit.calibrate(y_true=y, y_pred=p, method="platt")
        >>> fit.recipe.predict([0.01, 0.99]).round(2).tolist()
        [0.25, 0.75]
    """

def compare(
    predictions: str | PathLike[str] | ArrayLike | ArrowStream | Sequence[Any] | Mapping[str, Any] | None = None,
    metrics: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None = None,
    *,
    baseline: str | None = None,
    max_drop: str | Sequence[str] | Mapping[str, float] | None = None,
    strict: bool = False,
    by: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    require: str | Sequence[str] | None = None,
    threshold: float | str | Mapping[str, float] | None = None,
    cost: str | Sequence[str] | Mapping[str, float | str | ArrayLike | Sequence[float]] | None = None,
    y_true: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    y_pred: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    proba: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    quantiles: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    truth: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    id: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    model: str | Sequence[Any] | ArrayLike | None = None,
    fold: str | Sequence[Any] | ArrayLike | None = None,
    weight: str | Sequence[Any] | ArrayLike | None = None,
    group: str | Sequence[Any] | ArrayLike | None = None,
    per: str | Sequence[Any] | ArrayLike | None = None,
    strata: str | Sequence[Any] | ArrayLike | None = None,
    time: str | Sequence[Any] | ArrayLike | None = None,
    series: str | Sequence[Any] | ArrayLike | None = None,
    history: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    task: str | None = None,
    positive: str | int | float | bool | None = None,
    labels: str | Sequence[str | int | float | bool] | ArrayLike | None = None,
    scale: str | None = None,
    value: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    lower: str | Sequence[str] | None = None,
    level: float = 0.95,
    resamples: int = 1000,
    seed: int = 0,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = 'utf-8',
    na: str | Sequence[str] | None = None,
    drop_missing: bool = False,
    sheet: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    unmatched: str = 'refuse',
    ignore: str | Sequence[str] | None = None,
    accept: str | Sequence[str] | None = None,
    provenance: bool = False,
    query: str | Sequence[Any] | ArrayLike | None = None,
    item: str | Sequence[Any] | ArrayLike | None = None,
) -> Result:
    """Compare each model with the baseline on the same rows, overall and by slice.

    The baseline is the model called baseline, prod, production, champion, control or old, or else
    the first.

    `max_drop`, such as {"auc": 0.005}, fails a gate when a drop is significantly larger than that;
    with `strict`, unless it is shown to be smaller. Raises InputError on bad input.

    Args:
        predictions: A path or a frame, a list of them, or a dict by model. None with arrays.
        metrics: Names such as 'auc' or 'map@3', or functions f(y_true, y_pred).
        baseline: The model to beat (default: by name, as prod, or the first).
        max_drop: Such as {'auc': 0.005}: fail if a drop is significantly larger.
        strict: Fail unless every drop is shown to be under `max_drop`.
        by: Slice by columns: 'a,b' crosses two, and ['a', 'b'] takes each alone. 'age@4', 'age@18/65' and 'day@month' make bands. Or pass the values.
        require: Gates, such as 'auc>=0.9', 'low(auc)>=0.8 overall' or 'gap(f1)<0.1 where model=new'. The result's `passed` says if all held.
        threshold: A row is positive from this score up (default: 0.5). A dict gives each model its own.
        cost: Report the mean cost of a row, at prices such as {'fp': 5, 'fn': 'amount'}: numbers, columns or arrays.
        y_true: Truth column (default: y_true). Several: labels or targets. Or pass the values.
        y_pred: One model a column: names or a glob (default: y_pred). Or pass the values.
        proba: One model, with a column a class or label. Or pass the values.
        quantiles: One model's quantiles, as in 0.1=low,0.9=high. Or pass the values.
        truth: A file or a frame that holds the truth, joined on the id.
        id: Row id, of one column or more (default: id). Or pass the values.
        model: Names each row's model, if they are stacked. Or pass the values.
        fold: Fold column (default: fold or kfold, if there). Or pass the values.
        weight: Row weights. Or pass the values.
        group: Rows that belong together: never split, resampled whole. Or pass the values.
        per: Work out each metric within these groups, then take the mean. Or pass the values.
        strata: As `per`, for fixed groups: intervals draw rows within each. Or pass the values.
        time: Dates or eras: folds learn from earlier ones; intervals draw whole ones. Or pass the values.
        series: Names each forecast's series (default: unique_id or item_id). Or pass the values.
        history: A file or a frame of the series' earlier values, for mase and rmsse.
        task: regression, binary, multiclass, ordinal, multilabel or ranking.
        positive: The positive class of a binary task.
        labels: All classes, in order.
        scale: What the scores are: probability, percent, logit or raw.
        value: Marks or scores with no truth: each column's mean is a metric. Or pass the values.
        lower: Values that are better lower, as a loss or a latency is.
        level: Confidence level.
        resamples: Bootstrap resamples.
        seed: Seed of every random draw.
        sep: Field separator (default: found in the file).
        decimal: Decimal mark: a point or a comma.
        encoding: Text encoding, such as cp949 or utf-16.
        na: Text that means missing; COL=TEXT for one column.
        drop_missing: Leave out rows with a missing value, and count them.
        sheet: The sheet of a workbook (default: the one with data).
        where: Use only these rows: {'split': 'test'}, 'COL=A,B' or 'COL!=A'.
        unmatched: Ids that a file lacks: refuse, drop, or negative for the truth.
        ignore: Read as if these columns were absent: names or a glob.
        accept: These doubts were checked, and the file is right.
        provenance: Add the version, the options and each input's SHA-256 to reports.
        query: Ranking in long form: the query. Or pass the values.
        item: Ranking in long form: the item. Or pass the values.

    Example:
        >>> import evalkit
        >>> models = {"prod": [1, 0, 1, 0] * 50, "new": [1, 0, 0, 0] * 50}
        >>> result = evalkit.compare(y_true=[1, 0, 1, 0] * 50, y_pred=models, max_drop={"f1": 0.01})
        >>> result.comparisons[0].verdict, result.passed
        ('worse', False)
    """

def custom_metric(
    function: Callable[..., Any] | None = None,
    *,
    direction: str | None = None,
    needs: str | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """Say what evalkit cannot tell of a function `f(y_true, y_pred)` that serves as a metric.

    Without a `direction`, a name that ends in `_score` is better when higher, and one in `_error`
    or `_loss` when lower. Raises InputError on bad input.

    Args:
        function: The function, where this is not used with @.
        direction: Which is better: higher or lower (default: as its name ends).
        needs: What y_pred holds: scores (the default), probabilities or decisions.
        name: What reports and rules call it (default: its own).

    Example:
        >>> import evalkit
        >>> @evalkit.custom_metric(direction="lower")
        ... def worst_miss(y_true, y_pred):
        ...     return abs(y_true - y_pred).max()
        >>> y, p = [1.5, 2.5, 4.0], [1.0, 4.5, 4.0]
        >>> evalkit.score(y_true=y, y_pred=p, metrics=worst_miss).value("worst_miss")
        2.0
    """

def export(
    recipe: Recipe | str | PathLike[str],
    *,
    dialect: str | None = None,
    table: str | None = None,
    scores: bool = False,
    id: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    column: str | Sequence[str] | Mapping[str, str] | None = None,
) -> str:
    """One SELECT that runs a recipe's steps on a table, with the columns and values of `apply`.

    A row with a missing or impossible input gets NULL. Needs the extra `sql`. Raises InputError on
    bad input.

    Args:
        recipe: A fit's `recipe`, or the path of a saved one.
        dialect: duckdb, postgres, sqlite, bigquery, snowflake or spark.
        table: The table or view of predictions, as in live or ml.live.
        scores: Add the score behind each decision.
        id: The columns to pass on (default: the id, series and time). Or pass the values.
        column: Read NAME from this column of the table.

    Example:
        >>> import evalkit
        >>> fit = evalkit.threshold(y_true=["no", "yes"] * 25, y_pred=[0.1, 0.3] * 25)
        >>> evalkit.export(fit.recipe, dialect="postgres", table="live").split()[0]
        'WITH'
    """

def inspect(
    predictions: str | PathLike[str] | ArrayLike | ArrowStream | Sequence[Any] | Mapping[str, Any] | None = None,
    metrics: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None = None,
    *,
    require: str | Sequence[str] | None = None,
    threshold: float | str | Mapping[str, float] | None = None,
    cost: str | Sequence[str] | Mapping[str, float | str | ArrayLike | Sequence[float]] | None = None,
    confusion: bool = False,
    by: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    interval: bool = False,
    scheduler: str | None = None,
    y_true: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    y_pred: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    proba: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    quantiles: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    truth: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    id: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    model: str | Sequence[Any] | ArrayLike | None = None,
    fold: str | Sequence[Any] | ArrayLike | None = None,
    weight: str | Sequence[Any] | ArrayLike | None = None,
    group: str | Sequence[Any] | ArrayLike | None = None,
    per: str | Sequence[Any] | ArrayLike | None = None,
    strata: str | Sequence[Any] | ArrayLike | None = None,
    time: str | Sequence[Any] | ArrayLike | None = None,
    series: str | Sequence[Any] | ArrayLike | None = None,
    history: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    task: str | None = None,
    positive: str | int | float | bool | None = None,
    labels: str | Sequence[str | int | float | bool] | ArrayLike | None = None,
    scale: str | None = None,
    value: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    lower: str | Sequence[str] | None = None,
    level: float = 0.95,
    resamples: int = 1000,
    seed: int = 0,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = 'utf-8',
    na: str | Sequence[str] | None = None,
    drop_missing: bool = False,
    sheet: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    unmatched: str = 'refuse',
    ignore: str | Sequence[str] | None = None,
    accept: str | Sequence[str] | None = None,
    provenance: bool = False,
    query: str | Sequence[Any] | ArrayLike | None = None,
    item: str | Sequence[Any] | ArrayLike | None = None,
) -> Inspection:
    """Say how `score` reads its input under the same arguments, and what it would doubt.

    Raises InputError only for a bad argument, or a table that cannot be opened.

    Args:
        predictions: A path or a frame, a list of them, or a dict by model. None with arrays.
        metrics: Names such as 'auc' or 'map@3', or functions f(y_true, y_pred).
        require: Gates, such as 'auc>=0.9', 'low(auc)>=0.8 overall' or 'gap(f1)<0.1 where model=new'. The result's `passed` says if all held.
        threshold: A row is positive from this score up (default: 0.5). A dict gives each model its own.
        cost: Report the mean cost of a row, at prices such as {'fp': 5, 'fn': 'amount'}: numbers, columns or arrays.
        confusion: Add the confusion matrix and a per-class table.
        by: Slice by columns: 'a,b' crosses two, and ['a', 'b'] takes each alone. 'age@4', 'age@18/65' and 'day@month' make bands. Or pass the values.
        interval: Add a confidence interval to every value.
        scheduler: Score the shards on this Dask cluster, or 'local'.
        y_true: Truth column (default: y_true). Several: labels or targets. Or pass the values.
        y_pred: One model a column: names or a glob (default: y_pred). Or pass the values.
        proba: One model, with a column a class or label. Or pass the values.
        quantiles: One model's quantiles, as in 0.1=low,0.9=high. Or pass the values.
        truth: A file or a frame that holds the truth, joined on the id.
        id: Row id, of one column or more (default: id). Or pass the values.
        model: Names each row's model, if they are stacked. Or pass the values.
        fold: Fold column (default: fold or kfold, if there). Or pass the values.
        weight: Row weights. Or pass the values.
        group: Rows that belong together: never split, resampled whole. Or pass the values.
        per: Work out each metric within these groups, then take the mean. Or pass the values.
        strata: As `per`, for fixed groups: intervals draw rows within each. Or pass the values.
        time: Dates or eras: folds learn from earlier ones; intervals draw whole ones. Or pass the values.
        series: Names each forecast's series (default: unique_id or item_id). Or pass the values.
        history: A file or a frame of the series' earlier values, for mase and rmsse.
        task: regression, binary, multiclass, ordinal, multilabel or ranking.
        positive: The positive class of a binary task.
        labels: All classes, in order.
        scale: What the scores are: probability, percent, logit or raw.
        value: Marks or scores with no truth: each column's mean is a metric. Or pass the values.
        lower: Values that are better lower, as a loss or a latency is.
        level: Confidence level.
        resamples: Bootstrap resamples.
        seed: Seed of every random draw.
        sep: Field separator (default: found in the file).
        decimal: Decimal mark: a point or a comma.
        encoding: Text encoding, such as cp949 or utf-16.
        na: Text that means missing; COL=TEXT for one column.
        drop_missing: Leave out rows with a missing value, and count them.
        sheet: The sheet of a workbook (default: the one with data).
        where: Use only these rows: {'split': 'test'}, 'COL=A,B' or 'COL!=A'.
        unmatched: Ids that a file lacks: refuse, drop, or negative for the truth.
        ignore: Read as if these columns were absent: names or a glob.
        accept: These doubts were checked, and the file is right.
        provenance: Add the version, the options and each input's SHA-256 to reports.
        query: Ranking in long form: the query. Or pass the values.
        item: Ranking in long form: the item. Or pass the values.

    Example:
        >>> import evalkit, pandas
        >>> frame = pandas.DataFrame({"actual": [1, 0, 1, 0], "prob": [0.9, 0.6, 0.5, 0.1]})
        >>> [column.role for column in evalkit.inspect(frame).columns]
        ['truth', 'prediction']
    """

def list_metrics(
    task: str | None = None,
) -> MetricList:
    """Every metric, or those of one task, with its direction, range and definition.

    Args:
        task: Only this task's.

    Example:
        >>> import evalkit
        >>> {m.name: m.direction for m in evalkit.list_metrics("regression").metrics}["rmse"]
        'lower'
    """

def monitor(
    recipe: Recipe | str | PathLike[str],
    predictions: str | PathLike[str] | ArrayLike | ArrowStream | Sequence[Any] | Mapping[str, Any] | None = None,
    *,
    y_pred: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    proba: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    labels: str | Sequence[str | int | float | bool] | ArrayLike | None = None,
    id: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    model: str | Sequence[Any] | ArrayLike | None = None,
    series: str | Sequence[Any] | ArrayLike | None = None,
    metrics: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None = None,
    truth: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    y_true: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    by: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    max_drop: str | Sequence[str] | Mapping[str, float] | None = None,
    require: str | Sequence[str] | None = None,
    cost: str | Sequence[str] | Mapping[str, float | str | ArrayLike | Sequence[float]] | None = None,
    level: float = 0.95,
    resamples: int = 1000,
    seed: int = 0,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = 'utf-8',
    na: str | Sequence[str] | None = None,
    drop_missing: bool = False,
    sheet: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    unmatched: str = 'refuse',
    ignore: str | Sequence[str] | None = None,
    accept: str | Sequence[str] | None = None,
    provenance: bool = False,
    scale: str | None = None,
    weight: str | Sequence[Any] | ArrayLike | None = None,
    group: str | Sequence[Any] | ArrayLike | None = None,
) -> MonitorResult:
    """Apply a recipe to new rows, and set their values beside those that its fit promised.

    The truth may be missing from some rows or from all. There, a calibrated recipe's values are
    estimated. `passed` is False if a stored constraint or `max_drop` is broken by more than chance,
    or a rule of `require` fails. Raises InputError on bad input.

    Args:
        recipe: A fit's `recipe`, or the path of a saved one.
        predictions: A path or a frame, a list of them, or a dict by model. None with arrays.
        y_pred: One model a column: names or a glob. Or pass the values.
        proba: One model, with a column a class. Or pass the values.
        labels: The class of each `proba` column.
        id: Row id (default: as when fitted, or id). Or pass the values.
        model: Names each row's model (default: as when fitted). Or pass the values.
        series: Names each forecast's series (default: as when fitted). Or pass the values.
        metrics: Names such as 'auc' or 'map@3', or functions f(y_true, y_pred).
        truth: A file or a frame with the truth so far, joined on the id.
        y_true: Truth column, which may have gaps (default: as when fitted). Or pass the values.
        by: Slice by columns: 'a,b' crosses two, and ['a', 'b'] takes each alone. 'age@4', 'age@18/65' and 'day@month' make bands. Or pass the values.
        max_drop: Such as {'auc': 0.03}: fail if a value is significantly more than that worse than promised.
        require: Gates, such as 'auc>=0.9', 'low(auc)>=0.8 overall' or 'gap(f1)<0.1 where model=new'. The result's `passed` says if all held.
        cost: Report the mean cost of a row, at prices such as {'fp': 5, 'fn': 'amount'}: numbers, columns or arrays.
        level: Confidence level.
        resamples: Bootstrap resamples.
        seed: Seed of every random draw.
        sep: Field separator (default: found in the file).
        decimal: Decimal mark: a point or a comma.
        encoding: Text encoding, such as cp949 or utf-16.
        na: Text that means missing; COL=TEXT for one column.
        drop_missing: Leave out rows with a missing value, and count them.
        sheet: The sheet of a workbook (default: the one with data).
        where: Use only these rows: {'split': 'test'}, 'COL=A,B' or 'COL!=A'.
        unmatched: Rows with no truth yet are kept; pass negative to count them as negatives. Ids that one of several files of predictions lacks: refuse or drop.
        ignore: Read as if these columns were absent: names or a glob.
        accept: These doubts were checked, and the file is right.
        provenance: Add the version, the options and each input's SHA-256 to reports.
        scale: What the scores are: probability, percent, logit or raw.
        weight: Row weights (default: as when fitted). Or pass the values.
        group: Rows that belong together (default: as when fitted). Or pass the values.

    Example:
        >>> import evalkit
        >>> y, p = [0, 0, 0, 1] * 50, [0.1, 0.2, 0.3, 0.8] * 50
        >>> fit = evalkit.threshold(y_true=y, y_pred=p, subject_to="flag_rate<=0.3")
        >>> result = evalkit.monitor(fit.recipe, y_pred=[0.1, 0.9] * 100)
        >>> result.expected["flag_rate"], result.value("flag_rate"), result.passed
        (0.25, 0.5, False)
    """

def prune(
    predictions: str | PathLike[str] | ArrayLike | ArrowStream | Sequence[Any] | Mapping[str, Any] | None = None,
    data: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    *,
    metrics: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None = None,
    method: str = 'backward',
    tolerance: float | None = None,
    max_size: int | None = None,
    ablate: str | Sequence[str] | None = None,
    require: str | Sequence[str] | None = None,
    jobs: int | None = None,
    cache: str | PathLike[str] | None = None,
    test: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    allow_import: str | Sequence[str] | None = None,
    scheduler: str | None = None,
    folds: int | None = None,
    gap: int = 0,
    seed: int = 0,
    y_true: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    y_pred: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    proba: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    quantiles: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    truth: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    id: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    model: str | Sequence[Any] | ArrayLike | None = None,
    fold: str | Sequence[Any] | ArrayLike | None = None,
    weight: str | Sequence[Any] | ArrayLike | None = None,
    group: str | Sequence[Any] | ArrayLike | None = None,
    per: str | Sequence[Any] | ArrayLike | None = None,
    strata: str | Sequence[Any] | ArrayLike | None = None,
    time: str | Sequence[Any] | ArrayLike | None = None,
    series: str | Sequence[Any] | ArrayLike | None = None,
    history: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    task: str | None = None,
    positive: str | int | float | bool | None = None,
    labels: str | Sequence[str | int | float | bool] | ArrayLike | None = None,
    scale: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = 'utf-8',
    na: str | Sequence[str] | None = None,
    drop_missing: bool = False,
    sheet: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    unmatched: str = 'refuse',
    ignore: str | Sequence[str] | None = None,
    accept: str | Sequence[str] | None = None,
    provenance: bool = False,
) -> PruneResult:
    """Select the members of a soft-voting ensemble, and judge the selection on held-out folds.

    Takes out-of-fold predictions, or the path of a models.yaml and the `data` to train its members
    on. `tolerance` takes the smallest ensemble within that much of the best. Raises InputError on
    bad input.

    Args:
        predictions: A path or a frame, a list of them, or a dict by model. None with arrays.
        data: The rows to train on.
        metrics: The metric to optimise, then others to report.
        method: backward, forward, caruana, bagged, linear or auto.
        tolerance: Take the smallest ensemble within X of the best.
        max_size: Keep at most N members.
        ablate: Refit without each of these models: names or a glob.
        require: Gates, such as 'auc>=0.9'. The result's `passed` says if all held.
        jobs: Fits at a time (default: one a core).
        cache: Keep each fit's predictions here, and reuse them.
        test: Also predict these new rows, with each member.
        allow_import: Let the YAML file load code from these packages or files.
        scheduler: Fit on this Dask cluster, or 'local'.
        folds: Number of folds (default: the fold column, else 5). 0 skips cross-fitting.
        gap: With `time`, leave the last N times before each fold out of its fit.
        seed: Seed of every random draw.
        y_true: Truth column (default: y_true). Several: labels or targets. Or pass the values.
        y_pred: One model a column: names or a glob (default: y_pred). Or pass the values.
        proba: One model, with a column a class or label. Or pass the values.
        quantiles: One model's quantiles, as in 0.1=low,0.9=high. Or pass the values.
        truth: A file or a frame that holds the truth, joined on the id.
        id: Row id, of one column or more (default: id). Or pass the values.
        model: Names each row's model, if they are stacked. Or pass the values.
        fold: Fold column (default: fold or kfold, if there). Or pass the values.
        weight: Row weights. Or pass the values.
        group: Rows that belong together: never split, resampled whole. Or pass the values.
        per: Work out each metric within these groups, then take the mean. Or pass the values.
        strata: As `per`, for fixed groups: intervals draw rows within each. Or pass the values.
        time: Dates or eras: folds learn from earlier ones; intervals draw whole ones. Or pass the values.
        series: Names each forecast's series (default: unique_id or item_id). Or pass the values.
        history: A file or a frame of the series' earlier values, for mase and rmsse.
        task: regression, binary, multiclass, ordinal, multilabel or ranking.
        positive: The positive class of a binary task.
        labels: All classes, in order.
        scale: What the scores are: probability, percent, logit or raw.
        sep: Field separator (default: found in the file).
        decimal: Decimal mark: a point or a comma.
        encoding: Text encoding, such as cp949 or utf-16.
        na: Text that means missing; COL=TEXT for one column.
        drop_missing: Leave out rows with a missing value, and count them.
        sheet: The sheet of a workbook (default: the one with data).
        where: Use only these rows: {'split': 'test'}, 'COL=A,B' or 'COL!=A'.
        unmatched: Ids that a file lacks: refuse, drop, or negative for the truth.
        ignore: Read as if these columns were absent: names or a glob.
        accept: These doubts were checked, and the file is right.
        provenance: Add the version, the options and each input's SHA-256 to reports.

    Example:
        >>> import evalkit
        >>> members = {"low": [0, 1, 2] * 20, "high": [2, 3, 4] * 20, "wild": [9, 0, 5] * 20}
        >>> fit = evalkit.prune(y_true=[1, 2, 3] * 20, y_pred=members, metrics="rmse")
        >>> fit.steps[0]["weights"]
        {'low': 0.5, 'high': 0.5}
    """

def score(
    predictions: str | PathLike[str] | ArrayLike | ArrowStream | Sequence[Any] | Mapping[str, Any] | None = None,
    metrics: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None = None,
    *,
    require: str | Sequence[str] | None = None,
    threshold: float | str | Mapping[str, float] | None = None,
    cost: str | Sequence[str] | Mapping[str, float | str | ArrayLike | Sequence[float]] | None = None,
    confusion: bool = False,
    by: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    interval: bool = False,
    scheduler: str | None = None,
    y_true: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    y_pred: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    proba: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    quantiles: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    truth: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    id: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    model: str | Sequence[Any] | ArrayLike | None = None,
    fold: str | Sequence[Any] | ArrayLike | None = None,
    weight: str | Sequence[Any] | ArrayLike | None = None,
    group: str | Sequence[Any] | ArrayLike | None = None,
    per: str | Sequence[Any] | ArrayLike | None = None,
    strata: str | Sequence[Any] | ArrayLike | None = None,
    time: str | Sequence[Any] | ArrayLike | None = None,
    series: str | Sequence[Any] | ArrayLike | None = None,
    history: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    task: str | None = None,
    positive: str | int | float | bool | None = None,
    labels: str | Sequence[str | int | float | bool] | ArrayLike | None = None,
    scale: str | None = None,
    value: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    lower: str | Sequence[str] | None = None,
    level: float = 0.95,
    resamples: int = 1000,
    seed: int = 0,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = 'utf-8',
    na: str | Sequence[str] | None = None,
    drop_missing: bool = False,
    sheet: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    unmatched: str = 'refuse',
    ignore: str | Sequence[str] | None = None,
    accept: str | Sequence[str] | None = None,
    provenance: bool = False,
    query: str | Sequence[Any] | ArrayLike | None = None,
    item: str | Sequence[Any] | ArrayLike | None = None,
) -> Result:
    """Score each model, on all rows and on each slice of `by`.

    With no `metrics`, the task's usual set is used. `value` names marks or scores that each example
    has already, and needs no truth.

    `require` takes gates such as "auc>=0.9",
    whose outcome is `Result.passed`. A directory is one table, and is read a shard at a time where
    the metrics allow; `scheduler`, a Dask address or "local", has a cluster do that. Raises
    InputError on bad input.

    Args:
        predictions: A path or a frame, a list of them, or a dict by model. None with arrays.
        metrics: Names such as 'auc' or 'map@3', or functions f(y_true, y_pred).
        require: Gates, such as 'auc>=0.9', 'low(auc)>=0.8 overall' or 'gap(f1)<0.1 where model=new'. The result's `passed` says if all held.
        threshold: A row is positive from this score up (default: 0.5). A dict gives each model its own.
        cost: Report the mean cost of a row, at prices such as {'fp': 5, 'fn': 'amount'}: numbers, columns or arrays.
        confusion: Add the confusion matrix and a per-class table.
        by: Slice by columns: 'a,b' crosses two, and ['a', 'b'] takes each alone. 'age@4', 'age@18/65' and 'day@month' make bands. Or pass the values.
        interval: Add a confidence interval to every value.
        scheduler: Score the shards on this Dask cluster, or 'local'.
        y_true: Truth column (default: y_true). Several: labels or targets. Or pass the values.
        y_pred: One model a column: names or a glob (default: y_pred). Or pass the values.
        proba: One model, with a column a class or label. Or pass the values.
        quantiles: One model's quantiles, as in 0.1=low,0.9=high. Or pass the values.
        truth: A file or a frame that holds the truth, joined on the id.
        id: Row id, of one column or more (default: id). Or pass the values.
        model: Names each row's model, if they are stacked. Or pass the values.
        fold: Fold column (default: fold or kfold, if there). Or pass the values.
        weight: Row weights. Or pass the values.
        group: Rows that belong together: never split, resampled whole. Or pass the values.
        per: Work out each metric within these groups, then take the mean. Or pass the values.
        strata: As `per`, for fixed groups: intervals draw rows within each. Or pass the values.
        time: Dates or eras: folds learn from earlier ones; intervals draw whole ones. Or pass the values.
        series: Names each forecast's series (default: unique_id or item_id). Or pass the values.
        history: A file or a frame of the series' earlier values, for mase and rmsse.
        task: regression, binary, multiclass, ordinal, multilabel or ranking.
        positive: The positive class of a binary task.
        labels: All classes, in order.
        scale: What the scores are: probability, percent, logit or raw.
        value: Marks or scores with no truth: each column's mean is a metric. Or pass the values.
        lower: Values that are better lower, as a loss or a latency is.
        level: Confidence level.
        resamples: Bootstrap resamples.
        seed: Seed of every random draw.
        sep: Field separator (default: found in the file).
        decimal: Decimal mark: a point or a comma.
        encoding: Text encoding, such as cp949 or utf-16.
        na: Text that means missing; COL=TEXT for one column.
        drop_missing: Leave out rows with a missing value, and count them.
        sheet: The sheet of a workbook (default: the one with data).
        where: Use only these rows: {'split': 'test'}, 'COL=A,B' or 'COL!=A'.
        unmatched: Ids that a file lacks: refuse, drop, or negative for the truth.
        ignore: Read as if these columns were absent: names or a glob.
        accept: These doubts were checked, and the file is right.
        provenance: Add the version, the options and each input's SHA-256 to reports.
        query: Ranking in long form: the query. Or pass the values.
        item: Ranking in long form: the item. Or pass the values.

    Example:
        >>> import evalkit
        >>> y, p = [1, 0, 1, 0], [0.9, 0.6, 0.5, 0.1]
        >>> result = evalkit.score(y_true=y, y_pred=p, metrics="auc", require="auc>=0.9")
        >>> result.value("auc"), result.passed
        (0.75, False)
    """

def scorer(
    metric: str | Callable[..., Any],
    *,
    positive: str | int | float | bool | None = None,
    labels: Sequence[str | int | float | bool] | None = None,
) -> MetricScorer:
    """A metric as the `scoring` of `cross_val_score` or a search, negated where lower is better.

    It asks the estimator for decisions, probabilities or scores, as the metric needs, and takes
    the classes from `classes_`. An undefined value is NaN, with a warning that says why. Raises
    InputError for a metric that has no direction.

    Args:
        metric: A name such as qwk or fbeta@2, or f(y_true, y_pred).
        positive: The positive one of two classes, if their names leave a doubt.
        labels: All classes or grades, in order.

    Example:
        >>> import evalkit
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.model_selection import cross_val_score
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> cross_val_score(GaussianNB(), X, y, scoring=evalkit.scorer("qwk")).round(2)
        array([0.95, 0.97, 0.95, 0.95, 1.  ])
    """

def threshold(
    predictions: str | PathLike[str] | ArrayLike | ArrowStream | Sequence[Any] | Mapping[str, Any] | None = None,
    metrics: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None = None,
    *,
    method: str = 'exact',
    subject_to: str | Sequence[str] | None = None,
    confidence: float | None = None,
    cost: str | Sequence[str] | Mapping[str, float | str | ArrayLike | Sequence[float]] | None = None,
    require: str | Sequence[str] | None = None,
    folds: int | None = None,
    gap: int = 0,
    seed: int = 0,
    y_true: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    y_pred: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    proba: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    quantiles: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    truth: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    id: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    model: str | Sequence[Any] | ArrayLike | None = None,
    fold: str | Sequence[Any] | ArrayLike | None = None,
    weight: str | Sequence[Any] | ArrayLike | None = None,
    group: str | Sequence[Any] | ArrayLike | None = None,
    per: str | Sequence[Any] | ArrayLike | None = None,
    strata: str | Sequence[Any] | ArrayLike | None = None,
    time: str | Sequence[Any] | ArrayLike | None = None,
    series: str | Sequence[Any] | ArrayLike | None = None,
    history: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    task: str | None = None,
    positive: str | int | float | bool | None = None,
    labels: str | Sequence[str | int | float | bool] | ArrayLike | None = None,
    scale: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = 'utf-8',
    na: str | Sequence[str] | None = None,
    drop_missing: bool = False,
    sheet: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    unmatched: str = 'refuse',
    ignore: str | Sequence[str] | None = None,
    accept: str | Sequence[str] | None = None,
    provenance: bool = False,
) -> FitResult:
    """Tune one model's decisions for the first metric, and judge that on held-out folds.

    That is a threshold (binary), one for each label (multilabel), cut points (ordinal) or class
    multipliers (multiclass). `method="by-row"` calibrates, and flags each row for which that is
    cheaper at its own prices in `cost`. Raises InputError on bad input.

    Args:
        predictions: A path or a frame, a list of them, or a dict by model. None with arrays.
        metrics: The metric to optimise, then others to report.
        method: exact, grid, nelder-mead, expected or by-row.
        subject_to: A constraint on the decisions, such as 'recall>=0.9'.
        confidence: How sure a limit on recall, specificity, fnr, fpr or flag_rate is to hold.
        cost: Minimise the mean cost of a row, at prices such as {'fp': 5, 'fn': 'amount'}: numbers, columns or arrays.
        require: Gates, such as 'auc>=0.9'. The result's `passed` says if all held.
        folds: Number of folds (default: the fold column, else 5). 0 skips cross-fitting.
        gap: With `time`, leave the last N times before each fold out of its fit.
        seed: Seed of every random draw.
        y_true: Truth column (default: y_true). Several: labels or targets. Or pass the values.
        y_pred: One model a column: names or a glob (default: y_pred). Or pass the values.
        proba: One model, with a column a class or label. Or pass the values.
        quantiles: One model's quantiles, as in 0.1=low,0.9=high. Or pass the values.
        truth: A file or a frame that holds the truth, joined on the id.
        id: Row id, of one column or more (default: id). Or pass the values.
        model: Names each row's model, if they are stacked. Or pass the values.
        fold: Fold column (default: fold or kfold, if there). Or pass the values.
        weight: Row weights. Or pass the values.
        group: Rows that belong together: never split, resampled whole. Or pass the values.
        per: Work out each metric within these groups, then take the mean. Or pass the values.
        strata: As `per`, for fixed groups: intervals draw rows within each. Or pass the values.
        time: Dates or eras: folds learn from earlier ones; intervals draw whole ones. Or pass the values.
        series: Names each forecast's series (default: unique_id or item_id). Or pass the values.
        history: A file or a frame of the series' earlier values, for mase and rmsse.
        task: regression, binary, multiclass, ordinal, multilabel or ranking.
        positive: The positive class of a binary task.
        labels: All classes, in order.
        scale: What the scores are: probability, percent, logit or raw.
        sep: Field separator (default: found in the file).
        decimal: Decimal mark: a point or a comma.
        encoding: Text encoding, such as cp949 or utf-16.
        na: Text that means missing; COL=TEXT for one column.
        drop_missing: Leave out rows with a missing value, and count them.
        sheet: The sheet of a workbook (default: the one with data).
        where: Use only these rows: {'split': 'test'}, 'COL=A,B' or 'COL!=A'.
        unmatched: Ids that a file lacks: refuse, drop, or negative for the truth.
        ignore: Read as if these columns were absent: names or a glob.
        accept: These doubts were checked, and the file is right.
        provenance: Add the version, the options and each input's SHA-256 to reports.

    Example:
        >>> import evalkit
        >>> y, p = [0, 0, 1, 1] * 25, [0.1, 0.2, 0.3, 0.4] * 25
        >>> fit = evalkit.threshold(y_true=y, y_pred=p, metrics="f1")
        >>> fit.value("f1"), fit.recipe.predict([0.15, 0.35]).tolist()
        (1.0, [0, 1])
    """

def tune(
    predictions: str | PathLike[str] | ArrayLike | ArrowStream | Sequence[Any] | Mapping[str, Any] | None = None,
    metrics: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None = None,
    *,
    blend: str | None = None,
    calibrate: str | None = None,
    threshold: str | None = None,
    ablate: str | Sequence[str] | None = None,
    subject_to: str | Sequence[str] | None = None,
    confidence: float | None = None,
    cost: str | Sequence[str] | Mapping[str, float | str | ArrayLike | Sequence[float]] | None = None,
    require: str | Sequence[str] | None = None,
    coverage: float | None = None,
    per_class: bool = False,
    one_bound: bool = False,
    folds: int | None = None,
    gap: int = 0,
    seed: int = 0,
    y_true: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    y_pred: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    proba: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    quantiles: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    truth: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    id: str | Sequence[Any] | ArrayLike | Mapping[str, Any] | None = None,
    model: str | Sequence[Any] | ArrayLike | None = None,
    fold: str | Sequence[Any] | ArrayLike | None = None,
    weight: str | Sequence[Any] | ArrayLike | None = None,
    group: str | Sequence[Any] | ArrayLike | None = None,
    per: str | Sequence[Any] | ArrayLike | None = None,
    strata: str | Sequence[Any] | ArrayLike | None = None,
    time: str | Sequence[Any] | ArrayLike | None = None,
    series: str | Sequence[Any] | ArrayLike | None = None,
    history: str | PathLike[str] | ArrayLike | ArrowStream | None = None,
    task: str | None = None,
    positive: str | int | float | bool | None = None,
    labels: str | Sequence[str | int | float | bool] | ArrayLike | None = None,
    scale: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = 'utf-8',
    na: str | Sequence[str] | None = None,
    drop_missing: bool = False,
    sheet: str | None = None,
    where: str | Sequence[str] | Mapping[str, Any] | None = None,
    unmatched: str = 'refuse',
    ignore: str | Sequence[str] | None = None,
    accept: str | Sequence[str] | None = None,
    provenance: bool = False,
) -> FitResult:
    """Fit the stages that can matter for the first metric, refitting them all inside each fold.

    Left alone, a stage tries its usual method (caruana, auto, exact) and changes nothing unless
    that helps. Naming a method pins it, and "none" skips the stage. Raises InputError on bad input.

    Args:
        predictions: A path or a frame, a list of them, or a dict by model. None with arrays.
        metrics: The metric to optimise, then others to report.
        blend: A method of `prune`, or none (default: what suits the metric).
        calibrate: A method of `calibrate`, or none (default: what suits the metric).
        threshold: A method of `threshold`, or none (default: what suits the metric).
        ablate: Refit without each of these models: names or a glob.
        subject_to: A constraint on the decisions, such as 'recall>=0.9'.
        confidence: How sure a limit on recall, specificity, fnr, fpr or flag_rate is to hold.
        cost: Minimise the mean cost of a row, at prices such as {'fp': 5, 'fn': 'amount'}: numbers, columns or arrays.
        require: Gates, such as 'auc>=0.9'. The result's `passed` says if all held.
        coverage: Give each row an interval or a set that holds the truth this often.
        per_class: Hold the coverage for each class.
        one_bound: Keep one bound for all rows and classes, even if some fall short.
        folds: Number of folds (default: the fold column, else 5). 0 skips cross-fitting.
        gap: With `time`, leave the last N times before each fold out of its fit.
        seed: Seed of every random draw.
        y_true: Truth column (default: y_true). Several: labels or targets. Or pass the values.
        y_pred: One model a column: names or a glob (default: y_pred). Or pass the values.
        proba: One model, with a column a class or label. Or pass the values.
        quantiles: One model's quantiles, as in 0.1=low,0.9=high. Or pass the values.
        truth: A file or a frame that holds the truth, joined on the id.
        id: Row id, of one column or more (default: id). Or pass the values.
        model: Names each row's model, if they are stacked. Or pass the values.
        fold: Fold column (default: fold or kfold, if there). Or pass the values.
        weight: Row weights. Or pass the values.
        group: Rows that belong together: never split, resampled whole. Or pass the values.
        per: Work out each metric within these groups, then take the mean. Or pass the values.
        strata: As `per`, for fixed groups: intervals draw rows within each. Or pass the values.
        time: Dates or eras: folds learn from earlier ones; intervals draw whole ones. Or pass the values.
        series: Names each forecast's series (default: unique_id or item_id). Or pass the values.
        history: A file or a frame of the series' earlier values, for mase and rmsse.
        task: regression, binary, multiclass, ordinal, multilabel or ranking.
        positive: The positive class of a binary task.
        labels: All classes, in order.
        scale: What the scores are: probability, percent, logit or raw.
        sep: Field separator (default: found in the file).
        decimal: Decimal mark: a point or a comma.
        encoding: Text encoding, such as cp949 or utf-16.
        na: Text that means missing; COL=TEXT for one column.
        drop_missing: Leave out rows with a missing value, and count them.
        sheet: The sheet of a workbook (default: the one with data).
        where: Use only these rows: {'split': 'test'}, 'COL=A,B' or 'COL!=A'.
        unmatched: Ids that a file lacks: refuse, drop, or negative for the truth.
        ignore: Read as if these columns were absent: names or a glob.
        accept: These doubts were checked, and the file is right.
        provenance: Add the version, the options and each input's SHA-256 to reports.

    Example:
        >>> import evalkit
        >>> members = {"shy": [0.1, 0.2, 0.3, 0.4] * 25, "noise": [0.6, 0.4, 0.4, 0.6] * 25}
        >>> fit = evalkit.tune(y_true=[0, 0, 1, 1] * 25, y_pred=members, metrics="f1")
        >>> fit.value("f1")
        1.0
        >>> fit.recipe.predict({"shy": [0.1, 0.4], "noise": [0.6, 0.6]}).tolist()
        [0, 1]
    """
