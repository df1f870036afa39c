"""Turn a table's features into the numbers that an estimator takes. It is fitted inside each fold.

The numbers are those of scikit-learn's TargetEncoder, which takes such folds only from 1.9 on.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.utils import get_tags

from evalkit.predictions import Array, Predictions
from evalkit.steps.folds import Split, splits, with_inner_folds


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


MOST_INDICATORS = 30
"""A text feature with more categories than this is encoded by its target's mean."""


def preprocessor(
    estimator: Any,
    features: pd.DataFrame,
    data: Predictions,
    has_missing: bool,
    classes: int,
    scale: bool,
    seed: int,
) -> Any:
    """A transformer for these training rows, not yet fitted. Numbers come first, in order."""
    text = text_features(features)
    numbers = [name for name in features.columns if name not in text]
    if picks_columns(estimator):
        return FunctionTransformer(_as_text, kw_args={"names": text})
    many = [name for name in text if features[name].nunique() > MOST_INDICATORS]
    few = [name for name in text if name not in many]

    def steps(*first: Any, scaled: bool = scale) -> Any:
        chain = [*first, *([StandardScaler()] if scaled else [])]
        return make_pipeline(*chain) if chain else "passthrough"

    filling = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    for_numbers = [filling] if has_missing and not _handles_missing(estimator) else []
    if not text:
        # On small tables a ColumnTransformer takes longer than most fits.
        return steps(FunctionTransformer(_numbers), *for_numbers)
    indicators = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    means = _target_encoder(data, classes, seed) if many else "passthrough"
    return ColumnTransformer(
        [
            ("numbers", steps(*for_numbers), numbers),
            ("few", steps(FunctionTransformer(_names), indicators, scaled=False), few),
            ("many", steps(FunctionTransformer(_names), means), many),
        ]
    )


def nested_estimators(estimator: Any) -> list[Any]:
    """The estimator and all that it holds."""
    params = estimator.get_params(deep=True) if hasattr(estimator, "get_params") else {}
    return [estimator, *(value for value in params.values() if hasattr(value, "fit"))]


def picks_columns(estimator: Any) -> bool:
    """Whether a member brings its own preprocessing, and so needs the table as it is."""
    return any(isinstance(part, ColumnTransformer) for part in nested_estimators(estimator))


def _handles_missing(estimator: Any) -> bool:
    """Whether it handles missing values itself, or has an imputer of the user's choice."""
    steps = getattr(estimator, "steps", None)
    if steps and any(type(step).__module__.startswith("sklearn.impute") for _, step in steps):
        return True
    try:
        return all(get_tags(part).input_tags.allow_nan for part in nested_estimators(estimator))
    except AttributeError:
        return False


def _numbers(frame: pd.DataFrame) -> Any:
    return frame.to_numpy(copy=True)


def _names(frame: pd.DataFrame | pd.Series) -> Any:
    """The categories as text. A missing value is a category of its own."""
    return frame.to_numpy(object, na_value="")


def _as_text(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return frame.assign(**{name: _names(frame[name]) for name in names})


def _target_encoder(data: Predictions, classes: int, seed: int) -> Any:
    """A cross-fitted encoder: no row is encoded with its own target, or with its group's."""
    # The earliest rows need a code too, so these folds ignore time. All are training rows.
    data = replace(data, times=None)
    folds = splits(with_inner_folds(data, seed))
    if not folds:
        # There is only one group, or one row with any weight, so split the rows themselves.
        folds = splits(with_inner_folds(replace(data, groups=None, weights=None), seed))
    return TargetMeans(folds, classes)


def text_features(features: pd.DataFrame) -> list[str]:
    return [name for name, kind in features.dtypes.items() if kind == "category"]
