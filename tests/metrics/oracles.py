"""An independent value for each metric, by its signature. None is undefined.

scikit-learn and SciPy serve where they are right, and the written definition elsewhere.
"""

import math
from collections import defaultdict
from fractions import Fraction
from functools import partial
from itertools import permutations

import numpy as np
from scipy import optimize, special, stats
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression

from evalkit.predictions import BINARY, MULTILABEL, REGRESSION
from tests.metrics.samples import OFFSETS


def varies(values):
    return len(set(values)) > 1


def average(values):
    return sum(values) / len(values) if values else None


def of_values(function, case, **options):
    return function(case.true_values, case.values, sample_weight=case.weights, **options)


def rmsle(case):
    defined = min(*case.true_values, *case.values) > -1
    return of_values(sk.root_mean_squared_log_error, case) if defined else None


def mape(case):
    return of_values(sk.mean_absolute_percentage_error, case) if case.true_values.all() else None


def smape(case):
    pairs = zip(case.true_values, case.values, strict=True)
    return case.mean([2 * abs(y - p) / (abs(y) + abs(p)) if y or p else 0 for y, p in pairs])


def repeated(case, values):
    """Rows repeated in proportion to their weights, which are whole numbers of tenths."""
    return np.repeat(values, np.rint(10 * case.weights).astype(int))


def correlation(function, case):
    if not (varies(case.true_values) and varies(case.values)):
        return None
    return function(repeated(case, case.true_values), repeated(case, case.values)).statistic


def pinball(case, q):
    predicted = case.values + (OFFSETS[q] if case.layout.offers("quantiles") else 0)
    return sk.mean_pinball_loss(case.true_values, predicted, sample_weight=case.weights, alpha=q)


def of_interval(function, case, c=0.5):
    ends = (case.values + OFFSETS[level] for level in (0.5 - c / 2, 0.5 + c / 2))
    return case.mean([*map(function, case.true_values, *ends)])


def wis(case):
    return 2 * np.mean([pinball(case, q) for q in OFFSETS])


def deviance(case, power):
    try:
        return of_values(sk.mean_tweedie_deviance, case, power=power)
    except ValueError:
        return None


def gini_of_amounts(case):
    """Over all pairs of rows, the gap in the truth with the sign of the gap in the order."""
    y, pairs = case.true_values, np.outer(case.weights, case.weights)
    found, best = (
        (pairs * (y[:, None] - y) * np.sign(v[:, None] - v)).sum() for v in (case.values, y)
    )
    return found / best if best else None


REGRESSION_ORACLES = {
    "poisson": partial(deviance, power=1),
    "gamma": partial(deviance, power=2),
    "tweedie@p": deviance,
    "rmse": partial(of_values, sk.root_mean_squared_error),
    "mse": partial(of_values, sk.mean_squared_error),
    "rmsle": rmsle,
    "mae": partial(of_values, sk.mean_absolute_error),
    "medae": lambda case: np.median(repeated(case, abs(case.true_values - case.values))),
    "mape": mape,
    "smape": smape,
    "wape": lambda case: ratio(
        of_values(sk.mean_absolute_error, case), case.mean(abs(case.true_values))
    ),
    "bias": lambda case: case.mean(case.values) - case.mean(case.true_values),
    "r2": lambda case: of_values(sk.r2_score, case) if varies(case.true_values) else None,
    "pearson": partial(correlation, stats.pearsonr),
    "spearman": partial(correlation, stats.spearmanr),
    "pinball@q": pinball,
    "coverage@c": partial(of_interval, lambda y, low, high: low <= y <= high),
    "width@c": partial(of_interval, lambda y, low, high: high - low),
    "interval_score@c": lambda case, c=0.5: 4 * (pinball(case, 0.25) + pinball(case, 0.75)),
    "wis": wis,
    "wql": lambda case: ratio(wis(case), case.mean(abs(case.true_values))),
}


def of_decisions(function, case, **options):
    value = function(case.truth, case.decided, sample_weight=case.weights, **options)
    return None if math.isnan(value) else value


def of_positives(function, case, **options):
    return of_decisions(function, case, zero_division=np.nan, **options)


def cell(true, decided, case):
    return case.weights[(case.truth == true) & (case.decided == decided)].sum()


def balanced_accuracy(case):
    return of_decisions(sk.recall_score, case, labels=np.unique(case.truth), average="macro")


def youden(case):
    return 2 * balanced_accuracy(case) - 1 if varies(case.truth) else None


def mcc(case):
    defined = varies(case.truth) and varies(case.decided)
    return of_decisions(sk.matthews_corrcoef, case) if defined else 0


def kappa(case):
    defined = varies([*case.truth, *case.decided])
    return of_decisions(sk.cohen_kappa_score, case) if defined else None


