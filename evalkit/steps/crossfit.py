"""Fit on the other folds and apply to this one, and choose among fitters that way."""

import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalkit.metrics import Measurement, Metric, Scorer
from evalkit.options import Uncertainty
from evalkit.parallel import thread_map
from evalkit.predictions import MULTILABEL, Array, Output, Predictions, reassemble
from evalkit.progress import track
from evalkit.stats.paired import Difference, difference, mean_of
from evalkit.steps.base import NOTHING, Fit, Fitter
from evalkit.steps.folds import Split, held_out_part, splits, with_reused_folds

# Enough for a standard error that is right to about 5%.
_RESAMPLES = 200
# Nested folds cost the square of their number.
_MOST_INNER_FOLDS = 10
# Each fold's copy of its rows is kept for later use, unless that takes hundreds of megabytes.
_MOST_ROWS_KEPT_BY_FOLD = 2_000_000
# A fold with this many of the rarer outcomes is large enough to rule a candidate out.
_TELLING_OUTCOMES = 2_000
# A candidate is dropped when the other folds would have to favour it by this many deviations,
# which happens less than once in a hundred times.
_HOPELESS = 2.4


@dataclass(frozen=True)
class Fold:
    name: str
    rows: Array
    fit: Fit
    """What was learnt without these rows."""


def cross_fit(fitter: Fitter, data: Predictions) -> tuple[Fit, list[Fold]]:
    """The fit on all rows, and one for each of the data's folds, if it has any."""
    fitter = fitter.for_one_set_of_rows()
    everything, *folds = fit_folds(fitter, data, [None, *splits(data)])
    return everything.fit, folds


def fit_folds(fitter: Fitter, data: Predictions, wanted: Sequence[Split | None]) -> list[Fold]:
    """Fit on each split's training rows, side by side. None stands for all rows."""

    def fit_one(split: Split | None) -> Fold:
        if split is None:
            fit = fitter.fit(counted := data.drop_zero_weights())
            # Trials that lack the rows of weight 0 would not line up with the data.
            return Fold("", np.empty(0, int), fit if counted is data else replace(fit, trials={}))
        fit = fitter.fit(data if fitter is NOTHING else data.take(split.training_rows()))
        # Trials hold an array for each method, and only those of the full fit are reported.
        stages = tuple(replace(stage, trials={}) for stage in fit.stages)
        return Fold(split.name, split.held_out, replace(fit, trials={}, stages=stages))

    fits = thread_map(fit_one, wanted, len(data))
    return list(track(fits, f"Cross-fitting: {fitter.name}", len(wanted)))


def pooled(folds: Sequence[Fold], data: Predictions) -> Output:
    """Each held-out row's output from the fit that did not see it."""
    if not any(fold.fit.steps for fold in folds) and sum(len(f.rows) for f in folds) == len(data):
        return data.output
    return reassemble([(fold.rows, fold.fit.apply(data.take(fold.rows))) for fold in folds])


