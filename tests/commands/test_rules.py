"""Rules with a scope, on an interval's end, and on the gap between slices."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

import evalkit
from evalkit.report.formats import FORMATS
from tests import builders

PLACES = ["north", "Trinidad and Tobago", "Paris, TX", None]
# The error of `new` is 1, 2, 3 and 4 in those places, and that of `old` is 10 everywhere.
ERRORS = pd.DataFrame(
    {"place": PLACES * 2, "age": [20] * 4 + [50] * 4, "y_true": 0.5, "old": 10.5}
).assign(new=[1.5, 2.5, 3.5, 4.5] * 2)


def judged(rule, job=evalkit.score, by=("place", "age@30/")):
    return job(ERRORS, "mae", y_pred="old,new", by=list(by), require=rule)


@pytest.mark.parametrize("job", [evalkit.score, evalkit.compare])
@pytest.mark.parametrize(
    ("scope", "worst"),
    [
        ("", 10),
        ("overall", 10),
        ("where model=new", 4),
        ("overall where model=new", 2.5),
        ("WHERE model = new overall", 2.5),
        ("where place=north, model=new", 1),
        ("where place=Trinidad and Tobago and model=new", 2),
        ("where place=Paris, TX,model=new", 3),
        ("where model='new' and place=\"Paris, TX\"", 3),
        ("where place=(empty) and model=new", 4),
        ("where age=30 or more and model=new", 2.5),
    ],
)
def test_a_scope_picks_the_values_that_are_judged(job, scope, worst):
    gates = judged(f"mae<={worst} {scope},mae<{worst} {scope}", job).gates
    assert [gate.passed for gate in gates] == [True, False]
    assert gates[0].rule == f"mae<={worst} {scope}".strip()


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("mae<99 overal", "Did you mean 'overall'"),
        ("mae<99 where", "After its number"),
        ("mae<99 where place=", "NAME=VALUE"),
        ("mae<99 where place=nrth", "Did you mean 'north'"),
        ("mae<99 where plce=north", "Did you mean 'place'"),
        ("mae<99 where model=nw", "Did you mean 'new'"),
        ("mae<99 where model=new and model=old", "each name once"),
        ("mae<99 where model=new, rmse=3", "sliced by 'rmse'"),
        ("mae<99 overall where place=north", "means all rows"),
        ("mae<99 where place=north and age=under 30", "Cross them"),
        ("gap(mae)<99 overall", "between slices"),
        ("gap(mae)<99 where place=north", "no slices to compare"),
        ("lwo(mae)<99", "Did you mean 'low'"),
    ],
)
def test_a_rule_that_judges_nothing_is_refused(rule, message):
    with pytest.raises(evalkit.InputError, match=message):
        judged(rule)


@pytest.mark.parametrize("job", [evalkit.score, evalkit.compare])
def test_each_model_and_slicing_has_its_gap(job):
    result = judged(["gap(mae)<=3", "gap(mae)<3", "gap(mae)<3 where model=old"], job)
    assert [gate.passed for gate in result.gates] == [True, False, True]
    assert "between 1 (place=north) and 4 (place=(empty))" in result.gates[1].failures[0]
    assert [tuple(gap.values()) for gap in result.to_dict()["gaps"]] == [
        ("old", "mae", "place", 0),
        ("new", "mae", "place", 3),
        ("old", "mae", "age@30/", 0),
        ("new", "mae", "age@30/", 0),
    ]


def test_a_gap_leaves_out_undefined_slices_and_needs_two_others():
    frame = pd.DataFrame({"g": [*"aabbcc"], "y_true": [1, 1, 1, 1, 0, 0]})
    frame["y_pred"] = [1, 1, 1, 0, 1, 0]
    three, two = (
        evalkit.score(rows, "recall", by="g", require="gap(recall)<=0.5")
        for rows in (frame, frame[2:])
    )
    assert (three.to_dict()["gaps"][0]["gap"], three.passed) == (0.5, True)
    assert (two.to_dict()["gaps"][0]["gap"], two.passed) == (None, False)


@pytest.mark.parametrize("job", [evalkit.score, evalkit.compare])
def test_the_end_of_an_interval_is_that_of_score(job):
    frame = builders.binary(300).assign(other=lambda f: f.y_pred**2)
    options = {"y_pred": "y_pred,other", "level": 0.9, "resamples": 50}
    row = evalkit.score(frame, "brier", interval=True, **options).results[0]
    rules = [
        f"{end}(brier){symbol}{getattr(row, end)} where model=y_pred"
        for end, symbol in (("low", ">="), ("low", ">"), ("high", "<="), ("high", "<"))
    ]
    result = job(frame, "auc", require=rules, **options)
    assert [gate.passed for gate in result.gates] == [True, False, True, False]


def test_an_end_with_no_interval_fails():
    (gate,) = judged("high(mae)<99 overall where model=old").gates
    assert gate.failures == ("old: high(mae) is undefined (these rows give no interval)",)


def test_a_directory_is_judged_as_one_table(tmp_path):
    frame = builders.binary(200).assign(g=np.arange(200) % 3)
    for start in (0, 100):
        frame[start : start + 100].to_csv(tmp_path / f"{start:03}.csv", index=False)
    for rule in ("gap(brier)<0", "brier<0 where g=1", "high(brier)<0 overall"):
        ours, whole = (evalkit.score(x, "brier", by="g", require=rule) for x in (tmp_path, frame))
        assert ours.gates == whole.gates


@pytest.mark.parametrize("option", ["require", "subject_to"])
def test_a_fit_takes_overall_and_refuses_what_it_cannot_judge(option):
    frame = builders.binary(200)
    plain, overall = (
        evalkit.threshold(frame, "f1", **{option: rule})
        for rule in ("recall>=0.95", "recall>=0.95 overall")
    )
    assert (plain.results, plain.passed) == (overall.results, overall.passed)
    for rule in ("low(f1)>0", "gap(f1)<1", "f1>0 where g=a", "f1>0 where model=y_pred"):
        with pytest.raises(evalkit.InputError, match="cannot hold"):
            evalkit.threshold(frame, "f1", **{option: rule})


def test_csv_names_each_gate():
    text = FORMATS["csv"](judged(["mae<5 where model=new", "mae<5 overall"]))
    row = next(csv.DictReader(io.StringIO(text)))
    assert (row["gates_passed"], row["gates_failed"]) == ("mae<5 where model=new", "mae<5 overall")
