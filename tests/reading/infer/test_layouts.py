"""Which column plays which part, and what task that makes."""

from math import log, log2

import pytest

import evalkit

HEADER = "y_true,y_pred\n"


@pytest.mark.parametrize(
    ("rows", "metrics", "task"),
    [
        ("0,0.2 1,0.7", None, "binary"),
        ("0,0.2 0,0.7", None, "binary"),
        ("0,310 1,720 1,655", None, "binary"),
        ("a,a b,a", None, "binary"),
        ("a,a b,a c,c", None, "multiclass"),
        ("1,1 2,3 3,3", None, "multiclass"),
        ("1,1 2,3+ 3+,3+", None, "multiclass"),
        ("1,1 2,3 3,3", "rmse", "regression"),
        ("1,1 2,3 3,3", "qwk", "ordinal"),
        ("1,1.2 2,3 3,3", None, "regression"),
        ("0.5,0.5 1,1.5 1.5,1.5", None, "regression"),
        ("0.5,0.5 1,1.5 1.5,1.5", "accuracy", "multiclass"),
        (" ".join(f"{n},{n}" for n in range(20)), None, "multiclass"),
        (" ".join(f"{n},{n}" for n in range(21)), None, "multiclass"),
        (" ".join(f"{n},{n + 2}" for n in range(21)), None, "regression"),
        (" ".join(f"{n},{n}" for n in range(99)), "accuracy", "multiclass"),
    ],
)
def test_inferred_task(rows, metrics, task, score):
    assert score(HEADER + rows.replace(" ", "\n"), metrics).task == task


def test_threshold_takes_whole_numbers_as_grades(write):
    path = write("p.csv", HEADER + "0,0.1\n1,1.2\n2,1.9\n2,2.2\n")
    assert evalkit.threshold(path, folds=0).task == "ordinal"


def test_remaining_numeric_columns_are_models(values, notices):
    table = ",id,fold,weight,row_id,name,y_true,lr,rf\n0,7,0,2,5,a,1,3,1\n1,8,1,2,6,b,2.5,2.5,2\n"
    assert values(table, "mae") == {"lr": 1, "rf": 0.25}
    message = notices(table, "mae")["inferred_models"]
    assert message == "Took 'lr', 'rf' as models. Choose with --y-pred."


def test_glob_passes_over_the_truth(values):
    assert values("y_true,y_a,y_b,z\n1,2,3,4\n", "mae", y_pred="y_*") == {"y_a": 1, "y_b": 2}


def test_class_names_outrank_a_numeric_feature(values):
    table = "y_true,age,guess\ncat,31,cat\ndog,40,dog\nfox,22,dog\nfox,25,fox\n"
    assert values(table, "accuracy") == {"guess": 0.75}


@pytest.mark.parametrize("prefix", ["", "y_pred_", "proba_", ".pred_"])
def test_class_columns_match_by_name(prefix, value):
    header = ",".join(prefix + name for name in ("fox", "Cat", "sea_lion"))
    table = f"y_true,{header}\ncat,.25,.5,.25\nfox,.5,.25,.25\nsea lion,.25,.25,.5\n"
    assert value(table, "logloss") == log(2)


def test_class_that_these_rows_lack(score):
    result = score("y_true,a,b,c\na,.5,.25,.25\nb,.25,.5,.25\n", "logloss")
    assert (result.labels, result.results[0].value) == (("a", "b", "c"), pytest.approx(log(2)))


def test_proba_follows_the_order_of_labels(value):
    table = "y_true,u,v,w\nc,.5,.25,.25\na,.25,.5,.25\nb,.25,.25,.5\n"
    assert value(table, "logloss", proba="u,v,w", labels="c,a,b") == log(2)


def test_models_with_a_column_a_class(values):
    table = "y_true,lr_a,lr_b,rf_a,rf_b\na,.9,.1,.4,.6\nb,.2,.8,.3,.7\n"
    assert values(table, "accuracy") == {"lr": 1, "rf": 0.5}
    assert values(table, "accuracy", y_pred="rf") == {"rf": 0.5}


@pytest.mark.parametrize("rows", ["0,0.1,0.6\n1,0.8,0.7\n", "1,1,2\n2,2,2\n"])
def test_numbered_models_are_not_class_columns(rows, values):
    assert values("y_true,y_pred_1,y_pred_2\n" + rows, "accuracy") == {
        "y_pred_1": 1,
        "y_pred_2": 0.5,
    }


def test_decisions_beside_class_columns(value):
    table = "y_true,y_pred,proba_0,proba_1\n1,0,0.1,0.9\n0,0,0.8,0.2\n"
    assert (value(table, "auc"), value(table, "accuracy")) == (1, 0.5)


def test_column_named_after_a_class_holds_its_probability(score, value):
    table = "y_true,churn\nchurn,0.9\nstay,0.6\nstay,0.2\n"
    assert score(table).positive == "churn"
    assert value(table, "precision") == 0.5
    assert value(table, "precision", positive="stay") == 1


def test_spellings_of_one_label(value):
    assert value(HEADER + "True,1.0\n1,TRUE\nfalse,0\n0.0,1\n", "accuracy") == 0.75