class HeldOut:
    """Scores a cross-fitted output, which has only the rows that some fold holds out.

    Metrics that rank rows against each other are averaged over the folds, because differently
    fitted scales do not pool. If no fold defines them, as with one row a fold, they are pooled.
    """

    def __init__(self, data: Predictions, output: Output) -> None:
        self._data = held_out_part(data).only(output).drop_zero_weights()
        self.whole = Scorer(self._data, self._data.output)
        self._by_fold: list[Scorer] = []
        self._measured: dict[str, Measurement] = {}

    def scorers(self, metric: Metric) -> list[Scorer]:
        if not self._is_by_fold(metric):
            return [self.whole]
        self._by_fold = self._by_fold or list(self._fold_scorers())
        return self._by_fold

    def _is_by_fold(self, metric: Metric) -> bool:
        # With --per, rows are only ever ranked within their group.
        # A maximum is pooled: it runs higher on a fold's fewer rows, which would flatter the fit.
        by_fold = metric.compares_rows and not metric.is_maximum
        return by_fold and self._data.folds is not None and not self._data.per

    def _fold_scorers(self) -> Iterator[Scorer]:
        parts = (self._data.take(split.held_out) for split in splits(self._data))
        return (Scorer(part, part.output) for part in parts)

    def measure(self, metric: Metric) -> Measurement:
        if metric.name not in self._measured:
            let_go = self._is_by_fold(metric) and len(self._data) > _MOST_ROWS_KEPT_BY_FOLD
            scorers = (self._by_fold or self._fold_scorers()) if let_go else self.scorers(metric)
            values = [scorer.measure(metric).value for scorer in scorers]
            defined = [value for value in values if value is not None]
            mean = Measurement(sum(defined) / len(defined)) if defined else None
            self._measured[metric.name] = mean or self.whole.measure(metric)
        return self._measured[metric.name]

    def by_target(self, metric: Metric) -> dict[str, float | None] | None:
        """Each target's own value, if there are several."""
        parts = {name: self._data.one_target(at) for at, name in enumerate(self._data.targets)}
        values = {name: HeldOut(p, p.output).measure(metric).value for name, p in parts.items()}
        return values or None

    def minus(
        self, other: "HeldOut", metric: Metric, uncertainty: Uncertainty
    ) -> Difference | None:
        """The paired difference from another output on the same rows."""
        ours, theirs = self.measure(metric).value, other.measure(metric).value
        if ours is None or theirs is None:
            return None
        pairs = zip(self.scorers(metric), other.scorers(metric), strict=True)
        parts = [found for pair in pairs if (found := difference(*pair, metric, uncertainty))]
        if not parts:
            return difference(self.whole, other.whole, metric, uncertainty)
        return replace(parts[0] if len(parts) == 1 else mean_of(parts), value=ours - theirs)


def best_of(
    name: str, candidates: Sequence[Fitter], metric: Metric, seed: int, drops_early: bool = False
) -> Fitter:
    """A fitter that takes the first candidate within one paired standard error of the best.

    With `drops_early`, on large folds of classes, the hopeless are not tried on the folds left.
    """
    uncertainty = Uncertainty(resamples=_RESAMPLES, seed=seed)

    def choose(data: Predictions, shared: Sequence[Fitter]) -> Fit:
        inner = with_reused_folds(data, _MOST_INNER_FOLDS, seed)
        if not (folds := splits(inner)):
            return candidates[0].fit(data)
        reused = inner is data
        tried = shared if reused else [once_for_each_set_of_folds(each) for each in candidates]
        left = _contenders(tried, inner, metric, uncertainty) if drops_early else range(len(tried))
        trials, chosen = {}, left[0]
        if len(left) > 1:
            trials = {
                tried[at].name: pooled(fit_folds(tried[at], inner, folds), inner) for at in left
            }
            scored = [HeldOut(inner, output) for output in trials.values()]
            chosen = left[_first_near_the_best(scored, metric, uncertainty)]
        return replace(
            (shared if reused else candidates)[chosen].fit(data),
            trials=trials if reused else {},
            dropped=tuple(each.name for at, each in enumerate(tried) if at not in left),
        )

    def sharing_work() -> Fitter:
        shared = [once_for_each_set_of_folds(each) for each in candidates]
        return Fitter(name, lambda data: choose(data, shared))

    return Fitter(name, lambda data: sharing_work().fit(data), sharing_work)


def once_for_each_set_of_folds(fitter: Fitter) -> Fitter:
    """For subsets of the same rows in the same folds, where the folds' sizes tell which rows.

    Nested folds leave out each pair of folds twice, and each single fold twice.
    """
    fits: dict[bytes, Fit] = {}
    locks: dict[bytes, threading.Lock] = {}

    def fit(data: Predictions) -> Fit:
        assert data.folds
        key = np.bincount(data.folds.codes).tobytes()
        with locks.setdefault(key, threading.Lock()):
            if key not in fits:
                fits[key] = fitter.fit(data)
        return fits[key]

    return fitter if fitter is NOTHING else Fitter(fitter.name, fit)


