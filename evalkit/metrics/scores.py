"""Metrics of scores and probabilities."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evalkit import limits
from evalkit.metrics import amounts, influence
from evalkit.metrics.registry import (
    NON_NEGATIVE,
    SIGNED_UNIT,
    Caveat,
    Parameter,
    metric,
    row_metric,
)
from evalkit.metrics.summaries.base import weighted_sum
from evalkit.metrics.summaries.means import Bins, ReliabilityBins
from evalkit.metrics.summaries.ranks import (
    ClassPairs,
    Levels,
    PairwiseWins,
    RankCounts,
    Ranks,
    ScoreLevels,
    one_against_rest,
)
from evalkit.parallel import row_blocks
from evalkit.predictions import (
    BINARY,
    MULTICLASS,
    MULTILABEL,
    ORDINAL,
    REGRESSION,
    Array,
    Output,
    Predictions,
)

EPSILON = float(np.finfo(float).eps)
CLASS_TASKS = (BINARY, MULTICLASS, ORDINAL, MULTILABEL)


def _classes_left_out(having: str, left_out: Callable[[Array], bool]) -> Caveat:
    """`left_out` judges a class by whether each row belongs to it."""

    def count(data: Predictions, output: Output, *_: float) -> int:
        if data.task == BINARY:
            return 0
        return sum(left_out(own) for _, own in one_against_rest(data, output))

    message = f"left {{}} with {having} out of its average"
    return Caveat("classes_left_out", count, ("class", "classes"), message)


ORDERING: dict[str, Any] = {"needs": "scores", "direction": "higher", "compares_rows": True}
AREA: dict[str, Any] = {
    **ORDERING,
    "rests_on": "every_class",
    "undefined": "the truth has only one class",
    "caveat": _classes_left_out(
        "no true row, or only true rows,", lambda own: bool(own.all() or not own.any())
    ),
}
WHOLE_AREA: dict[str, Any] = {
    **AREA,
    "influence": influence.of_auc,
    "placements": influence.placements,
}
LOSS: dict[str, Any] = {"needs": "probabilities", "direction": "lower", "tasks": CLASS_TASKS}


@metric(
    "auc",
    Ranks,
    tasks=CLASS_TASKS,
    aliases=("roc_auc", "roc_auc_score", "roc_auc_ovr", "auroc"),
    inverted_below=0.4,
    **WHOLE_AREA,
)
def auc(classes: list[RankCounts]) -> Array:
    """Chance that a positive row outscores a negative one, ties counting half. Several classes
    or labels: the mean of each against the rest."""
    return _mean_where_defined(
        [
            weighted_sum(c.all_negatives[..., None] - c.above - c.tied / 2, c.positives)
            / (c.all_positives * c.all_negatives)
            for c in classes
        ]
    )


@metric(
    "auc_ovo",
    ClassPairs,
    tasks=(MULTICLASS, BINARY, ORDINAL),
    aliases=("roc_auc_ovo",),
    influence=influence.of_class_pairs,
    **AREA,
)
def auc_ovo(pairwise: PairwiseWins) -> Array:
    """Hand and Till's mean AUC over all pairs of classes."""
    pairs = pairwise.sizes[..., :, None] * pairwise.sizes[..., None, :]
    met = (pairs > 0) & ~np.eye(pairs.shape[-1], dtype=bool)
    return np.where(met, pairwise.wins / pairs, 0).sum(axis=(-2, -1)) / met.sum(axis=(-2, -1))


@metric(
    "gini",
    Ranks,
    tasks=(*CLASS_TASKS, REGRESSION),
    bounds=SIGNED_UNIT,
    inverted_below=-0.2,
    in_regression=amounts.GINI,
    **WHOLE_AREA,
)
def gini(classes: list[RankCounts]) -> Array:
    """2 AUC - 1. For an amount, the normalised Gini: that of the truth in order of the predictions,
    over that in its own order. Tied predictions share their mean rank."""
    return 2 * auc(classes) - 1


@metric(
    "pauc",
    Ranks,
    tasks=CLASS_TASKS,
    parameter=Parameter(
        "f", "a false positive rate above 0, up to 1", lambda f: 0 < f <= 1, share=True
    ),
    needs_positive=True,
    aliases=("partial_auc",),
    influence=influence.of_partial_auc,
    **AREA,
)
def partial_auc(classes: list[RankCounts], f: float) -> Array:
    """Area under the ROC curve up to a false positive rate of f, rescaled so that chance is 0.5
    and perfect is 1. Several classes or labels: the mean of each against the rest."""

    def of_one(counts: RankCounts) -> Array:
        allowed = f * counts.all_negatives
        room = np.maximum(allowed[..., None] - counts.above, 0)
        # Across a block's tied negatives the curve rises in a straight line.
        slope = np.minimum(room, counts.tied)
        width = room - slope + slope * (slope / np.where(counts.tied > 0, counts.tied, 1)) / 2
        height = weighted_sum(width, counts.positives) / (counts.all_positives * allowed)
        return (1 + (height - f / 2) / (1 - f / 2)) / 2

    return _mean_where_defined([of_one(counts) for counts in classes])


