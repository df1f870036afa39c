"""Calibrators that take all classes at once."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from evalkit.metrics.scores import EPSILON
from evalkit.parallel import row_blocks
from evalkit.predictions import BINARY, MULTILABEL, Array, Output, Predictions, softmax
from evalkit.steps import terms
from evalkit.steps.base import Step
from evalkit.steps.calibration.common import Settings, row_weights, sample

# The temperature stays within a factor of e^7 of the scores' own scale.
_LOG_RANGE = 7.0
_CURVATURE_ROWS = 4000
# The most coefficients whose curvature is found together, as its cost grows with their square. A
# model of 20 classes has this many.
_JOINT_COEFFICIENTS = 420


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
        cooled = np.empty((len(data), 2 if data.task == BINARY else len(data.labels)))
        for rows in row_blocks(*cooled.shape):
            logits = class_logits(data, rows) / self.temperature
            logits -= logits.max(axis=0)
            raised = np.exp(logits, out=logits)
            raised *= (1 - self.smoothing) / raised.sum(axis=0)
            np.add(raised.T, self.smoothing / len(raised), out=cooled[rows])
        return cooled

    def distribution_terms(self, data: Predictions) -> Array:
        cooled = terms.softmax(class_logit_terms(data) / self.temperature)
        return cooled * (1 - self.smoothing) + self.smoothing / cooled.shape[1]

    def apply(self, data: Predictions) -> Output:
        scores = self.distribution(data)
        return Output(scores[:, 1].copy() if data.task == BINARY else scores, probabilities=True)

    def expression(self, data: Predictions) -> Output:
        scores = self.distribution_terms(data)
        return Output(scores[:, 1] if data.task == BINARY else scores, probabilities=True)


def class_logits(data: Predictions, rows: slice = np.s_[:], precision: type = np.float64) -> Array:
    """Log probabilities at the given precision, or raw scores as they are.

    They come as (classes, rows). The longer axis runs along memory, so sums take few long steps.
    """
    if data.task == MULTILABEL or not data.has_class_scores():
        raise ValueError(f"a {data.task} task has no distribution over classes")
    scores, probabilities = data.output.scores[rows].T, data.output.probabilities
    if data.task == BINARY:
        scores = np.stack([1 - scores if probabilities else np.zeros_like(scores), scores])
    order: Literal["C", "F"] = "F" if len(scores) > scores.shape[1] else "C"
    if not probabilities:
        return np.asarray(scores, order=order)
    floored = scores.astype(precision, order=order)
    # NumPy's clip takes half the time of its maximum with a constant.
    return np.log(floored.clip(EPSILON, np.inf, out=floored), out=floored)


def class_logit_terms(data: Predictions) -> Array:
    """As `class_logits`, but as (rows, classes)."""
    scores, probabilities = data.output.scores, data.output.probabilities
    if data.task == BINARY:
        scores = np.stack([1 - scores if probabilities else terms.row(0.0), scores], axis=1)
    return terms.log(terms.maximum(scores, EPSILON)) if probabilities else scores


class _Block(NamedTuple):
    gaps: Array
    """Each logit less the highest of its row, as (classes, rows)."""
    truth: Array
    weights: Array


def fit_temperature(data: Predictions, settings: Settings) -> Temperature:
    """Single precision is several times faster, and still gives six digits of the temperature."""
    some = sample(data, settings.seed)
    slices, weights, scale = row_blocks(len(some), len(some.labels)), row_weights(some), 1.0

    def gaps(rows: slice) -> Array:
        logits = class_logits(some, rows, np.float32)
        return logits - logits.max(axis=0)

    if not some.output.probabilities:
        total = -sum(float(gaps(rows).sum()) for rows in slices)
        scale = total / len(some) / len(some.labels) or 1.0
    blocks = [
        _Block((gaps(rows) / scale).astype(np.float32, copy=False), some.truth[rows], weights[rows])
        for rows in slices
    ]
    start = _best_log_cooling(blocks[::8], 0.0) if len(blocks) > 2 else 0.0
    temperature = scale * math.exp(-_best_log_cooling(blocks, start))
    return Temperature(temperature, max(1 / (len(data) + 1), EPSILON))


def _best_log_cooling(blocks: list[_Block], log_cooling: float) -> float:
    """The log of 1 / temperature with the least log loss, which is convex in 1 / temperature.

    It is found by Newton's method within a shrinking bracket.
    """
    low, high = -_LOG_RANGE, _LOG_RANGE
    weight = sum(block.weights.sum() for block in blocks)
    while high - low > 1e-7:
        cooling = math.exp(log_cooling)
        slope, curvature = np.sum([_derivatives(b, cooling) for b in blocks], axis=0).tolist()
        # Where every row is right, the loss falls for ever, but by ever less.
        if abs(slope) * cooling <= 1e-12 * weight:
            break
        low, high = (low, log_cooling) if slope > 0 else (log_cooling, high)
        step = slope / max(cooling * curvature, abs(slope))
        if abs(step) < 3e-4:  # The error that is left is about the square of this step.
            return log_cooling - step
        log_cooling = log_cooling - step if low < log_cooling - step < high else (low + high) / 2
    return log_cooling


def _derivatives(block: _Block, cooling: float) -> tuple[float, float]:
    """The first two derivatives of the block's log loss with respect to 1 / temperature."""
    gaps, truth, weights = block
    # Lower terms count for nothing, and processors are slow on numbers that nearly underflow.
    terms = gaps * cooling
    terms.clip(-60, 0, out=terms)
    # On many classes, einsum adds in half the time of sum.
    totals = np.einsum("kn->n", np.exp(terms, out=terms))
    mean = np.einsum("kn->n", np.multiply(terms, gaps, out=terms)) / totals
    variance = np.einsum("kn,kn->n", terms, gaps) / totals - mean**2
    return weights @ (mean - gaps[truth, np.arange(len(truth))]), weights @ variance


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

    def distribution_terms(self, data: Predictions) -> Array:
        logs = terms.log(super().distribution_terms(data))
        logits = np.stack([terms.mix(logs, line) for line in self.matrix], axis=1)
        return terms.softmax(logits + self.bias)