def qwk(case):
    """scikit-learn measures distance in list positions, so it is told of every whole grade."""
    scale = np.array(case.layout.scale)
    true, decided, every = scale[case.truth], scale[case.decided], range(scale[0], scale[-1] + 1)
    if not varies([*true, *decided]):
        return None
    return sk.cohen_kappa_score(
        true, decided, labels=every, weights="quadratic", sample_weight=case.weights
    )


def averaged(function, how, case):
    if how == "micro":
        return of_positives(function, case, average=how)
    if how == "weighted" and case.task == MULTILABEL and not case.truth.any():
        return None
    # Labels read from lists count only where they occur.
    labels = np.flatnonzero((case.truth + case.decided).any(axis=0)) if case.layout.sparse else None
    if labels is not None and not len(labels):
        return None
    return of_decisions(function, case, average=how, labels=labels, zero_division=0)


DECISION_ORACLES = {
    "accuracy": partial(of_decisions, sk.accuracy_score),
    "error_rate": partial(of_decisions, sk.zero_one_loss),
    "balanced_accuracy": balanced_accuracy,
    "precision": partial(of_positives, sk.precision_score),
    "recall": partial(of_positives, sk.recall_score),
    "specificity": partial(of_positives, sk.recall_score, pos_label=0),
    "npv": partial(of_positives, sk.precision_score, pos_label=0),
    "fpr": lambda case: ratio(cell(0, 1, case), case.weights[case.truth == 0].sum()),
    "fnr": lambda case: ratio(cell(1, 0, case), case.weights[case.truth == 1].sum()),
    "flag_rate": lambda case: case.mean(case.decided),
    "f1": partial(of_positives, sk.f1_score),
    "fbeta@b": lambda case, b: of_positives(sk.fbeta_score, case, beta=b),
    "youden": youden,
    "mcc": mcc,
    "kappa": kappa,
    "qwk": qwk,
    "tp": partial(cell, 1, 1),
    "fp": partial(cell, 0, 1),
    "fn": partial(cell, 1, 0),
    "tn": partial(cell, 0, 0),
    **{
        f"{name}_{how}": partial(averaged, getattr(sk, f"{name}_score"), how)
        for name in ("precision", "recall", "f1")
        for how in ("macro", "micro", "weighted")
    },
    "f1_samples": partial(of_positives, sk.f1_score, average="samples"),
}


def auc(case, max_fpr=None):
    area = partial(sk.roc_auc_score, sample_weight=case.weights, max_fpr=max_fpr)
    return average([area(y, scores) for y, scores in case.columns if varies(y)])


def gini(case):
    if case.task == REGRESSION:
        return gini_of_amounts(case)
    area = auc(case)
    return None if area is None else 2 * area - 1


def auc_ovo(case):
    """Counted pair by pair: scikit-learn's takes no weights."""
    if case.task == BINARY:
        return auc(case)

    def duel(own, other):
        mine, theirs = case.truth == own, case.truth == other
        lead = np.subtract.outer(case.scores[mine, own], case.scores[theirs, own])
        pairs = np.outer(case.weights[mine], case.weights[theirs])
        return (pairs * (np.sign(lead) + 1) / 2).sum() / pairs.sum()

    return average([duel(*pair) for pair in permutations(set(case.truth), 2)])


def average_precision(case):
    precision = partial(sk.average_precision_score, sample_weight=case.weights)
    return average([precision(y, scores) for y, scores in case.columns if y.any()])


def log_loss(case):
    if case.task in (BINARY, MULTILABEL):
        of_column = partial(sk.log_loss, sample_weight=case.weights, labels=[0, 1])
        return average([of_column(y, chances) for y, chances in case.columns])
    labels = range(case.layout.classes)
    return sk.log_loss(case.truth, case.scores, sample_weight=case.weights, labels=labels)


def brier(case):
    of_column = partial(sk.brier_score_loss, sample_weight=case.weights, pos_label=1)
    if case.task in (BINARY, MULTILABEL):
        return average([of_column(y, chances) for y, chances in case.columns])
    return sum(of_column(case.truth == at, chances) for at, chances in enumerate(case.scores.T))


def ece(case, bins):
    def of_curve(happened, chances):
        gaps = defaultdict(float)
        for y, chance, weight in zip(happened, chances, case.weights, strict=True):
            gaps[max(1, math.ceil(Fraction(chance) * bins))] += weight * (chance - y)
        return sum(map(abs, gaps.values())) / case.weights.sum()

    if case.task in (BINARY, MULTILABEL):
        return average([of_curve(*column) for column in case.columns])
    return of_curve(case.decided == case.truth, case.scores.max(axis=1))


