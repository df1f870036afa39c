"""Encode each category by its target's mean, on folds that evalkit chooses.

The numbers are those of scikit-learn's TargetEncoder, which takes such folds only from 1.9 on.
"""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from evalkit.predictions import Array
from evalkit.steps.folds import Split


class TargetMeans(BaseEstimator):  # type: ignore[misc]
    """A column for each feature, or for each feature and class if there are more than two."""

    def __init__(self, folds: list[Split], classes: int) -> None:
        self.folds = folds
        self.classes = classes

    def fit(self, names: Array, target: Array) -> "TargetMeans":
        self.fit_transform(names, target)
        return self

    def fit_transform(self, names: Array, target: Array) -> Array:
        """Each training row is encoded by the other folds, and so never by its own target."""
        targets = np.eye(self.classes)[:, target] if self.classes > 2 else target[None] * 1.0
        self.categories_, self.means_, columns = [], [], []
        for feature in names.T:
            codes, categories = pd.factorize(feature)
            encoded = np.empty((len(codes), len(targets)))
            for fold in self.folds:
                rows = fold.training_rows()
                means = _means(codes[rows], targets[:, rows], len(categories))
                encoded[fold.held_out] = means[codes[fold.held_out]]
            columns.append(encoded)
            self.categories_.append(pd.Index(categories))
            self.means_.append(_means(codes, targets, len(categories)))
        return np.hstack(columns)

    def transform(self, names: Array) -> Array:
        fitted = zip(names.T, self.categories_, self.means_, strict=True)
        return np.hstack([means[known.get_indexer(each)] for each, known, means in fitted])


def _means(codes: Array, targets: Array, categories: int) -> Array:
    """A row for each category, and a last one for the unseen, whose code is -1."""
    return np.column_stack([_shrunk(codes, target, categories + 1) for target in targets])


def _shrunk(codes: Array, target: Array, size: int) -> Array:
    """Empirical Bayes: the noisier a category's mean, the nearer it moves to the overall mean."""
    counts = np.bincount(codes, minlength=size)
    with np.errstate(invalid="ignore"):
        means = np.bincount(codes, target, size) / counts
        variances = np.bincount(codes, (target - means[codes]) ** 2, size) / counts
        trust = counts * target.var() / (counts * target.var() + variances)
    return np.where(np.isnan(trust), target.mean(), trust * means + (1 - trust) * target.mean())
