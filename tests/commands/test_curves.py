import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.commands.curves import curves_of_output, thinned
from evalkit.predictions import Output, Predictions
from tests.report.cases import SAMPLES, binary, regression, result, terminal


def curve(of, kind, name=None):
    (found,) = (
        c for c in of._curves() if (c.kind, c.label) == (kind, None) and name in (None, c.name)
    )
    return found


def value(of, metric):
    return next(row.value for row in of.results if row.metric == metric)


def areas(of):
    roc, precision = curve(of, "roc"), curve(of, "precision")
    return np.trapezoid(roc.y, roc.x), np.diff(precision.x) @ precision.y[1:]


def test_the_areas_under_the_curves_are_the_metrics_with_ties_and_weights():
    frame = binary().round(1).assign(w=np.arange(200) % 4)
    scored = evalkit.score(frame, "auc,average_precision", weight="w")
    assert areas(scored) == pytest.approx([row.value for row in scored.results], abs=1e-12)


@pytest.mark.parametrize("source", [binary(20_000), SAMPLES / "digits.csv"], ids=["thin", "mean"])
def test_thinned_and_averaged_curves_keep_their_areas(source):
    scored = evalkit.score(source, "auc,average_precision")
    assert len(curve(scored, "roc").x) <= 400
    assert areas(scored) == pytest.approx([row.value for row in scored.results], abs=0.005)


def test_thinning_keeps_the_ends_the_peak_and_both_sides_of_a_jump():
    x = np.arange(10_000.0)
    y = (x >= 7000) + 0.001 * (x == 1234) + 0.001 * (x == 8888)
    kept, _ = thinned(x, y)
    assert {0, 6999, 7000, 8888, 9999} <= set(kept)
    assert len(kept) <= 400


def test_the_confusion_curve_is_the_matrix():
    scored, matrix = result("multiclass"), np.zeros((10, 10))
    cells = curve(scored, "confusion")
    matrix[np.array(cells.y, int), np.array(cells.x, int)] = cells.weights
    assert matrix.tolist() == scored.to_dict()["confusion"]["counts"]


def test_the_sweep_is_the_metric_at_each_threshold():
    frame = binary(50)
    sweep = curve(evalkit.threshold(frame, "mcc", folds=0), "sweep", "mcc")
    for at in (0, 10, 30, 49):
        direct = evalkit.score(frame, "mcc", threshold=sweep.x[at])
        assert sweep.y[at] == pytest.approx(value(direct, "mcc"))


def test_a_sample_of_residuals_has_the_outlier_and_the_histogram_has_every_row():
    frame = regression(20_000)
    frame.loc[777, "y_true"] += 1000
    scored = evalkit.score(frame)
    drawn, largest = (found for found in scored._curves() if found.kind == "residuals")
    assert (len(drawn.y), len(largest.y)) == (800, 20)
    assert max(largest.y) == (frame.y_true - frame.y_pred)[777]
    assert sum(curve(scored, "errors").y) == 20_000


def test_raw_scores_get_no_matrix_and_hard_labels_no_roc():
    def kinds(scores):
        frame = pd.DataFrame({"y_true": [0, 1, 0, 1], "y_pred": scores})
        return {found.kind for found in evalkit.score(frame)._curves()}

    assert kinds([-3.5, 2.5, 0.1, 7.0]) == {"roc", "precision", "spread"}
    assert kinds([0, 1, 1, 1]) == {"f1", "confusion"}


def test_new_predictions_are_counted_by_class():
    output = Output(np.array([0.1, 0.7, 0.8]), np.array([0, 1, 1], np.int8), True)
    data = Predictions("binary", np.empty((3, 0)), {"y_pred": output}, ("no", "yes"))
    spread, tally = curves_of_output(data, output)
    assert (sum(spread.y), tally.y) == (3, [1, 2])


def test_curves_cost_nothing_until_they_are_drawn(monkeypatch):
    calls = []
    monkeypatch.setattr(
        "evalkit.commands.score.curves_of_scores", lambda data: calls.append(data) or []
    )
    scored = evalkit.score(binary())
    terminal(scored), scored.to_dict()
    assert not calls
    scored._curves()
    assert len(calls) == 1
