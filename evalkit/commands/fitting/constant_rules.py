"""Withhold the gain of a decision rule that does no better than one which ignores the scores."""

from collections.abc import Iterator, Sequence

import numpy as np

from evalkit.commands.fitting.claims import CONFIDENCE_LEVEL, inverted_models
from evalkit.commands.fitting.methods import FittedMethod
from evalkit.errors import listed, quoted
from evalkit.findings import Comparison, Notice
from evalkit.metrics import Metric
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, MULTILABEL, Output, Predictions
from evalkit.stats.gates import Rule
from evalkit.steps.crossfit import HeldOut


def against_constant_rules(
    selected: FittedMethod,
    gains: Sequence[Comparison],
    metric: Metric,
    constraints: Sequence[Rule],
    seed: int,
) -> tuple[str | None, list[Notice]]:
    """The reason to claim none of these gains, if there is one, and what to tell the user."""
    decided = selected.data.only(selected.in_sample).drop_zero_weights()
    if in_words := _constant_rule(decided):
        message = f"The rule {in_words}: it makes no use of the scores."
        return f"the rule {in_words}", [Notice("constant_rule", message)]
    notices = list(_constant_labels(decided))
    if not any(gain.verdict == "better" for gain in gains):
        return None, notices
    if inverted_models(decided):
        return "the scores rank worse than chance", notices
    if in_words := _unbeaten_constant(selected.held_out, metric, constraints, seed):
        reason = f"a rule that {in_words} does as well, within noise"
        return reason, [*notices, Notice("no_better_than_constant", f"On held-out rows, {reason}.")]
    return None, notices


def _constant_rule(fitted: Predictions) -> str | None:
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


def _constant_labels(fitted: Predictions) -> Iterator[Notice]:
    """Tell of the labels of a multilabel rule that go to every row, or to none."""
    if fitted.task != MULTILABEL:
        return
    decisions = fitted.decisions(fitted.output)
    for found, rows in ((decisions.all(axis=0), "every row"), (~decisions.any(axis=0), "no row")):
        if labels := [label for label, same in zip(fitted.labels, found, strict=True) if same]:
            yield Notice("constant_rule", f"The rule gives {listed(labels)} to {rows}.")


def _unbeaten_constant(
    ours: HeldOut, metric: Metric, constraints: Sequence[Rule], seed: int
) -> str | None:
    """Describe a constant decision that meets the constraints and is not clearly beaten, if any."""
    data = ours.whole.data
    yes_or_no = data.task in (BINARY, MULTILABEL)
    for decision in (0, 1) if yes_or_no else (int(np.bincount(data.truth, data.weights).argmax()),):
        same = np.full(data.truth.shape, decision, np.int8 if yes_or_no else np.intp)
        constant = HeldOut(data, Output(decisions=same))
        if not all(rule.holds(constant.whole.value(rule.metric)) for rule in constraints):
            continue
        lead = ours.minus(constant, metric, Uncertainty(seed=seed))
        if lead and min(metric.sign * end for end in lead.interval(CONFIDENCE_LEVEL)) <= 0:
            return _constant_decision_in_words(data, decision)
    return None
