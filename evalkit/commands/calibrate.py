"""Make the probabilities true: fit a calibrator, and judge it against the scores as given."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evalkit.choices import one_of
from evalkit.commands.class_tables import many_classes
from evalkit.commands.curves import reliability
from evalkit.commands.fitting.conformal import (
    check_coverable,
    fit_regions,
    metrics_to_score,
    of_intervals,
)
from evalkit.commands.fitting.leaking_folds import check_calibration_folds
from evalkit.commands.fitting.options import CalibrateOptions
from evalkit.commands.fitting.run import FitResult, Fitting
from evalkit.commands.inputs import read_predictions
from evalkit.commands.public import takes
from evalkit.errors import InputError, listed
from evalkit.findings import Notice
from evalkit.flags import Flag
from evalkit.metrics import Metric, distinct, parse_metrics
from evalkit.metrics.regions import REGION_METRICS
from evalkit.options import Covering, Folding, Rates, check_groups, part
from evalkit.predictions import BINARY, REGRESSION
from evalkit.reading import Reading, ReadRequirements
from evalkit.sections import Reliability
from evalkit.stats.gates import Rule, parse_amounts, parse_rules, to_number
from evalkit.steps import calibration
from evalkit.steps.base import NOTHING
from evalkit.steps.blends.mean import mean_of_all
from evalkit.steps.calibration.prior import Prior, fit_prior

_ALWAYS_SHOWN = "logloss,brier,ece,auc"


@takes(CalibrateOptions)
def calibrate(options: CalibrateOptions) -> FitResult:
    """Fit a calibrator, or a stack of several models, and judge it on held-out folds.

    `prior` moves the output to another base rate: the positive class's, or one for each class.
    `coverage` adds sets of classes or, for predicted numbers, intervals. Raises InputError on
    bad input.

    Example:
        >>> import evalkit
        >>> y, p = [0, 0, 0, 1, 0, 1, 1, 1] * 25, ([0.01] * 4 + [0.99] * 4) * 25
        >>> fit = evalkit.calibrate(y_true=y, y_pred=p, method="platt")
        >>> fit.recipe.predict([0.01, 0.99]).round(2).tolist()
        [0.25, 0.75]
    """
    method = one_of(options.method, calibration.CHOICES, "--method")
    check_groups(options, Folding, Covering)
    named = parse_metrics(options.metrics)
    asked = named or parse_metrics("logloss")
    rules = parse_rules(options.require, "--require", [*asked, *REGION_METRICS])
    covers = options.coverage is not None
    if covers and options.prior is not None:
        raise InputError(
            f"{Flag('--coverage')} holds for rows drawn like these, and {Flag('--prior')} is for "
            "rows with another base rate. Leave out one of the two."
        )
    # Metrics of probabilities would rule out a regression, which --coverage takes too.
    may_be_numbers = covers and method in ("auto", "none")
    metrics = named + metrics_to_score(rules) if may_be_numbers else _reported_metrics(asked, rules)
    later = of_intervals(metrics, part(options, Covering))
    needs = ReadRequirements([m for m in metrics if m not in later], fitting=True, raw_scores=True)
    try:
        reading = read_predictions(options, needs)
    except InputError:
        if covers or not _holds_amounts(options):
            raise
        raise InputError(
            "The predictions are numbers, which have no probabilities to calibrate. "
            f"{Flag('--coverage')} gives them intervals, or repairs their own bounds.",
            [["--coverage", "0.8"]],
        ) from None
    if may_be_numbers and not reading.data.has_class_scores():
        return _fit_intervals(reading, options, method, named, rules)
    return _fit_calibrator(reading, options, method, asked, rules)


def _holds_amounts(options: CalibrateOptions) -> bool:
    """Whether the input is a regression when no metric of probabilities says otherwise."""
    with suppress(InputError):
        data = read_predictions(options, ReadRequirements(fitting=True)).data
        # Three values are more likely two classes and a stray, which the first error names.
        return data.task == REGRESSION and len(np.unique(data.truth)) > 3
    return False


def _reported_metrics(asked: list[Metric], rules: list[Rule]) -> list[Metric]:
    """Every metric to report. The first must judge probabilities."""
    of_own_scores = asked[0].function and asked[0].needs != "decisions"
    if asked[0].needs != "probabilities" and not of_own_scores:
        raise InputError(
            f"Calibration is not fitted for {asked[0].name}. Name a metric of probabilities first, "
            "such as logloss or brier. For decisions, use `evalkit threshold`."
        )
    return distinct(asked + parse_metrics(_ALWAYS_SHOWN) + metrics_to_score(rules))


def _fit_intervals(
    reading: Reading, options: CalibrateOptions, method: str, asked: list[Metric], rules: list[Rule]
) -> FitResult:
    """Predicted numbers have no calibrator, so they only get their intervals."""
    folding, covering = part(options, Folding), part(options, Covering)
    asked = asked or parse_metrics("rmse")
    wanted = distinct(asked + metrics_to_score(rules))
    later, alone = of_intervals(wanted, covering), len(reading.data.models) == 1
    metrics = [m for m in wanted if m not in later] or parse_metrics("rmse")
    job = Fitting("calibrate", reading, metrics, folding, keeps_spread=alone)
    check_coverable(job.data, covering, rules)
    models = job.data.models
    if len(models) > 1 and method != "none":
        raise InputError(
            f"calibrate gives intervals to one model, and there are {len(models)}: "
            f"{listed(models)}. Pick one with {Flag('--y-pred')}, or blend them with `evalkit "
            "tune`."
        )
    fitter = mean_of_all("none") if len(models) > 1 else NOTHING
    selected = job.select(fitter)
    regions = fit_regions(fitter, selected, covering, folding.seed, later)
    return job.result(selected, job.baseline(fitter), asked=asked, rules=rules, regions=regions)


def _fit_calibrator(
    reading: Reading, options: CalibrateOptions, method: str, asked: list[Metric], rules: list[Rule]
) -> FitResult:
    folding, covering, prior = part(options, Folding), part(options, Covering), options.prior
    job = Fitting("calibrate", reading, _reported_metrics(asked, rules), folding)
    data, seed = job.data, folding.seed
    check_coverable(data, covering, rules)
    if method != "none":
        check_calibration_folds(reading.data, stacks=len(data.models) > 1)
    if raw := [name for name, output in data.models.items() if not output.probabilities]:
        message = f"The scores of {listed(raw)} leave 0 to 1, so they are taken as raw scores."
        message += f" If they are logits, {Flag('--scale', 'logit')} also scores them as given."
        job.notices.append(Notice("raw_scores", message))
    shift = () if prior is None else (_prior(prior, reading),)
    fitter = calibration.calibrator(method, data, job.loss, seed)
    selected = job.select(fitter)
    baseline = job.baseline(calibration.calibrator("none", data, job.loss, seed))
    if shift:
        if not selected.output.probabilities:
            raise InputError(
                f"{Flag('--prior')} needs probabilities. Choose a {Flag('--method')} that makes "
                "them."
            )
        message = (
            f"Scores are from before {Flag('--prior')}, which suits rows with the new rate, not "
            "these."
        )
        job.notices.append(Notice("prior_not_scored", message))
    tried = calibration.auto_candidates(data) if method == "auto" else []
    if dropped := [name for name in tried if name in selected.fit.dropped]:
        message = (
            f"auto dropped {listed(dropped, len(dropped), str)} for falling clearly behind on the "
            f"first folds. To see one's scores, name it with {Flag('--method')}."
        )
        job.notices.append(Notice("methods_dropped", message))
    candidates = (
        job.candidate(calibration.calibrator(name, data, job.loss, seed), selected)
        for name in tried
        if name not in dropped
    )
    bins = reliability(job.scored, baseline.output, "before")
    bins += reliability(job.scored, selected.output, "after")
    calibrated = replace(job.scored, models={selected.name: selected.output})
    return job.result(
        selected,
        baseline,
        candidates,
        best_single=job.best_single(job.loss) if len(data.models) > 1 else None,
        asked=asked,
        rules=rules,
        sections=[Reliability(bins), *many_classes(calibrated)],
        afterwards=shift,
        regions=fit_regions(fitter, selected, covering, seed),
    )


def _prior(given: Rates, reading: Reading) -> Prior:
    data = reading.data
    rate = to_number(str(given))
    if rate is None:
        rates = given if isinstance(given, Mapping) else str(given)
        return fit_prior(data, parse_amounts(rates, "--prior", "cat=0.2,dog=0.3,fox=0.5"))
    if data.task == BINARY and reading.positive is None:
        raise InputError(
            f"{Flag('--prior')} is the positive class's rate. Name that class with "
            f"{Flag('--positive')}."
        )
    return fit_prior(data, {data.labels[-1]: rate})
