"""The fit of `tune` and `prune` for a metric of quantiles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalkit.commands.fitting.conformal import (
    check_coverable,
    fit_regions,
    metrics_to_score,
    of_intervals,
)
from evalkit.commands.fitting.members import ablations, members_to_ablate, search_sections
from evalkit.commands.fitting.methods import FittedMethod
from evalkit.commands.fitting.run import FitResult, Fitting
from evalkit.errors import InputError, listed
from evalkit.findings import BEST_SINGLE, CANDIDATE, Notice
from evalkit.flags import Flag
from evalkit.metrics import Metric, Scorer, distinct, parse_metric
from evalkit.metrics.regions import COVERAGE, WIDTH
from evalkit.options import Covering, Folding
from evalkit.predictions import Output, Predictions
from evalkit.reading import Reading
from evalkit.stats.gates import Rule
from evalkit.steps.base import Fitter
from evalkit.steps.blends.quantiles import mean_of_quantiles, quantile_selector
from evalkit.steps.blends.selection import SelectionOptions


def quantile_metrics(asked: Sequence[Metric], data: Predictions) -> list[Metric]:
    """The metrics to report if the fit is one of quantiles, and otherwise none.

    Unasked, it is where no model has a point prediction beside its quantiles.
    """
    outputs = data.models.values()
    if not asked:
        return [parse_metric("wis")] if all(map(_is_only_quantiles, outputs)) else []
    has_spread = any(output.quantiles or output.region is not None for output in outputs)
    return [*asked] if has_spread and asked[0].levels is not None else []


def _is_only_quantiles(output: Output) -> bool:
    own = output.quantiles
    if own is None or output.scores is None:
        return own is not None
    return 0.5 in own.levels and np.array_equal(own.at(0.5), output.scores)


def blend_quantiles(
    command: str,
    reading: Reading,
    fitter: Fitter,
    asked: Sequence[Metric],
    rules: Sequence[Rule],
    folding: Folding,
    covering: Covering,
    ablate: Sequence[str],
) -> FitResult:
    """Judge the blend against the mean of all, and against the best single member."""
    metric = asked[0]
    if metric.per_row in (COVERAGE.per_row, WIDTH.per_row):
        raise InputError(
            f"The widest or the narrowest bounds would win {metric.name}. Fit interval_score or "
            f"wis, or give `calibrate` a {Flag('--coverage')} to hold."
        )
    members, notices = _members(reading.data, metric)
    gated = [each for each in metrics_to_score(rules) if each not in asked]
    later = of_intervals(gated, covering)
    metrics = distinct([*asked, *(each for each in gated if each not in later)])
    job = Fitting(command, replace(reading, data=members), metrics, folding, keeps_spread=True)
    job.notices += notices
    check_coverable(job.data, covering, rules)
    ablated = members_to_ablate(ablate, job.data)
    selected = job.select(fitter)
    best = quantile_selector(BEST_SINGLE, SelectionOptions(metric)).fit(
        job.scored.drop_zero_weights()
    )
    tested = dict(ablations(ablated, fitter, selected, metric, job.seed))
    return job.result(
        selected,
        job.baseline(mean_of_quantiles()),
        best_single=FittedMethod(BEST_SINGLE, CANDIDATE, job.data, best),
        asked=asked,
        rules=rules,
        sections=search_sections(selected, tested),
        regions=fit_regions(fitter, selected, covering, job.seed, later),
    )


def _members(data: Predictions, metric: Metric) -> tuple[Predictions, list[Notice]]:
    """The models that have the metric, each with only the levels that they all have."""
    measured = {name: Scorer(data, output).measure(metric) for name, output in data.models.items()}
    spreads = {
        name: output.quantiles
        for name, output in data.models.items()
        if output.quantiles and measured[name].value is not None
    }
    if not spreads:
        reason = next(iter(measured.values())).undefined or "no level is stated for the bounds"
        raise InputError(
            f"{metric.name} cannot be fitted: {reason}. Name the columns as in q10 and q90, or "
            f"pass {Flag('--quantiles', '0.1=a,0.9=b')}."
        )
    first, *others = (set(each.levels) for each in spreads.values())
    levels = tuple(sorted(first.intersection(*others)))
    if not levels:
        raise InputError(
            f"The models {listed(spreads)} have no level in common, so their quantiles cannot be "
            f"blended. Pick some with {Flag('--y-pred')}."
        )
    notices = []
    if absent := [name for name in data.models if name not in spreads]:
        message = f"The blend leaves out {listed(absent)}, for want of the quantiles to judge."
        notices.append(Notice("members_left_out", message))
    if dropped := sorted(first.union(*others).difference(levels)):
        message = (
            f"Some members lack the levels {listed(dropped, show='{:g}'.format)}, so the blend and "
            "every value here are without them."
        )
        notices.append(Notice("levels_left_out", message))
    models = {
        name: Output(output.scores, quantiles=output.quantiles_at(levels))
        for name, output in data.models.items()
        if name in spreads
    }
    return replace(data, models=models), notices
