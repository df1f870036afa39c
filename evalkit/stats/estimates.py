"""Rows with no truth as their calibrated probabilities imply them, so that any metric applies."""

from dataclasses import replace

import numpy as np

from evalkit.metrics import Metric
from evalkit.predictions import BINARY, MULTILABEL, Array, Predictions
from evalkit.stats.calibration_error import is_binned

_MOST_CELLS = 4_000_000
_MOST_DRAWS = 50


def can_estimate(metric: Metric) -> bool:
    """An error of calibration is 0 by assumption, and a user's function may ignore weights."""
    return not (is_binned(metric) or metric.function)


def with_implied_truth(data: Predictions) -> Predictions:
    """Each row comes once for each class, weighted by the probability of that class.

    Where that would be too large, or a row has several labels, its truth is drawn a few times.
    """
    scores, size = data.output.scores, len(data)
    if data.task == BINARY:
        truth, shares = (
            np.repeat(np.arange(2, dtype=np.int8), size),
            np.concatenate([1 - scores, scores]),
        )
    elif data.task != MULTILABEL and scores.size * scores.shape[1] <= _MOST_CELLS:
        truth, shares = np.repeat(np.arange(scores.shape[1]), size), scores.T.ravel()
    else:
        draws = int(np.clip(_MOST_CELLS // scores.size, 1, _MOST_DRAWS))
        random = np.random.default_rng(0)
        truth = np.concatenate([_drawn(data, random) for _ in range(draws)])
        shares = np.full(len(truth), 1 / draws)
    originals = np.tile(np.arange(size), len(truth) // size)
    copies = data.take(originals)
    return replace(
        copies,
        truth=truth,
        weights=shares if copies.weights is None else shares * copies.weights,
        # The copies of a row are one unit of chance.
        groups=originals if copies.groups is None else copies.groups,
    ).drop_zero_weights()


def _drawn(data: Predictions, random: np.random.Generator) -> Array:
    scores = data.output.scores
    if data.task == MULTILABEL:
        return (random.random(scores.shape) < scores).view(np.int8)
    passed = scores.cumsum(axis=1)[:, :-1] < random.random((len(scores), 1))
    return passed.sum(axis=1)
