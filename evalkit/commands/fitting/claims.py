"""What a fit must own up to, and when its gain over the baseline may not be called real."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalkit.commands.cautions import inverted_scores
from evalkit.errors import listed, quoted
from evalkit.findings import Comparison, Notice, Row
from evalkit.metrics import Metric, Scorer, parse_metric
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, MULTILABEL, Output, Predictions
from evalkit.sections import Breach
from evalkit.stats.gates import Rule
from evalkit.steps.base import Step, apply_steps
from evalkit.steps.crossfit import Fold, HeldOut

# A suspicion is first tried on about this many rows, so that sound input pays for no second pass.
_GLIMPSE = 10_000
# With more classes than this, fewer rows hold as many scores.
_WIDE = 100
# A step is idle if it moves no probability, and the log loss, by more than these.
_IDLE_MOVE, _IDLE_LOSS = 1e-3, 1e-4


def _confirmed(check: Callable[[Predictions], list[Notice]], data: Predictions) -> list[Notice]:
    rows = _GLIMPSE if len(data.labels) <= _WIDE else _GLIMPSE // 5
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

    return _confirmed(check, data)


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

    return _confirmed(check, data)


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
    return _in_words(fitted, decisions[0])


def _in_words(data: Predictions, decision: np.ndarray | int) -> str:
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
            return _in_words(data, decision)
    return None


def withheld(gain: Comparison, reason: str) -> Comparison:
    """The difference stays, but nothing that would vouch for it. A p of 1 vouches for nothing."""
    p = gain.p if gain.p == 1 else None
    unsure = replace(gain, low=None, high=None, detectable=None, p=p, p_adjusted=p)
    return replace(unsure, verdict="inconclusive", undefined=reason)


def breaches(constraints: Sequence[Rule], rows: Iterable[Row]) -> list[Breach]:
    return [
        Breach(row.model, row.role, rule.text)
        for row in rows
        for rule in constraints
        if row.metric == rule.metric.name and (row.value is None or not rule.holds(row.value))
    ]
