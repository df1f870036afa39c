"""Move probabilities to another base rate."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from evalkit.errors import InputError, listed
from evalkit.flags import Flag
from evalkit.predictions import BINARY, MULTILABEL, Output, Predictions, sigmoid, softmax
from evalkit.steps import terms
from evalkit.steps.base import Step
from evalkit.steps.calibration.common import logit, logit_terms
from evalkit.steps.calibration.softmax import class_logit_terms, class_logits


@dataclass(frozen=True)
class Prior(Step):
    """What is added to each class's log probability, or to each label's logit."""

    kind = "prior"
    shifts: Mapping[str, float]

    def apply(self, data: Predictions) -> Output:
        if data.task == BINARY:
            scores = sigmoid(logit(data.output.scores) + self.shifts[data.labels[1]])
            return Output(scores, probabilities=True)
        shifts = np.array([self.shifts[label] for label in data.labels])
        if data.task == MULTILABEL:
            return Output(sigmoid(logit(data.output.scores) + shifts), probabilities=True)
        return Output(softmax(class_logits(data).T + shifts), probabilities=True)

    def expression(self, data: Predictions) -> Output:
        binary = data.task == BINARY
        shifts = np.array([self.shifts[label] for label in data.labels[binary:]])
        if binary or data.task == MULTILABEL:
            scores = terms.sigmoid(logit_terms(data.output.scores) + shifts)
        else:
            scores = terms.softmax(class_logit_terms(data) + shifts)
        return Output(scores, probabilities=True)


def fit_prior(data: Predictions, rates: Mapping[str, float]) -> Prior:
    """`rates` holds the new rate of the positive class, or of every class or label."""
    labels = data.labels[1:] if data.task == BINARY else data.labels
    if set(rates) != set(labels):
        raise InputError(
            f"{Flag('--prior')} needs a rate for each of {listed(labels)}, as CLASS=RATE."
        )
    wanted = np.array([rates[label] for label in labels])
    if not ((wanted > 0) & (wanted < 1)).all():
        raise InputError(f"{Flag('--prior')} takes rates between 0 and 1.")
    independent = data.task in (BINARY, MULTILABEL)
    if not independent and abs(wanted.sum() - 1) > 0.01:
        raise InputError(f"The rates given to {Flag('--prior')} sum to {wanted.sum():g}, not 1.")
    seen = np.atleast_1d(np.average(data.indicators(), axis=0, weights=data.weights))
    if not ((seen > 0) & (seen < 1)).all():
        raise InputError(f"{Flag('--prior')} needs rows both with and without each class.")
    shifts = logit(wanted) - logit(seen) if independent else np.log(wanted / seen)
    return Prior(dict(zip(labels, shifts.tolist(), strict=True)))
