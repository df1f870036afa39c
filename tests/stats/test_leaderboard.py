"""Three or more models are ranked, and tested against the best."""

import numpy as np
import pytest
from scipy.stats import binomtest

import evalkit

TRUTH = np.arange(400) % 2
WRONG = {"far": np.s_[:100], "best": np.s_[:40], "near": np.s_[4:49], "same": np.s_[1:41]}
MODELS = {name: TRUTH ^ np.isin(range(400), np.arange(400)[rows]) for name, rows in WRONG.items()}


@pytest.mark.parametrize(
    "command", [evalkit.compare, lambda **k: evalkit.score(interval=True, **k)]
)
def test_models_are_ranked_and_tested_with_a_correction_for_all_pairs(command):
    result = command(y_true=TRUTH, y_pred=MODELS, metrics="error_rate")
    board = result.to_dict()["leaderboard"]
    found = [(entry["model"], entry["rank"], entry["tied_with_best"]) for entry in board]
    assert found == [("best", 1, True), ("same", 1, True), ("near", 3, True), ("far", 4, False)]
    assert board[-1]["p_adjusted"] == pytest.approx(6 * binomtest(0, 60).pvalue, abs=0)
    assert all(entry["low"] < entry["value"] < entry["high"] for entry in board)
    assert "cannot be told from the best" in str(result)
    assert "= 0.1125" in str(result)


def test_two_models_or_no_interval_give_no_leaderboard():
    two = {name: MODELS[name] for name in ("far", "best")}
    assert "leaderboard" not in evalkit.compare(y_true=TRUTH, y_pred=two).to_dict()
    assert "leaderboard" not in evalkit.score(y_true=TRUTH, y_pred=MODELS).to_dict()
