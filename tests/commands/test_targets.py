"""Several numeric targets, from `score` to a submission."""

import json

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit import InputError

TARGETS = ["syntax", "grammar"]
RNG = np.random.default_rng(0)
TRUTH = pd.DataFrame(RNG.normal(3, 1, (120, 2)), columns=TARGETS)
MEMBERS = {
    name: (TRUTH + RNG.normal(size=(120, 2)) * noise)[TARGETS[::-1]].assign(id=range(120))
    for name, noise in {"a": [0.1, 2], "b": [2, 0.1]}.items()
}
NAMED = {"truth": TRUTH.assign(id=range(120)), "y_true": TARGETS}


def rmse_of(name):
    return ((MEMBERS[name][TARGETS] - TRUTH) ** 2).mean() ** 0.5


def test_a_metric_is_the_mean_over_targets_that_are_matched_by_name():
    result = evalkit.score(MEMBERS["a"], "mcrmse", interval=True, **NAMED)
    (row,) = result.to_dict()["results"]
    assert (result.task, result.labels, row["metric"]) == ("regression", (), "rmse")
    assert row["low"] < row["value"] == pytest.approx(rmse_of("a").mean())
    assert row["targets"] == pytest.approx(rmse_of("a").to_dict())


def test_models_in_one_file_are_told_apart_by_their_prefixes():
    wide = TRUTH.join([own[TARGETS].add_prefix(f"{name}_") for name, own in MEMBERS.items()])
    (found,) = evalkit.compare(wide, "rmse", y_true=TARGETS).comparisons
    assert found.difference == pytest.approx(rmse_of("b").mean() - rmse_of("a").mean())


def test_the_values_decide_between_labels_and_numbers_wherever_they_stand():
    frame = pd.DataFrame({"a": [0, 1] * 3000, "b": 1, "m_a": 0.25, "m_b": 0.75})
    assert evalkit.score(frame, y_true="a,b").task == "multilabel"
    assert evalkit.score(frame, y_true="a,b", task="regression").task == "regression"
    frame.loc[5999, "b"] = -1
    with pytest.raises(InputError, match="stands beside 0 and 1"):
        evalkit.score(frame, y_true="a,b")
    frame.loc[5999, "b"] = 2
    assert evalkit.score(frame, y_true="a,b").task == "regression"
    with pytest.raises(InputError, match="is not 0 or 1"):
        evalkit.score(frame, "f1_macro", y_true="a,b")


def test_a_mark_in_any_target_is_a_doubt():
    truth = NAMED["truth"].abs()
    truth.loc[3, "grammar"] = -999
    with pytest.raises(evalkit.InputError, match="grammar=-999"):
        evalkit.score(MEMBERS["b"], truth=truth, y_true=TARGETS)


@pytest.mark.parametrize("command", [evalkit.prune, evalkit.tune])
def test_each_target_gets_the_blend_that_it_would_get_alone(command, tmp_path):
    fit = command(MEMBERS, metrics="rmse", **NAMED)
    fit.recipe.save(tmp_path / "r.json")
    sample = pd.DataFrame({"id": range(119, -1, -1), "grammar": 0, "syntax": 0})
    made = evalkit.apply(tmp_path / "r.json", MEMBERS, like=sample).to_frame()
    assert list(made) == list(sample)
    held_out = next(row for row in fit.results if row.basis == "cross_fitted")
    for target in TARGETS:
        own = pd.DataFrame({name: frame[target] for name, frame in MEMBERS.items()})
        alone = command(own.assign(y_true=TRUTH[target]), metrics="rmse")
        assert np.allclose(made[target][::-1], evalkit.apply(alone.recipe, own).to_frame().y_pred)
        assert np.allclose(fit.predictions()[target], alone.predictions().y_pred)
        errors = alone.predictions().y_pred - TRUTH[target]
        assert held_out.targets[target] == pytest.approx((errors**2).mean() ** 0.5)


def test_a_size_limit_that_the_targets_exceed_together_is_told_of():
    notices = evalkit.prune(MEMBERS, max_size=1, **NAMED).notices
    assert "size_per_target" in {notice.code for notice in notices}


def test_arrays_go_by_position(tmp_path):
    paths = {name: tmp_path / f"{name}.npy" for name in ("truth", *MEMBERS)}
    for name, frame in {"truth": TRUTH, **MEMBERS}.items():
        np.save(paths[name], frame[TARGETS].to_numpy())
    truth = paths.pop("truth")
    made = evalkit.apply(evalkit.prune(paths, truth=truth).recipe, paths).to_frame()
    assert made.to_dict("list") == {
        "y_pred_0": MEMBERS["a"].syntax.tolist(),
        "y_pred_1": MEMBERS["b"].grammar.tolist(),
    }


def test_a_directory_gives_the_value_of_the_whole_table(tmp_path):
    wide = TRUTH.join(MEMBERS["a"][TARGETS].add_prefix("y_pred_"))
    for number in range(2):
        wide[number::2].to_csv(tmp_path / f"{number}.csv", index=False)
    (row,) = evalkit.score(tmp_path, "rmse", y_true=TARGETS).results
    assert row.value == pytest.approx(rmse_of("a").mean())


def test_what_lacks_a_target_is_refused(write):
    recipe = evalkit.prune(MEMBERS, **NAMED).recipe
    with pytest.raises(InputError, match="one for each of 'syntax', 'grammar'"):
        evalkit.apply(recipe, MEMBERS, like=pd.DataFrame({"id": range(120), "syntax": 0}))
    with pytest.raises(InputError, match="grammar"):
        evalkit.score(MEMBERS["a"].drop(columns="grammar"), **NAMED)
    damaged = recipe.to_dict()
    del damaged["steps"][0]["targets"]["syntax"]
    with pytest.raises(InputError, match="damaged"):
        evalkit.apply(write("r.json", json.dumps(damaged)), MEMBERS)
