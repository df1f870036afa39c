"""What a fit may claim: its gain over a rival, and the reasons to doubt or withhold that gain."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalkit.commands.cautions import inverted_scores
from evalkit.commands.fitting.methods import FittedMethod
from evalkit.errors import counted, listed
from evalkit.findings import BEST_SINGLE, Comparison, Notice, Row
from evalkit.metrics import Metric, Scorer, parse_metric
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, Predictions
from evalkit.sections import Breach
from evalkit.stats.gates import Rule
from evalkit.stats.paired import Difference
from evalkit.stats.resampling import FEWEST_OF_A_CLASS
from evalkit.stats.verdicts import matchup_of, verdicts
from evalkit.steps.base import Step, apply_steps
from evalkit.steps.crossfit import Fold

CONFIDENCE_LEVEL = 0.95
# `_fit_error` scales by at most this many folds. Thresholds and choices of members jump from fold
# to fold however many there are, so a larger factor would overstate their error.
_MOST_JACKKNIFE_FOLDS = 10

# A check runs on this many rows first, and on all rows only if it finds something there.
_SAMPLE_ROWS = 10_000
# With more classes than this, the sample is smaller, because each row holds so many scores.
_MANY_CLASSES = 100
# A step is idle if it changes each probability by at most the first of these, and the log loss by
# at most the second.
_IDLE_MOVE, _IDLE_LOSS = 1e-3, 1e-4


def gains_over(
    rivals: Sequence[FittedMethod], selected: FittedMethod, metric: Metric, loss: Metric, seed: int
) -> list[Comparison]:
    """The cross-fitted gain over each rival. `loss` is what was fitted in the metric's place."""
    uncertainty, ours = Uncertainty(seed=seed), selected.held_out
    fit_error = _fit_error(selected, metric, uncertainty)

    def gain_over(rival: FittedMethod) -> Comparison:
        theirs = rival.held_out
        blank = Comparison(
            model=selected.name, baseline=rival.name, metric=metric.name, n=len(ours.whole.data)
        )
        found = ours.minus(theirs, metric, uncertainty)
        if found is None:
            undefined = ours.measure(metric).undefined or theirs.measure(metric).undefined
            return replace(blank, undefined=undefined or "")
        found = found.widened(rival.refitting_error(metric, uncertainty))
        if found.error and fit_error:
            # Both errors come from the same rows and may be fully correlated, so they are added as
            # they are, and not as squares.
            found = replace(found, error=found.error + fit_error, exact_p=None)
        choices = len(rival.data.models) if rival.name == BEST_SINGLE else 1
        gain = _with_verdict(blank, metric, found, choices)
        if gain.low is not None and gain.low == gain.high:
            how = "all change alike" if gain.difference else "score the same either way"
            return as_inconclusive(gain, f"the held-out rows {how}, which gives no interval")
        if scarce := _scarce_class(ours.whole.data):
            return as_inconclusive(gain, scarce)
        won_on_unfitted_metric = gain.verdict == "better" and loss.name != metric.name
        if won_on_unfitted_metric and ours.whole.value(loss) > theirs.whole.value(loss):
            return as_inconclusive(gain, f"{loss.name} is worse")
        return gain

    return list(map(gain_over, rivals))


def _fit_error(method: FittedMethod, metric: Metric, uncertainty: Uncertainty) -> float:
    """The standard error that comes from fitting on these rows and not others, by the jackknife.

    The fits of K folds share most of their rows, so they differ from the fit on all rows by only 1
    / (K - 1) of its variance, and are scaled up by that. Fits on earlier times alone already differ
    by more than the whole variance, so they are not scaled.
    """
    folds = 2 if method.data.times is not None else min(len(method.folds), _MOST_JACKKNIFE_FOLDS)
    return math.sqrt(max(folds - 1, 1)) * method.refitting_error(metric, uncertainty)


def _with_verdict(blank: Comparison, metric: Metric, found: Difference, choices: int) -> Comparison:
    """Add the interval and the verdict, against a rival that was the best of `choices` models.

    The best of several is often the luckiest, even if every fold agrees on it. Its luck can only
    hide a gain, so Bonferroni's correction widens only the end that favours the fit.
    """
    matchups = [matchup_of(blank, metric, found, undefined="")]
    (uncorrected,), (corrected,) = (
        verdicts(matchups, 1 - (1 - CONFIDENCE_LEVEL) / tests, margins={}) for tests in (1, choices)
    )
    low, high = (
        (uncorrected.low, corrected.high) if metric.sign > 0 else (corrected.low, uncorrected.high)
    )
    if uncorrected.verdict == "worse" and uncorrected.p is not None:
        uncorrected = replace(
            uncorrected, verdict=corrected.verdict, p_adjusted=min(uncorrected.p * choices, 1.0)
        )
    return replace(uncorrected, low=low, high=high)


