"""Recipes replay exactly, and keep opening."""

import json
from pathlib import Path

import pandas as pd
import pytest

import evalkit
from evalkit import InputError, Recipe
from evalkit.steps.base import STEP_KINDS
from tests import builders
from tests.commands.jobs import JOBS, SEVERAL

# Written by each version of the format, and never regenerated: users have files like these.
KEPT = sorted(Path(__file__).parent.glob("recipes_v*/*.json"))


@pytest.mark.parametrize("job", JOBS, ids=str)
def test_saved_and_reloaded_equals_in_memory_bit_for_bit(job, tmp_path):
    frame = job.frame()
    result = job.run(frame, folds=0)
    result.recipe.save(tmp_path / "recipe.json")
    frame.drop(columns=job.truth).to_csv(tmp_path / "new.csv", index=False)
    replayed = evalkit.apply(tmp_path / "recipe.json", tmp_path / "new.csv").to_frame()
    in_memory = result.predictions().drop(columns="y_true", errors="ignore")
    pd.testing.assert_frame_equal(replayed, in_memory, check_exact=True)
    assert Recipe.load(tmp_path / "recipe.json") == result.recipe
    assert result.recipe.to_dict()["steps"] == result.to_dict()["steps"]


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_a_stored_recipe_still_gives_its_output(path):
    recorded = pd.read_csv(path.with_suffix(".csv"), dtype={"id": str})
    outputs = [name for name in recorded if name.startswith("expected ")]
    expected = recorded[outputs].rename(columns=lambda name: name.removeprefix("expected "))
    found = evalkit.apply(path, recorded.drop(columns=outputs)).to_frame().drop(columns="id")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-12, atol=0)


def test_every_kind_of_step_has_a_stored_recipe():
    stored = [json.loads(path.read_text()) for path in KEPT]
    assert {step["kind"] for recipe in stored for step in recipe["steps"]} >= STEP_KINDS.keys()


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_a_stored_recipe_is_saved_again_as_version_3_with_all_its_fields(path, tmp_path):
    recipe = Recipe.load(path)
    recipe.save(tmp_path / "again.json")
    assert Recipe.load(tmp_path / "again.json") == recipe
    assert recipe.to_dict().items() >= (json.loads(path.read_text()) | {"version": 3}).items()


@pytest.fixture(scope="module")
def recipe():
    frame = builders.binary(models=SEVERAL)
    return evalkit.tune(frame, "f1", blend="none", calibrate="platt", folds=0).recipe


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda r: r.update(version=4), "newer.*Upgrade"),
        (lambda r: r.pop("version"), "no valid version"),
        (lambda r: r.pop("format"), "not an evalkit recipe"),
        (lambda r: r.pop("steps"), "no list of steps"),
        (lambda r: r.update(labels=["0"]), "labels do not suit"),
        (lambda r: r["scales"].update(a="raw"), "scales do not fit"),
        (lambda r: r["scales"].update(a="odds"), "header.scales.a"),
        (lambda r: r.update(version=2, raw=None), "no lists of inputs"),
        (lambda r: r.update(inputs=["a"]), "do not fit"),
        (lambda r: r["steps"].pop(0), "do not fit"),
        (lambda r: r["steps"][0]["weights"].update(a=5), "sum to 1"),
        (lambda r: r["steps"][1].pop("slope"), "platt.slope"),
        (lambda r: r["steps"][1].update(kind="os.system"), "unknown kind"),
        (lambda r: r["steps"][2].update(threshold="0.5"), "threshold.threshold"),
        (lambda r: r["steps"][2].update(threshold=float("nan")), "finite"),
        (lambda r: r["steps"][2].update(extra=1), "threshold.extra"),
    ],
)
def test_a_damaged_recipe_is_refused(recipe, damage, message, write):
    document = recipe.to_dict()
    damage(document)
    with pytest.raises(InputError, match=message):
        Recipe.load(write("recipe.json", json.dumps(document)))


def test_written_weights_are_read_back_as_weights():
    frame = builders.binary().assign(w=lambda rows: 1 + 9 * rows.y_true)
    written = evalkit.calibrate(frame, weight="w", method="platt").predictions()
    assert written.sample_weight.tolist() == frame.w.tolist()


def test_a_truncated_recipe_is_refused(recipe, write):
    with pytest.raises(InputError, match="damaged"):
        Recipe.load(write("recipe.json", json.dumps(recipe.to_dict())[:100]))


def test_members_are_found_by_name_and_the_index_is_kept(recipe):
    frame = builders.binary(20, SEVERAL, seed=1).set_axis(range(40, 20, -1))
    found = evalkit.apply(recipe, frame[["c", "id", "b", "a"]]).to_frame()
    pd.testing.assert_frame_equal(found, evalkit.apply(recipe, frame).to_frame())
    assert found.index.equals(frame.index)
    with pytest.raises(InputError, match="needs the model 'b'"):
        evalkit.apply(recipe, frame.rename(columns={"b": "d"}))


