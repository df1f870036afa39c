"""Small boosted trees that correct a mean by how its members disagree.

They see gaps between members and never the level, so they still hold when the level moves.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalkit.predictions import Array
from evalkit.steps import terms
from evalkit.steps.base import Step
from evalkit.steps.blends.robust_mean import total
from evalkit.steps.blends.sample import BlendRows

_DEPTH = 3
_DIGITS = 2 ** np.arange(7, -1, -1)
_BINS = 16
_MOST_TREES = 40
_ROWS_A_TREE = 50
_RATE = 0.2
_LEAF_RIDGE = 50.0
"""A leaf is shrunk as if it held this many more rows that had no error."""
_FLOOR = 0.05
_SMOOTHING = 0.3
"""The absolute loss is a squared one within this share of the usual error."""


@dataclass(frozen=True)
class SymmetricTree:
    """Every row meets the same tests, `feature > threshold`. Read as binary digits, the first the
    highest, their answers number its leaf."""

    __pydantic_config__ = Step.__pydantic_config__

    features: tuple[int, ...]
    thresholds: tuple[float, ...]
    leaves: tuple[float, ...]

    def __post_init__(self) -> None:
        if len(self.features) > 8 or len(self.leaves) != 2 ** len(self.features):
            raise ValueError("a tree has up to 8 tests, and a leaf for each set of answers")

    def at(self, features: Array) -> Array:
        leaf = np.zeros(features.shape[1], np.uint8)
        for feature, threshold in zip(self.features, self.thresholds, strict=True):
            leaf += leaf + (features[feature] > threshold)
        return np.take(self.leaves, leaf)

    def expression(self, features: Array, depth: int = 0, leaf: int = 0) -> Array:
        if depth == len(self.features):
            return terms.row(self.leaves[leaf])
        no, yes = (self.expression(features, depth + 1, 2 * leaf + answer) for answer in (0, 1))
        test = terms.above(features[self.features[depth]], self.thresholds[depth])
        return terms.where(test, yes, no)


@dataclass(frozen=True)
class Disagreement:
    """The correction is the sum of the trees, times the row's spread."""

    __pydantic_config__ = Step.__pydantic_config__

    floor: float
    """It is added to each row's spread, which is the members' mean distance from the centre."""
    widest: float
    """A wider spread than the fit saw earns no larger a correction."""
    trees: tuple[SymmetricTree, ...]

    def at(self, members: Array, centre: Array) -> Array:
        features = _features(members - centre, self.floor)
        if len(centre) == 1 and self.trees:
            tested, thresholds, leaves, firsts = self._side_by_side
            answers = features.take(tested) > thresholds
            sums = total(leaves.take(firsts + answers.dot(_DIGITS[-answers.shape[1] :])))
        else:
            sums = sum((tree.at(features) for tree in self.trees), np.zeros(len(centre)))
        return np.minimum(features[-1], self.widest) * sums

    @cached_property
    def _side_by_side(self) -> tuple[Array, Array, Array, Array]:
        """All trees' features, thresholds and leaves, and where each tree's leaves start.

        One row then meets every test at once. A shallow tree starts with tests that always fail.
        """
        depth = max(1, *(len(tree.features) for tree in self.trees))
        tested = [((0,) * depth + tree.features)[-depth:] for tree in self.trees]
        thresholds = [((np.inf,) * depth + tree.thresholds)[-depth:] for tree in self.trees]
        leaves = [tree.leaves for tree in self.trees]
        firsts = np.cumsum([0, *map(len, leaves[:-1])])
        return np.array(tested), np.array(thresholds), np.concatenate(leaves), firsts

    def expression(self, members: Array, centre: Array) -> Array:
        features = _features(members - centre, self.floor, terms.sort)
        sums = sum(tree.expression(features) for tree in self.trees)
        return terms.minimum(features[-1], self.widest) * sums


def _features(gaps: Array, floor: float, sort: Callable[..., Array] = np.sort) -> Array:
    """In units of the spread: each gap, five of their quantiles, their mean. Last, the spread."""
    count = len(gaps)
    spread = total(np.abs(gaps)) / count + floor
    gaps = gaps / spread
    ranks = [0, count // 4, count // 2, count - 1 - count // 4, count - 1]
    return np.vstack([gaps, sort(gaps, axis=0)[ranks], total(gaps) / count, spread])


def fit_disagreement(
    sample: BlendRows, centre: Array, absolute: bool, seed: int
) -> Disagreement | None:
    """None if the rows are too few for a tree, or if there is nothing to learn from."""
    gaps, weights = sample.scores.T - centre, sample.weights
    rounds = min(int(weights.sum() + 0.5) // _ROWS_A_TREE, _MOST_TREES)
    floor = _FLOOR * float(sample.mean(np.abs(gaps).mean(axis=0)))
    error = float(sample.mean(np.abs(sample.truth - centre)))
    if not (rounds and floor > 1e-9 * error > 0):
        return None
    features = _features(gaps, floor)
    spread = features[-1]
    # Midway between two rows, a threshold does not hang on the last digit of either.
    ordered, places = np.sort(features), np.arange(1, _BINS) * len(spread) // _BINS
    edges = (ordered[:, places - 1] + ordered[:, places]) / 2 + 1e-9 * np.abs(ordered[:, places])
    bins = np.array([np.searchsorted(*pair) for pair in zip(edges, features, strict=True)])
    residuals, usual = (sample.truth - centre) / spread, error / sample.mean(spread)
    generator, trees = np.random.default_rng(seed), []
    for _ in range(rounds):
        # Rows are weighted by their spread. Its square would let a few rows decide the tree.
        masses = weights * spread
        if absolute:
            masses /= np.maximum(np.abs(residuals), _SMOOTHING * usual)
        masses *= weights.sum() / masses.sum()
        trees.append(tree := _grow(bins, edges, masses, masses * residuals, generator))
        residuals -= tree.at(features)
    return Disagreement(floor, float(spread.max()), tuple(trees))


def _grow(
    bins: Array, edges: Array, masses: Array, pulls: Array, generator: np.random.Generator
) -> SymmetricTree:
    """At each depth, take the best test on a random third of the features."""
    leaf, features, thresholds = np.zeros(len(masses), np.intp), [], []
    for depth in range(_DEPTH):
        tried = generator.permutation(len(bins))[: max(len(bins) // 3, 3)]
        cells = bins[tried] + leaf * _BINS
        sums = [[np.bincount(c, of, _BINS << depth) for c in cells] for of in (pulls, masses)]
        below = np.reshape(sums, (2, len(tried), -1, _BINS)).cumsum(axis=-1)
        sides = (below[..., :-1], below[..., -1:] - below[..., :-1])
        gains = np.sum([pull**2 / (mass + _LEAF_RIDGE) for pull, mass in sides], axis=(0, 2))
        # Of tests that differ only by rounding, the first is taken.
        at, edge = divmod(int((gains >= gains.max() * (1 - 1e-9)).argmax()), _BINS - 1)
        features.append(int(tried[at]))
        thresholds.append(float(edges[tried[at], edge]))
        leaf = 2 * leaf + (bins[tried[at]] > edge)
    pull, mass = (np.bincount(leaf, of, 2**_DEPTH) for of in (pulls, masses))
    leaves = _RATE * pull / (mass + _LEAF_RIDGE)
    return SymmetricTree(tuple(features), tuple(thresholds), tuple(leaves.tolist()))
