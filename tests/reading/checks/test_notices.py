"""What is legal but probably a mistake."""

import pytest

import evalkit

HEADER = "y_true,y_pred\n"
ONE_HOT = "a,b,y_pred_a,y_pred_b\n" + "1,0,.9,.1\n0,1,.2,.8\n" * 5

CASES = [
    ("hard_labels", HEADER + "1,1\n0,0\n1,0\n", {"metrics": "auc"}, "y_pred holds only 0 and 1"),
    ("inverted_scores", HEADER + "1,.1\n0,.9\n", {}, "y_pred ranks worse than chance"),
    ("constant_predictions", HEADER + "1,.5\n0,.5\n", {}, "y_pred predicts the same"),
    ("case_variants", "y_true,y_pred,os\n1,.9,iOS\n0,.1,ios\n", {"by": "os"}, "'iOS', 'ios'"),
    ("na_as_class", HEADER + "a,a\nb,None\nNone,None\n", {}, "'None' counted as a class"),
    ("unseen_class", HEADER + "a,a\nb,b\nc,d\n", {}, "never the truth: 'd'"),
    ("no_hits", HEADER + "a,b c\n", {"metrics": "map@3"}, "no hit in any row"),
    ("rounded", HEADER + "1,1.2\n2,2\n3,2.9\n", {"metrics": "qwk"}, "1 to 3, halves up"),
    ("one_hot_truth", ONE_HOT, {"y_true": "a,b"}, "as multilabel"),
    ("empty_slice", "y_true,y_pred,os\n1,.9,a\n0,.1,\n", {"by": "os"}, "Rows with no 'os'"),
]


@pytest.mark.parametrize(("code", "table", "options", "words"), CASES, ids=[c[0] for c in CASES])
def test_notice(code, table, options, words, notices):
    found = notices(table, **options)
    assert list(found) == [code]
    assert words in found[code]


def test_clean_file_has_none(notices):
    assert notices("id,fold,y_true,y_pred\n1,0,1,.9\n2,1,0,.1\n") == {}


def test_class_too_rare_for_the_folds(write):
    result = evalkit.threshold(write("p.csv", HEADER + "1,.9\n1,.8\n1,.7\n" + "0,.1\n0,.2\n" * 9))
    assert "rare_class" in [notice.code for notice in result.notices]