def as_inconclusive(gain: Comparison, reason: str) -> Comparison:
    """Keep the difference, but drop its interval, its verdict and any p-value below 1."""
    p = gain.p if gain.p == 1 else None
    unsure = replace(gain, low=None, high=None, detectable=None, p=p, p_adjusted=p)
    return replace(unsure, verdict="inconclusive", undefined=reason)


def _scarce_class(data: Predictions) -> str | None:
    """The reason to claim no gain, if a binary class has too few held-out rows.

    This holds even for a metric that is a mean over all rows, since the fit learns from both
    classes.
    """
    if data.task != BINARY:
        return None
    positives = int(np.count_nonzero(data.truth))
    rows = min(positives, len(data) - positives)
    return f"a class has only {counted(rows, 'held-out row')}" if rows < FEWEST_OF_A_CLASS else None


def _check_sample_then_all(
    check: Callable[[Predictions], list[Notice]], data: Predictions
) -> list[Notice]:
    rows = _SAMPLE_ROWS if len(data.labels) <= _MANY_CLASSES else _SAMPLE_ROWS // 5
    if len(data) <= rows:
        return check(data)
    some = data.take(np.random.default_rng(0).integers(len(data), size=rows))
    return check(some) and check(data)


def inverted_models(data: Predictions) -> list[Notice]:
    """A notice for each model that ranks worse than chance, whichever metrics were asked for."""
    auc = parse_metric("auc")
    if data.task not in auc.tasks or not data.has_class_scores():
        return []

    def check(rows: Predictions) -> list[Notice]:
        values = {name: Scorer(rows, out).measure(auc).value for name, out in rows.models.items()}
        found = (Row(model=k, metric=auc.name, n=len(rows), value=x) for k, x in values.items())
        return list(inverted_scores(found, [auc], BINARY))

    return _check_sample_then_all(check, data)


def idle_steps(steps: Sequence[Step], data: Predictions) -> list[Notice]:
    """A notice for each step from probabilities to probabilities that leaves them as they were."""
    logloss = parse_metric("logloss")
    # Calibrators clip at about 1 / rows from 0 and 1, so a change of that size does not count.
    negligible = max(_IDLE_MOVE, 1 / len(data))

    def check(rows: Predictions) -> list[Notice]:
        notices = []
        for step in steps:
            given, rows = rows, rows.only(apply_steps([step], rows))
            if len(given.models) > 1 or step.member_weights:
                continue
            before, after = given.output, rows.output
            if after.decisions is not None or not (before.probabilities and after.probabilities):
                continue
            if (moved := np.abs(after.scores - before.scores).max()) > negligible:
                continue
            losses = [Scorer(rows, output).value(logloss) for output in (before, after)]
            if np.ptp(losses) <= _IDLE_LOSS:
                size = f" by more than {moved:.2g}" if moved > 1e-12 else ""
                message = f"The {step.kind} step changes no row{size}, so it can be left out."
                notices.append(Notice("idle_step", message))
        return notices

    return _check_sample_then_all(check, data)


def untried_steps(steps: Sequence[Step], folds: Sequence[Fold]) -> Iterator[Notice]:
    """Warn if the fit on all rows has a step that no fold's fit had, and so was never tested."""
    tried = {step.kind for fold in folds for step in fold.fit.steps}
    untried = [step.kind for step in steps if step.kind not in tried]
    if folds and untried and all(len(fold.fit.steps) < len(steps) for fold in folds):
        yield Notice(
            "untried_step",
            f"The fit on all rows chose {listed(untried, show=str)}, but no fold's fit did, so the "
            "held-out values do not test it.",
        )


def breaches(constraints: Sequence[Rule], rows: Iterable[Row]) -> list[Breach]:
    return [
        Breach(row.model, row.role, rule.text)
        for row in rows
        for rule in constraints
        if row.metric == rule.metric.name and (row.value is None or not rule.holds(row.value))
    ]
