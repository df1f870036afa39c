"""Choose the rows and members that a blend with signed weights learns from."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from evalkit.metrics import Metric
from evalkit.predictions import REGRESSION, Array, Output, Predictions
from evalkit.steps.blends.signed import stacked
from evalkit.steps.logistic import log_odds, rows_last, to_probabilities

# A blend has a few dozen parameters. More rows than this move its loss by under a thousandth.
MOST_ROWS = 50_000
_FEWEST_ROWS = 5_000
_MOST_CELLS = 2_000_000
_WILD_RMSES = 20
_BETWEEN_FOLDS = 0.9


@dataclass(frozen=True)
class BlendRows:
    """The members' scores and the truth, as the arrays that a fit works on."""

    names: tuple[str, ...]
    scores: Array
    """(rows, members), or (rows, classes, members)."""
    truth: Array
    weights: Array
    """They sum to the number of independent rows that the sample is worth."""

    def mean(self, values: Array) -> Array:
        return np.moveaxis(values, 0, -1) @ (self.weights / self.weights.sum())

    def of_members(self, kept: Iterable[int]) -> "BlendRows":
        kept = list(kept)
        scores = np.moveaxis(rows_last(self.scores).take(kept, axis=-2), -1, 0)
        return replace(self, names=tuple(self.names[at] for at in kept), scores=scores)


