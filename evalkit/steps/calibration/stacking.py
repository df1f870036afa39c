"""A second-level model on the logits of one or several models, stored as plain numbers."""

import threading
import warnings
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from evalkit.parallel import one_native_thread
from evalkit.predictions import Array, Output, Predictions, sigmoid
from evalkit.steps import terms
from evalkit.steps.base import Step
from evalkit.steps.calibration.common import (
    Link,
    Settings,
    fit_logistic,
    logit,
    row_weights,
    sample,
)

_HIDDEN_UNITS = 8
# Thread limits and warning filters belong to the whole process.
_SKLEARN_LOCK = threading.Lock()


@dataclass(frozen=True)
class Stack(Step):
    links: Mapping[str, Link]
    intercept: float

    @abstractmethod
    def margin(self, features: Array) -> Array:
        """Each row's logit without the intercept, from features of shape (models, rows)."""

    @abstractmethod
    def margin_terms(self, features: Array) -> Array: ...

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.links)

    def in_words(self, most: int = 8) -> str:
        return self.kind

    def apply(self, data: Predictions) -> Output:
        logits = self.margin(_features(self.links, data)) + self.intercept
        return Output(sigmoid(logits), probabilities=True)

    def expression(self, data: Predictions) -> Output:
        features = [link.expression(data.models[name].scores) for name, link in self.links.items()]
        logits = self.margin_terms(np.stack(features)) + self.intercept
        return Output(terms.sigmoid(logits), probabilities=True)


def _features(links: Mapping[str, Link], data: Predictions) -> Array:
    return np.stack([link.apply(data.models[name].scores) for name, link in links.items()])


def _prepared(data: Predictions) -> tuple[dict[str, Link], Array]:
    links = {name: Link.of(out, data.weights) for name, out in data.models.items()}
    return links, _features(links, data)


def _combine(coefficients: tuple[float, ...], features: Array) -> Array:
    """Add term by term, so that a row's result does not depend on the rows beside it."""
    total = np.zeros(features.shape[1])
    for coefficient, feature in zip(coefficients, features, strict=True):
        total += coefficient * feature
    return total


@dataclass(frozen=True)
class LogisticStack(Stack):
    kind = "stack-logistic"
    coefficients: tuple[float, ...]

    def margin(self, features: Array) -> Array:
        return _combine(self.coefficients, features)

    def margin_terms(self, features: Array) -> Array:
        return terms.mix(features.T, self.coefficients)


def fit_logistic_stack(data: Predictions, settings: Settings) -> LogisticStack:
    links, features = _prepared(data)
    intercept, *slopes = fit_logistic(features, data.truth, row_weights(data), ridge=1).tolist()
    return LogisticStack(links, intercept, tuple(slopes))


@dataclass(frozen=True)
class Tree:
    """Nodes in order. A row goes left if its feature is at most the split; a leaf's left is 0."""

    __pydantic_config__: ClassVar[Any] = Step.__pydantic_config__

    feature: tuple[int, ...]
    split: tuple[float, ...]
    left: tuple[int, ...]
    right: tuple[int, ...]
    value: tuple[float, ...]

    def __post_init__(self) -> None:
        nodes = enumerate(
            zip(self.left, self.right, self.feature, self.split, self.value, strict=True)
        )
        if any(
            left and (min(left, right) <= at or used < 0) for at, (left, right, used, *_) in nodes
        ):
            raise ValueError("a tree's children must follow their parent")

    def predict(self, features: Array) -> Any:
        below: dict[int, Any] = {}
        for at in reversed(range(len(self.value))):
            below[at] = self.value[at]
            if self.left[at]:
                goes_left = features[self.feature[at]] <= self.split[at]
                below[at] = np.where(goes_left, below[self.left[at]], below[self.right[at]])
        return below[0]

    def expression(self, features: Array) -> Array:
        below = [terms.row(value) for value in self.value]
        for at in reversed(range(len(below))):
            if self.left[at]:
                goes_right = terms.above(features[self.feature[at]], self.split[at])
                below[at] = terms.where(goes_right, below[self.right[at]], below[self.left[at]])
        return below[0]


