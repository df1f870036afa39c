"""What a fit may claim: its gain over a rival, and the reasons to doubt or withhold that gain."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalkit.commands.cautions import inverted_scores
from evalkit.commands.fitting.methods import FittedMethod
from evalkit.errors import counted, listed, quoted
from evalkit.findings import BEST_SINGLE, Comparison, Notice, Row
from evalkit.metrics import Metric, Scorer, parse_metric
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, MULTILABEL, Output, Predictions
from evalkit.sections import Breach
from evalkit.stats.gates import Rule
from evalkit.stats.paired import Difference
from evalkit.stats.verdicts import matchup_of, verdicts
from evalkit.steps.base import Step, apply_steps
from evalkit.steps.crossfit import Fold, HeldOut

CONFIDENCE_LEVEL = 0.95
# Beyond this, the disagreement of cuts and choices stops shrinking as fast as folds are added.
_MOST_FOLDS = 10
_FEWEST_OF_A_CLASS = 5

# A check runs on this many rows first, and on all rows only if it finds something there.
_SAMPLE_ROWS = 10_000
# With more classes than this, the sample is smaller, because each row holds so many scores.
_MANY_CLASSES = 100
# A step is idle if it moves no probability, and the log loss, by more than these.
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
            # The rows that mislead the fit also judge it, so the two errors may add up in full.
            found = replace(found, error=found.error + fit_error, exact_p=None)
        choices = len(rival.data.models) if rival.name == BEST_SINGLE else 1
        gain = _with_verdict(blank, metric, found, choices)
        if gain.low is not None and gain.low == gain.high:
            how = "all change alike" if gain.difference else "score the same either way"
            return as_inconclusive(gain, f"the held-out rows {how}, which gives no interval")
        if scarce := _scarce_class(ours.whole.data):
            return as_inconclusive(gain, scarce)
        flattered = gain.verdict == "better" and loss.name != metric.name
        if flattered and ours.whole.value(loss) > theirs.whole.value(loss):
            return as_inconclusive(gain, f"{loss.name} is worse")
        return gain

    return list(map(gain_over, rivals))


def _fit_error(method: FittedMethod, metric: Metric, uncertainty: Uncertainty) -> float:
    """The jackknife's standard error for the fit itself.

    A fit without one of K folds strays from the fit on all rows by only 1 / (K - 1) of the variance
    with which that strays from the ideal. Fits on earlier times alone stray by more than all of it.
    """
    folds = 2 if method.data.times is not None else min(len(method.folds), _MOST_FOLDS)
    return math.sqrt(max(folds - 1, 1)) * method.refitting_error(metric, uncertainty)


def _with_verdict(blank: Comparison, metric: Metric, found: Difference, choices: int) -> Comparison:
    """The interval and verdict against a rival that was the best of so many choices.

    The best of several is often the luckiest, even if every fold agrees on it. That can only hide
    a gain, so Bonferroni's correction moves the hopeful end alone.
    """
    trials = [matchup_of(blank, metric, found, "")]
    (plain,), (wide,) = (
        verdicts(trials, 1 - (1 - CONFIDENCE_LEVEL) / each, {}) for each in (1, choices)
    )
    low, high = (plain.low, wide.high) if metric.sign > 0 else (wide.low, plain.high)
    if plain.verdict == "worse" and plain.p is not None:
        plain = replace(plain, verdict=wide.verdict, p_adjusted=min(plain.p * choices, 1.0))
    return replace(plain, low=low, high=high)


def as_inconclusive(gain: Comparison, reason: str) -> Comparison:
    """Keep the difference, but drop its interval, its verdict and any p-value below 1."""
    p = gain.p if gain.p == 1 else None
    unsure = replace(gain, low=None, high=None, detectable=None, p=p, p_adjusted=p)
    return replace(unsure, verdict="inconclusive", undefined=reason)


def _scarce_class(data: Predictions) -> str | None:
    """A binary fit learns from both classes, even where the metric is a mean over all rows."""
    if data.task != BINARY:
        return None
    rows = int(np.bincount(data.truth, minlength=2).min())
    return (
        f"a class has only {counted(rows, 'held-out row')}" if rows < _FEWEST_OF_A_CLASS else None
    )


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
        return list(inverted_scores(found, [auc]))

    return _check_sample_then_all(check, data)


def idle_steps(steps: Sequence[Step], data: Predictions) -> list[Notice]:
    """A notice for each step from probabilities to probabilities that leaves them as they were."""
    logloss = parse_metric("logloss")
    # Calibrators keep about one row's worth of probability away from 0 and 1.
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
    """Tell of a stage that the fit on all rows took, and that every fold's fit left out."""
    tried = {step.kind for fold in folds for step in fold.fit.steps}
    untried = [step.kind for step in steps if step.kind not in tried]
    if folds and untried and all(len(fold.fit.steps) < len(steps) for fold in folds):
        yield Notice(
            "untried_step",
            f"The fit on all rows chose {listed(untried, show=str)}, but no fold's fit did, so the "
            "held-out values do not test it.",
        )


def constant_rule(fitted: Predictions) -> str | None:
    """What the decisions do, in words, if they are the same for every row."""
    decisions = fitted.decisions(fitted.output)
    if (decisions != decisions[0]).any():
        return None
    return _constant_decision_in_words(fitted, decisions[0])


def _constant_decision_in_words(data: Predictions, decision: np.ndarray | int) -> str:
    if data.task == BINARY:
        return "flags every row" if decision else "flags no row"
    if data.task == MULTILABEL:
        return "gives every row the same labels"
    return f"gives every row the class {quoted(data.labels[int(decision)])}"


def constant_labels(fitted: Predictions) -> Iterator[Notice]:
    """Tell of the labels of a multilabel rule that go to every row, or to none."""
    if fitted.task != MULTILABEL:
        return
    decisions = fitted.decisions(fitted.output)
    for found, rows in ((decisions.all(axis=0), "every row"), (~decisions.any(axis=0), "no row")):
        if labels := [label for label, same in zip(fitted.labels, found, strict=True) if same]:
            yield Notice("constant_rule", f"The rule gives {listed(labels)} to {rows}.")


def unbeaten_constant(
    ours: HeldOut, metric: Metric, constraints: Sequence[Rule], level: float, seed: int
) -> str | None:
    """A rule that ignores the scores, meets the constraints and is not shown to do worse."""
    data = ours.whole.data
    yes_or_no = data.task in (BINARY, MULTILABEL)
    for decision in (0, 1) if yes_or_no else (int(np.bincount(data.truth, data.weights).argmax()),):
        same = np.full(data.truth.shape, decision, np.int8 if yes_or_no else np.intp)
        blind = HeldOut(data, Output(decisions=same))
        if not all(rule.holds(blind.whole.value(rule.metric)) for rule in constraints):
            continue
        lead = ours.minus(blind, metric, Uncertainty(seed=seed))
        if lead and min(metric.sign * end for end in lead.interval(level)) <= 0:
            return _constant_decision_in_words(data, decision)
    return None


def breaches(constraints: Sequence[Rule], rows: Iterable[Row]) -> list[Breach]:
    return [
        Breach(row.model, row.role, rule.text)
        for row in rows
        for rule in constraints
        if row.metric == rule.metric.name and (row.value is None or not rule.holds(row.value))
    ]
