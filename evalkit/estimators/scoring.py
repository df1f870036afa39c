"""Any metric as a scikit-learn scorer."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils import check_array
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.multiclass import type_of_target

from evalkit.commands.public import takes
from evalkit.errors import InputError
from evalkit.estimators.truth import Truth, class_truth, graded_truth, numeric_truth, positions
from evalkit.metrics import Metric, Scorer, parse_metric, parse_metrics
from evalkit.metrics.custom import own_metric
from evalkit.metrics.own_function import OwnFunction
from evalkit.options import Label, Option
from evalkit.predictions import BINARY, MULTILABEL, Array, Output, Predictions
from evalkit.reading.infer.task import checked_task
from evalkit.training.fit.preprocessing import nested_estimators


@dataclass(frozen=True)
class ScorerOptions:
    metric: Annotated[
        str | Callable[..., Any], Option("A name such as qwk or fbeta@2, or f(y_true, y_pred).")
    ]
    _: KW_ONLY
    positive: Annotated[
        Label | None, Option("The positive one of two classes, if their names leave a doubt.")
    ] = None
    labels: Annotated[Sequence[Label] | None, Option("All classes or grades, in order.")] = None


@takes(ScorerOptions)
def scorer(options: ScorerOptions) -> "MetricScorer":
    """A metric as the `scoring` of `cross_val_score` or a search, negated where lower is better.

    It asks the estimator for decisions, probabilities or scores, as the metric needs, and takes
    the classes from `classes_`. An undefined value is NaN, with a warning that says why. Raises
    InputError for a metric that has no direction.

    Example:
        >>> import evalkit
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.model_selection import cross_val_score
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> cross_val_score(GaussianNB(), X, y, scoring=evalkit.scorer("qwk")).round(2)
        array([0.95, 0.97, 0.95, 0.95, 1.  ])
    """
    if len(found := parse_metrics(options.metric)) != 1:
        raise InputError("A scorer has one metric. For several, give `scoring` a dict of scorers.")
    found[0].require_direction()
    return MetricScorer(found[0].function or found[0].name, options.positive, options.labels)


@dataclass(eq=False, repr=False)
class MetricScorer:
    """What `scorer` returns. Call it with a fitted estimator, `X` and `y`."""

    _named: str | OwnFunction
    """A built-in metric goes by its name, as its formula cannot be pickled."""
    _positive: Label | None
    _labels: Sequence[Label] | None
    _weights_request: bool | str | None = True

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        metric = self._metric
        truth, output = self._predictions(estimator, X, y_true, metric)
        data = truth.with_context(X, sample_weight, [metric]).data.only(output).drop_zero_weights()
        value, undefined = Scorer(data, data.output).measure(metric)
        if value is None:
            warnings.warn(f"{metric.name} is undefined: {undefined}.", UndefinedMetricWarning, 2)
            return math.nan
        return metric.sign * value

    def __repr__(self) -> str:
        return f"evalkit.scorer({self._metric.name!r})"

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Under metadata routing it takes `sample_weight`. Pass False not to, or another name."""
        self._weights_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self._weights_request)
        return request

    def _accept_sample_weight(self) -> bool:
        """scikit-learn calls this on each scorer of a search when metadata routing is off."""
        return True

    @property
    def _metric(self) -> Metric:
        named = self._named
        return parse_metric(named) if isinstance(named, str) else own_metric(named)

    def _predictions(self, estimator: Any, X: Any, y: Any, metric: Metric) -> tuple[Truth, Output]:
        known = getattr(estimator, "classes_", None)
        # A fitted CatBoostRegressor has an empty list of classes.
        known = known if known is not None and len(known) else None
        if metric.needs == "values" and (known is None or not metric.function):
            truth = numeric_truth(y, [metric])
            return truth, Output(_finite(estimator.predict(X)).reshape(truth.data.truth.shape))
        if known is None:
            return self._of_regressor(_finite(estimator.predict(X)).ravel(), y, metric)
        if type_of_target(y) == "multilabel-indicator":
            return _of_several_labels(estimator, X, y, metric)
        truth = class_truth(y, [metric], self._positive, self._labels, known)
        if metric.needs == "decisions":
            decided = positions(np.ravel(estimator.predict(X)), truth.classes)
            return truth, Output(None, decided.astype(truth.data.truth.dtype))
        return truth, _class_scores(estimator, X, truth, metric)

    def _of_regressor(self, values: Array, y: Any, metric: Metric) -> tuple[Truth, Output]:
        # Whole predictions are grades, even those that no row of this fold has.
        graded = metric.needs == "decisions" and not (values % 1).any()
        truth = graded_truth(y, [metric], self._labels, values if graded else ())
        if self._positive not in (None, 1):
            raise InputError("To a regressor the positive class is 1. Leave out positive.")
        if metric.needs == "probabilities" or (
            metric.needs != "decisions" and truth.data.task != BINARY
        ):
            raise InputError(f"{metric.name} needs a classifier's score for each class.")
        return truth, Output(values)


def _class_scores(estimator: Any, X: Any, truth: Truth, metric: Metric) -> Output:
    """A class that the estimator never saw gets probability 0, or a score below all others."""
    binary = truth.data.task == BINARY
    scores, probabilities = _ask(estimator, X, metric, prefer_raw=binary and not metric.function)
    scores, columns = _finite(scores), positions(estimator.classes_, truth.classes)
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    shapes = {
        getattr(part, "decision_function_shape", None) for part in nested_estimators(estimator)
    }
    if "ovo" in shapes and not probabilities and len(columns) > 2:
        raise InputError(f"{metric.name} needs a score a class: use decision_function_shape='ovr'.")
    full = np.full(
        (len(scores), len(truth.classes)), 0 if probabilities else scores.min() - 1.0, float
    )
    full[:, columns] = scores
    return Output(full[:, 1] if binary else full, None, probabilities)


def _of_several_labels(estimator: Any, X: Any, y: Any, metric: Metric) -> tuple[Truth, Output]:
    def indicators(matrix: Any) -> Array:
        return (np.asarray(matrix.toarray() if issparse(matrix) else matrix) > 0).view(np.int8)

    names = tuple(map(str, range(np.shape(y)[1])))
    data = Predictions(checked_task(MULTILABEL, [metric]), indicators(y), {}, names)
    truth = Truth(data, np.arange(len(names)))
    if metric.needs == "decisions":
        return truth, Output(None, indicators(estimator.predict(X)))
    scores, probabilities = _ask(estimator, X, metric, prefer_raw=False)
    if isinstance(scores, list):
        # A matrix for each label, which has no column for 1 if the label never applied.
        pairs = zip(scores, estimator.classes_, strict=True)
        scores = np.column_stack([matrix @ (classes == 1) for matrix, classes in pairs])
    return truth, Output(_finite(scores), None, probabilities)


def _ask(estimator: Any, X: Any, metric: Metric, prefer_raw: bool) -> tuple[Any, bool]:
    """The estimator's scores, and whether they are probabilities.

    Raw scores rank better where probabilities have been rounded to 0 or 1.
    """
    methods = ["predict_proba"] + ["decision_function"] * (metric.needs != "probabilities")
    for method in reversed(methods) if prefer_raw else methods:
        if hasattr(estimator, method):
            return getattr(estimator, method)(X), method == "predict_proba"
    raise InputError(
        f"{metric.name} needs {' or '.join(methods)}, which {type(estimator).__name__} lacks. "
        "Wrap it in CalibratedClassifierCV, or choose a metric of decisions."
    )


def _finite(predicted: Any) -> Array:
    return check_array(predicted, ensure_2d=False, dtype=np.float64, input_name="y_pred")
