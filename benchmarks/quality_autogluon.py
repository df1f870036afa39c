"""AutoGluon's post-processing, in its own environment: quality_autogluon.py TASKS.

TASKS is a JSON list of [task, metric, file of predictions, file for the test output].
"""

import json
import sys

import numpy as np
from autogluon.core.calibrate import calibrate_decision_threshold
from autogluon.core.calibrate.temperature_scaling import (
    apply_temperature_scaling,
    tune_temperature_scaling,
)
from autogluon.core.metrics import get_metric, make_scorer
from autogluon.core.models.greedy_ensemble.ensemble_selection import EnsembleSelection
from sklearn.metrics import root_mean_squared_log_error

NAMES = {"auc": "roc_auc", "logloss": "log_loss", "qwk": "quadratic_kappa"}
RMSLE = make_scorer("rmsle", root_mean_squared_log_error, optimum=0, greater_is_better=False)


def test_output(task, metric, data):
    problem = "multiclass" if task == "ordinal" else task
    scorer = RMSLE if metric == "rmsle" else get_metric(NAMES.get(metric, metric), problem)
    truth = data["truth"]
    selection = EnsembleSelection(ensemble_size=25, problem_type=problem, metric=scorer)
    selection.fit(list(data["oof"]), truth)
    oof, test = (selection.predict_proba(list(data[part])) for part in ("oof", "test"))
    if metric == "logloss":
        columns = np.column_stack([1 - oof, oof]) if problem == "binary" else oof
        # There is no temperature if some probability is 0, and AutoGluon then goes without.
        if temperature := tune_temperature_scaling(columns, truth):
            return apply_temperature_scaling(test, temperature, problem)
    if metric == "f1":
        return 1 * (test > calibrate_decision_threshold(truth, oof, scorer, verbose=False))
    return test.argmax(axis=1) if problem == "multiclass" and scorer.needs_class else test


if __name__ == "__main__":
    np.seterr(divide="ignore")
    for task, metric, source, target in json.loads(sys.argv[1]):
        np.save(target, test_output(task, metric, np.load(source)))
