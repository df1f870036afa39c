"""The data sets of `make quality`, and the predictions of weak and of strong models for each."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import datasets, ensemble, linear_model, neighbors, neural_network, tree
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler

from benchmarks.timing import SCRATCH

FOLDER = SCRATCH / "quality"
TEST_ROWS = 20_000
FOLDS = 5


def tumours():
    return datasets.load_breast_cancer(return_X_y=True)


def digits():
    """The left half of each image, which leaves errors to count."""
    data = datasets.load_digits()
    return data.images[:, :, :4].reshape(-1, 32), data.target


def eights():
    features, digit = digits()
    return features, 1 * (digit == 8)


def diabetes():
    return datasets.load_diabetes(return_X_y=True)


def diabetes_grades():
    features, progress = diabetes()
    return features, pd.qcut(progress, 5, labels=False)


def customers(generator, rows):
    """Skewed, correlated and categorical columns, and a signal with steps and interactions."""
    normal = generator.normal(size=(rows, 8)) + 0.6 * generator.normal(size=(rows, 1))
    region = generator.choice(5, rows, p=[0.4, 0.25, 0.2, 0.1, 0.05])
    a, b, c, d = normal[:, :4].T
    signal = normal @ generator.normal(0, 0.4, 8) + generator.normal(0, 0.7, 5)[region]
    signal += 0.5 * a * b + 1.2 * (c > 0.5) * (region < 2) + np.sin(2 * d)
    features = np.column_stack([np.exp(normal[:, :3] / 2), normal[:, 3:], np.eye(5)[region]])
    return features, (signal - signal.mean()) / signal.std()


def churn(generator, rows):
    features, signal = customers(generator, rows)
    return features, generator.binomial(1, expit(2 * signal - 3))


def ratings(generator, rows):
    features, signal = customers(generator, rows)
    return features, np.digitize(signal + generator.normal(0, 0.6, rows), [-1.5, -0.7, 0.2, 1.3])


def prices(generator, rows):
    features, signal = customers(generator, rows)
    return features, np.exp(5 + 0.4 * signal + generator.normal(0, 0.2, rows))


def visits(generator, rows):
    features, signal = customers(generator, rows)
    return features, generator.poisson(
        8 * np.logaddexp(0, signal) * generator.gamma(8, 1 / 8, rows)
    )


def linear(generator, rows):
    """One member has the right form, so a blend has little to add."""
    features = generator.normal(size=(rows, 15))
    return features, features @ (generator.normal(size=15) / np.sqrt(np.arange(1, 16)))


def risk(generator, rows):
    features, signal = linear(generator, rows)
    return features, generator.binomial(1, expit(signal))


def outliers(generator, rows):
    features, signal = linear(generator, rows)
    return features, np.maximum(20 + 2 * signal + 2 * generator.standard_t(3, rows), 0)


def clusters(generator, rows, shares):
    return datasets.make_classification(
        rows,
        n_features=16,
        n_informative=7,
        n_redundant=4,
        n_classes=len(shares),
        weights=shares,
        flip_y=0.04,
        random_state=generator.integers(2**31),
    )


def rings(generator, rows):
    features, side = datasets.make_hastie_10_2(rows, random_state=generator.integers(2**31))
    return features + generator.normal(0, 0.3, features.shape), 1 * (side > 0)


def waveform(generator, rows):
    """Breiman's three classes, each a noisy mix of two of three triangular waves."""
    waves = np.maximum(6 - np.abs(np.arange(21) - np.array([[6], [14], [10]])), 0)
    kind, share = generator.integers(3, size=rows), generator.random((rows, 1))
    mixed = share * waves[kind] + (1 - share) * waves[(kind + 1) % 3]
    return mixed + generator.normal(size=mixed.shape), kind


def friedman(generator, rows):
    features, value = datasets.make_friedman1(
        rows, noise=1.5, random_state=generator.integers(2**31)
    )
    return features, np.maximum(value, 0)


def friedman_grades(generator, rows):
    features, value = friedman(generator, rows)
    return features, np.digitize(value, [9, 14, 20])