@dataclass(frozen=True)
class TreeStack(Stack):
    kind = "stack-gbdt"
    trees: tuple[Tree, ...]

    def margin(self, features: Array) -> Array:
        return sum((tree.predict(features) for tree in self.trees), np.zeros(features.shape[1]))

    def margin_terms(self, features: Array) -> Array:
        return sum((tree.expression(features) for tree in self.trees), terms.row(0.0))


def fit_tree_stack(data: Predictions, settings: Settings) -> TreeStack:
    from sklearn.ensemble import HistGradientBoostingClassifier

    data = sample(data, settings.seed)
    links, features = _prepared(data)
    if np.ptp(data.truth) == 0:
        return TreeStack(links, _base_logit(data), ())
    model = HistGradientBoostingClassifier(
        learning_rate=0.15,
        max_iter=40,
        max_depth=2,
        max_bins=64,
        l2_regularization=5,
        early_stopping=False,
        random_state=settings.seed,
    )
    return export_trees(_trained(model, features, data), links)


def export_trees(model: Any, links: Mapping[str, Link]) -> TreeStack:
    """scikit-learn has no public view of these trees; a test holds the export to its output."""
    columns = ("feature_idx", "num_threshold", "left", "right", "value")
    trees = tuple(
        Tree(*(tuple(tree.nodes[column].tolist()) for column in columns))
        for (tree,) in model._predictors
    )
    return TreeStack(links, float(model._baseline_prediction.item()), trees)


@dataclass(frozen=True)
class NeuralStack(Stack):
    """One hidden layer of tanh units."""

    kind = "stack-mlp"
    hidden_weights: tuple[tuple[float, ...], ...]
    hidden_biases: tuple[float, ...]
    output_weights: tuple[float, ...]

    def margin(self, features: Array) -> Array:
        units = zip(self.hidden_weights, self.hidden_biases, strict=True)
        hidden = [np.tanh(_combine(weights, features) + bias) for weights, bias in units]
        return _combine(self.output_weights, np.reshape(hidden, (-1, features.shape[1])))

    def margin_terms(self, features: Array) -> Array:
        sums = (features.T[:, None] * np.array(self.hidden_weights)).sum(axis=2)
        tanh = 2 * terms.sigmoid(2 * (sums + self.hidden_biases)) - 1
        return terms.mix(tanh, self.output_weights)


def fit_neural_stack(data: Predictions, settings: Settings) -> NeuralStack:
    from sklearn.neural_network import MLPClassifier
    from sklearn.utils.validation import has_fit_parameter

    data = sample(data, settings.seed)
    if data.weights is not None and not has_fit_parameter(MLPClassifier, "sample_weight"):
        data = _drawn_by_weight(data, settings.seed)
    links, features = _prepared(data)
    if np.ptp(data.truth) == 0:
        return NeuralStack(links, _base_logit(data), (), (), ())
    model = MLPClassifier(
        (_HIDDEN_UNITS,), "tanh", solver="lbfgs", alpha=1, max_iter=60, random_state=settings.seed
    )
    return export_network(_trained(model, features, data), links)


def export_network(model: Any, links: Mapping[str, Link]) -> NeuralStack:
    (hidden, output), (biases, intercept) = model.coefs_, model.intercepts_
    return NeuralStack(
        links,
        float(intercept.item()),
        tuple(map(tuple, hidden.T.tolist())),
        tuple(biases.tolist()),
        tuple(output.ravel().tolist()),
    )


def _drawn_by_weight(data: Predictions, seed: int) -> Predictions:
    """Rows repeated in step with their weights, as scikit-learn 1.6's network takes none."""
    order = np.random.default_rng(seed).permutation(len(data))
    repeats = np.diff(np.cumsum(row_weights(data)[order]).round(), prepend=0).astype(int)
    return replace(data.take(np.repeat(order, repeats)), weights=None)


def _base_logit(data: Predictions) -> float:
    """The logit of the base rate, smoothed by Laplace's rule to stay finite for one class."""
    return float(logit(np.array((data.truth.sum() + 1) / (len(data) + 2))))


def _trained(model: Any, features: Array, data: Predictions) -> Any:
    from sklearn.exceptions import ConvergenceWarning

    weights = {} if data.weights is None else {"sample_weight": row_weights(data)}
    # These models are too small to gain from threads, and lose much when cores are shared.
    with _SKLEARN_LOCK, one_native_thread(), warnings.catch_warnings():
        # The cap on iterations is part of the regularisation.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(features.T, data.truth, **weights)
