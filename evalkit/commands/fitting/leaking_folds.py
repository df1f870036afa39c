"""Keep fits with signed weights away from folds that would hand them the truth.

A model that never saw a fold leans away from that fold's mean truth. If the folds' means tell much
of the truth, as with one row a fold, a negative weight reads it back from that lean. New folds do
not help, as the lean is in the predictions, so these checks take the data as it was read.
"""

import numpy as np

from evalkit.commands.fitting.claims import inverted_models
from evalkit.commands.fitting.stages import StageMethods
from evalkit.errors import InputError
from evalkit.findings import Notice
from evalkit.predictions import Predictions
from evalkit.steps import calibration

_USUAL_MOST_FOLDS = 12
_LEAKING_SHARE = 0.1
"""Folds leak if their means explain more than this share of the truth's variance."""


def _why_folds_leak(data: Predictions) -> str | None:
    if data.folds is None or data.times is not None:
        return None
    sizes = np.bincount(codes := data.folds.codes)
    if len(sizes) <= _USUAL_MOST_FOLDS and sizes.max() > 1:
        return None
    truth = data.indicators() if data.has_class_scores() else data.true_values()
    centred = np.atleast_2d((truth - truth.mean(axis=0)).T)
    between = sum(np.bincount(codes, row) ** 2 @ (1 / np.maximum(sizes, 1)) for row in centred)
    if between <= _LEAKING_SHARE * (centred**2).sum():
        return None
    folds = "Leave-one-out folds" if sizes.max() == 1 else f"These {len(sizes):,} folds"
    return f"{folds} move each prediction against its own truth, which a negative weight can read"


def refuse_leaking_folds(data: Predictions, fit: str) -> None:
    """Refuse folds that leak the truth. `fit` names the signed fit for the message."""
    if reason := _why_folds_leak(data):
        raise InputError(
            f"{reason}, so {fit} would look far better than it is. Train the members in 5 or 10 "
            "folds, or take a weighted mean such as caruana."
        )


def check_calibration_folds(data: Predictions, stacks: bool) -> None:
    """A calibrator of a mean has a negative slope only if some member ranks worse than chance."""
    if stacks:
        refuse_leaking_folds(data, "a stack")
    elif _why_folds_leak(data) and inverted_models(data):
        refuse_leaking_folds(data, "a calibrator that reverses the scores")


def safe_methods(methods: StageMethods, data: Predictions) -> tuple[StageMethods, list[Notice]]:
    """The methods of `tune`. If the folds leak, the default blend is a weighted mean alone."""
    if not (reason := _why_folds_leak(data)):
        return methods, []
    several, calibrator = len(data.models) > 1, calibration.METHODS.get(methods.calibrate or "")
    if methods.blend == "linear":
        refuse_leaking_folds(data, "a linear blend")
    changes = []
    if several and not methods.blend:
        changes.append("the blend is a weighted mean, by caruana")
    if several and not methods.calibrate and inverted_models(data):
        changes.append("no calibrator is fitted")
        methods = methods._replace(calibrate="none")
    if methods.calibrate != "none":
        check_calibration_folds(data, several and calibrator is not None and calibrator.stacks)
    if not changes:
        return methods, []
    notice = Notice("leaking_folds", f"{reason}. So {', and '.join(changes)}.")
    return methods._replace(blend=methods.blend or "caruana"), [notice]
