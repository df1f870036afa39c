"""Predictions that were saved as a program prints them score as the bare values do."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

rng = np.random.default_rng(0)
y = rng.integers(0, 2, 240)
p = (1 / (1 + np.exp(0.8 - 1.6 * y - rng.normal(size=240)))).round(3)
cut = (p >= 0.5) * 1
PRINTED = {
    "list": "[{q}, {p}]",
    "NumPy": "[{q} {p} ]",
    "Spark": "[{q},{p}]",
    "DenseVector": "DenseVector([{q}, {p}])",
    "Keras": "[{p}]",
    "tensor": "tensor({p})",
    "tensor on a device": "tensor([{q}, {p}], device='cuda:0', grad_fn=<SoftmaxBackward0>)",
    "percent": "{p:.1%}",
}


def printed(form):
    return [form.format(p=share, q=round(1 - share, 3)) for share in p]


def table(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize("form", PRINTED.values(), ids=PRINTED)
def test_printed_probabilities_are_the_scores(value, form):
    beside_label = table(y_true=y, y_pred=cut, probs=printed(form))
    assert value(beside_label, "auc") == metrics.roc_auc_score(y, p)
    assert value(table(label=y, probs=printed(form)), "logloss") == metrics.log_loss(y, p)


def test_a_frame_may_hold_the_lists_themselves(value):
    frame = pd.DataFrame({"y_true": y, "y_pred": cut, "probs": [[1 - v, v] for v in p]})
    assert value(frame, "auc") == metrics.roc_auc_score(y, p)


def test_only_a_label_matches_a_list_to_the_classes_1_and_2(value, refusal):
    text = table(label=y + 1, prediction=cut + 1, probs=printed(PRINTED["list"]))
    assert value(text, "logloss") == metrics.log_loss(y, p)
    unlabelled = table(label=y + 1, probs=printed(PRINTED["list"]))
    assert "numbered by position" in refusal(unlabelled, "logloss")
    for proba in ("probs", "probs_0,probs_1"):
        flags = {"y_true": "label", "proba": proba, "labels": "1,2"}
        assert value(text, "logloss", **flags) == metrics.log_loss(y, p)


def test_a_late_list_of_another_length_is_refused_with_its_place(refusal):
    cells = [*printed(PRINTED["list"])[:-1], "[0.2, 0.3, 0.5]"]
    message = refusal(table(label=y, probs=cells), "auc")
    assert "line 241, column 'probs': this is not a list of 2" in message


def test_bare_scores_beside_a_list_are_a_model_too(values):
    found = values(table(y_true=y, rf=p**2 / 2 + y / 9, probs=printed(PRINTED["list"])), "auc")
    assert [*found] == ["probs", "rf"]


@pytest.mark.parametrize("truth", [y, [f"LABEL_{label}" for label in y]], ids=["bare", "alike"])
def test_numbered_labels_match_the_truth(value, truth):
    text = table(label=truth, prediction=[f"LABEL_{label}" for label in cut])
    assert value(text, "accuracy") == np.mean(y == cut)
