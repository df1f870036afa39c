"""Choose the linear blend that suits the task and the metric."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from evalkit.metrics import Metric
from evalkit.predictions import MULTILABEL, Array, Predictions
from evalkit.steps.base import Fitter, Step, one_step
from evalkit.steps.calibration.per_class import PerClass
from evalkit.steps.linear.levels import ignores_levels, without_levels
from evalkit.steps.linear.numbers import fit_linear, to_logs
from evalkit.steps.linear.pool import fit_log_linear, fit_pool
from evalkit.steps.linear.sample import Sample, draw_sample


def has_known_loss(metric: Metric, data: Predictions) -> bool:
    """Whether a loss that the linear blends minimise serves the metric."""
    if data.per and metric.per_row is None and not metric.compares_rows:
        return False  # Neither weighing the groups nor levelling them gives this metric's mean.
    if data.has_class_scores():
        return metric.built_in
    return metric.blend_loss not in (None, "roughly_absolute")


def flexible_blend(metric: Metric, data: Predictions, seed: int) -> Fitter:
    """The pool for class scores, and for numbers the linear blend with its smooth correction.

    Only a straight blend orders a group's rows alike at any level, so levelled rows get that.
    """
    bends = not ignores_levels(metric, data)

    def learn(rows: Predictions) -> Step:
        sample = _sample(rows, metric, seed)
        if not rows.has_class_scores():
            return _blend_numbers(sample, metric, bends)
        return fit_pool(sample, rows) if bends else fit_log_linear(sample, rows)[0]

    return one_step("pool" if bends and data.has_class_scores() else "linear", _by_label(learn))


def shrinking_blends(
    data: Predictions, metric: Metric, seed: int
) -> Iterator[tuple[str | None, Step]]:
    """Drop one member at a time. Yield its name and the plain linear blend of those left."""
    dropped = None
    while True:
        worth: dict[str, float] = dict.fromkeys(data.models, 0)
        step = _by_label(lambda rows: _plain_blend(rows, metric, seed, worth))(data)  # noqa: B023
        yield dropped, step
        if len(kept := [name for name in data.models if name in step.member_weights]) == 1:
            return
        dropped = min(kept, key=worth.__getitem__)
        data = replace(data, models={name: data.models[name] for name in kept if name != dropped})


def _plain_blend(data: Predictions, metric: Metric, seed: int, worth: dict[str, float]) -> Step:
    """Fit one weight a member, and add to each member's `worth` what no other could replace."""
    sample = _sample(data, metric, seed)
    step: Step
    if data.has_class_scores():
        step, columns = fit_log_linear(sample, data)
    else:
        step, columns = _blend_numbers(sample, metric, bend=False), sample.scores
    variances = _unexplained_variance(sample, columns)
    for (name, weight), variance in zip(step.member_weights.items(), variances, strict=True):
        worth[name] += weight**2 * variance
    return step


def _unexplained_variance(sample: Sample, columns: Array) -> Array:
    """For each member, the variance that is left once the others have explained what they can."""
    centred = (columns - sample.mean(columns)).T * np.sqrt(sample.weights)
    centred = centred.reshape(len(sample.names), -1)
    lengths = np.maximum(np.linalg.norm(centred, axis=1), 1e-150)
    correlations = (centred / lengths[:, None]) @ (centred / lengths[:, None]).T
    return lengths**2 / np.diag(np.linalg.inv(correlations + 1e-6 * np.eye(len(lengths))))


def _by_label(learn: Callable[[Predictions], Step]) -> Callable[[Predictions], Step]:
    """Let a multilabel task be fitted one label at a time, and any other task as a whole."""

    def of_any_task(data: Predictions) -> Step:
        if data.task != MULTILABEL:
            return learn(data)
        return PerClass({label: learn(data.one_class(at)) for at, label in enumerate(data.labels)})

    return of_any_task


def _sample(data: Predictions, metric: Metric, seed: int) -> Sample:
    data = (without_levels(data) if ignores_levels(metric, data) else data).with_equal_groups()
    if data.has_class_scores():
        return draw_sample(data, seed)
    if metric.blend_loss == "relative" and data.true_values().all():
        # A percentage error is an absolute error that is weighted by one over the truth.
        weights = 1 if data.weights is None else data.weights
        data = replace(data, weights=weights / np.abs(data.true_values()))
    return draw_sample(data, seed, to_logs if metric.blend_loss == "logarithmic" else np.asarray)


def _blend_numbers(sample: Sample, metric: Metric, bend: bool) -> Step:
    absolute = metric.blend_loss in ("absolute", "roughly_absolute", "relative")
    return fit_linear(sample, absolute, metric.blend_loss == "logarithmic", bend)