@metric(
    "average_precision",
    Ranks,
    tasks=CLASS_TASKS,
    needs_positive=True,
    undefined="no row is positive",
    aliases=("average_precision_score", "ap", "pr_auc"),
    caveat=_classes_left_out("no true row", lambda own: not own.any()),
    rests_on="every_class",
    influence=influence.of_average_precision,
    **ORDERING,
)
def average_precision(classes: list[RankCounts]) -> Array:
    """Mean, over positive rows, of the precision at that row's score. Several classes or labels:
    the mean of each against the rest."""

    def of_one(counts: RankCounts) -> Array:
        found = counts.positives.cumsum(axis=-1) + counts.earlier_positives
        flagged = np.maximum(found + counts.above + counts.tied, np.finfo(float).tiny)
        return weighted_sum(found / flagged, counts.positives) / counts.all_positives

    return _mean_where_defined([of_one(counts) for counts in classes])


def _probability_of_truth(data: Predictions, output: Output) -> Array:
    """The probability given to what happened, for each row (and label)."""
    probabilities = data.probabilities(output)
    if data.task in (BINARY, MULTILABEL):
        return np.abs(probabilities - (1 - data.truth))
    return probabilities[np.arange(len(data)), data.truth]


def _clipped_rows(data: Predictions, output: Output) -> int:
    clipped = _probability_of_truth(data, output) < EPSILON
    return int(clipped.reshape(len(data), -1).any(axis=1).sum())


def _log_loss_slope(data: Predictions, output: Output) -> Array:
    chance = _probability_of_truth(data, output)
    # The clip flattens the loss, so a tangent from close to it would pass above.
    slope = np.where(chance > 3 * EPSILON, -1 / chance, np.nan)
    if data.task in (BINARY, MULTILABEL):
        return slope * (2.0 * data.truth - 1) / _labels_averaged(data)
    return slope[:, None] * data.indicators()


def _brier_slope(data: Predictions, output: Output) -> Array:
    return 2 * (data.probabilities(output) - data.indicators()) / _labels_averaged(data)


def _labels_averaged(data: Predictions) -> int:
    return len(data.labels) if data.task == MULTILABEL else 1


@row_metric(
    "logloss",
    slope=_log_loss_slope,
    bounds=NON_NEGATIVE,
    aliases=("log_loss", "cross_entropy", "mlogloss"),
    caveat=Caveat(
        "clipped",
        _clipped_rows,
        ("row", "rows"),
        "clipped {} where the true class has probability 0 or nearly; each adds a loss of 36",
    ),
    **LOSS,
)
def log_loss(data: Predictions, output: Output) -> Array:
    """Mean of -log(probability of the true class), clipped at 2.2e-16. Multilabel: the mean over
    labels."""
    chance = _probability_of_truth(data, output)
    losses = np.log(np.clip(chance, EPSILON, 1 - EPSILON, out=chance), out=chance)
    np.negative(losses, out=losses)
    return losses.mean(axis=1) if data.task == MULTILABEL else losses


@row_metric(
    "brier",
    bounds=(0.0, 2.0),
    slope=_brier_slope,
    curvature=lambda data: 1 / _labels_averaged(data),
    aliases=("brier_score", "brier_score_loss"),
    **LOSS,
)
def brier(data: Predictions, output: Output) -> Array:
    """Mean of (p - y)²: summed over classes for multiclass, averaged over labels for multilabel."""
    predicted, observed = data.probabilities(output), data.indicators()
    if data.task == BINARY:
        return (predicted - observed) ** 2
    squares = np.empty(len(predicted))
    for rows in row_blocks(*predicted.shape):
        errors = predicted[rows] - observed[rows]
        squares[rows] = np.einsum("nk,nk->n", errors, errors)
    return squares / predicted.shape[1] if data.task == MULTILABEL else squares


@metric(
    "ece",
    ReliabilityBins,
    parameter=Parameter(
        "bins",
        f"a whole number from 1 to {limits.BINS:,}",
        lambda bins: 1 <= bins <= limits.BINS,
        whole=True,
        default=15,
    ),
    aliases=("expected_calibration_error",),
    **LOSS,
)
def ece(bins: Bins) -> Array:
    """Mean gap between predicted and observed rates in equal-width bins (15 by default), closed
    on the right. Multiclass: of the top class."""
    gaps = np.abs(bins.predicted - bins.observed)
    return gaps.sum(axis=(-2, -1)) / bins.weight.sum(axis=(-2, -1))


@metric("miscalibration", ScoreLevels, bounds=(0.0, 2.0), **LOSS)
def miscalibration(levels: Levels) -> Array:
    """The Brier score minus the Brier score after isotonic regression."""
    from scipy.optimize import isotonic_regression

    floor = np.zeros(np.shape(levels.weight))
    for weights, positives in levels.columns:
        kept = np.flatnonzero(weights)
        weight, found = weights.ravel()[kept], positives.ravel()[kept]
        # Each set of levels is lifted clear of the last, so that one regression serves them all.
        own = kept // weights.shape[-1]
        rate = isotonic_regression(found / weight + 2 * own, weights=weight).x - 2 * own
        errors = found * (1 - rate) ** 2 + (weight - found) * rate**2
        floor += np.bincount(own, errors, floor.size).reshape(floor.shape)
    return np.maximum(levels.squared_errors - floor, 0) / levels.weight / levels.terms


def _mean_where_defined(values: list[Array]) -> Array:
    if len(values) == 1:
        return values[0]
    defined = np.isfinite(values)
    return np.where(defined, values, 0).sum(axis=0) / defined.sum(axis=0)
