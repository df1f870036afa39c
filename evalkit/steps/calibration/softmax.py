"""Calibrators that take all classes at once."""

from dataclasses import dataclass

import numpy as np

from evalkit.metrics.scores import EPSILON
from evalkit.predictions import BINARY, MULTILABEL, REGRESSION, Array, Output, Predictions, softmax
from evalkit.steps.base import Step
from evalkit.steps.calibration.common import Settings, effective_rows, row_weights, sample


@dataclass(frozen=True)
class Temperature(Step):
    """softmax(log p / temperature), mixed with the uniform at the weight `smoothing`."""

    kind = "temperature"
    temperature: float
    smoothing: float

    def __post_init__(self) -> None:
        if self.temperature <= 0 or not 0 < self.smoothing < 1:
            raise ValueError("the temperature must be positive, and the smoothing within 0 to 1")

    def distribution(self, data: Predictions) -> Array:
        cooled = softmax(class_logits(data) / self.temperature)
        return (1 - self.smoothing) * cooled + self.smoothing / cooled.shape[1]

    def apply(self, data: Predictions) -> Output:
        scores = self.distribution(data)
        return Output(scores[:, 1].copy() if data.task == BINARY else scores, probabilities=True)


def class_logits(data: Predictions) -> Array:
    """(rows, classes): log probabilities, or raw scores as they are."""
    if data.task in (REGRESSION, MULTILABEL):
        raise ValueError(f"a {data.task} task has no distribution over classes")
    scores, probabilities = data.output.scores, data.output.probabilities
    if data.task == BINARY:
        scores = np.stack([1 - scores if probabilities else np.zeros_like(scores), scores], axis=1)
    return np.log(np.maximum(scores, EPSILON)) if probabilities else scores


def fit_temperature(data: Predictions, settings: Settings) -> Temperature:
    from scipy.optimize import minimize_scalar

    some = sample(data, settings.seed)
    logits, weights = class_logits(some), row_weights(some)
    # Classes along the first axis make each sum over them a few long additions.
    logits = np.ascontiguousarray((logits - logits.max(axis=1, keepdims=True)).T)
    of_truth = weights @ logits[some.truth, np.arange(len(some))]

    def loss(log_temperature: float) -> float:
        cooling = np.exp(-log_temperature)
        return float(weights @ np.log(np.exp(logits * cooling).sum(axis=0)) - cooling * of_truth)

    centre = 0.0 if some.output.probabilities else np.log(-logits.mean() or 1.0)
    found = minimize_scalar(loss, bounds=(centre - 7, centre + 7), options={"xatol": 1e-7})
    return Temperature(float(np.exp(found.x)), max(1 / (effective_rows(data) + 1), EPSILON))


@dataclass(frozen=True)
class Matrix(Temperature):
    """After the temperature, softmax(matrix @ log p + bias)."""

    kind = "matrix"
    matrix: tuple[tuple[float, ...], ...]
    bias: tuple[float, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if {len(self.matrix), *map(len, self.matrix)} != {len(self.bias)}:
            raise ValueError("the matrix must be square, with a bias for each row")

    def distribution(self, data: Predictions) -> Array:
        logs = np.log(super().distribution(data))
        return softmax(np.einsum("nj,kj->nk", logs, np.array(self.matrix)) + self.bias)


def fit_matrix(data: Predictions, settings: Settings) -> Matrix:
    from scipy.optimize import minimize

    first = fit_temperature(data, settings)
    some = sample(data, settings.seed)
    logs = np.ascontiguousarray(np.log(first.distribution(some)).T)
    classes, rows = len(logs), effective_rows(some)
    shares = row_weights(some) / rows
    design = np.vstack([logs, np.ones(len(some))])
    happened = some.truth == np.arange(classes)[:, None]
    # The last column is the bias.
    ridge = np.full((classes, classes + 1), classes * (classes - 1) / rows)
    ridge[:, -1] = ridge[np.diag_indices(classes)] = classes / rows

    def loss(flat: Array) -> tuple[float, Array]:
        change = flat.reshape(ridge.shape)
        logits = logs + change @ design
        logits -= logits.max(axis=0)
        raised = np.exp(logits)
        totals = raised.sum(axis=0)
        entropy = shares @ (np.log(totals) - (logits * happened).sum(axis=0))
        gradient = ((raised / totals - happened) * shares) @ design.T + 2 * ridge * change
        return float(entropy + (ridge * change**2).sum()), gradient.ravel()

    found = minimize(loss, np.zeros(ridge.size), jac=True, method="L-BFGS-B")
    change = found.x.reshape(ridge.shape)
    matrix = tuple(map(tuple, (np.eye(classes) + change[:, :-1]).tolist()))
    return Matrix(first.temperature, first.smoothing, matrix, tuple(change[:, -1].tolist()))
