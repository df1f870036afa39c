"""What `prune` and `tune` share: check the members, and report the search among them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from evalkit.commands.fitting.contributions import contributions
from evalkit.commands.fitting.fitted_method import FittedMethod
from evalkit.errors import InputError, listed
from evalkit.findings import Notice, Section, finite
from evalkit.metrics import Metric, Scorer
from evalkit.predictions import ORDINAL, REGRESSION, Array, Predictions
from evalkit.report.steps import are_weights, describe_recipe
from evalkit.sections import (
    Ablation,
    ChosenMoves,
    Correlation,
    Correlations,
    ExploredMoves,
    FoldsKeptIn,
    SearchMove,
    TargetBlend,
    TargetBlends,
)
from evalkit.steps.base import Step
from evalkit.steps.blends import selection
from evalkit.steps.per_column import StepPerTarget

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


METHODS = (*selection.METHODS, "linear", "auto")


def check_blendable(data: Predictions, metric: Metric) -> list[Notice]:
    """Refuse a metric that no member has, and tell of scores on unlike scales."""
    reasons = []
    for output in data.models.values():
        reasons.append(Scorer(data, output).measure(metric).undefined)
        if reasons[-1] is None:
            break
    else:
        raise InputError(f"{metric.name} is undefined for every model: {reasons[0]}.")
    raw = [name for name, output in data.models.items() if not output.probabilities]
    if not raw or data.task in (REGRESSION, ORDINAL) or len(data.models) == 1:
        return []
    message = (
        f"The scores of {listed(raw)} are not probabilities, and a mean follows the widest scale. "
        "The method linear weighs scores of any scale."
    )
    return [Notice("raw_scores", message)]


def search_sections(
    selected: FittedMethod, ablations: Mapping[str, Ablation]
) -> list[Section[Any]]:
    """The moves chosen and explored, and each member's folds, effect and likeness to others."""
    steps = (step for fold in selected.folds for step in fold.fit.steps)
    kept = Counter(name for step in steps for name in step.inputs or ())
    path, explored = (
        [SearchMove(move.action, move.member, finite(move.value), move.size) for move in moves]
        for moves in (selected.fit.path, selected.fit.explored)
    )
    counts = [(name, kept[name]) for name in selected.data.models if selected.folds]
    effects = contributions(selected.fit.steps, selected.data)
    alike = correlations(selected.data, dict(effects.entries))
    sections: list[Section[Any]] = [
        ChosenMoves(path),
        ExploredMoves(explored),
        FoldsKeptIn(counts),
        replace(effects, ablations=ablations),
        alike,
    ]
    blends = [
        TargetBlend(target, _blend_in_words(step.targets[target], selected.data.one_target(at)))
        for step in selected.fit.steps
        if isinstance(step, StepPerTarget)
        for at, target in enumerate(selected.data.targets)
    ]
    return [*sections, TargetBlends(blends)] if blends else sections


def _blend_in_words(blend: Step, data: Predictions) -> str:
    effects = dict(contributions([blend], data).entries)
    return blend.in_words() if are_weights(effects, blend) else describe_recipe([blend], effects)
