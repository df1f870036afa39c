"""On many rows, narrow the search for a binary threshold to the scores where the best can lie.

No cut within a bin of scores beats one that would flag the bin's positives and none of its
negatives. A bin is out of the running if even that is worse than a cut at some bin's edge.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evalkit.metrics.summaries.base import tally
from evalkit.metrics.summaries.confusion import Counts
from evalkit.predictions import Array, Predictions
from evalkit.steps.decisions.goal import Goal

FEWEST_ROWS = 100_000
_BINS = 1 << 14
_RUN_ROWS = 1 << 16
_ROUNDING = 1e-9


class Window(NamedTuple):
    rows: Predictions
    outside: Array
    """The tn, tp, fn and fp of the other rows, which every cut in the window decides alike."""


def can_narrow(data: Predictions, goal: Goal) -> bool:
    metrics = [goal.metric, *(rule.metric for rule in goal.constraints)]
    return (
        len(data) >= FEWEST_ROWS
        and not data.per
        and all(metric.rewards_corrections for metric in metrics)
        and all(rule.is_floor for rule in goal.constraints)
    )


def window(data: Predictions, merit: Callable[[Counts], Array]) -> Window:
    """A run of scores that holds every best cut, with a score to spare at each side."""
    cells = _cells(data.output.scores, data.truth)
    negatives, positives = tally(cells, data.weights, 2 * _BINS).reshape(-1, 2).T
    filled = np.flatnonzero(negatives + positives)
    tn, fn = (np.append(0, side[filled].cumsum()) for side in (negatives, positives))
    fp, tp = tn[-1] - tn, fn[-1] - fn
    best = merit(Counts.binary(np.stack([tn, tp, fn, fp]))).max()
    bounds = merit(Counts.binary(np.stack([tn[1:], tp[:-1], fn[:-1], fp[1:]])))
    beaten = np.isfinite(bounds) & (bounds < best - _ROUNDING * max(abs(best), 1))
    # Where no row would be flagged a metric may be undefined, which bounds nothing.
    running = np.flatnonzero(~beaten | (tp[:-1] == 0))
    first, last = max(running[0] - 1, 0), min(running[-1] + 1, len(filled) - 1)
    inside = (cells >= int(2 * filled[first])) & (cells <= int(2 * filled[last] + 1))
    outside = np.array([tn[first], tp[last + 1], fn[first], fp[last + 1]])
    return Window(data.take(np.flatnonzero(inside)), outside)


def _cells(scores: Array, truth: Array) -> Array:
    """Twice each row's bin, plus 1 if it is positive. The bins are equally wide."""
    low, high = float(scores.min()), float(scores.max())
    cells = truth.astype(np.int16)
    # Scores that are all equal, or at the limits of float64, share one bin.
    if 1e-300 < high - low < 1e300:
        for at in range(0, len(scores), _RUN_ROWS):
            run = slice(at, at + _RUN_ROWS)
            cells[run] += 2 * ((scores[run] - low) * ((_BINS - 1) / (high - low))).astype(np.int16)
    return cells