def test_a_pruned_member_is_never_taken_for_the_kept_one(write):
    frame = builders.regression(models=("good", "bad"))
    recipe = evalkit.prune(frame, max_size=1).recipe
    rows = "id,y_pred\n1,3.5\n"
    assert evalkit.apply(recipe, write("test_good.csv", rows)).to_frame().y_pred.tolist() == [3.5]
    with pytest.raises(InputError, match="needs the model 'good'"):
        evalkit.apply(recipe, write("test_bad.csv", rows))


def test_apply_writes_the_original_labels_in_the_samples_shape(write):
    oof = write("oof.csv", "y_true,y_pred\nstay,0.1\nstay,0.2\nchurn,0.4\nchurn,0.9\n")
    recipe = evalkit.threshold(oof, positive="churn", folds=0).recipe
    new = write("new.csv", "Customer,y_pred\n007,0.35\n010,0.05\n")
    sample = write("sample.csv", "Customer,Outcome\n010,x\n007,x\n")
    found = evalkit.apply(recipe, new, like=sample).to_frame()
    assert found.to_dict("list") == {"Customer": ["010", "007"], "Outcome": ["stay", "churn"]}


def test_a_samples_class_columns_are_filled_by_name(write):
    frame = builders.multiclass()
    recipe = evalkit.calibrate(frame, method="none").recipe
    sample = write("sample.csv", "id,cat,ant,bee\n0001,0,0,0\n0000,0,0,0\n")
    found = evalkit.apply(recipe, frame[:2], like=sample).to_frame()
    assert found.cat.tolist() == frame.proba_cat[[1, 0]].tolist()


def test_raw_scores_are_refused_by_a_recipe_for_probabilities(recipe):
    with pytest.raises(InputError, match="not a probability"):
        evalkit.apply(recipe, pd.DataFrame({"a": [2.5], "b": [0.5], "c": [0.5]}))


@pytest.mark.parametrize(("labels", "positive"), [((0, 1), 0), ((-1, 1), 1), ((1, 2), 1)])
def test_votes_are_read_as_labels_when_applied_as_when_fitted(labels, positive):
    frame = builders.binary(models=SEVERAL)
    votes = ["y_true", *SEVERAL]
    frame[votes] = frame[votes].round().astype(int).map(labels.__getitem__)
    result = evalkit.tune(frame, "accuracy", positive=positive, folds=0)
    applied = evalkit.apply(result.recipe, frame.drop(columns="y_true")).to_frame()
    assert applied.y_pred.equals(result.predictions().y_pred)


@pytest.mark.parametrize("pattern", ["p_{}", "{}_score"])
def test_a_holdouts_truth_is_never_taken_for_its_predictions(pattern):
    names = {f"proba_{label}": pattern.format(label) for label in builders.LABELS}
    frame = builders.multilabel().rename(columns=names)
    result = evalkit.threshold(frame, y_true=builders.LABELS, proba=[*names.values()], folds=0)
    assert evalkit.apply(result.recipe, frame).to_frame().equals(result.predictions())


def test_class_columns_that_were_matched_by_order_are_remembered():
    frame = builders.multiclass().rename(
        columns={"proba_ant": "x", "proba_bee": "y", "proba_cat": "z"}
    )
    result = evalkit.threshold(frame, proba="z,x,y", labels="cat,ant,bee", folds=0)
    assert evalkit.apply(result.recipe, frame).to_frame().y_pred.equals(result.predictions().y_pred)


def test_a_recipe_fitted_on_the_negative_classs_column_takes_no_unnamed_score():
    frame = pd.DataFrame({"y_true": ["cat", "dog"], "cat": [0.8, 0.3]})
    recipe = evalkit.threshold(frame, y_pred="cat", positive="dog", folds=0).recipe
    assert evalkit.apply(recipe, frame[["cat"]]).to_frame().y_pred.tolist() == ["cat", "dog"]
    with pytest.raises(InputError, match="which class does 'y_pred' score"):
        evalkit.apply(recipe, pd.DataFrame({"y_pred": [0.8]}))


def test_files_are_matched_by_their_names_and_a_near_name_is_no_match(write):
    frame = builders.binary(models=("lgb_a", "lgb_b"))
    recipe = evalkit.tune(frame, "auc", blend="none").recipe
    a, b, other = (
        write(f"test_{name}.csv", f"PassengerId,y_pred\n07,{score}\n8,0\n")
        for name, score in (("lgb_a", 0.25), ("lgb_b", 0.75), ("lgb_b_v2", 1))
    )
    applied = evalkit.apply(recipe, [b, a], id="PassengerId").to_frame()
    assert applied.to_dict("list") == {"PassengerId": ["07", "8"], "y_pred": [0.5, 0]}
    with pytest.raises(InputError, match="needs the model"):
        evalkit.apply(recipe, [a, other], id="PassengerId")


def test_an_id_that_the_recipe_never_met_is_kept(write):
    recipe = evalkit.threshold(builders.binary()).recipe
    new = write("new.csv", "PassengerId,y_pred\n" + "".join(f"{n},0.99\n" for n in range(892, 899)))
    assert list(evalkit.apply(recipe, new).to_frame()) == ["PassengerId", "y_pred"]
