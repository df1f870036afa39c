"""Rows in the order of their scores: by distinct score, or pooled into isotonic blocks."""

from dataclasses import dataclass

import numpy as np

from evalkit.metrics.summaries.ranks import run_starts
from evalkit.predictions import Array


def by_score(scores: Array, values: Array, weights: Array | None) -> tuple[Array, Array, Array]:
    """The distinct scores, rising, with the weight and the weighted sum of values at each."""
    if weights is None and values.dtype == np.int8:
        # For 0/1 values two plain sorts do, several times faster than ordering the rows.
        ordered = np.sort(scores)
        starts = np.flatnonzero(run_starts(ordered))
        levels = ordered if len(starts) == len(ordered) else ordered[starts]
        positives = np.searchsorted(levels, np.sort(scores[values == 1]))
        sums = np.bincount(positives, minlength=len(levels)).astype(float)
        return levels, np.diff(starts, append=len(ordered)).astype(float), sums
    order = np.argsort(scores)
    ordered = scores[order]
    starts = np.flatnonzero(run_starts(ordered))
    each = np.ones(len(order)) if weights is None else weights[order]
    return (
        ordered[starts],
        np.add.reduceat(each, starts),
        np.add.reduceat(each * values[order], starts),
    )


@dataclass(frozen=True)
class Blocks:
    """Runs of scores whose mean values rise from one to the next."""

    lowest: Array
    highest: Array
    weights: Array
    means: Array


def isotonic_blocks(scores: Array, values: Array, weights: Array | None) -> Blocks:
    from scipy.optimize import isotonic_regression

    levels, weight, sums = by_score(scores, values, weights)
    pooled = isotonic_regression(sums / weight, weights=weight)
    starts, ends = pooled.blocks[:-1], pooled.blocks[1:] - 1
    return Blocks(levels[starts], levels[ends], pooled.weights, pooled.x[starts])
