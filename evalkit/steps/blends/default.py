"""Choose the blend that suits the task and the metric."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from evalkit import limits
from evalkit.errors import InputError
from evalkit.metrics import Metric
from evalkit.metrics.scaled import row_shares
from evalkit.predictions import MULTILABEL, Array, Predictions
from evalkit.steps.base import Fitter, Step, one_step
from evalkit.steps.blends.consensus import fit_consensus
from evalkit.steps.blends.member_ranges import bounded, without_flat_members
from evalkit.steps.blends.pool import fit_log_linear, fit_pool
from evalkit.steps.blends.ridge import fit_linear, to_logs
from evalkit.steps.blends.sample import BlendRows, draw_sample, ignores_levels, without_levels
from evalkit.steps.blends.shortlist import shortlist
from evalkit.steps.blends.signed import stacked
from evalkit.steps.per_column import StepPerClass
from evalkit.steps.truth_limits import TruthLimits, fit_truth_limits


def has_known_loss(metric: Metric, data: Predictions) -> bool:
    """Whether a loss that the linear blends minimise serves the metric."""
    if data.per and metric.per_row is None and not metric.compares_rows:
        return False  # No weights or centring of the groups make a loss match this metric.
    if data.has_class_scores():
        return metric.built_in
    return metric.blend_loss not in (None, "roughly_absolute")


def flexible_blend(metric: Metric, data: Predictions, seed: int) -> Fitter:
    """The pool for class scores, and the consensus for numbers.

    If only the order within each group counts, the blend is linear: no other kind keeps that
    order when a whole group moves up or down.
    """
    may_bend = not ignores_levels(metric, data)

    def learn(rows: Predictions) -> Step:
        varying = (np.ptp(output.scores) > 0 for output in rows.models.values())
        if may_bend and not rows.has_class_scores() and any(varying):
            return fit_consensus(_weighted(rows, metric), *_loss_of(metric), seed)
        if len(rows.models) > limits.WEIGHED_MODELS:
            judged = rows if may_bend else without_levels(rows)
            names = shortlist(judged, limits.WEIGHED_MODELS, seed)
            rows = rows.with_models({name: rows.models[name] for name in names})
        sample = _sample(rows, metric, seed)
        if not rows.has_class_scores():
            return _straight_blend(sample, rows, metric)
        return fit_pool(sample, rows) if may_bend else fit_log_linear(sample, rows)[0]

    name = "pool" if data.has_class_scores() else "consensus"
    return one_step(name if may_bend else "linear", _by_label(learn))


def shrinking_blends(
    data: Predictions, metric: Metric, seed: int
) -> Iterator[tuple[str | None, Step]]:
    """Drop one member at a time. Yield its name and the plain linear blend of those left."""
    if len(data.models) > limits.WEIGHED_MODELS:
        raise InputError(
            f"The method linear takes up to {limits.WEIGHED_MODELS:,} models, and there are "
            f"{len(data.models):,}. Use caruana, or the default blend of `evalkit tune`."
        )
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
        step, columns = _straight_blend(sample, data, metric), sample.scores
    variances = _unexplained_variance(sample, columns)
    for (name, weight), variance in zip(step.member_weights.items(), variances, strict=True):
        worth[name] += weight**2 * variance
    return step


def _unexplained_variance(sample: BlendRows, columns: Array) -> Array:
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
        return StepPerClass(
            {label: learn(data.one_class(at)) for at, label in enumerate(data.labels)}
        )

    return of_any_task


def _sample(data: Predictions, metric: Metric, seed: int) -> BlendRows:
    data = _weighted(without_levels(data) if ignores_levels(metric, data) else data, metric)
    if data.has_class_scores():
        return draw_sample(data, seed)
    transform = to_logs if metric.blend_loss == "logarithmic" else np.asarray
    return without_flat_members(draw_sample(data, seed, transform))


def _weighted(data: Predictions, metric: Metric) -> Predictions:
    """The rows, weighted as the metric counts them."""
    data = data.with_equal_groups()
    if metric.history_power:
        shares = row_shares(data, metric.history_power, int(metric.arguments[0]))
        shares = shares if data.weights is None else shares * data.weights
        return replace(data, weights=shares / shares.mean()) if shares.any() else data
    if metric.blend_loss != "relative" or data.has_class_scores() or not data.true_values().all():
        return data
    # A percentage error is an absolute error that is weighted by one over the truth.
    weights = 1 if data.weights is None else data.weights
    return replace(data, weights=weights / np.abs(data.true_values()))


def _loss_of(metric: Metric) -> tuple[bool, bool]:
    """Whether errors count by their size and not its square, and whether they are in logarithms."""
    absolute = metric.blend_loss in ("absolute", "roughly_absolute", "relative")
    return absolute, metric.blend_loss == "logarithmic"


def _straight_blend(sample: BlendRows, data: Predictions, metric: Metric) -> Step:
    line = fit_linear(sample, *_loss_of(metric), bend=False)[0]
    data = data.drop_zero_weights()
    if not ignores_levels(metric, data):
        return bounded(line, sample, fit_truth_limits(data))
    # The sample was centred by group, so the ranges come from the real rows. The output gets no
    # limits, because they would tie rows whose order counts.
    scores = stacked(data, sample.names)
    real = BlendRows(sample.names, scores, data.true_values(), np.ones(len(data)))
    return bounded(line, real, TruthLimits(None, None, firm=True))
