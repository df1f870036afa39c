"""Check the members of a blend, and report the search among them and what each one adds."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from evalkit.choices import model_named
from evalkit.commands.fitting.claims import gains_over
from evalkit.commands.fitting.methods import FittedMethod
from evalkit.errors import InputError, listed
from evalkit.findings import CANDIDATE, Notice, Section, finite
from evalkit.flags import Flag
from evalkit.metrics import Metric, Scorer
from evalkit.predictions import MULTICLASS, ORDINAL, REGRESSION, Array, Output, Predictions
from evalkit.report.steps import are_weights, describe_recipe
from evalkit.sections import (
    Ablation,
    ChosenMoves,
    Contribution,
    Contributions,
    Correlation,
    Correlations,
    ExploredMoves,
    FoldsKeptIn,
    SearchMove,
    TargetBlend,
    TargetBlends,
)
from evalkit.steps.base import Fitter, Step, apply_steps
from evalkit.steps.blends import selection
from evalkit.steps.blends.mean import Blend
from evalkit.steps.crossfit import cross_fit
from evalkit.steps.per_column import StepPerTarget

_MOST_PAIRS = 100
_MOST_DRAWN = 24
# The pairs grow as the square of the members.
_MOST_COMPARED = 2_000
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
    compared = set(sorted(names, key=lambda name: -abs(weights.get(name, 0)))[:_MOST_COMPARED])
    names = [name for name in names if name in compared]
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


_NUDGE = 0.02
"""How far a member is nudged, in its standard deviations: enough to cross a tree's splits."""
_FEWEST_ROWS, _MOST_ROWS = 16, 4000
# Every member's nudge reads every member, so the rows shrink as the square of their number.
_MOST_CELLS = 2**21


def contributions(steps: Sequence[Step], data: Predictions) -> Contributions:
    """Each model's effect, which is 0 if the steps do not read it."""
    found = _effects(steps, data.drop_zero_weights())
    return Contributions([Contribution(name, found.get(name, 0.0)) for name in data.models])


def _effects(steps: Sequence[Step], data: Predictions) -> Mapping[str, float]:
    first, *later = steps
    members = {name: data.models[name] for name in first.inputs or data.models}
    data = replace(data, models=members)
    if first.quantiles_read:
        return first.member_weights
    if not isinstance(first, Blend):
        return _slopes(steps, data) or first.member_weights
    # By the chain rule, one slope serves all the members of a weighted mean.
    sample = data.sample(_MOST_ROWS)
    after = _slopes(later, sample.only(first.apply(sample))) if later else {}
    slope = round(next(iter(after.values()), 1.0), 9)
    return {name: weight * slope for name, weight in first.weights.items()}


def _spanning(data: Predictions, scores: Array, most: int) -> Predictions:
    """Sample rows evenly by the rank of their output, which is what slopes vary with most."""
    if len(data) <= most:
        return data
    order = np.argsort(scores.reshape(len(data), -1).max(axis=1), kind="stable")
    return data.take(np.sort(order[((np.arange(most) + 0.5) * len(data) / most).astype(int)]))