def draw_sample(
    data: Predictions, seed: int, transform: Callable[[Array], Array] = np.asarray
) -> BlendRows:
    """The members that add something, on at most MOST_ROWS rows. Numbers are transformed first."""
    data = data.drop_zero_weights()
    has_classes, weights = data.has_class_scores(), data.weights
    weights = np.ones(len(data)) if weights is None else weights / weights.max()
    width = sum(output.scores[0].size for output in data.models.values())
    stands_for = np.ones(1)
    if len(data) > (most := int(np.clip(_MOST_CELLS // width, _FEWEST_ROWS, MOST_ROWS))):
        strata = data.truth if has_classes else _wild_rows(data).view(np.int8)
        rows, stands_for = _stratified_rows(strata, most, seed)
        data, weights = data.take(rows), weights[rows]
    if has_classes:
        # Each row of the rarest class counts in full, or a ridge would outweigh its base rate.
        weights = _scaled_to_effective_size(weights) * stands_for / stands_for.min()
    else:
        weights = _scaled_to_effective_size(weights * stands_for)
    scores = transform(stacked(data, data.models))
    truth = data.truth if has_classes else transform(data.true_values().astype(float))
    sample = BlendRows(tuple(data.models), scores, truth, weights)
    sample = sample.of_members(_distinct_members(sample, data))
    return replace(sample, weights=sample.weights / _design_effect(sample, data))


def _scaled_to_effective_size(weights: Array) -> Array:
    """The weights, scaled to sum to the number of equal rows that would be as precise."""
    return weights * weights.sum() / (weights @ weights)


@np.errstate(over="ignore")
def _wild_rows(data: Predictions) -> Array:
    """Where some member errs far more than usual. A sample without these would trust it."""
    true, wild = data.true_values(), np.zeros(len(data), bool)
    for output in data.models.values():
        squares = np.subtract(output.scores, true, dtype=float) ** 2
        wild |= squares > _WILD_RMSES**2 * squares.mean()
    return wild


def _stratified_rows(strata: Array, most: int, seed: int) -> tuple[Array, Array]:
    """An equal quota of each stratum, so that rare ones stay whole, and how many rows each
    drawn row stands for.

    Drawing one random number a row would bias the sample of a file simulated with the same seed.
    """
    sizes, generator = np.bincount(strata), np.random.default_rng(seed)
    quotas = np.minimum(sizes, max(most // len(sizes), 1))
    parts = np.split(np.argsort(strata, kind="stable"), sizes.cumsum()[:-1])
    drawn = [
        generator.choice(part, quota, replace=False)
        for part, quota in zip(parts, quotas, strict=True)
    ]
    rows = np.sort(np.concatenate(drawn))
    return rows, sizes[strata[rows]] / quotas[strata[rows]]


def _distinct_members(sample: BlendRows, data: Predictions) -> Array:
    """The members that vary, with one of each set of copies: the first, but a probability before a
    raw score."""
    members = len(sample.names)
    varies = np.ptp(sample.scores, axis=0).reshape(-1, members).max(axis=0) > 0
    leaks = _mirrors_its_fold(sample, data) | _mirrors_its_row(sample, data)
    varying = np.flatnonzero(varies & ~leaks)
    if not len(varying):
        return np.arange(1)
    is_raw = [not data.models[sample.names[at]].probabilities for at in varying]
    varying = varying[np.argsort(is_raw, kind="stable")]
    centred = (sample.scores - sample.mean(sample.scores)).reshape(-1, members)[:, varying]
    centred /= np.abs(centred).max(axis=0)
    centred /= np.linalg.norm(centred, axis=0)
    copies_an_earlier = np.tril(np.abs(centred.T @ centred) > 1 - 1e-9, -1).any(axis=1)
    return np.sort(varying[~copies_an_earlier])


def _mirrors_its_fold(sample: BlendRows, data: Predictions) -> Array:
    """Which members hardly vary within a fold, and move against its truth.

    The mean of the other folds is such a member. A negative weight would read the fold's own
    truth back from it, and on new rows it says nothing.
    """
    found = np.zeros(len(sample.names), bool)
    if data.folds is None or data.times is not None:
        return found
    truth = data.indicators() if sample.scores.ndim == 3 else sample.truth
    pulls = sample.weights * (truth - sample.mean(truth)).T
    sizes = np.maximum(np.bincount(codes := data.folds.codes), 1)
    for at in range(len(found)):
        scores = sample.scores[..., at].T
        centred = np.atleast_2d(scores - scores.mean(axis=-1, keepdims=True))
        centred /= np.abs(centred).max() or 1
        if (centred * pulls).sum() < 0:
            between = sum(np.bincount(codes, row) ** 2 @ (1 / sizes) for row in centred)
            found[at] = between > _BETWEEN_FOLDS * (centred**2).sum()
    return found


@np.errstate(all="ignore")
def _mirrors_its_row(sample: BlendRows, data: Predictions) -> Array:
    """Which members are the mean truth of all other rows, which needs no fold column to be seen.

    Such a member lies at the truth's mean, and falls by 1/(n - 1) as its own row's truth rises.
    """
    count, members = len(sample.truth), len(sample.names)
    truth = data.indicators() if sample.scores.ndim == 3 else sample.truth
    truth = np.asarray(truth, float).reshape(count, -1)
    centred_truth = truth - truth.mean(axis=0)
    variation = np.square(centred_truth).sum()
    found = np.zeros(members, bool)
    for at in range(members):
        scores = sample.scores[..., at].reshape(count, -1)
        centred = scores - (level := scores.mean(axis=0))
        slope = (centred * centred_truth).sum() / variation
        # The sample may be a small part of the n rows, so the slope can be well under 1/count.
        if 0.05 < -slope * count < 1.5:
            correlation = slope * np.sqrt(variation / np.square(centred).sum())
            standard_error = np.sqrt(variation) / count
            offset = np.linalg.norm(level - truth.mean(axis=0))
            found[at] = correlation < -0.8 and offset < 4 * standard_error
    return found


def _design_effect(sample: BlendRows, data: Predictions) -> float:
    """How many rows count as one, because the rows of a group err alike."""
    if data.groups is None:
        return 1.0
    median, truth = np.median(sample.scores, axis=-1), sample.truth
    errors = truth - median if median.ndim == 1 else 1 - median[np.arange(len(truth)), truth]
    errors = sample.weights * (errors - sample.mean(errors))
    together = np.bincount(data.groups, errors)
    return max(float(together @ together) / max(float(errors @ errors), 1e-300), 1)


def ignores_levels(metric: Metric, data: Predictions) -> bool:
    """Whether only the differences within a group count, as for AUC or a correlation with --per."""
    return bool(data.per) and metric.compares_rows


def without_levels(data: Predictions) -> Predictions:
    """Move each group to the mean of all rows: its members, and its truth if that is a number.

    A member that knows which groups run high would otherwise earn a weight that orders no row
    better.
    """
    assert data.per
    codes = data.per.codes
    sizes = np.maximum(np.bincount(codes), 1)

    def levelled(values: Array) -> Array:
        if values.ndim == 2:
            return np.column_stack([levelled(column) for column in values.T])
        return values - (np.bincount(codes, values) / sizes - values.mean())[codes]

    def member(output: Output) -> Output:
        if not (output.probabilities and data.has_class_scores()):
            return Output(levelled(output.scores))
        logits = log_odds(output.scores[..., None])[..., 0]
        return Output(to_probabilities(levelled(logits)), probabilities=True)

    models = {name: member(output) for name, output in data.models.items()}
    if data.has_class_scores():
        return replace(data, models=models)
    truth = levelled(data.true_values())
    return replace(data, task=REGRESSION, truth=truth, models=models, labels=())