def fit_matrix(data: Predictions, settings: Settings) -> Matrix:
    from scipy.optimize import minimize

    first = fit_temperature(data, settings)
    some = sample(data, settings.seed)
    logs = np.ascontiguousarray(np.log(first.distribution(some)).T)
    classes, rows = len(logs), len(some)
    shares = row_weights(some) / rows
    design = np.vstack([logs, np.ones(len(some))])
    observed = ((some.truth == np.arange(classes)[:, None]) * shares) @ design.T
    # The last column is the bias.
    ridge = np.full((classes, classes + 1), classes * (classes - 1) / rows)
    ridge[:, -1] = ridge[np.diag_indices(classes)] = classes / rows
    unchanged, axes = np.eye(*ridge.shape), _even_axes(design, shares, ridge)

    def change_at(point: Array) -> Array:
        return (axes @ point).reshape(ridge.shape)

    def loss(point: Array) -> tuple[float, Array]:
        change = change_at(point)
        mapping = unchanged + change
        entropy, gradient = -(mapping * observed).sum(), 2 * ridge * change - observed
        for block in row_blocks(len(some), classes):
            logits = mapping @ design[:, block]
            logits -= (highest := logits.max(axis=0))
            raised = np.exp(logits, out=logits)
            totals = raised.sum(axis=0)
            entropy += shares[block] @ (np.log(totals) + highest)
            raised *= shares[block] / totals
            gradient += raised @ design[:, block].T
        return float(entropy + (ridge * change**2).sum()), axes.T @ gradient.ravel()

    change = change_at(minimize(loss, np.zeros(ridge.size), jac=True, method="L-BFGS-B").x)
    matrix = tuple(map(tuple, (np.eye(classes) + change[:, :-1]).tolist()))
    return Matrix(first.temperature, first.smoothing, matrix, tuple(change[:, -1].tolist()))


def _even_axes(design: Array, shares: Array, ridge: Array) -> Any:
    """A matrix of axes along which the loss curves about equally, for some classes at a time.

    Log probabilities are strongly correlated, so on their own axes the search takes ten times as
    many steps to the same optimum.
    """
    from scipy import linalg, sparse

    stride = len(shares) // _CURVATURE_ROWS + 1
    chances = np.exp(design[:-1, ::stride])
    design = design[:, ::stride] * np.sqrt(shares[::stride] * stride)

    def axes_of(classes: slice) -> Array:
        pulls = chances[classes, None] * design
        flat = pulls.reshape(-1, design.shape[1])
        curvature = linalg.block_diag(*(pulls @ design.T)) - flat @ flat.T
        curvature += np.diag(2 * ridge[classes].ravel() + 1e-9)
        return np.linalg.inv(np.linalg.cholesky(curvature)).T

    size = _JOINT_COEFFICIENTS // len(design)
    parts = [axes_of(slice(start, start + size)) for start in range(0, len(ridge), size)]
    return sparse.block_diag([sparse.coo_array(part) for part in parts], format="csr")
