"""Seeded rows of every task, with two models, for the simulation."""

import numpy as np
from scipy.special import expit, ndtr, ndtri, softmax

from evalkit.predictions import (
    BINARY,
    MULTICLASS,
    MULTILABEL,
    ORDINAL,
    RANKING,
    REGRESSION,
    Output,
    Predictions,
    Quantiles,
)
from evalkit.reading.convert.rankings import Judgements

GROUP_SIZE = 5
ITEMS = 8
INTERCEPTS = {0: 0, 0.1: -3.42, 0.05: -4.45}
"""For each share of positive rows that `rare` may ask for, the intercept that gives it."""


def with_quantiles(centres):
    """Normal quantiles, a little wider for larger values, so that the width varies too."""
    levels = (0.1, 0.25, 0.5, 0.75, 0.9)
    values = centres[:, None] * (1 + ndtri(levels) / 20)
    return Output(centres, quantiles=Quantiles(levels, values))


def draw(generator, task, rows, grouped=False, rare=0, group_size=1):
    """`ideal` knows the true chances, and `noisy` adds noise to what it knows."""
    size = GROUP_SIZE if grouped else group_size

    def normal(*shape):
        """A group shares 30% of the variance."""
        own = generator.normal(size=(rows, *shape))
        if size == 1:
            return own
        shared = generator.normal(size=(rows // size, *shape)).repeat(size, axis=0)
        return np.sqrt(0.3) * shared + np.sqrt(0.7) * own

    def models(signal, output):
        noisy = signal + 0.5 * normal(*signal.shape[1:])
        return {"ideal": output(signal), "noisy": output(noisy)}

    def chances(link):
        return lambda logits: Output(link(logits), probabilities=True)

    labels = ("0", "1", "2")
    if task in (BINARY, MULTILABEL):
        shape, labels = ((), labels[:2]) if task == BINARY else ((3,), labels)
        logits = INTERCEPTS[rare] + 2 * normal(*shape)
        truth = (ndtr(normal(*shape)) < expit(logits)).astype(np.int8)
        outputs = models(logits, chances(expit))
    elif task in (MULTICLASS, ORDINAL):
        logits = 1.5 * normal(3) + [0.7, 0, -0.7]
        steps = softmax(logits, axis=1).cumsum(axis=1)[:, :-1]
        truth = (ndtr(normal())[:, None] > steps).sum(axis=1)
        outputs = models(logits, chances(lambda each: softmax(each, axis=1)))
    elif task == REGRESSION:
        signal, labels = 20 + 2 * normal(), ()
        truth, outputs = signal + normal(), models(signal, with_quantiles)
    else:
        assert task == RANKING, task
        signal, labels = normal(ITEMS), ()
        gains = np.clip(np.floor(signal + normal(ITEMS)), 0, 3).ravel()
        query, item = np.divmod(np.arange(rows * ITEMS), ITEMS)
        judged = Judgements(rows, ITEMS, query, item, gains)
        truth = judged.ideal()
        outputs = models(signal, lambda each: judged.output(query, np.argsort(-each).ravel()))
    groups = np.arange(rows) // size if size > 1 else None
    return Predictions(task, truth, outputs, labels, groups=groups)
