"""The base class of blends whose weights may be negative, and the arithmetic that they share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add, mul

import numpy as np

from evalkit.errors import listed
from evalkit.parallel import row_blocks, thread_map
from evalkit.predictions import Array, Predictions
from evalkit.steps.base import Step


@dataclass(frozen=True)
class SignedBlend(Step):
    weights: Mapping[str, float]

    def __post_init__(self) -> None:
        if not self.weights:
            raise ValueError("a blend needs a member")

    @property
    def member_weights(self) -> Mapping[str, float]:
        return self.weights

    def in_words(self, most: int = 8) -> str:
        weights = sorted(self.weights.items(), key=lambda item: -abs(item[1]))
        return listed((f"{name} {_short(weight)}" for name, weight in weights), most, str)


def _short(weight: float) -> str:
    """A member on a wide scale has a tiny weight, which must not read as 0.00."""
    return f"{weight:.2f}" if abs(weight) >= 0.005 else f"{weight:.2g}"


def stacked(data: Predictions, names: Iterable[str], rows: slice = slice(None)) -> Array:
    """The members' scores, with the members along the last axis.

    In memory the rows run fastest, as NumPy is several times slower along a short axis.
    """
    scores = np.stack([data.models[name].scores[rows].T for name in names], axis=-2)
    return np.moveaxis(np.ascontiguousarray(scores), -1, 0)


def in_blocks(data: Predictions, names: Iterable[str], blend: Callable[[Array], Array]) -> Array:
    """Blend the members' stacked scores, a few rows at a time."""
    if len(data) == 1:
        members = np.array([data.models[name].scores[0] for name in names])
        return blend(np.ascontiguousarray(members.T)[None])
    names = list(names)
    width = len(names) * int(np.prod(data.models[names[0]].scores.shape[1:]))
    blocks = row_blocks(len(data), width)
    return np.concatenate(
        [*thread_map(lambda rows: blend(stacked(data, names, rows)), blocks, len(data))]
    )


def nonnegative_minimum(curvature: Array, slope: Array) -> Array:
    """The x of no negative entry that minimises x'Ax/2 - b'x."""
    from scipy.optimize import nnls

    jitter = 1e-10 * np.trace(curvature) / len(slope)
    lower = np.linalg.cholesky(curvature + jitter * np.eye(len(slope)))
    return nnls(lower.T, np.linalg.solve(lower, slope), maxiter=50 * len(slope))[0]


def mix(values: Array, weights: Iterable[float]) -> Array:
    """The weighted sum along the last axis. Unlike BLAS, it sums a row alike in any batch."""
    if 0 < values.size == values.shape[-1]:
        # On one row, each call of NumPy costs more than all of the arithmetic.
        lone = reduce(add, map(mul, weights, values.ravel().tolist()), 0.0)
        return np.array(lone, ndmin=values.ndim - 1)[()]
    if len(values) == 1 and 0 < len(weights := tuple(weights)) == values.shape[-1]:
        return np.add.accumulate(values * weights, axis=-1)[..., -1]
    total = np.zeros_like(values[..., 0], float)
    for at, weight in enumerate(weights):
        total += weight * values[..., at]
    return total
