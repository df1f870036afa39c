"""No fitter sees the labels of the rows that it is judged on."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

import evalkit
from tests import builders
from tests.builders import fitted, honest
from tests.commands.jobs import JOBS


@pytest.mark.parametrize("job", JOBS, ids=str)
def test_changing_a_folds_labels_leaves_its_output_unchanged(job):
    frame = job.frame()
    changed, held_out = frame.copy(), frame.fold == 1
    changed.loc[held_out, job.truth] = np.roll(frame.loc[held_out, job.truth].to_numpy(), 7, axis=0)
    assert not changed.equals(frame)
    before, after = job.run(frame), job.run(changed)
    outputs = [
        r.predictions()[held_out].drop(columns="y_true", errors="ignore") for r in (before, after)
    ]
    pd.testing.assert_frame_equal(*outputs, check_exact=True)
    assert before.to_dict()["folds"][1]["steps"] == after.to_dict()["folds"][1]["steps"]


@pytest.mark.parametrize(
    ("command", "metric", "models", "options"),
    [
        ("threshold", "mcc", ["y_pred"], {}),
        ("prune", "auc", list("abcdefgh"), {"method": "forward"}),
        ("tune", "mcc", list("abc"), {"blend": "forward", "threshold": "exact"}),
    ],
)
def test_pure_noise_gains_in_sample_only(command, metric, models, options):
    gains = []
    for seed in range(25):
        frame = builders.binary(200, models, seed, skill=0, rate=0.5)
        result = getattr(evalkit, command)(frame, metrics=metric, **options)
        gains.append(
            [of(result, metric) - of(result, metric, "baseline") for of in (fitted, honest)]
        )
    flattering, real = np.mean(gains, axis=0)
    error = np.std(gains, axis=0)[1] / 5
    assert flattering > 3 * error
    assert real < 2 * error


def test_cross_fitted_values_are_those_of_the_written_predictions():
    result = evalkit.threshold(builders.binary())
    written = result.predictions()
    assert honest(result, "f1") == pytest.approx(f1_score(written.y_true, written.y_pred))
    for entry, (_, fold) in zip(result.to_dict()["folds"], written.groupby("fold"), strict=True):
        assert entry["value"] == pytest.approx(f1_score(fold.y_true, fold.y_pred))


def test_auc_is_averaged_over_folds_for_the_baseline_too():
    frame = builders.binary()
    result = evalkit.calibrate(frame, method="platt")
    expected = np.mean([roc_auc_score(f.y_true, f.y_pred) for _, f in frame.groupby("fold")])
    assert honest(result, "auc") == pytest.approx(expected) == honest(result, "auc", "baseline")


def test_auto_leaves_calibrated_probabilities_alone():
    generator = np.random.default_rng(0)
    chances = generator.random(2000)
    frame = pd.DataFrame({"y_true": generator.random(2000) < chances, "y_pred": chances})
    result = evalkit.tune(frame, "logloss")
    assert result.steps == ()
    assert honest(result, "logloss") >= honest(result, "logloss", "baseline")
