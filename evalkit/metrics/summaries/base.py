"""The contract of a summary, and the weighted sums that all of them use."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from evalkit.predictions import Array, Predictions

MOST_GROUP_TOTALS = 1 << 23
"""A batch whose totals would hold more numbers is summarised a group at a time."""
_RUN_ROWS = 1 << 18
# Up to this many, a pass for each code is quicker than `bincount`.
_FEW_CODES = 16


class GroupBatch(NamedTuple):
    """Some groups side by side, as (groups, places). Places that a group lacks have weight 0."""

    rows: Array
    weights: Array


class Summary(ABC):
    """Built from `(data, output)`. Nothing that depends on weights is fixed at that point."""

    adds_up: ClassVar[bool] = False
    """Whether the totals of two sets of rows merge with `+`."""
    takes_argument: ClassVar[bool] = False
    """Whether a metric's `@parameter` goes to the summary rather than to the formula."""

    @abstractmethod
    def totals(self, weights: Array | None) -> Any:
        """What formulas read. Weights are (..., rows), and the leading axes carry through."""

    def group_totals(self, batch: GroupBatch) -> Any:
        """Each group's totals, along a leading axis. With None, each is summarised by itself."""
        return None

    @classmethod
    def side_by_side(cls, data: Predictions) -> Callable[[Array], Any] | None:
        """A function from many outputs' scores, as (outputs, rows), to the totals of each.

        It prepares the truth once for them all. With None, each is summarised by itself.
        """
        return None

    def cells(self) -> tuple[Array, int] | None:
        """Each row's cell and the number of cells, if rows in one cell are interchangeable."""
        return None

    def cell_totals(self, weights: Array) -> Any:
        """`totals`, from the weight in each cell."""
        raise NotImplementedError


def weighted_sum(values: Array, weights: Array | None) -> Array:
    """Sum along the last axis. BLAS is avoided: its rounding varies with the thread count."""
    if weights is None:
        return values.sum(axis=-1)
    return np.einsum("...n,...n->...", weights, values)


def total_weight(weights: Array | None, rows: int) -> Array:
    return np.asarray(float(rows)) if weights is None else weights.sum(axis=-1)


def tally(codes: Array, weights: Array | None, size: int) -> Array:
    """The weight of each code: `bincount` for weights with leading axes."""
    if weights is None and len(codes) > _RUN_ROWS > size:
        # `bincount` copies narrow codes into wide ones, and a run's copy stays in the cache.
        runs = np.split(codes, range(_RUN_ROWS, len(codes), _RUN_ROWS))
        return sum((_occurrences(run, size) for run in runs), np.zeros(size))
    if weights is None or weights.ndim == 1:
        return np.bincount(codes, weights, size).astype(float, copy=False)
    batch = weights.shape[:-1]
    offsets = size * np.arange(np.prod(batch)).reshape(*batch, 1)
    flat = np.bincount((codes + offsets).ravel(), weights.ravel(), offsets.size * size)
    return flat.reshape(*batch, size).astype(float, copy=False)


def _occurrences(codes: Array, size: int) -> Array:
    if size > _FEW_CODES:
        return np.bincount(codes, minlength=size)
    return np.array([np.count_nonzero(codes == code) for code in range(size)])


def dense_ranks(values: Array) -> Array:
    """Along the last axis, the number of distinct values below each value."""
    order = np.argsort(values, axis=-1)
    ordered, ranks = np.take_along_axis(values, order, -1), np.zeros(values.shape, np.intp)
    np.put_along_axis(ranks, order[..., 1:], (ordered[..., 1:] != ordered[..., :-1]).cumsum(-1), -1)
    return ranks


def weight_above(ranks: Array, weights: Array) -> Array:
    """For each row, the weight of those with a higher dense rank, and half that of its equals."""
    level = tally(ranks, weights, ranks.max() + 1)
    higher = np.flip(np.flip(level, -1).cumsum(axis=-1), -1) - level / 2
    if ranks.ndim == 1:
        return higher.take(ranks, axis=-1)
    return np.take_along_axis(higher, ranks, -1)


def select(weights: Array | None, rows: Array) -> Array | None:
    return None if weights is None else weights.take(rows, axis=-1)
