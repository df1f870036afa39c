"""Sums at each distinct score, for many outputs side by side, as a search among blends needs."""

import numpy as np

from evalkit.metrics.summaries.base import tally
from evalkit.predictions import Array

_SAMPLE = 500


def level_sums(scores: Array, *columns: Array | None) -> list[Array]:
    """Each column's sum over the rows at each distinct score, rising. None counts the rows.

    Scores are finite, as (outputs, rows). An output with fewer levels is filled up with zeros.
    """
    order, rises = (_in_order if _mostly_distinct(scores[0]) else _in_order_with_ties)(scores)
    if rises.all():
        return [np.ones(order.shape[1]) if each is None else each.take(order) for each in columns]
    levels = np.zeros_like(order)
    np.cumsum(rises, axis=1, out=levels[:, 1:])
    size = int(levels[:, -1].max()) + 1
    ordered = (np.ones(order.shape) if each is None else each.take(order) for each in columns)
    return [tally(levels, each, size) for each in ordered]


def _mostly_distinct(scores: Array) -> bool:
    some = np.sort(scores[:: max(len(scores) // _SAMPLE, 1)])
    return 50 * int(np.count_nonzero(some[1:] == some[:-1])) < len(some)


def _in_order_with_ties(scores: Array) -> tuple[Array, Array]:
    """Each output's rows by rising score, and whether the score rises from one to the next."""
    order = scores.argsort()
    ordered = scores.take(order + scores.shape[1] * np.arange(len(scores))[:, None])
    return order, ordered[:, 1:] != ordered[:, :-1]


def _in_order(scores: Array) -> tuple[Array, Array]:
    """The same, three times faster, by sorting the scores with the row numbers in their last bits.

    Only the rows whose other bits agree are then put in order by their whole scores.
    """
    last_bits = (1 << scores.shape[1].bit_length()) - 1
    # Adding 0 turns -0.0 into 0.0.
    keys = scores + 0.0
    bits = keys.view(np.int64)
    bits &= ~last_bits
    bits |= np.arange(scores.shape[1])
    keys.sort()
    order = bits & last_bits
    bits &= ~last_bits
    rises = bits[:, 1:] != bits[:, :-1]
    for at in np.flatnonzero(~rises.all(axis=1)):
        close = np.flatnonzero(np.append(False, ~rises[at]) | np.append(~rises[at], False))
        rows = order[at].take(close)
        values = scores[at].take(rows)
        if (values[1:] < values[:-1]).any():
            rising = values.argsort()
            order[at][close], values = rows.take(rising), values.take(rising)
        rises[at][close[:-1]] = values[1:] != values[:-1]
    return order, rises


def centred_ranks(weights: Array) -> Array:
    """Each level's mid-rank less their mean, from the weight at each. A lone level gets 0."""
    up_to = weights.cumsum(axis=-1)
    return up_to - weights / 2 - up_to[..., -1:] / 2
