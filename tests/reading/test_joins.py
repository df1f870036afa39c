"""Several files, and a truth file."""

import pytest

import evalkit
from evalkit.tables.names import names_from_paths

TRUTH = "id,y_true\n007,10\n7,20\n8,40\n"


def test_truth_file_is_joined_on_ids_as_text(write, value):
    assert value("id,y_pred\n8,42\n7,20\n007,11\n", "mae", truth=write("t.csv", TRUTH)) == 1


@pytest.mark.parametrize(
    ("solution", "options"),
    [
        ("id,target\n1,0\n2,1\n", {}),
        ("id,target,Usage\n1,0,Public\n2,1,Private\n", {}),
        ("id,age,target\n1,30,0\n2,40,1\n", {"y_true": "target"}),
    ],
)
def test_submission_has_the_name_of_the_truth(solution, options, write, value):
    truth = write("solution.csv", solution)
    assert value("id,target\n2,0.8\n1,0.4\n", "brier", truth=truth, **options) == 0.1


def test_slices_and_weights_come_from_the_truth_file(write, score):
    truth = write("t.csv", "id,y_true,w,region\n1,0,1,n\n2,0,3,n\n3,0,4,s\n")
    result = score("id,y_pred\n3,1\n2,4\n1,0\n", "mae", truth=truth, weight="w", by="region")
    assert [row.value for row in result.results] == [2, 3, 1]


def test_a_file_a_model(write, values):
    write("oof_lr.csv", "id,y_true,y_pred\n1,1,2\n2,5,5\n")
    write("oof_rf.csv", "id,y_pred\n2,5\n1,4\n")
    assert values(["oof_lr.csv", "oof_rf.csv"], "mae") == {"lr": 0.5, "rf": 1.5}
    assert values(["old=oof_lr.csv", "new=oof_rf.csv"], "mae") == {"old": 0.5, "new": 1.5}


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["oof_lr.csv", "oof_lr_v2.csv.gz"], ["lr", "lr_v2"]),
        (["runs/a/oof.csv", "runs/b/oof.csv"], ["a", "b"]),
        (["oof.csv", "oof.parquet"], ["oof.csv", "oof.parquet"]),
    ],
)
def test_names_from_paths(paths, names):
    assert names_from_paths(paths) == names


def test_files_without_ids_pair_by_position(write, score):
    result = score("y_pred\n11\n22\n40\n\n", "mae", truth=write("t.csv", TRUTH))
    assert result.results[0].value == 1
    assert [notice.code for notice in result.notices] == ["paired_by_position"]


def test_gap_in_either_copy_of_the_truth_drops_the_row(write, values):
    write("a.csv", "id,y_true,y_pred\n1,1,9\n2,5,6\n")
    write("b.csv", "id,y_true,y_pred\n1,,9\n2,5,7\n")
    assert values(["a.csv", "b.csv"], "mae", drop_missing=True) == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            "id,y_pred\n7,1\n8,1\n7,1\n",
            "p.csv, line 4, column 'id': the id '7' is repeated from line 2. Each id must come "
            "once. Name all its columns with --id, or stacked models with --model.",
        ),
        (
            "id,y_pred\n07,1\n7,1\n8,1\n",
            "t.csv, line 2, column 'id': the id '007' is not in p.csv, which lacks 1 id of this "
            "file. Ids are text (007 is not 7) and must match one to one.",
        ),
        (
            "id,y_pred\n007,1\n7,1\n8,1\n9,1\n",
            "p.csv, line 5, column 'id': the id '9' is not in t.csv, which lacks 1 id of this "
            "file. Ids are text (007 is not 7) and must match one to one.",
        ),
        (
            "id,y_pred\n007,1\n,1\n8,1\n",
            "p.csv, line 3, column 'id': the id is missing. Fill it in, or remove the row.",
        ),
        (
            "y_pred\n1\n2\n",
            "t.csv has 3 rows and p.csv has 2, so they cannot be paired by position. Name a "
            "column that both have with --id.",
        ),
        (
            "y_pred\n1\n\n2\n",
            "p.csv, line 3, column 'y_pred': the value is missing. Fill it in, or leave out such "
            "rows with --drop-missing.",
        ),
        (
            'y_pred\n1\n2\n""\n',
            "p.csv, line 4, column 'y_pred': the value is missing. Fill it in, or leave out such "
            "rows with --drop-missing.",
        ),
        (
            "row_id,y_pred\n8,1\n7,1\n007,1\n",
            "p.csv, line 2, column 'row_id': '8' differs from the same row of t.csv, so the files "
            "are not in the same order. To join them, name that column id in both.",
        ),
    ],
)
def test_rows_that_do_not_line_up(table, message, write, refusal):
    write("t.csv", TRUTH)
    assert refusal(table, "mae", truth="t.csv") == message


@pytest.mark.parametrize("key", ["PassengerId", "filename", ""])
def test_any_shared_key_in_another_order_stops_pairing_by_position(key, write, refusal):
    write("t.csv", f"{key},y_true\n1,10\n2,20\n")
    assert refusal(f"{key},y_pred\n2,20\n1,10\n", "mae", truth="t.csv").startswith(
        f"p.csv, line 2, column '{key}': '2' differs from the same row of t.csv"
    )


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("2,1,0,1,0.3", "'y_true': the truth is '1', but '0'"),
        ("2,0,1,1,0.3", "'fold': the fold is '1', but '0'"),
        ("2,0,0,5,0.3", "'w': the weight is '5', but '1'"),
    ],
)
def test_files_that_disagree(row, problem, write, refusal):
    header = "id,y_true,fold,w,y_pred\n"
    write("a.csv", header + "1,True,1,1,0.9\n2,0,0,1,0.2\n")
    write("b.csv", header + f"{row}\n1,1.0,1,1,0.8\n")
    assert refusal(["a.csv", "b.csv"], weight="w").startswith(
        f"b.csv, line 2, column {problem} in a.csv, line 3. The files disagree on 1 row."
    )


def test_a_decimal_in_a_file_name_stays_whole(write, values):
    files = [write(f"oof_lr_{c}.csv", "y_true,y_pred\n1,.9\n0,.1\n") for c in ("0.1", "0.5")]
    assert list(values(files, "auc")) == ["0.1", "0.5"]


@pytest.mark.parametrize("rows", ["c,0,.2\nb,1,.7\na,1,.9\n", "a,1,.9\nc,0,.2\n"])
def test_files_that_do_not_line_up_are_offered_the_id_that_they_share(rows, write):
    header = "customer_id,y_true,y_pred\n"
    first = write("a.csv", header + "a,1,.8\nb,1,.6\nc,0,.3\n")
    with pytest.raises(evalkit.InputError) as refusal:
        evalkit.score([first, write("b.csv", header + rows)], "auc")
    assert refusal.value._ways_out == [["--id", "customer_id"]]
    (notice,) = evalkit.score([first, write("c.csv", first.read_text())], "auc").notices
    assert "customer_id" in notice.message
