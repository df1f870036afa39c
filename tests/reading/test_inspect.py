import json

import pandas as pd
import pytest

import evalkit
from tests import running

pytestmark = pytest.mark.usefixtures("in_own_folder")

CHURN = "Customer,age,Actual,Predicted,Probability\n" + "".join(
    f"c{n},{20 + n},{n % 3 == 0:d},{n % 10 > 4:d},0.{n % 10}5\n" for n in range(40)
)


def inspected(*arguments):
    run = running.invoke(["inspect", *arguments])
    assert run.exit_code == 0, run.stderr
    return run.stdout


def test_each_column_has_a_role_and_a_reason(write):
    write("p.csv", CHURN)
    report = json.loads(inspected("p.csv", "--json"))
    roles = [column["role"] for column in report["columns"]]
    assert roles == ["ignored", "ignored", "truth", "prediction", "prediction"]
    assert all(column["why"] for column in report["columns"])
    assert (report["task"], report["rows"], report["doubts"]) == ("binary", 40, [])
    assert "--y-true Actual --y-pred Predicted --proba Probability" in inspected("p.csv")


def test_a_doubt_is_shown_with_its_ways_out_until_it_is_accepted(write):
    write("p.csv", "y_true,y_pred,weight\n1,.9,1\n0,.1,2\n")
    (doubt,) = json.loads(inspected("p.csv", "--json"))["doubts"]
    assert (doubt["code"], doubt["ways_out"][0]) == ("unused_weights", ["--weight", "weight"])
    assert "or --accept unused_weights" in inspected("p.csv")
    assert not evalkit.inspect("p.csv", accept="unused_weights").doubts


def test_a_refused_table_still_shows_what_was_found():
    found = evalkit.inspect(pd.DataFrame({"y_true": [1, 0, None], "y_pred": [0.9, 0.1, 0.4]}))
    assert "missing" in found.refusal
    assert list(found.to_frame()["role"]) == ["truth", "prediction"]
    assert "no column 'y_true'" in evalkit.inspect(pd.DataFrame({"a": ["x"], "b": ["y"]})).refusal


def test_a_file_that_cannot_be_opened_is_an_error():
    assert running.invoke(["inspect", "absent.csv"]).exit_code == 2


def test_accept_takes_only_known_codes(write):
    run = running.invoke(["score", str(write("p.csv", CHURN)), "--accept", "marked_truht"])
    assert (run.exit_code, "Did you mean 'marked_truth'" in run.stderr) == (2, True)


def test_the_scale_is_pinned(write):
    flags = evalkit.inspect(write("p.csv", "y_true,logit\n0,-2\n1,3\n")).flags
    assert flags[flags.index("--scale") + 1] == "logit"


def test_models_with_their_own_rows_show_each_column_once(write):
    sizes = {"a": 40, "b": 30}
    rows = [f"{n},{m},{n % 2},{n / 50}" for m, size in sizes.items() for n in range(size)]
    found = evalkit.inspect(write("p.csv", "\n".join(["id,model,y_true,y_pred", *rows])))
    assert [column.role for column in found.columns] == ["id", "model", "truth", "prediction"]
    assert "--group" not in found.flags
