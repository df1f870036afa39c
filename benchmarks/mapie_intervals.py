"""MAPIE's side of benchmarks/conformal.py, which runs this in an environment of its own.

It reads rows with the columns `fit`, `new`, `y_true`, `y_pred` and perhaps `series`, and writes the
ends of the new rows' intervals, in their order.
"""

import sys

import numpy as np
import pandas as pd
from mapie.regression import SplitConformalRegressor
from sklearn.base import BaseEstimator, RegressorMixin


class AsGiven(RegressorMixin, BaseEstimator):
    """A fitted model whose first feature is the logarithm of its prediction."""

    fitted_ = True

    def fit(self, features, truth):
        return self

    def predict(self, features):
        return np.exp(np.asarray(features)[:, 0])


def ends(rows, score, coverage):
    """A model of the residuals gets the logarithm of the prediction, and the series."""
    series = [pd.get_dummies(rows.series)] if "series" in rows else []
    features = np.column_stack([np.log(rows.y_pred), *series])
    mapie = SplitConformalRegressor(AsGiven(), coverage, score)
    mapie.conformalize(features[~rows.new], rows.y_true[~rows.new])
    return mapie.predict_interval(features[rows.new])[1][..., 0]


if __name__ == "__main__":
    source, target, score, coverage = sys.argv[1:]
    # MAPIE splits the rows by NumPy's global generator.
    np.random.seed(0)  # noqa: NPY002
    fits = pd.read_csv(source).groupby("fit")
    np.save(target, np.concatenate([ends(rows, score, float(coverage)) for _, rows in fits]))
