"""A flag finds a model as it finds a column: in any case, and with any mark between words."""

import pandas as pd
import pytest

import evalkit

SAVED = pd.DataFrame({"Y_TRUE": [0, 0, 1, 1], "PROD": [0.1, 0.6, 0.4, 0.9]}).assign(
    **{"New Model": [0.1, 0.2, 0.3, 0.9]}
)
TWINS = {"net": [0.1, 0.6, 0.4, 0.9], "NET": [0.1, 0.2, 0.3, 0.9]}


@pytest.fixture
def twins(write):
    frames = {name: SAVED[["Y_TRUE"]].assign(y_pred=scores) for name, scores in TWINS.items()}
    return [
        write(f"{name}.{suffix}", frames[name].to_csv(index=False))
        for name, suffix in zip(frames, ("csv", "txt"), strict=True)
    ]


def test_each_model_gets_its_cut():
    result = evalkit.score(SAVED, "accuracy", threshold="prod=0.5,new_model=0.25")
    assert {row.model: row.value for row in result.results} == {"PROD": 0.5, "New Model": 1}


def test_the_baseline_is_reported_as_the_file_spells_it():
    (comparison,) = evalkit.compare(SAVED, "auc", baseline="new-model").comparisons
    assert (comparison.baseline, comparison.difference) == ("New Model", -0.25)


def test_a_rule_judges_only_the_model_that_it_names():
    rules = ["auc>=0.9 where model=prod", "auc>=0.9 where model=new_model"]
    assert [gate.passed for gate in evalkit.score(SAVED, require=rules).gates] == [False, True]


def test_each_file_gets_its_weight(write):
    files = [write("LGBM.csv", "id,p\n1,0.5\n2,0.25\n"), write("Net.csv", "id,p\n1,1\n2,0.75\n")]
    assert list(evalkit.blend(files, weights="lgbm=3,net=1").to_frame().p) == [0.625, 0.375]


def test_two_spellings_of_one_model_are_refused():
    with pytest.raises(evalkit.InputError, match="'PROD' twice"):
        evalkit.score(SAVED, "f1", threshold="prod=0.5,PROD=0.2,new_model=0.25")


def test_models_that_differ_only_in_case_must_be_typed_exactly(twins):
    assert evalkit.compare(twins, "auc", baseline="NET").comparisons[0].difference == -0.25
    assert not evalkit.score(twins, require="auc>=0.9 where model=net").passed
    with pytest.raises(evalkit.InputError, match="'Net', which is not a model"):
        evalkit.compare(twins, "auc", baseline="Net")
    with pytest.raises(evalkit.InputError, match="matches nothing"):
        evalkit.score(twins, require="auc>=0.5 where model=Net")
