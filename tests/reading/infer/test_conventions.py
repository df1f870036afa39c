"""Files as people and their tools write them need no flags, and a doubtful one is refused."""

import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import evalkit

rng = np.random.default_rng(0)
ROWS = 120
y = rng.integers(0, 2, ROWS)
p = (1 / (1 + np.exp(0.8 - 1.6 * y - rng.normal(size=ROWS)))).round(4)
cut, low_cut = (p >= 0.5) * 1, (p >= 0.3) * 1
sure = np.maximum(p, 1 - p).round(4)
noise, coin = rng.random(ROWS).round(3), rng.integers(0, 2, ROWS)
price = rng.normal(100, 20, ROWS).round(1)
guess, other = ((price + rng.normal(0, spread, ROWS)).round(1) for spread in (5, 9))
age, count = rng.integers(18, 80, ROWS), np.arange(1, ROWS + 1)
trees = np.array(["ash", "elm", "oak"])
kind = rng.integers(0, 3, ROWS)
shares = rng.dirichlet([1, 1, 1], ROWS) * 0.7 + 0.3 * np.eye(3)[kind]
top = shares.argmax(axis=1)
AUC, MAE = metrics.roc_auc_score(y, p), metrics.mean_absolute_error(price, guess)


def words(flags, no="no", yes="yes"):
    return np.where(flags, yes, no)


def table(header, *columns):
    return pd.DataFrame(dict(zip(header.split(","), columns, strict=True))).to_csv(index=False)


BINARY = {
    "any order and case": ("labelPred,trueLabel,predProb,isCorrect", cut, y, p, cut == y),
    "plurals": ("labels,preds,probs", y, cut, p),
    "beside y_pred": ("y_true,y_pred,y_prob", y, cut, p),
    "a confidence beside y_pred": ("y_true,y_pred,y_prob", y, cut, sure),
    "a confidence in percent": ("actual,predicted,Confidence (%)", y, cut, sure * 100),
    "the score of class 0": ("actual,predicted,probability", y, cut, 1 - p),
    "strong beats weak": ("label,score,gold", cut, p, y),
    "a stem": ("age,is_fraud,fraud_probability,predicted_fraud", age, y, p, cut),
    "twins": ("Label,label_numeric,prediction,probability", words(y, "a", "b"), y, cut, p),
    "the highest probability": ("y_true,y_pred,max_prob", y, cut, sure),
    "a decision function": ("y_true,y_pred,decision_function", y, cut, 8 * p - 4),
    "a risk score": ("Class,Amount,risk_score,Predicted", y, price, p, cut),
    "hats": ("y,yhat,phat", y, cut, p),
    "classes in other words": ("label,p_benign,p_malignant,pred", y, 1 - p, p, cut),
    "two columns in the classes' order": ("label,prob_real,prob_fake", y, 1 - p, p),
    "a negated column last": ("actual,prob_fraud,prob_not_fraud", y, p, 1 - p),
    "a negated column alone": ("actual,prob_non_default", y, 1 - p),
    "a negated name for class 1": ("actual,prob_no_show", y, p),
    "mljar": ("target,prediction_0_for_no,prediction_1_for_yes", words(y), 1 - p, p),
    "PyCaret 3": ("age,churn,prediction_label,prediction_score", age, words(y), words(cut), sure),
    "PyCaret 2": ("age,Survived,Label,Score", age, y, cut, sure),
    "Weka": (
        "inst#,actual,predicted,error,prediction",
        *(count, words(y, "1:no", "2:yes"), words(cut, "1:no", "2:yes")),
        *(words(cut != y, "", "+"), sure),
    ),
    "H2O": ("predict,p0,p1,target", cut, 1 - p, p, y),
    "KNIME": (
        "Churn,P (Churn=no),P (Churn=yes),Prediction (Churn)",
        words(y),
        1 - p,
        p,
        words(cut),
    ),
    "caret": ("pred,obs,No,Yes,rowIndex,mtry", words(cut), words(y), 1 - p, p, count, count * 0),
    "tidymodels": (
        ".pred_no,.pred_yes,.row,.pred_class,left,.config",
        *(1 - p, p, count, words(cut), words(y), ["Model1"] * ROWS),
    ),
    "Hugging Face": (
        "true_label,label,score",
        words(y, "NEG", "POS"),
        words(cut, "NEG", "POS"),
        sure,
    ),
}


@pytest.mark.parametrize("producer", BINARY)
def test_a_label_and_its_score_are_one_model(producer, value):
    text = table(*BINARY[producer])
    assert value(text, "auc") == AUC
    assert value(text, "accuracy") == np.mean(cut == y)


