"""Make the probabilities true."""

from collections.abc import Mapping
from typing import Unpack

from evalkit.errors import InputError, listed, one_of
from evalkit.evaluation.fitting import FitResult, Fitting
from evalkit.evaluation.tables import reliability
from evalkit.metrics import distinct, parse_metrics
from evalkit.options import Folding, Names, ReadOptions, read_options
from evalkit.predictions import BINARY
from evalkit.reading import Inputs, Reading, ReadRequirements, read
from evalkit.results import Notice
from evalkit.stats.gates import parse_amounts, parse_rules, to_number
from evalkit.steps import calibration
from evalkit.steps.calibration.prior import Prior, fit_prior

_ALWAYS_SHOWN = "logloss,brier,ece,auc"

Rates = float | str | Mapping[str, float]


def calibrate(
    predictions: Inputs,
    metrics: Names | None = None,
    *,
    method: str = "auto",
    prior: Rates | None = None,
    require: Names | None = None,
    folds: int | None = None,
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> FitResult:
    """Fit a calibrator, or a stack of several models, and judge it on held-out folds.

    `prior` moves the output to another base rate: the positive class's, or one for each class.
    Raises InputError on bad input.
    """
    method, folding = one_of(method, calibration.CHOICES, "--method"), Folding(folds, seed)
    asked, rules = (
        parse_metrics(metrics) or parse_metrics("logloss"),
        parse_rules(require, "--require"),
    )
    if asked[0].needs != "probabilities":
        raise InputError(
            f"Calibration is not fitted for {asked[0].name}. Name a metric of probabilities first, "
            "such as logloss or brier. For decisions, use `evalkit threshold`."
        )
    chosen = distinct(asked + parse_metrics(_ALWAYS_SHOWN) + [rule.metric for rule in rules])
    reading = read(
        predictions, *read_options(options), ReadRequirements(chosen, fitting=True, raw_scores=True)
    )

    job = Fitting("calibrate", reading, chosen, folding)
    data = job.data
    if raw := [name for name, output in data.models.items() if not output.probabilities]:
        message = f"The scores of {listed(raw)} leave 0 to 1, so they are taken as raw scores."
        job.notices.append(Notice("raw_scores", message))
    shift = () if prior is None else (_prior(prior, reading),)
    selected = job.select(calibration.calibrator(method, data, asked[0], seed))
    baseline = job.baseline(calibration.calibrator("none", data, asked[0], seed))
    if shift:
        if not selected.output.probabilities:
            raise InputError("--prior needs probabilities. Choose a --method that makes them.")
        message = "Scores are from before --prior, which suits rows with the new rate, not these."
        job.notices.append(Notice("prior_not_scored", message))
    tried = calibration.auto_candidates(data) if method == "auto" else []
    candidates = (
        job.candidate(calibration.calibrator(name, data, asked[0], seed), selected)
        for name in tried
    )
    bins = {
        "before": reliability(data, baseline.output),
        "after": reliability(data, selected.output),
    }
    return job.result(
        selected,
        baseline,
        candidates,
        asked=asked,
        rules=rules,
        details={"reliability": bins},
        afterwards=shift,
    )


def _prior(given: Rates, reading: Reading) -> Prior:
    data = reading.data
    rate = to_number(str(given))
    if rate is None:
        rates = given if isinstance(given, Mapping) else str(given)
        return fit_prior(data, parse_amounts(rates, "--prior", "cat=0.2,dog=0.3,fox=0.5"))
    if data.task == BINARY and reading.positive is None:
        raise InputError("--prior is the positive class's rate. Name that class with --positive.")
    return fit_prior(data, {data.labels[-1]: rate})
