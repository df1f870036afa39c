"""A second-level model on the logits of one or several models, stored as plain numbers."""

import threading
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from evalkit.parallel import one_native_thread, row_blocks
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
# A limit on threads belongs to the whole process.
_THREAD_LIMIT_LOCK = threading.Lock()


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
    weights = None if data.weights is None else row_weights(data)
    # These trees are too small to gain from threads, and lose much when cores are shared.
    with _THREAD_LIMIT_LOCK, one_native_thread():
        return export_trees(model.fit(features.T, data.truth, weights), links)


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
    from scipy.optimize import minimize

    data = sample(data, settings.seed)
    links, features = _prepared(data)
    if np.ptp(data.truth) == 0:
        return NeuralStack(links, _base_logit(data), (), (), ())
    # Single precision is several times faster, and a fit that stops early needs no more.
    design = np.vstack([features, np.ones(len(data))], dtype=np.float32)
    signs, weights = (1 - 2 * data.truth).astype(np.float32), row_weights(data).astype(np.float32)
    # Glorot's start gives each layer's output about the spread of its input.
    reaches = np.sqrt(6 / (_HIDDEN_UNITS + np.array([len(features), 1])))
    reaches = np.repeat(reaches, [_HIDDEN_UNITS * len(design), _HIDDEN_UNITS + 1])
    point = minimize(
        network_loss,
        np.random.default_rng(settings.seed).uniform(-reaches, reaches),
        (design, signs, weights),
        jac=True,
        method="L-BFGS-B",
        # The cap on iterations is part of the regularisation.
        options={"maxiter": 60, "gtol": 1e-4},
    ).x
    hidden, output = _layers(point)
    return NeuralStack(
        links,
        float(output[-1]),
        tuple(map(tuple, hidden[:, :-1].tolist())),
        tuple(hidden[:, -1].tolist()),
        tuple(output[:-1].tolist()),
    )


def _layers(point: Array) -> tuple[Array, Array]:
    """Views of each hidden unit's weights and of the output's. Each ends with its bias."""
    return point[: -_HIDDEN_UNITS - 1].reshape(_HIDDEN_UNITS, -1), point[-_HIDDEN_UNITS - 1 :]


def network_loss(point: Array, design: Array, signs: Array, weights: Array) -> tuple[float, Array]:
    """The mean log loss, with a unit ridge on all but the biases, and its gradient.

    `design` is (features, rows) and ends with a line of ones. `signs` is -1 for a positive row.
    """
    hidden, output = _layers(point.astype(design.dtype))
    by_hidden, by_output = _layers(gradient := point.copy())
    by_hidden[:, -1] = by_output[-1] = 0
    loss = gradient @ gradient / 2
    for rows in row_blocks(len(signs), _HIDDEN_UNITS):
        units = np.tanh(hidden @ design[:, rows])
        against = (output[:-1] @ units + output[-1]) * signs[rows]
        odds = np.exp(against.clip(-50, 50))
        loss += (weights[rows] * (np.log(1 + odds) + (against - 50).clip(0))).sum(dtype=float)
        pulls = weights[rows] * signs[rows] * odds / (1 + odds)
        by_output += np.append(units @ pulls, pulls.sum())
        units *= units
        by_hidden += output[:-1, None] * (((1 - units) * pulls) @ design[:, rows].T)
    return loss / len(signs), gradient / len(signs)


def _base_logit(data: Predictions) -> float:
    """The logit of the base rate, smoothed by Laplace's rule to stay finite for one class."""
    return float(logit(np.array((data.truth.sum() + 1) / (len(data) + 2))))
