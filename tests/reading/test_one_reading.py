"""Columns are found by their figures, whatever names the truth and however the rows are stored."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import evalkit
from evalkit.tables.names import names_from_paths

rng = np.random.default_rng(1)
ROWS = 450
p = (1 / (1 + np.exp(-rng.normal(-0.5, 2, ROWS)))).round(4)
y, cut = (rng.random(ROWS) < p) * 1, (p >= 0.5) * 1
worse = (0.6 * p + 0.4 * rng.random(ROWS)).round(4)
noise, age = rng.random(ROWS).round(3), rng.integers(18, 80, ROWS)
price = rng.normal(200, 30, ROWS)
guess, other = ((price + rng.normal(0, spread, ROWS)).round(2) for spread in (8, 15))
trees, kind = np.array(["ash", "elm", "oak"]), rng.integers(0, 3, ROWS)
shares = rng.dirichlet([1, 1, 1], ROWS) * 0.7 + 0.3 * np.eye(3)[kind]
top, tuned = shares.argmax(axis=1), (p >= 0.3) * 1
AUC = metrics.roc_auc_score(y, p)


def frame(header, *columns):
    return pd.DataFrame(dict(zip(header.split(","), columns, strict=True)))


def printed(rows):
    return [str(row) for row in rows.tolist()]


# Each has a table whose first column is the truth, and the columns of each of its models.
TABLES = {
    "features and folds": (frame("actual,age,fold_id,pred_prob", y, age, age % 5, p), "pred_prob"),
    "a year and an amount": (
        frame("label,year,amount,lr,gbm", y, age + 1950, price, p, worse),
        "lr gbm",
    ),
    "a bad model": (frame("truth,prod,new", y, p, noise), "prod new"),
    "a setting and an index": (
        frame("obs,penalty,__null_dask_index__,first,second", y, y * 0 + 0.01, age, p, worse),
        "first second",
    ),
    "the only amounts": (frame("RENT,prediction,city", price, guess, trees[kind]), "prediction"),
    "the only classes": (
        frame("species,size,predicted", trees[kind], price, trees[top]),
        "predicted",
    ),
    "a residual": (
        frame("sales,ridge,stack,stack_residual", price, other, guess, price - guess),
        "ridge stack",
    ),
    "an unnamed residual": (frame("sales,cost,pred,e", price, other, guess, price - guess), "pred"),
    "an error beside dummies": (
        frame("rating,blur,pred,abs_error", price, (noise < 0.03) * 1, guess, abs(price - guess)),
        "pred",
    ),
    "columns of classes": (
        frame(
            "gold,first,second,tone", trees[kind], trees[top], trees[age % 3], np.where(y, "a", "b")
        ),
        "first second",
    ),
    "copies of the truth": (
        frame(
            "actual,short,whole,logged,scaled,first",
            *(price, price.astype("float32"), price.round(), np.log(price), price / 3, guess),
        ),
        "first",
    ),
    "another target": (
        frame("a_true,a_pred,b_pred,b", price, guess, other, other + noise),
        "a_pred",
    ),
    "a method beside a named one": (
        frame("actual,rf_prob,mine,ratio", y, p, worse, noise),
        "rf_prob mine",
    ),
    "a score that the label explains": (
        frame(
            "truth,pred,score_apple",
            np.where(y, "apples", "pears"),
            np.where(cut, "apples", "pears"),
            p,
        ),
        "pred+score_apple",
    ),
    "pairs by name": (
        frame(
            "actual,Prob_A,Pred_A,Prob_B,Pred_B", y, p, cut, worse, (worse > 0.4 + noise / 9) * 1
        ),
        "Pred_A+Prob_A Pred_B+Prob_B",
    ),
    "a confidence under a tuned cut": (
        frame(
            "churn,prediction_label,prediction_score", y, tuned, np.where(tuned, p, 1 - p).round(4)
        ),
        "prediction_label+prediction_score",
    ),
    "a label of any name": (
        frame("gold,answer,confidence", trees[kind], trees[top], shares.max(axis=1)),
        "answer+confidence",
    ),
}


def reading(table, **options):
    found = evalkit.score(table, **options).to_dict()
    values = {(row["model"], row["metric"]): row["value"] for row in found["results"]}
    return found["read"]["models"], found["task"], pytest.approx(values)


@pytest.mark.parametrize("case", TABLES)
def test_the_reading_is_the_same_however_the_truth_is_found_or_the_rows_are_stored(case):
    table, models = TABLES[case]
    truth = table.columns[0]
    table.to_csv("p.csv", index=False)
    first = reading("p.csv")
    assert [list(names) for names in first[0].values()] == [m.split("+") for m in models.split()]
    table.sort_values(truth).to_parquet("p.parquet", index=False)
    table.rename(columns={truth: "y_true"}).to_csv("renamed.csv", index=False)
    for same in (reading("p.csv", y_true=truth), reading("renamed.csv"), reading("p.parquet")):
        assert (*same[:2], same[2].expected) == first


@pytest.mark.parametrize(
    "case", ["a score that the label explains", "a confidence under a tuned cut"]
)
def test_the_label_says_what_the_score_is_of(case, value):
    assert value(TABLES[case][0], "auc") == AUC


def test_flags_pair_each_label_with_its_score(values):
    table = TABLES["pairs by name"][0]
    assert values(table, "auc", y_pred="Pred_*", proba="Prob_*") == values(table, "auc")


@pytest.mark.parametrize("step", [1, -1])
def test_words_in_the_first_rows_do_not_hide_a_model(step, refusal):
    broken = np.where(np.arange(ROWS) < 300, "?", noise.astype(str))
    text = frame("y_true,first,second", y, p, broken)[::step].to_csv(index=False)
    assert "column 'second'" in refusal(text, "auc")


def test_a_truth_under_another_name_in_a_second_file_is_no_model(values):
    frame("id,churn,first", range(ROWS), y, p).to_csv("a.csv", index=False)
    frame("id,y_true,y_pred", range(ROWS), y, worse)[::-1].to_csv("b.csv", index=False)
    assert [*values(["a.csv", "b.csv"], "auc")] == ["a", "b"]


def test_a_text_pipelines_numbered_label_and_its_confidence(value):
    labels = [f"LABEL_{label}" for label in cut]
    assert value(frame("true_label,label,score", y, labels, np.maximum(p, 1 - p)), "auc") == AUC


class TestAListInAnotherOrder:
    LISTS = printed(shares[:, [2, 0, 1]])
    LOSS = metrics.log_loss(kind, shares)

    @pytest.mark.parametrize("names", [np.arange(3), trees], ids=["numbers", "words"])
    def test_the_predicted_label_shows_the_order(self, names, value):
        table = frame("label,predictedLabel,probability", names[kind], names[top], self.LISTS)
        assert value(table.to_csv(index=False), "logloss") == self.LOSS

    def test_without_one_it_is_refused(self, value, refusal):
        text = frame("label,probability", kind, self.LISTS).to_csv(index=False)
        assert "another order" in refusal(text, "logloss")
        assert value(text, "logloss", proba="probability", labels="2,0,1") == self.LOSS


def test_a_lone_column_0_is_a_doubt_that_either_flag_settles(value, refusal):
    text = frame("y_true,0", y, p).to_csv(index=False)
    assert "column '0'" in refusal(text, "auc")
    assert value(text, "auc", y_pred="0") == AUC
    assert value(text, "auc", proba="0") == 1 - AUC


@pytest.mark.parametrize("broken", [100 * worse, np.nan * worse], ids=["percent", "empty"])
def test_a_gate_does_not_pass_over_a_column_for_its_form(broken, values, refusal):
    text = frame("y_true,year,first,second", y, age + 1950, p, broken).to_csv(index=False)
    assert [*values(text, "auc")] == ["first"]
    message = refusal(text, "auc", require="auc>=0.7")
    assert "'second'" in message
    assert "'year'" not in message
    assert [*values(text, "auc", require="auc>=0.7", accept="unsure_column")] == ["first"]


def test_a_gate_does_not_pass_over_labels_that_may_be_a_models(values, refusal):
    words = np.array(["cat", "dog"])
    table = frame("label,rf_pred,Tree", words[y], words[(p > 0.5) * 1], words[(worse > 0.5) * 1])
    text = table.to_csv(index=False)
    assert [*values(text, "accuracy")] == ["rf_pred"]
    assert "'Tree'" in refusal(text, "accuracy", require="accuracy>=0.5")


def test_inspect_says_why_a_column_with_pred_in_its_name_is_no_model():
    table = frame("y_true,rf_pred,rf_pred_rank", y, p, p.argsort().argsort())
    assert "a figure about a prediction" in str(evalkit.inspect(table).to_dict())


def test_a_model_named_after_its_file_drops_the_folder():
    assert names_from_paths(["old/oof_knn.csv", "new/oof_qda.csv"]) == ["knn", "qda"]
    assert names_from_paths(["old/oof.csv", "new/oof.csv"]) == ["old", "new"]


def test_flags_find_the_classes_of_unnamed_columns_too():
    table = frame("label,pred,prob_u,prob_v,prob_w", kind, top, *shares[:, ::-1].T)
    models, task, values = reading(table, y_pred="pred", proba="prob_*")
    assert (models, task, values.expected) == reading(table)