def miscalibration(case):
    gains = []
    for y, chances in case.columns:
        fitted = IsotonicRegression().fit_transform(chances, y, sample_weight=case.weights)
        gains.append(case.mean((chances - y) ** 2 - (fitted - y) ** 2))
    return average(gains) if case.task == MULTILABEL else sum(gains)


def ks(case):
    if not varies(case.truth):
        return None
    classes = (repeated(case, case.scores)[repeated(case, case.truth) == y] for y in (0, 1))
    return stats.ks_2samp(*classes, method="asymp").statistic


def gain(case, q):
    """Read off the line through the share of rows and of positives at each cut."""
    if not case.truth.any():
        return None
    tops = [case.scores >= cut for cut in [math.inf, *sorted(set(case.scores), reverse=True)]]
    found = [case.mean(top * case.truth) / case.mean(case.truth) for top in tops]
    return np.interp(q, [case.mean(top) for top in tops], found)


def net_benefit(case, t):
    flagged = (case.scores >= t).astype(int)
    cells = sk.confusion_matrix(case.truth, flagged, labels=[0, 1], sample_weight=case.weights)
    return (cells[1, 1] - cells[0, 1] * t / (1 - t)) / cells.sum()


def calibration_slope(case):
    """The root of the likelihood's equations, by one bisection inside another."""
    unsure = case.scores != case.truth
    x, truth, weights = special.logit(case.scores[unsure]), case.truth[unsure], case.weights[unsure]
    low, high = x[truth == 0], x[truth == 1]
    if len(set(truth)) < 2 or np.isinf(x).any() or max(low) <= min(high) or max(high) <= min(low):
        return None
    root = partial(optimize.brentq, xtol=1e-15, maxiter=500)

    def residuals(a, b):
        return weights * (truth - special.expit(a + b * x))

    def intercept(b):
        return root(lambda a: residuals(a, b).sum(), -1e7, 1e7)

    slope = root(lambda b: residuals(intercept(b), b) @ x, -1e3, 1e3)
    return slope if slope > 0 or unsure.all() else None


def observed_expected(case):
    observed, expected = case.mean(case.true_values), case.mean(case.values)
    return observed / expected if observed >= 0 and expected > 0 else None


SCORE_ORACLES = {
    "ks": ks,
    "gain@q": gain,
    "lift@q": lambda case, q: gain(case, q) / q if case.truth.any() else None,
    "net_benefit@t": net_benefit,
    "calibration_slope": calibration_slope,
    "observed_expected": observed_expected,
    "auc": auc,
    "auc_ovo": auc_ovo,
    "gini": gini,
    "pauc@f": auc,
    "average_precision": average_precision,
    "logloss": log_loss,
    "brier": brier,
    "ece@bins": ece,
    "miscalibration": miscalibration,
}


def hit_ranks(gains):
    return [rank for rank, gain in enumerate(gains, 1) if gain]


def precisions(gains):
    return sum(found / rank for found, rank in enumerate(hit_ranks(gains), 1))


def dcg(gains):
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))


def ratio(top, bottom):
    return top / bottom if bottom else None


def of_lists(per_list):
    """`per_list` takes the top k relevances, the ideal order and k."""
    return lambda case, k=None: case.mean(
        [per_list(gains[:k], ideal, k) for gains, ideal in case.lists]
    )


def top_k_accuracy(case, k):
    if case.task == "ranking":
        return of_lists(lambda top, ideal, k: any(top))(case, k)
    # The true class is as likely to take any of the ranks that its score has.
    ranks = (
        [rank for rank, score in enumerate(sorted(row, reverse=True), 1) if score == row[true]]
        for true, row in zip(case.truth, case.scores, strict=True)
    )
    return case.mean([average([rank <= k for rank in own]) for own in ranks])


RANKING_ORACLES = {
    "map@k": of_lists(lambda top, ideal, k: ratio(precisions(top), min(len(ideal), k))),
    "map_trec@k": of_lists(lambda top, ideal, k: precisions(top) / max(len(ideal), 1)),
    "ndcg@k": of_lists(lambda top, ideal, k: ratio(dcg(top), dcg(ideal[:k]))),
    "ndcg_exp@k": of_lists(
        lambda top, ideal, k: ratio(dcg(2**g - 1 for g in top), dcg(2**g - 1 for g in ideal[:k]))
    ),
    "accuracy@k": top_k_accuracy,
    "precision@k": of_lists(lambda top, ideal, k: len(hit_ranks(top)) / k),
    "recall@k": of_lists(lambda top, ideal, k: ratio(len(hit_ranks(top)), len(ideal))),
    "mrr@k": of_lists(lambda top, ideal, k: 1 / min(hit_ranks(top), default=math.inf)),
}

ORACLES = REGRESSION_ORACLES | DECISION_ORACLES | SCORE_ORACLES | RANKING_ORACLES
