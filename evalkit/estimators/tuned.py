"""Ensembles that fit their members, tune the blend, and keep the members that it uses."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Bunch, check_consistent_length, check_random_state, get_tags, indexable
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    process_routing,
)
from sklearn.utils.metaestimators import _BaseComposition
from sklearn.utils.validation import check_is_fitted, validate_data

from evalkit.commands.fitting.decision_options import DecisionOptions
from evalkit.commands.fitting.stages import StageMethods
from evalkit.commands.tune import tune_chain
from evalkit.errors import InputError, listed, quoted
from evalkit.estimators.truth import Truth, class_truth, graded_truth, numeric_truth, prices_in
from evalkit.estimators.tuning import out_of_fold, with_splits
from evalkit.flags import with_python_names
from evalkit.metrics import Metric, distinct, parse_metric
from evalkit.options import Costs, Folding, Label, MetricNames, Names
from evalkit.predictions import Array, Output
from evalkit.steps.base import apply_steps
from evalkit.training.config.members import is_classifier
from evalkit.training.fit.preprocessing import nested_estimators
from evalkit.training.given import GivenMembers

NamedEstimators = Sequence[tuple[str, Any]]


class _Tuned(_BaseComposition):  # type: ignore[misc]
    # Groups that are routed to a search must stay whole here too, or the tuning would leak.
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **metadata: Any
    ) -> Self:
        """Fit each member once a fold, tune, and fit on all rows the members that are used.

        Args:
            X: Whatever the members take. Only its rows are picked.
            y: The truth.
            sample_weight: Row weights, for the tuning and for each member that takes them.
            groups: Rows that belong together, and so are never split between folds.
            **metadata: Under metadata routing, what members ask for with `set_fit_request`.
        """
        estimators, options = self._members(), self._options()
        methods = StageMethods.parse(self.blend, getattr(self, "calibrate", None), self.threshold)
        validate_data(self, X, y, skip_check_array=True)
        (X,) = indexable(X)
        check_consistent_length(X, y, groups)
        truth = self._truth(y, options.mentioned).with_context(X, sample_weight, options.mentioned)
        seed = self._seed()
        data, splits = with_splits(truth.data, self.cv, X, y, groups, seed)
        names = truth.classes if isinstance(self, ClassifierMixin) else None
        routed = self._routed(metadata, sample_weight=truth.data.weights, groups=groups)
        members = GivenMembers(estimators, X, data, names, seed, self.n_jobs, routed)

        reading = out_of_fold(members, splits)
        with with_python_names(self.get_params(deep=False)):
            result = tune_chain(reading, methods, options, Folding(seed=seed))
        self._kept = members.fit_on_all_rows(result.recipe._expects.inputs)
        self._classes, self.result_ = truth.classes, result
        self.named_estimators_ = Bunch(**{kept.name: kept.estimator for kept in self._kept})
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters. With `deep`, also each member and its own, such as `lr__C`."""
        return self._get_params("estimators", deep=deep)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, a member's as `lr__C=1`. `lr="drop"` leaves that member out."""
        return self._set_params("estimators", **params)

    def get_metadata_routing(self) -> Any:
        """What `fit` and `score` take, and what the members ask for."""
        if not (asking := self._asking_members()):
            return super().get_metadata_routing()
        return _router(self, asking).add_self_request(self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "result_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        try:
            inputs = [get_tags(member).input_tags for member in self._members().values()]
        except (ValueError, AttributeError):  # `fit` says what is wrong with the members.
            return tags
        tags.input_tags.allow_nan = all(each.allow_nan for each in inputs)
        tags.input_tags.sparse = all(each.sparse for each in inputs)
        return tags

    @abstractmethod
    def _options(self) -> DecisionOptions: ...

    @abstractmethod
    def _truth(self, y: Any, metrics: Sequence[Metric]) -> Truth: ...

    def _members(self) -> dict[str, Any]:
        pairs = self.estimators if isinstance(self.estimators, list | tuple) else []
        if not all(
            isinstance(p, tuple | list) and len(p) == 2 and isinstance(p[0], str) for p in pairs
        ):
            pairs = []
        self._validate_names([name for name, _ in pairs])
        if not (members := {name: member for name, member in pairs if member != "drop"}):
            raise InputError('estimators must list named members, as in [("ridge", Ridge())].')
        classifies = isinstance(self, ClassifierMixin)
        for name, member in members.items():
            if is_classifier(member) != classifies:
                kind = "classifier" if classifies else "regressor"
                raise InputError(f"The member {quoted(name)} is not a {kind}.")
        return members

    def _asking_members(self) -> dict[str, Any]:
        return {name: member for name, member in self._members().items() if _has_request(member)}

    def _routed(self, metadata: dict[str, Any], **own: Any) -> dict[str, Any]:
        """The keywords of `fit` for each member with a request. `own` also serves the tuning."""
        asking = self._asking_members() if get_config()["enable_metadata_routing"] else {}
        router = _router(self, asking)
        if unknown := metadata.keys() - router.consumes("fit", metadata):
            raise TypeError(
                f"No member asks for {listed(sorted(unknown))}. Turn on metadata routing, and "
                "call the member's set_fit_request."
            )
        offered = metadata | {name: value for name, value in own.items() if value is not None}
        routed = {}
        for name, member in asking.items():
            router = _router(self, {name: member})
            wanted = {key: offered[key] for key in router.consumes("fit", offered)}
            routed[name] = process_routing(router, "fit", **wanted)[name].fit if wanted else {}
        return routed

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _output(self, X: Any, decide: bool = True) -> Output:
        check_is_fitted(self)
        recipe, (X,) = self.result_.recipe, indexable(X)
        models = {kept.name: kept.output(X) for kept in self._kept}
        data = recipe._expects.predictions(models, prices_in(X, recipe._expects.prices))
        output = apply_steps(recipe._steps, data)
        # A decision is always a recipe's last step.
        return (
            output if decide or output.decisions is None else apply_steps(recipe._steps[:-1], data)
        )


def _has_request(member: Any) -> bool:
    """Whether `set_fit_request` was called on the member, or on an estimator inside it."""
    requests = (getattr(part, "_metadata_request", None) for part in nested_estimators(member))
    return any(
        alias is not None
        for request in requests
        if isinstance(request, MetadataRequest)
        for alias in request.fit.requests.values()
    )


def _router(owner: Any, members: dict[str, Any]) -> MetadataRouter:
    fit_to_fit = MethodMapping().add(caller="fit", callee="fit")
    return MetadataRouter(owner=type(owner).__name__).add(method_mapping=fit_to_fit, **members)


class TunedClassifier(ClassifierMixin, _Tuned):  # type: ignore[misc]
    """Classifiers that are blended, calibrated and cut for a metric, as `evalkit.tune` does it.

    Args:
        estimators: The members, as (name, classifier) pairs.
        metric: The metric to optimise, or a list of it and others to report (default: logloss).
        cv: A number of folds, shuffled and stratified, or a splitter that holds out no row twice.
        blend: A method of `prune`, or "none" (default: what suits the metric).
        calibrate: A method of `calibrate`, or "none" (default: what suits the metric).
        threshold: A method of `threshold`, or "none" (default: what suits the metric).
        subject_to: Constraints on the decisions, such as "recall>=0.9".
        cost: Prices such as {"fp": 1, "fn": 5}, whose mean is then what is minimised. A price
            may name a column of X.
        positive: The positive one of two classes, if their names leave a doubt.
        labels: All classes, in order. Grades that are words need it.
        n_jobs: How many fits run at a time.
        random_state: Seeds the folds and the tuning. Members keep their own.

    Attributes:
        result_: The FitResult of `tune`, with the cross-fitted scores, notices and recipe.
        named_estimators_: The members that the recipe uses, fitted on all rows.
        classes_: The sorted classes, which are the columns of `predict_proba`.

    Example:
        >>> from evalkit import TunedClassifier
        >>> from sklearn.datasets import load_breast_cancer
        >>> from sklearn.dummy import DummyClassifier
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> members = [("bayes", GaussianNB()), ("dummy", DummyClassifier())]
        >>> model = TunedClassifier(members, metric="f1").fit(X, y)
        >>> model.predict(X[18:21])
        array([0, 1, 1])
    """

    def __init__(
        self,
        estimators: NamedEstimators,
        metric: MetricNames | None = None,
        *,
        cv: Any = 5,
        blend: str | None = None,
        calibrate: str | None = None,
        threshold: str | None = None,
        subject_to: Names | None = None,
        cost: Costs | None = None,
        positive: Label | None = None,
        labels: Sequence[Label] | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimators, self.metric, self.cv = estimators, metric, cv
        self.blend, self.calibrate, self.threshold = blend, calibrate, threshold
        self.subject_to, self.cost = subject_to, cost
        self.positive, self.labels = positive, labels
        self.n_jobs, self.random_state = n_jobs, random_state

    @property
    def classes_(self) -> Array:
        check_is_fitted(self)
        return np.sort(self._classes)

    def predict(self, X: Any) -> Array:
        """Each row's class: by the tuned decision if the metric has one, or else the likeliest."""
        output = self._output(X)
        if output.decisions is None:
            return self.classes_[self._by_class(output).argmax(axis=1)]
        return self._classes[output.decisions]

    def predict_proba(self, X: Any) -> Array:
        """The blended and calibrated probability of each of `classes_`, before any decision."""
        output = self._output(X, decide=False)
        if not output.probabilities:
            raise InputError('This blend gives no probabilities. Leave out calibrate="none".')
        return self._by_class(output)

    def _by_class(self, output: Output) -> Array:
        scores = output.scores
        if scores.ndim == 1:
            scores = np.column_stack([float(output.probabilities) - scores, scores])
        return scores[:, np.argsort(self._classes)]

    def _options(self) -> DecisionOptions:
        options = DecisionOptions.parse(self.metric, subject_to=self.subject_to, cost=self.cost)
        # With log loss among its metrics, `tune` calibrates even where no decision would change.
        asked = distinct([*options.asked, parse_metric("logloss")])
        asked[0].require_direction()
        if asked[0].needs == "values" and not asked[0].function:
            raise InputError(f"{asked[0].name} judges numbers, not classes. Use TunedRegressor.")
        return replace(options, asked=asked)

    def _truth(self, y: Any, metrics: Sequence[Metric]) -> Truth:
        return class_truth(y, metrics, self.positive, self.labels)


class TunedRegressor(RegressorMixin, _Tuned):  # type: ignore[misc]
    """Regressors that are blended for a metric, as `evalkit.tune` does it.

    `y` may have several targets. Under a metric of decisions, such as qwk, `y` holds grades, and
    the blend is cut into them.

    Args:
        estimators: The members, as (name, regressor) pairs.
        metric: The metric to optimise, or a list of it and others to report (default: rmse).
        cv: A number of shuffled folds, or a splitter that holds out no row twice.
        blend: A method of `prune`, or "none" (default: what suits the metric).
        threshold: For grades, a method of `threshold`, or "none" to round.
        labels: All grades (default: every whole number in the range of `y`).
        n_jobs: How many fits run at a time.
        random_state: Seeds the folds and the tuning. Members keep their own.

    Attributes:
        result_: The FitResult of `tune`, with the cross-fitted scores, notices and recipe.
        named_estimators_: The members that the recipe uses, fitted on all rows.

    Example:
        >>> from evalkit import TunedRegressor
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.dummy import DummyRegressor
        >>> from sklearn.linear_model import LinearRegression
        >>> X, y = load_diabetes(return_X_y=True)
        >>> members = [("linear", LinearRegression()), ("dummy", DummyRegressor())]
        >>> model = TunedRegressor(members, metric="mae", blend="backward").fit(X, y)
        >>> list(model.named_estimators_)
        ['linear']
    """

    def __init__(
        self,
        estimators: NamedEstimators,
        metric: MetricNames | None = None,
        *,
        cv: Any = 5,
        blend: str | None = None,
        threshold: str | None = None,
        labels: Sequence[Label] | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimators, self.metric, self.cv = estimators, metric, cv
        self.blend, self.threshold, self.labels = blend, threshold, labels
        self.n_jobs, self.random_state = n_jobs, random_state

    def predict(self, X: Any) -> Array:
        """The blend's value for each row, or its grade under a metric of decisions."""
        output = self._output(X)
        return output.scores if output.decisions is None else self._classes[output.decisions]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _options(self) -> DecisionOptions:
        options = DecisionOptions.parse(self.metric or "rmse")
        metric = options.asked[0]
        metric.require_direction()
        if metric.needs not in ("values", "decisions"):
            raise InputError(f"{metric.name} judges the scores of classes. Use TunedClassifier.")
        return options

    def _truth(self, y: Any, metrics: Sequence[Metric]) -> Truth:
        if metrics[0].needs == "decisions":
            return graded_truth(y, metrics, self.labels)
        return numeric_truth(y, metrics)
