import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss, top_k_accuracy_score

import evalkit
from evalkit.errors import InputError

ROWS = 400
TRUTH = np.arange(ROWS) % 4
LOGITS = np.random.default_rng(0).normal(0, 1.5, (ROWS, 4)) + 2 * np.eye(4)[TRUTH]
SHARES = softmax(LOGITS, axis=1)
NAMES = np.array(["dog", "cat", "fox", "ant"])


@pytest.fixture
def saved(tmp_path):
    def save(name="a.npz", /, **arrays):
        np.savez_compressed(tmp_path / name, **arrays)
        return tmp_path / name

    return save


def value(source, metric="logloss", **options):
    (row,) = evalkit.score(source, metric, **options).results
    return row.value


CLUTTER = {"classes": NAMES, "features": LOGITS[::-1], "loss": np.ones(7), "epoch": 3}


@pytest.mark.parametrize(
    "arrays",
    [
        {"probs": SHARES.astype(np.float16), "label_ids": TRUTH[:, None]},
        {"predictions": LOGITS, "label_ids": TRUTH},
        {"val_outputs": LOGITS, "targets": TRUTH},
        {"logits": LOGITS, "targets": np.eye(4)[TRUTH]},
        {"logits": LOGITS, "y": NAMES[TRUTH], "labels": NAMES},
        {"logits": LOGITS, "probs": SHARES, "preds": LOGITS.argmax(1), "labels": TRUTH, **CLUTTER},
        {"logits": LOGITS, "labels": TRUTH, "settings": np.array([{}] * ROWS)},
        {"y_true": NAMES[TRUTH], **dict(zip(NAMES, SHARES.T, strict=True))},
    ],
    ids=",".join,
)
def test_an_archive_needs_no_flag(saved, arrays):
    assert value(saved(**arrays)) == pytest.approx(log_loss(TRUTH, SHARES), abs=1e-3)


def test_an_archive_may_be_the_truth(saved):
    found = value(saved(outputs=LOGITS), truth=saved("y.npz", labels=TRUTH), scale="logit")
    assert found == pytest.approx(log_loss(TRUTH, SHARES))


@pytest.mark.parametrize(("absent", "first"), [(0, 0), (2, 0), (3, 1)])
def test_a_numbered_truth_may_lack_a_class(saved, absent, first):
    rows = absent != TRUTH
    found = value(saved(logits=LOGITS[rows], labels=TRUTH[rows] + first))
    assert found == pytest.approx(log_loss(TRUTH[rows], SHARES[rows], labels=range(4)))


def test_a_matrix_of_targets_is_several_truths(saved):
    assert value(saved(preds=LOGITS, targets=LOGITS + 0.5), "mae") == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("arrays", "problem"),
    [
        ({"logits": LOGITS.astype(object), "labels": TRUTH}, "pickle is never loaded"),
        ({"logits": LOGITS, "labels": TRUTH[1:]}, "'logits' has 400, 'labels' has 399"),
        ({"logits": np.stack([LOGITS] * 2, 1), "labels": TRUTH}, r"shape \(400, 2, 4\)"),
        ({"logits": LOGITS, "labels": NAMES[TRUTH]}, "another order than the classes"),
    ],
)
def test_a_faulty_archive_is_refused(saved, arrays, problem):
    with pytest.raises(InputError, match=problem):
        value(saved(**arrays))


def test_a_list_of_logits_is_the_same_in_every_format(tmp_path):
    frame = pd.DataFrame({"label": TRUTH, "logits": list(LOGITS)})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    found = [value(source) for source in (frame, *tmp_path.iterdir())]
    assert found == pytest.approx([log_loss(TRUTH, SHARES)] * 3)


def test_a_short_list_is_refused_at_its_row():
    frame = pd.DataFrame({"label": TRUTH, "logits": [*LOGITS[:5], LOGITS[5, :3], *LOGITS[6:]]})
    with pytest.raises(InputError, match=r"index '5'.*not a list of 4 scores"):
        value(frame)


def test_many_classes_show_the_worst_and_keep_all(saved):
    truth = np.arange(240) % 120
    logits = np.eye(120, dtype=np.float32)[np.where(truth == 77, 78, truth)] * np.float32(np.pi)
    result = evalkit.score(saved(logits=logits, labels=truth))
    assert len(result.to_dict()["per_class"]) == 120
    lines = str(result).splitlines()
    assert len(lines) < 45
    assert next(line for line in lines if line[:3] in ("77 ", "0  ")).startswith("77")


def test_compare_names_the_class_that_dropped_most():
    truth = np.arange(200) % 50
    models = {"old": truth, "new": np.where(truth == 7, 8, truth)}
    text = str(evalkit.compare(y_true=truth, y_pred=models, metrics="accuracy"))
    assert text.partition("by class")[2].splitlines()[3].split()[:2] == ["7", "new"]


def test_many_named_classes_in_another_order_are_refused(saved):
    truth = np.arange(700) % 70
    names = np.array([f"c{number}" for number in range(70)])
    with pytest.raises(InputError, match="another order"):
        value(saved(logits=np.eye(70)[truth] * np.pi, labels=names[truth]))


@pytest.mark.parametrize("form", ["logits", "probs", "array"])
@pytest.mark.parametrize("names", [NAMES, np.array(["ant", "cat", "fox", "dog"])], ids=",".join)
def test_the_order_of_classes_is_held_against_a_truth_in_another_file(form, names):
    truth, given = pd.DataFrame({"id": range(ROWS), "label": names[TRUTH]}), SHARES
    if form != "array":
        scores = list(LOGITS if form == "logits" else SHARES)
        given = pd.DataFrame({"id": range(ROWS), form: scores})[::-1]
    with pytest.raises(InputError, match="another order") as refusal:
        value(given, truth=truth)
    assert ",".join(names) in refusal.value._ways_out[0]
    wanted = pytest.approx(log_loss(TRUTH, SHARES))
    assert value(given, truth=truth, labels=[*names]) == wanted
    assert value(given, truth=truth.assign(label=np.sort(names)[TRUTH])) == wanted


@pytest.mark.parametrize("key", ["logits", "predictions", "scores"])
@pytest.mark.parametrize("labels", [TRUTH, np.sort(NAMES)[TRUTH]], ids=["numbers", "names"])
def test_top_k_reads_a_list_under_any_name(saved, key, labels):
    found = value(saved(**{key: LOGITS, "labels": labels}), "accuracy@2")
    assert found == pytest.approx(top_k_accuracy_score(TRUTH, LOGITS, k=2))


def test_scores_that_no_network_is_known_to_have_made_stay_raw(saved):
    with pytest.raises(InputError, match="not a probability"):
        value(saved(scores=LOGITS, labels=TRUTH))


def test_a_model_that_always_names_a_rare_class_is_scored_and_not_refused(saved):
    labels = np.sort(NAMES)[np.where(np.arange(ROWS) < 40, TRUTH, 0)]
    logits = LOGITS[::-1] + np.array([0, 0, 30, 0])
    assert value(saved(logits=logits, labels=labels), "accuracy") == 10 / ROWS


def test_the_scores_of_classes_are_not_offered_as_values(saved):
    with pytest.raises(InputError, match=r"scored already, as in 'arr_1', pass"):
        value(saved(arr_0=LOGITS, arr_1=TRUTH))