def _slopes(steps: Sequence[Step], data: Predictions) -> dict[str, float]:
    """Central differences of the scores. Empty if those are not of the members' own shape."""
    names = list(data.models)
    width = sum(np.size(output.take(slice(1)).scores) for output in data.models.values())
    data = data.sample(int(np.clip(_MOST_CELLS // width, _FEWEST_ROWS, _MOST_ROWS)))
    scores = apply_steps(steps, data).scores
    if any(np.shape(output.scores) != np.shape(scores) for output in data.models.values()):
        return {}
    data = _spanning(data, scores, max(_MOST_CELLS // (width * len(names)), _FEWEST_ROWS))
    shape = data.models[names[0]].scores.shape
    moved = np.ones(shape, bool)
    exclusive = len(shape) == 2 and data.task in (MULTICLASS, ORDINAL)
    if exclusive:
        # Raising all classes at once would change nothing, so each row moves one of them.
        moved = np.random.default_rng(0).integers(shape[1], size=(shape[0], 1)) == range(shape[1])
    counted = moved if data.weights is None else (moved.T * data.weights / data.weights.max()).T

    slopes: dict[str, float] = {}
    size = max(1, _MOST_CELLS // (2 * width * len(data)))
    for batch in (names[start : start + size] for start in range(0, len(names), size)):
        nudged = {name: _nudged(data.models[name], moved, exclusive) for name in batch}
        outputs = apply_steps(steps, _copies(data, nudged)).scores.reshape(len(batch), 2, *shape)
        for (name, (down, up)), (low, high) in zip(nudged.items(), outputs, strict=True):
            axis = None if exclusive else 0
            rise, run = ((counted * change).sum(axis) for change in (high - low, up - down))
            slopes[name] = float(np.mean(rise / np.where(run > 0, run, np.inf)))
    return slopes


def _nudged(output: Output, moved: Array, exclusive: bool) -> Array:
    """A member's scores a little lower, and a little higher. Probabilities stay probabilities."""
    scores = output.scores.astype(float)
    size = np.abs(scores).max(axis=0)
    size = np.where(size > 0, size, 1)
    # A member that hardly varies must still move by far more than a rounding error.
    step = size * np.maximum(_NUDGE * (scores / size).std(axis=0), 1e-7) * moved
    if not exclusive and np.isin(scores, (0, 1)).all() and output.probabilities:
        step = np.ones_like(scores)  # A member that gives labels can only move all the way.
    both: Array = np.stack([scores - step, scores + step])
    if output.probabilities:
        both = both.clip(0, 1)
        both /= both.sum(axis=-1, keepdims=True) if exclusive else 1
    return both


def _copies(data: Predictions, nudged: Mapping[str, Array]) -> Predictions:
    """The rows twice for each nudged member, so that one call of the steps serves them all."""
    copies = data.take(np.tile(np.arange(len(data)), 2 * len(nudged)))
    models = dict(copies.models)
    for at, (name, both) in enumerate(nudged.items()):
        scores = models[name].scores.astype(float)
        scores[2 * at * len(data) : 2 * (at + 1) * len(data)] = np.concatenate(both)
        models[name] = Output(scores, probabilities=models[name].probabilities)
    return replace(copies, models=models)


def members_to_ablate(patterns: Sequence[str], data: Predictions) -> list[str]:
    """The models that --ablate names, in their own order."""
    if patterns and len(data.models) < 2:
        raise InputError(
            f"{Flag('--ablate')} refits without a model, so it needs two models or more."
        )
    if patterns and not data.folds:
        raise InputError(
            f"{Flag('--ablate')} is judged on held-out folds. Leave out {Flag('--folds', '0')}."
        )
    named = {name for pattern in patterns for name in _matches(pattern, data.models)}
    return [name for name in data.models if name in named]


def _matches(pattern: str, models: Collection[str]) -> list[str]:
    found = [] if pattern in models else [name for name in models if fnmatchcase(name, pattern)]
    return found or [model_named(pattern, models, "--ablate")]


def ablations(
    names: Sequence[str], fitter: Fitter, selected: FittedMethod, metric: Metric, seed: int
) -> Iterator[tuple[str, Ablation]]:
    """Cross-fit again without each member, in the same folds, and measure what is lost."""
    data = selected.data
    for name in names:
        rest = replace(data, models={other: o for other, o in data.models.items() if other != name})
        without = FittedMethod(f"without {name}", CANDIDATE, rest, *cross_fit(fitter, rest))
        (gain,) = gains_over([without], selected, metric, metric, seed)
        loss, *ends = (
            None if value is None else metric.sign * value + 0.0
            for value in (gain.difference, gain.low, gain.high)
        )
        yield name, Ablation(loss, *ends[:: int(metric.sign)])
