"""What each member adds to a fit: its effect on the output, and the loss if it is dropped."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from evalkit.choices import model_named
from evalkit.commands.fitting.fitted_method import FittedMethod
from evalkit.commands.fitting.gains import gains_over
from evalkit.errors import InputError
from evalkit.findings import CANDIDATE
from evalkit.flags import Flag
from evalkit.metrics import Metric
from evalkit.predictions import MULTICLASS, ORDINAL, Array, Output, Predictions
from evalkit.sections import Ablation, Contribution, Contributions
from evalkit.steps.base import Fitter, Step, apply_steps
from evalkit.steps.blends.mean import Blend
from evalkit.steps.crossfit import cross_fit

_NUDGE = 0.02
"""In standard deviations of the member: small for a curve, yet it crosses a tree's splits."""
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
    if not isinstance(first, Blend):
        return _slopes(steps, data) or first.member_weights
    # By the chain rule, one slope serves all the members of a weighted mean.
    sample = _sample(data, _MOST_ROWS)
    after = _slopes(later, sample.only(first.apply(sample))) if later else {}
    slope = round(next(iter(after.values()), 1.0), 9)
    return {name: weight * slope for name, weight in first.weights.items()}


def _sample(data: Predictions, most: int) -> Predictions:
    if len(data) <= most:
        return data
    return data.take(np.sort(np.random.default_rng(0).choice(len(data), most, replace=False)))


def _spanning(data: Predictions, scores: Array, most: int) -> Predictions:
    """Rows at even ranks of the output. Slopes vary most with it, so these few stand for all."""
    if len(data) <= most:
        return data
    order = np.argsort(scores.reshape(len(data), -1).max(axis=1), kind="stable")
    return data.take(np.sort(order[((np.arange(most) + 0.5) * len(data) / most).astype(int)]))


def _slopes(steps: Sequence[Step], data: Predictions) -> dict[str, float]:
    """Central differences of the scores. Empty if those are not of the members' own shape."""
    names = list(data.models)
    width = sum(np.size(output.take(slice(1)).scores) for output in data.models.values())
    data = _sample(data, int(np.clip(_MOST_CELLS // width, _FEWEST_ROWS, _MOST_ROWS)))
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
