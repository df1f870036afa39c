"""Columns and rows that resemble something else, and would give a wrong number if taken for it."""

import pandas as pd
import pytest

SCORED = {"y_pred": [0.9, 0.6, 0.5, 0.1]}
AUC = 0.75


class TestColumnsThatEndInAClassName:
    @pytest.mark.parametrize("scores", ["y_pred", "lr"])
    @pytest.mark.parametrize(
        ("classes", "others", "positive"),
        [
            (["Yes", "No"], {"No": [1, 2, 3, 4]}, None),
            (["spam", "ham"], {"n_spam": [0, 3, 1, 7], "n_ham": [5, 0, 2, 1]}, "spam"),
            ([1, 0], {"sex_0": [1, 0, 1, 0], "sex_1": [0, 1, 0, 1]}, None),
        ],
        ids=["a row number", "counts", "dummies"],
    )
    def test_features_do_not_displace_the_scores(self, classes, others, positive, scores, values):
        table = pd.DataFrame({**others, "y_true": classes * 2, scores: SCORED["y_pred"]})
        assert values(table.to_csv(index=False), "auc", positive=positive)[scores] == AUC

    def test_dummies_are_not_the_scores_of_decisions(self, score):
        table = "y_true,y_pred,pclass_1,pclass_2,pclass_3\n1,1,0,1,0\n2,2,0,0,1\n3,3,1,0,0\n"
        found = {row.metric: row.value for row in score(table).results}
        assert found["accuracy"] == 1
        assert "logloss" not in found

    def test_a_trees_hard_probabilities_are_a_model_and_a_notice_says_so(self, values, notices):
        table = "y_true,tree_a,tree_b,tree_c\na,1,0,0\nb,0,1,0\nc,0,1,0\nc,0,0,1\n"
        assert values(table, "accuracy") == {"tree": 0.75}
        assert "'tree_a', 'tree_b', 'tree_c'" in notices(table, "accuracy")["inferred_models"]


def test_decisions_beside_one_column_of_probabilities(value):
    table = "y_true,y_pred,y_prob\n1,1,.9\n0,0,.6\n1,1,.5\n0,0,.1\n"
    named = {"y_pred": "y_pred", "proba": "y_prob"}
    assert value(table, "auc", **named) == AUC
    assert value(table, "accuracy", **named) == 1


def test_class_probabilities_are_not_predicted_numbers(refusal):
    table = "y_true,p_1,p_2,p_3\n1,.7,.2,.1\n2,.2,.5,.3\n3,.1,.1,.8\n"
    assert "are probabilities of classes, not predicted numbers" in refusal(table, "mae")


class TestTotals:
    ROWS = "store,y_true,y_pred\nAnsan,10,12\nBusan,30,26\n"

    @pytest.mark.parametrize(
        "rest",
        [
            "Average,20,19\n",
            "North Total,40,38\nDaegu,7,9\nGumi,5,4\nSouth Total,12,13\n",
            "Total,40,38\nDaegu,7,9\n",
        ],
    )
    def test_a_row_that_adds_up_is_refused(self, rest, refusal):
        message = refusal(self.ROWS + rest, "mae")
        assert message.startswith("p.csv, line 4, column 'store'")
        assert "marks a row of totals" in message

    def test_a_name_that_does_not_add_up_is_a_row(self, value):
        assert value(self.ROWS + "Total Wine,17,20\nDaegu,7,10\n", "mae") == 3


class TestQuotes:
    @pytest.mark.parametrize(
        "rows",
        ['1,.9,"big\n0,.6,x\n1,.5,5"\n0,.1,y\n', 'a,a,"big\nb,a,x\na,b,5"\nb,b,y\n'],
        ids=["numbers", "text"],
    )
    def test_two_stray_ones_do_not_swallow_the_rows_between(self, rows, refusal):
        table = "y_true,y_pred,note\n" + rows
        assert refusal(table).startswith('p.csv, line 2: a quote (") is not closed until line 4')

    def test_a_note_of_several_lines_is_one_cell(self, value):
        table = 'y_true,y_pred,note\n1,.9,"a, b, c\nd, e, f"\n0,.6,x\n1,.5,z\n0,.1,y\n'
        assert value(table, "auc") == AUC

    def test_a_note_of_several_lines_beside_text_labels(self, value):
        table = 'y_true,y_pred,note\na,a,"well\nso, so, then"\nb,a,x\n'
        assert value(table, "accuracy") == 0.5

    def test_a_backslash_does_not_escape_one(self, refusal):
        table = 'y_true,y_pred,note\n1,.9,a\n0,.6,"say \\"a\\", then b"\n1,.5,z\n0,.1,y\n'
        assert 'a quote is written "" and not \\"' in refusal(table)


class TestPointsBetweenSemicolons:
    def test_beside_a_smaller_whole_number_they_are_refused(self, refusal, value):
        table = "y_true;y_pred\n950;900\n1.200;1.250\n2.000;2.050\n"
        assert "'1.200' could have decimals or thousands" in refusal(table, "mae")
        assert value(table, "mae", decimal=",") == 50

    def test_a_leading_zero_settles_them(self, notices):
        assert notices("y_true;y_pred\n1;0.900\n0;0.125\n1;1.000\n") == {}


def test_shared_columns_in_another_order_stop_pairing_by_position(write, refusal):
    rows = pd.DataFrame({"user": list("aabb"), "day": list("xyxy"), "y_true": [1, 0, 1, 0]})
    scores = rows[["user", "day"]].assign(**SCORED)[::-1]
    truth = write("truth.csv", rows.to_csv(index=False))
    assert "the same cells in another order" in refusal(scores.to_csv(index=False), truth=truth)
