"""How alike an ensemble's members are: Pearson's correlation of their predictions."""

from collections.abc import Mapping

import numpy as np

from evalkit.predictions import Array, Predictions
from evalkit.sections import Correlation, Correlations

_MOST_PAIRS = 100
_MOST_DRAWN = 24
_BLOCK_CELLS = 2**20


def correlations(data: Predictions, weights: Mapping[str, float]) -> Correlations:
    """The closest pairs, and a grid that favours the members with the largest `weights`.

    A constant member has no correlation, so it is in neither.
    """
    data = data.drop_zero_weights()
    by_class = data.has_class_scores()
    scores = {
        name: (output.scores if by_class else data.values(output)).reshape(len(data), -1)
        for name, output in data.models.items()
    }
    names = [name for name, own in scores.items() if (own != own[0]).any()]
    if len(names) < 2:
        return Correlations([])
    matrix = _pearson([scores[name] for name in names], data.weights)

    pairs = [Correlation(names[a], names[b], float(matrix[a, b])) for a, b in _closest(matrix)]
    heaviest = sorted(range(len(names)), key=lambda at: -abs(weights.get(names[at], 0)))
    drawn = _like_with_like(matrix, heaviest[:_MOST_DRAWN])
    return Correlations(pairs, [names[at] for at in drawn], matrix[np.ix_(drawn, drawn)].tolist())


def _closest(matrix: Array) -> Array:
    """The closest pairs, in order. Only those that can be among them are sorted."""
    each_pair = ~np.tri(len(matrix), dtype=bool)
    values = matrix[each_pair]
    cut = max(len(values) - _MOST_PAIRS, 0)
    values.partition(cut)
    pairs = np.argwhere(each_pair & (matrix >= values[cut]))
    return pairs[np.argsort(-matrix[tuple(pairs.T)], kind="stable")[:_MOST_PAIRS]]


def _pearson(members: list[Array], weights: Array | None) -> Array:
    """Each member is (rows, classes). Each class is centred on its own mean, since members that
    share only the classes' frequencies are not alike."""
    rows, classes = members[0].shape
    shares = np.ones(rows) if weights is None else weights / weights.max()
    shares = shares / shares.sum()
    means = [np.einsum("n,nk->k", shares, own) for own in members]
    # At a size near 1, squares neither overflow nor vanish.
    sizes = np.array([max(own.max(), -own.min()) for own in members])
    products = np.zeros((len(members), len(members)))
    step = max(1, _BLOCK_CELLS // (len(members) * classes))
    for start in range(0, rows, step):
        part = slice(start, start + step)
        block = np.stack([own[part] - mean for own, mean in zip(members, means, strict=True)])
        block /= sizes[:, None, None]
        block *= np.sqrt(shares[part, None])
        flat = block.reshape(len(members), -1)
        products += flat @ flat.T
    spreads = np.sqrt(products.diagonal()).clip(1e-150)
    products /= np.outer(spreads, spreads)
    # The last digits depend on the order of the sums, and would rank equal pairs by chance.
    return products.clip(-1, 1, out=products).round(12, out=products)


def _like_with_like(matrix: Array, members: list[int]) -> list[int]:
    """Join the two most alike runs of members, by their most alike ends, until one is left."""
    runs = [[member] for member in members]
    while len(runs) > 1:
        pairs = ((a, b) for at, a in enumerate(runs) for b in runs[at + 1 :])
        a, b = max(pairs, key=lambda pair: matrix[np.ix_(*pair)].mean())
        turns = ((left, right) for left in (a, a[::-1]) for right in (b, b[::-1]))
        left, right = max(turns, key=lambda turn: matrix[turn[0][-1], turn[1][0]])
        runs = [left + right if run is a else run for run in runs if run is not b]
    return runs[0]