def _first_near_the_best(
    scored: Sequence[HeldOut], metric: Metric, uncertainty: Uncertainty
) -> int:
    values = [each.measure(metric).value for each in scored]
    merits = [-math.inf if value is None else metric.sign * value for value in values]
    best = merits.index(max(merits))

    def good_enough(at: int) -> bool:
        if at == best or merits[at] == -math.inf:
            return at == best
        gain = scored[best].minus(scored[at], metric, uncertainty)
        return gain is None or not metric.sign * gain.value > gain.error

    return next(filter(good_enough, range(len(scored))))


def _contenders(
    candidates: Sequence[Fitter], data: Predictions, metric: Metric, uncertainty: Uncertainty
) -> Sequence[int]:
    """The positions of the candidates that may still be chosen, judging by one fold after another.

    Only a mean over rows is foretold by a part of them, and only if the folds are alike, as spans
    of time are not.
    """
    left, folds = list(range(len(candidates))), _in_pairing_order(data)
    if metric.per_row is None or data.per or data.times is not None:
        return left
    if min(_rarer_outcomes(data, split.held_out) for split in folds) < _TELLING_OUTCOMES:
        return left
    scorers: list[list[Scorer]] = [[] for _ in candidates]
    for done, split in enumerate(folds[:-1], 1):
        training, held_out = data.take(split.training_rows()), data.take(split.held_out)
        held_out = held_out.drop_zero_weights()
        for at in left:
            scorers[at].append(Scorer(held_out, candidates[at].fit(training).apply(held_out)))
        merits = [metric.sign * sum(each.value(metric) for each in scorers[at]) for at in left]
        if np.isnan(merits).any():
            break
        leader, share = left[int(np.argmax(merits))], done / len(folds)
        for at in [at for at in left if at != leader]:
            pairs = zip(scorers[at], scorers[leader], strict=True)
            parts = [found for pair in pairs if (found := difference(*pair, metric, uncertainty))]
            if len(parts) == done:
                gap = parts[0] if done == 1 else mean_of(parts)
                hope = metric.sign * gap.value + _HOPELESS * gap.error * math.sqrt(1 - share)
                # A later candidate must end a standard error ahead, and an earlier one may trail.
                if hope < gap.error * math.sqrt(share) * (1 if at > leader else -1):
                    left.remove(at)
        if len(left) == 1:
            break
    return left


def _in_pairing_order(data: Predictions) -> list[Split]:
    """The splits, in an order that lets outer folds share their first fits.

    The rows without fold 2 are first judged on fold 3, and those without 3 on 2.
    """
    assert data.folds
    folds, position = splits(data), data.folds.names.index
    absent = set(data.folds.names) - {split.name for split in folds}
    left_out = min(map(position, absent), default=0)
    return sorted(folds, key=lambda split: position(split.name) ^ left_out)


def _rarer_outcomes(data: Predictions, rows: Array) -> int:
    """How many of the rows' truths are not the commonest one of their column."""
    truth = data.truth[rows if data.weights is None else rows[data.weights[rows] > 0]]
    if data.task == MULTILABEL:
        positives = truth.sum(axis=0)
        return int(np.minimum(positives, len(truth) - positives).sum())
    return len(truth) - int(np.bincount(truth).max(initial=0))


def share_of(metric: Metric, part: Predictions, whole: Predictions) -> float:
    """The part's share of the rows that the metric counts, or 1 for a rate or a mean."""
    if not metric.is_count or whole.per:
        return 1.0

    def size(data: Predictions) -> float:
        # How many later rows have the class is not yet known, so in order of time all rows count.
        rows = (data.truth == metric.counted_class) | (whole.times is not None)
        return float(rows.sum() if data.weights is None else data.weights[rows].sum())

    return size(part) / (size(whole) or 1)