NUMBERS = {
    "usual names": ("Week,Actual,Forecast,Residual", count, price, guess, price - guess),
    "units": ("Actual Load (MW),Predicted Load (MW)", price, guess),
    "a stem among features": ("rooms,rent,area,rent_pred", age, price, other, guess),
    "the residual shows it": ("Obs,Sales,Predicted,Residual", count, price, guess, price - guess),
    "an error outranks a name": (
        "actual,net,pred,abs_err",
        other,
        price,
        guess,
        abs(price - guess),
    ),
    "a longer name": ("ActualElapsedTime,target,prediction", age, price, guess),
    "a coordinate": ("x,y,observed,predicted", noise, other, price, guess),
    "Prophet": ("yhat,yhat_lower,yhat_upper,y", guess, guess - 9, guess + 9, price),
    "Nixtla": ("y,Theta,Theta-lo-90,Theta-hi-90", price, guess, guess - 9, guess + 9),
    "numbered days": ("ds,cutoff,y,ETS", count, count * 0, price, guess),
    "a median": ("y,TFT-median,TFT-lo-90,TFT-hi-90", price, guess, guess - 9, guess + 9),
    "quantiles": ("target,mean,0.1,0.9", price, guess, guess - 9, guess + 9),
    "an accuracy": ("Actual,Predicted,Prediction Accuracy", price, guess, 100 - noise),
    "mlr3": ("row_ids,truth,response,se", count, price, guess, noise),
    "PyCaret": ("age,charges,prediction_label", age, price, guess),
    "errors beside y_true": ("y_true,lr,error", price, guess, (guess - price).round(1)),
}


@pytest.mark.parametrize("producer", NUMBERS)
def test_only_the_prediction_is_a_model(producer, value):
    assert value(table(*NUMBERS[producer]), "mae") == MAE


DOUBTFUL = {
    "rivals": (("actual,observed,predicted", price, other, guess), "mae"),
    "two targets": (("a_true,a_pred,b_true,b_pred", price, guess, other, guess), "mae"),
    "features": (("area,rent,prediction", other, price, guess), "mae"),
    "a key": (("Week,Forecast", count, guess), "mae"),
    "a cut": (("label,probability", cut, p), "auc"),
    "a confidence": (("label,score", cut, sure), "auc"),
    "the likeliest class": (("label,prob_0,prob_1,prob_2", top, *shares.T), "accuracy"),
    "a feature in the truth's place": (
        ("sex,prediction_label,prediction_score", coin, cut, sure),
        "auc",
    ),
    "a feature as the only other column": (("is_male,prediction", coin, cut), "accuracy"),
}


@pytest.mark.parametrize("case", DOUBTFUL)
def test_a_doubtful_truth_is_refused(case, refusal):
    columns, metric = DOUBTFUL[case]
    assert "--y-true" in refusal(table(*columns), metric)


def test_classes_spelt_otherwise_are_shown(refusal):
    text = table("label,predicted", y, words(cut, "class_0", "class_1"))
    assert "'label' has '0', '1', but 'predicted' has 'class_0'" in refusal(text, "accuracy")


def test_a_negated_score_that_the_truth_does_not_settle_is_refused(refusal):
    assert "may score either" in refusal(table("actual,prob_not_fraud", y, noise), "auc")


def test_a_model_without_a_feature_is_no_negated_score(values):
    assert len(values(table("actual,prob_all,prob_no_age", y, p, p**2), "auc")) == 2


def test_decimal_commas_are_no_separator_under_names_of_ones_own(value):
    assert value("Day;Actual;Forecast\nMon;1,5;2,25\nTue;3,5;3,25\n", "mae") == 0.5


def test_a_table_of_features_has_no_model(refusal):
    assert "--y-pred" in refusal(table("age,share,target", age, noise, y), "auc")


def test_decisions_are_the_label_as_written_unless_a_threshold_is_given(value):
    text = table("y_true,y_pred,y_score", y, low_cut, p)
    assert value(text, "recall") == metrics.recall_score(y, low_cut)
    assert value(text, "recall", threshold=0.5) == metrics.recall_score(y, cut)


def test_a_feature_called_a_score_is_not_the_models(value):
    text = table("y_true,y_pred,credit_score", y, cut, 0.5 + noise / 2)
    assert value(text, "auc") == metrics.roc_auc_score(y, cut)


def test_high_probabilities_with_one_cut_are_no_confidence(value):
    assert value(table("y_true,y_pred,y_prob", y, cut, 0.5 + p / 2), "auc") == AUC


@pytest.mark.parametrize(
    "flags",
    [{"y_pred": "prediction_score"}, {"y_pred": "prediction_label", "proba": "prediction_score"}],
)
def test_a_flag_does_not_make_a_confidence_a_probability(flags, value):
    assert value(table(*BINARY["PyCaret 3"]), "auc", y_true="churn", **flags) == AUC