def power(generator, rows):
    """Hourly prices in order of time, with spikes. After the training rows, the level climbs."""
    features, signal = customers(generator, rows)
    hours = np.arange(rows)
    climb = np.clip((hours - (rows - TEST_ROWS)) / TEST_ROWS, 0, 1)
    level = 30 + 4 * np.sin(hours / 150) + 12 * climb
    spikes = (generator.random(rows) < 0.02) * generator.exponential(8, rows)
    price = np.maximum(level + 3 * signal + generator.standard_t(5, rows) + spikes, 0)
    return np.column_stack([features, level + generator.normal(0, 1, rows)]), price


# Each has its task, its source, and its training rows if it is generated.
DATASETS = {
    "tumours": ("binary", tumours, None),
    "eights": ("binary", eights, None),
    "churn": ("binary", churn, 3000),
    "risk": ("binary", risk, 800),
    "two_clusters": ("binary", partial(clusters, shares=[0.75, 0.25]), 1500),
    "rings": ("binary", rings, 1000),
    "digits": ("multiclass", digits, None),
    "four_clusters": ("multiclass", partial(clusters, shares=[0.5, 0.3, 0.15, 0.05]), 1500),
    "waveform": ("multiclass", waveform, 800),
    "diabetes_grades": ("ordinal", diabetes_grades, None),
    "ratings": ("ordinal", ratings, 1200),
    "friedman_grades": ("ordinal", friedman_grades, 800),
    "diabetes": ("regression", diabetes, None),
    "prices": ("regression", prices, 2000),
    "visits": ("regression", visits, 1500),
    "outliers": ("regression", outliers, 800),
    "friedman": ("regression", friedman, 1000),
    "power": ("regression", power, 2000),
}
DRIFTING = ("power",)
POOLS = {
    "weak": [name for name in DATASETS if name not in DRIFTING],
    "strong": [
        *("churn", "two_clusters", "rings", "four_clusters", "waveform"),
        *("ratings", "prices", "outliers", "friedman", "power"),
    ],
}
"""The data sets of each pool of members."""
FOREST = {"n_estimators": 30, "min_samples_leaf": 2, "random_state": 0}
BOOSTING = {"max_iter": 40, "learning_rate": 0.15, "max_leaf_nodes": 8, "max_bins": 63}
NETWORK = {"hidden_layer_sizes": 32, "learning_rate_init": 0.01, "max_iter": 40, "random_state": 0}


def classifiers():
    logistic = partial(linear_model.LogisticRegression, max_iter=200)
    return {
        "linear": logistic(),
        "bayes": GaussianNB(var_smoothing=0.01),
        "kernel": make_pipeline(Nystroem(random_state=0), logistic(C=10)),
        "knn": neighbors.KNeighborsClassifier(15, algorithm="brute"),
        "tree": tree.DecisionTreeClassifier(min_samples_leaf=15, random_state=0),
        "forest": ensemble.RandomForestClassifier(**FOREST),
        "boosting": ensemble.HistGradientBoostingClassifier(**BOOSTING),
        "network": neural_network.MLPClassifier(**NETWORK),
    }


def regressors():
    network = neural_network.MLPRegressor(**NETWORK)
    return {
        "linear": linear_model.Ridge(),
        "splines": make_pipeline(SplineTransformer(), linear_model.Ridge()),
        "kernel": make_pipeline(Nystroem(random_state=0), linear_model.Ridge(0.1)),
        "knn": neighbors.KNeighborsRegressor(15, algorithm="brute"),
        "tree": tree.DecisionTreeRegressor(min_samples_leaf=15, random_state=0),
        "forest": ensemble.RandomForestRegressor(max_features=0.4, **FOREST),
        "boosting": ensemble.HistGradientBoostingRegressor(**BOOSTING),
        "network": TransformedTargetRegressor(network, transformer=StandardScaler()),
    }