def test_none_is_a_class_among_names(value):
    assert value(HEADER + "None,None\nMild,None\n", "accuracy") == 0.5


def test_word_among_numbered_classes_once_vouched_for(value):
    table = HEADER + "1,1\n2,2\n3,other\n3,3\n"
    assert value(table, "accuracy", task="multiclass") == 0.75
    assert value(table, "accuracy", labels="1,2,3,other") == 0.75


@pytest.mark.parametrize("last", ["max,total", "total,total"])
def test_class_called_total(last, score):
    assert score(f"{HEADER}max,max\nmin,min\nmode,mode\n{last}\n").rows == 4


@pytest.mark.parametrize(
    ("cell", "na"), [("", None), ("NA", None), ("-999.0", "-999"), ("?", "y_pred=?")]
)
def test_rows_with_a_gap_are_dropped_on_request(cell, na, score):
    result = score(f"{HEADER}1,2\n5,{cell}\n3,6\n", "mae", na=na, drop_missing=True)
    assert result.results[0].value == 2
    assert result.notices[0].message == "Left out 1 of 3 rows for a missing value in 'y_pred'."


def test_weights_and_slices(score):
    table = "y_true,y_pred,w,zip\n1,2,3,007\n1,6,1,007\n1,1,4,7\n"
    rows = score(table, "mae", weight="w", by="zip").results
    assert [(row.slice, row.value) for row in rows] == [
        (None, 1),
        ({"zip": "007"}, 2),
        ({"zip": "7"}, 0),
    ]


def test_multilabel_indicators(value):
    table = "y_true_a,y_true_b,y_pred_b,y_pred_a\n1,0,0.2,0.9\n1,1,0.7,0.3\n"
    assert value(table, "f1_micro", y_true="y_true_*") == 0.8


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ("a b,b a\n,\nc,\nc,c\n", {}),
        ("a\N{NO-BREAK SPACE}b,b  a\n,\nc,\nc,c\n", {}),
        ("a b,b a\nNA,NA\nc,NA\nc,c\n", {"na": "NA"}),
        ("\"['a', 'b']\",\"['b', 'a']\"\n[],[]\n['c'],[]\n['c'],['c']\n", {}),
    ],
)
def test_multilabel_lists(rows, options, value):
    assert value(HEADER + rows, "accuracy", task="multilabel", **options) == 0.75


@pytest.mark.parametrize("name", ["y_pred", "guesses"])
def test_ranking_lists(name, value):
    assert value(f"y_true,{name}\n101 202,101 303\n404,505 404\n", "map@2") == 0.5


def test_ranking_from_class_probabilities(value):
    assert value("y_true,a,b,c\na,.5,.3,.2\nb,.5,.3,.2\nc,.5,.3,.2\n", "map@2") == 0.5


def test_ranking_in_long_form(write, score):
    truth = write("qrels.csv", "q,doc,rel\n1,a,2\n1,b,0\n2,a,1\n")
    run = "q,doc,y_pred\n1,unjudged,0.9\n1,a,0.8\n3,a,0.5\n"
    result = score(run, "ndcg@5", truth=truth, query="q", item="doc")
    assert result.results[0].value == pytest.approx(1 / log2(3) / 2)
    assert [notice.code for notice in result.notices] == ["missing_queries", "unjudged_queries"]


class TestFirstRowsMislead:
    ZEROS = HEADER + "0,0\n" * 300

    def test_scores_follow_zeros(self, value):
        assert value(self.ZEROS + "1,0.5\n", "brier") == 0.25 / 301

    def test_measurements_follow_zeros(self, score):
        assert score(self.ZEROS + "1.5,1\n2.5,2\n").task == "regression"

    def test_decimal_commas_follow_zeros(self, score):
        result = score(self.ZEROS.replace(",", ";") + "1,5;1\n2,5;2,25\n")
        assert (result.task, result.results[1].value) == ("regression", pytest.approx(0.75 / 302))

    def test_classes_come_one_after_another(self, value):
        table = "y_true,a,b,c\n" + "a,.5,.25,.25\n" * 300 + "b,.25,.5,.25\nc,.25,.25,.5\n"
        assert value(table, "logloss") == log(2)

    @pytest.mark.parametrize("gap", ["", "NA"])
    def test_model_starts_with_gaps(self, gap, values):
        table = "y_true,lr,rf\n" + f"1,2,{gap}\n" * 300 + "1,2,4\n"
        assert values(table, "mae", drop_missing=True) == {"lr": 1, "rf": 3}


@pytest.mark.parametrize(
    ("cell", "problem"), [("inf", "is infinite"), ("1.7", "is not a probability")]
)
def test_a_bad_cell_does_not_hide_a_model_beside_a_guessed_truth(cell, problem, write):
    rows = "no,0.2,0.1,0.5\nyes,0.7,0.9,2.5\n" * 60
    clean = "Actual Churn,Logistic,Forest,Spend\n" + rows
    found = evalkit.score(write("clean.csv", clean), "logloss").results
    assert {row.model for row in found} == {"Logistic", "Forest"}
    with pytest.raises(evalkit.InputError, match=f"line 2, column 'Logistic': '{cell}' {problem}"):
        evalkit.score(write("bad.csv", clean.replace("0.2", cell, 1)), "logloss")