def test_a_confidence_among_three_classes_serves_only_ece(value, refusal):
    text = table("gold,pred,confidence", trees[kind], trees[top], shares.max(axis=1))
    assert value(text, "ece@1") == abs(np.mean(top == kind) - shares.max(axis=1).mean())
    assert "needs a score for each class" in refusal(text, "logloss")


@pytest.mark.parametrize("last", ["distribution", "distribution,,"])
@pytest.mark.parametrize("kept", [[0, 1, 2], [0, 2]], ids=["all classes", "one unseen"])
def test_wekas_distribution_is_a_column_a_class(last, kept, value):
    labels, rows = ["1:oak", "2:ash", "3:elm"], np.isin(kind, kept) & np.isin(top, kept)
    lines = ["=== Predictions on test data ===", "", f"inst#,actual,predicted,error,{last}"]
    for at in np.flatnonzero(rows):
        cells = ["*" * (k == int(top[at])) + str(share) for k, share in enumerate(shares[at])]
        error = "" if kind[at] == top[at] else "+"
        lines.append(",".join([str(at + 1), labels[kind[at]], labels[top[at]], error, *cells]))
    assert value("\n".join(lines), "logloss") == -np.log(shares[rows, kind[rows]]).mean()


def test_the_notice_says_what_was_taken(notices):
    said = notices(table(*BINARY["PyCaret 3"]), "auc")["inferred_columns"]
    assert (
        "'churn' as the truth, 'prediction_score' as the confidence in 'prediction_label'" in said
    )


def test_a_recipe_reads_a_confidence_as_one_where_new_rows_could_not_show_it(write, refusal):
    fit = evalkit.threshold(write("p.csv", table(*BINARY["PyCaret 3"])), folds=0)
    fit.recipe.save("r.json")
    new = write("new.csv", "prediction_label,prediction_score\nno,0.99\nyes,0.995\n")
    assert list(evalkit.apply("r.json", new).to_frame()["y_pred"]) == ["no", "yes"]
    with pytest.raises(evalkit.InputError, match="no column 'prediction_label'"):
        evalkit.apply("r.json", write("bare.csv", "prediction_score\n0.99\n"))


def test_a_recipe_finds_each_members_score_again(write):
    rival = (p / 2 + noise / 2).round(4)
    header = "y_test,lr_pred,lr_prob,rf_pred,rf_prob"
    fit = evalkit.tune(
        write("p.csv", table(header, y, cut, p, (rival > 0.5) * 1, rival)), "auc", blend="none"
    )
    new = write("new.csv", "rf_prob,lr_prob\n0.2,0.4\n")
    assert evalkit.apply(fit.recipe, new).to_frame()["y_pred"][0] == pytest.approx(0.3)


def test_columns_numbered_by_position_are_refused_with_a_command_that_works(write, cli):
    write("p.csv", table("y_true,0,1,2", kind + 1, *shares.T))
    error = cli("score", "p.csv", "-m", "accuracy", "--json", code=2).stderr
    report = cli(*shlex.split(error.splitlines()[-1])[1:]).report
    assert report["results"][0]["value"] == np.mean(top == kind)


@pytest.mark.parametrize(
    ("text", "metric", "models"),
    [
        (
            table("Actual,Open,ARIMA,LSTM_Pred", price, other + 1, other, guess),
            "mae",
            "ARIMA,LSTM_Pred",
        ),
        (table("unit,forest,true_rul", count, guess, price), "mae", "forest"),
        (
            table("target,y,yhat", words(coin, "sales", "visits"), price, guess),
            "mae",
            "yhat",
        ),
        (
            table("y_true,llm_pred,seconds", words(y, "a", "b"), words(cut, "a", "b"), price),
            "accuracy",
            "llm_pred",
        ),
        (
            table("arch,label,pred", np.repeat(["vit", "cnn"], ROWS), [*y, *y], [*cut, *low_cut]),
            "accuracy",
            "vit,cnn",
        ),
    ],
    ids=["a method's name", "a counter", "names of series", "a latency", "architectures"],
)
def test_the_models_are_told_from_other_columns(values, text, metric, models):
    assert {*values(text, metric)} == {*models.split(",")}


@pytest.mark.parametrize("header", ["Gold,Target,rf_pred", "Sales,Target,Forecast"])
def test_a_price_of_gold_or_a_sales_target_is_not_taken_for_the_truth(refusal, header):
    assert "the truth could be any of" in refusal(table(header, price, other, guess), "mae")


def test_a_cut_below_every_score_does_not_invert_them(value):
    text = table("actual_disease,pred_ada,prob_ada", y, y * 0 + 1, p * 0.4)
    assert value(text, "auc") == AUC