def strong_members(regression):
    """Each of five unlike models, with the settings that a search may choose from."""
    forest = {"n_estimators": 60, "max_features": 0.6, "random_state": 0}
    boosting = {"learning_rate": 0.06, "max_iter": 150, "max_bins": 63, "max_features": 0.5}
    network = NETWORK | {"hidden_layer_sizes": 48, "max_iter": 80}
    if regression:
        last, step = linear_model.RidgeCV(np.logspace(-3, 2, 6)), "regressor__"
        trees = ensemble.ExtraTreesRegressor(**forest)
        boosted = ensemble.HistGradientBoostingRegressor(**boosting, random_state=0)
        net = neural_network.MLPRegressor(**network)
        net = TransformedTargetRegressor(net, transformer=StandardScaler())
    else:
        last, step = linear_model.LogisticRegression(max_iter=100), ""
        trees = ensemble.ExtraTreesClassifier(**forest)
        boosted = ensemble.HistGradientBoostingClassifier(**boosting, random_state=0)
        net = neural_network.MLPClassifier(**network)
    kernel = make_pipeline(Nystroem(n_components=300, random_state=0), last)
    penalties = {} if regression else {"logisticregression__C": [3, 30]}
    return {
        "splines": (
            make_pipeline(SplineTransformer(), last),
            {"splinetransformer__n_knots": [3, 6]},
        ),
        "kernel": (kernel, {"nystroem__gamma": [0.015, 0.06], **penalties}),
        "trees": (trees, {"min_samples_leaf": [2, 6]}),
        "boosting": (boosted, {"max_leaf_nodes": [4, 12]}),
        "network": (net, {f"{step}alpha": [0.1, 1]}),
    }


def tuned(regression, features, truth):
    """The strong members, each with the settings that do best on the training rows."""
    scoring = "neg_mean_squared_error" if regression else "neg_log_loss"
    scaled, members = StandardScaler().fit_transform(features), {}
    for name, (member, grid) in strong_members(regression).items():
        search = GridSearchCV(member, grid, scoring=scoring, cv=3, refit=False).fit(scaled, truth)
        members[name] = clone(member).set_params(**search.best_params_)
    return members


def split(name):
    task, source, rows = DATASETS[name]
    if rows:
        features, truth = source(np.random.default_rng(list(name.encode())), rows + TEST_ROWS)
    else:
        features, truth = source()
    strata = None if task == "regression" else truth
    return train_test_split(
        features,
        truth,
        train_size=rows or 0.6,
        stratify=strata,
        shuffle=name not in DRIFTING,
        random_state=0,
    )


def train(name, pool):
    """Out-of-fold predictions, and test predictions that are the mean over the folds' models."""
    features, test_features, truth, test_truth = split(name)
    regression = DATASETS[name][0] == "regression"
    folding = (KFold if regression else StratifiedKFold)(FOLDS, shuffle=True, random_state=0)
    splits = list(folding.split(features, truth))
    order = np.argsort(np.concatenate([held_out for _, held_out in splits]))

    def predict(model, rows):
        if regression:
            return np.maximum(model.predict(rows), 0)
        said = model.predict_proba(rows)
        return said[:, 1] if said.shape[1] == 2 else said

    if pool == "strong":
        members = tuned(regression, features, truth)
    else:
        members = regressors() if regression else classifiers()
    oof, test = [], []
    for member in members.values():
        parts, tests = [], []
        for fitted, held_out in splits:
            model = make_pipeline(StandardScaler(), member).fit(features[fitted], truth[fitted])
            parts.append(predict(model, features[held_out]))
            tests.append(predict(model, test_features))
        oof.append(np.concatenate(parts)[order])
        test.append(np.mean(tests, axis=0))
    folds = np.repeat(range(FOLDS), [len(held_out) for _, held_out in splits])[order]
    return {
        "members": list(members),
        "folds": folds,
        "truth": truth,
        "oof": oof,
        "test_truth": test_truth,
        "test": test,
    }


def predictions(name, pool):
    """The file of a data set's predictions, which is made once."""
    path = FOLDER / f"{name}_{pool}.npz"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            np.savez(path, **train(name, pool))
    return path
