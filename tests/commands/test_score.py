import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

import evalkit
from evalkit import InputError
from evalkit.metrics import REGISTRY
from tests import builders
from tests.builders import codes, value

ARGUMENTS = {
    "@c": "@0.8",
    "@f": "@0.5",
    "@q": "@0.9",
    "@t": "@0.2",
    "@bins": "",
    "@b": "@2",
    "@k": "@2",
    "@m": "@2",
    "@p": "@1.5",
}


def spelt(signature):
    return next(
        (signature.replace(p, a) for p, a in ARGUMENTS.items() if signature.endswith(p)), signature
    )


def ranking(rows):
    items = np.random.default_rng(0).integers(8, size=(rows, 6)).astype(str)
    return pd.DataFrame(
        {"y_true": map(" ".join, items[:, :2]), "y_pred": map(" ".join, items[:, 2:])}
    )


@pytest.mark.parametrize(
    "task", ["regression", "binary", "multiclass", "ordinal", "multilabel", "ranking"]
)
@pytest.mark.parametrize("extras", [{}, {"weight": "w", "group": "g"}], ids=["plain", "grouped"])
def test_every_metric_gets_an_interval_round_its_value(task, extras):
    frame = (ranking if task == "ranking" else getattr(builders, task))(120)
    frame = frame.assign(w=np.arange(120) % 4, g=np.arange(120) // 3)
    names = [spelt(name) for name, metric in REGISTRY.items() if task in metric.tasks]
    if task == "regression":
        reach = np.abs(frame.y_true - frame.y_pred).median() * np.linspace(0.5, 2, 120)
        frame = frame.assign(q10=frame.y_pred - reach, q90=frame.y_pred + reach)
        extras = {**extras, "history": frame[["y_true"]]}
    if task == "ordinal":
        names = [
            spelt(n)
            for n, m in REGISTRY.items()
            if task in m.tasks and m.needs in ("values", "decisions")
        ]
    truth = builders.LABELS if task == "multilabel" else "y_true"
    result = evalkit.score(
        frame, names, task=task, y_true=truth, interval=True, resamples=50, **extras
    )
    defined = [row for row in result.results if row.value is not None]
    assert len(defined) >= len(names) - 1  # MAPE has no value on a truth of 0
    # No method is known to cover miscalibration, so its interval is withheld.
    assert all((row.low is None) == (row.metric == "miscalibration") for row in defined)
    given = [row for row in defined if row.low is not None]
    assert [row.metric for row in given if not row.low <= row.value <= row.high] == []
    assert all(row.interval and row.low < row.high for row in given if row.metric != "smape")
    json.dumps(result.to_dict(), allow_nan=False)


def test_each_slice_equals_scoring_its_rows_alone():
    frame = builders.binary().assign(site=np.resize(["007", "7", "b"], 300))
    result = evalkit.score(frame, "auc,f1", by=["site", "site,fold"])
    sliced = [row for row in result.results if row.slice]
    assert len(sliced) == 2 * (3 + 12)
    for row in sliced:
        chosen = np.logical_and.reduce([frame[c].astype(str) == v for c, v in row.slice.items()])
        alone = evalkit.score(frame[chosen], row.metric)
        assert (row.value, row.n) == (value(alone, row.metric), chosen.sum())


def test_a_gate_judges_every_model_and_slice_and_fails_on_undefined():
    frame = pd.DataFrame(
        {"site": [*"aabb"], "y_true": [1, 0, 0, 0], "y_pred": [0.9, 0.1, 0.2, 0.3]}
    )
    assert evalkit.score(frame, "f1", require="auc>=0.9").passed
    (gate,) = evalkit.score(frame, "f1", require="auc>=0.9", by="site").gates
    assert gate.failures == ("y_pred on site=b: auc is undefined (the truth has only one class)",)


def test_the_usual_set_comes_with_the_confusion_matrix():
    frame = builders.multiclass()
    report = evalkit.score(frame).to_dict()
    decided = np.array(builders.CLASSES)[frame.filter(like="proba").to_numpy().argmax(axis=1)]
    assert report["confusion"]["counts"] == confusion_matrix(frame.y_true, decided).tolist()
    assert [entry["label"] for entry in report["per_class"]] == builders.CLASSES
    assert {"accuracy", "f1_macro", "logloss"} <= set(report["directions"])


def test_the_usual_set_leaves_out_what_the_file_cannot_give():
    frame = builders.binary()
    raw = evalkit.score(frame.assign(y_pred=frame.y_pred * 9 - 4))
    assert list(raw.directions) == ["auc", "average_precision"]
    assert "logloss" not in evalkit.score(frame.assign(y_pred=frame.y_pred.round())).directions
    words = evalkit.score(pd.DataFrame({"y_true": ["a", "b"], "y_pred": ["a", "a"]}))
    assert (list(words.directions), words.positive) == (["accuracy", "mcc"], None)


def test_scores_that_run_backwards_get_a_notice():
    frame = builders.binary()
    assert "inverted_scores" in codes(evalkit.score(frame.assign(y_pred=1 - frame.y_pred), "auc"))
    assert codes(evalkit.score(frame, "auc")) == set()


def test_intervals_on_few_rows_come_with_a_warning_unless_they_are_wilsons():
    few, many = builders.binary(20), builders.binary(200, rate=0.1)
    assert "few_rows" in codes(evalkit.score(few, "brier", interval=True))
    assert "few_rows" not in codes(evalkit.score(few, "accuracy", interval=True))
    assert "few_rows" not in codes(evalkit.score(many, "f1", interval=True))


def test_the_frame_has_the_reports_rows(capsys):
    result = evalkit.score(builders.regression(), metrics=["rmse", "mae"])
    assert result.to_frame().value.tolist() == [row["value"] for row in result.to_dict()["results"]]
    assert capsys.readouterr() == ("", "")


def test_the_listing_is_the_registry():
    assert evalkit.list_metrics().to_frame().name.tolist() == [*REGISTRY, "pass@k"]
    assert [m.name for m in evalkit.list_metrics("values").metrics] == ["pass@k"]
    assert {m.name for m in evalkit.list_metrics("ranking").metrics} >= {"map@k", "ndcg@k"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": 95}, "level="),
        ({"resamples": 10**9}, "resamples="),
        ({"threshold": np.nan}, "threshold="),
        ({"seed": -1}, "seed="),
        ({"metrics": "auc,map@3", "task": "binary"}, "map@3 is for"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        evalkit.score(builders.binary(), **options)


def test_a_value_without_an_interval_says_why():
    frame = pd.DataFrame({"y_true": [1.5, 2.5], "y_pred": [1.0, 3.5], "shop": ["a", "a"]})
    result = evalkit.score(frame, "rmse", group="shop", interval=True)
    said = {notice.code: notice.message for notice in result.notices}
    assert said["no_interval"] == "No interval for 1 value: too few groups to resample."
