"""The same predictions in the columns that various tools write, each with a fitted recipe."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

import evalkit

_RANDOM, ROWS = np.random.default_rng(0), 300
LOGITS = _RANDOM.normal(-0.5, 1.5, ROWS)
P, Q = expit(LOGITS), expit(LOGITS + _RANDOM.normal(size=ROWS))
Y, HARD = (_RANDOM.random(ROWS) < P) * 1, (P > 0.5) * 1
CLASSES = np.array(["low", "medium", "high"])
SHARES = _RANDOM.dirichlet([0.4] * 3, ROWS)
NUMBERS = np.array([_RANDOM.choice(3, p=row) for row in SHARES])
KINDS, LIKELIEST = CLASSES[NUMBERS], CLASSES[SHARES.argmax(axis=1)]


def in_words(marks):
    return np.where(marks, "yes", "no")


def by_class(prefix, names=CLASSES, shares=SHARES):
    return {f"{prefix}{name}": column for name, column in zip(names, shares.T, strict=True)}


_SURE, _WORDS = np.maximum(P, 1 - P), in_words(Y)
LAYOUTS = {
    "plain": (Y, {"y_pred": P}),
    "label": (Y, {"y_pred": HARD, "y_prob": P}),
    "prediction": (Y, {"prediction": HARD, "probability": P}),
    "word": (_WORDS, {"y_pred": in_words(HARD), "y_prob": P}),
    "logit": (Y, {"pred": HARD, "logit": LOGITS}),
    "confidence": (Y, {"prediction_label": HARD, "prediction_score": _SURE}),
    "sure word": (_WORDS, {"prediction_label": in_words(HARD), "prediction_score": _SURE}),
    "no": (_WORDS, {"prob_no": 1 - P}),
    "not": (Y, {"prob_not_fraud": 1 - P}),
    "pair": (Y, {"p0": 1 - P, "p1": P}),
    "backwards": (Y, {"p1": P, "p0": 1 - P}),
    "label and pair": (Y, {"y_pred": HARD, "proba_0": 1 - P, "proba_1": P}),
    "blend": (Y, {"lr_pred": HARD, "lr_prob": P, "rf_pred": (Q > 0.5) * 1, "rf_prob": Q}),
    "mixed": (Y, {"lr_0": 1 - P, "lr_1": P, "rf": Q}),
    "votes": (_WORDS, {"lr_pred": in_words(HARD), "rf_pred": in_words(Q > 0.5)}),
    "classes": (KINDS, by_class("")),
    "label and classes": (KINDS, {"y_pred": LIKELIEST, **by_class("proba_")}),
    "numbered": (KINDS, {"pred": LIKELIEST, **by_class("prob_", range(3))}),
    "numbers": (NUMBERS, {"pred": SHARES.argmax(axis=1), **by_class("prob_", range(3))}),
    "two by class": (KINDS, by_class("lr_") | by_class("rf_", shares=0.7 * SHARES + 0.1)),
    "amounts": (LOGITS + Y, {"oof_lgb": LOGITS, "oof_xgb": LOGITS + Q}),
}


@cache
def fitted_on(name):
    """The recipe, and the rows that it was fitted on, less their truth."""
    truth, columns = LAYOUTS[name]
    frame = pd.DataFrame(columns)
    return evalkit.tune(frame.assign(y_true=truth), folds=0).recipe, frame
