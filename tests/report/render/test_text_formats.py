import csv
import io
from pathlib import Path
from xml.etree import ElementTree

import pytest

import evalkit
from evalkit.report.formats import FORMATS, report_writer
from evalkit.report.render.markdown import escaped
from tests.report.cases import CASES, binary, result

markdown, junit = FORMATS["markdown"], report_writer(Path("report.xml"))


def test_markdown_leads_with_the_failed_gate_and_folds_the_later_tables():
    text = markdown(result("gated"))
    assert text.startswith("### ❌ FAIL auc&gt;=0.98\n")
    assert text.index("By size: preds\n") < text.index("<details>") < text.index(": preds_lean")


@pytest.mark.parametrize("case", CASES)
def test_markdown_tables_are_rectangular(case):
    tables = [block for block in markdown(result(case)).split("\n\n") if block.startswith("|")]
    assert tables
    for table in tables:
        assert len({line.replace("\\|", "").count("|") for line in table.splitlines()}) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a|b", "a\\|b"),
        ("<b>", "&lt;b&gt;"),
        ("_x_ lgbm_deep map@3", "\\_x\\_ lgbm_deep map@3"),
        ("$5 [a](b)", "\\$5 \\[a\\](b)"),
        ("@team #12", "@<!-- -->team \\#<!-- -->12"),
        ("a\nb", "a\\\\nb"),
    ],
)
def test_users_text_stays_text_in_markdown(text, expected):
    assert escaped(text) == expected


def test_markdown_fits_a_pull_request_comment():
    frame = binary(400, models=12).assign(shop=lambda f: [f"{at % 80:060}x" for at in f.index])
    text = markdown(evalkit.score(frame, "brier", by="shop"))
    assert len(text) < 65_536
    assert "Left out to fit a comment" in text


def test_junit_has_a_case_for_each_gate():
    (suite,) = ElementTree.fromstring(junit(result("gated")))
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    passed, failed = suite.findall("testcase")
    assert (passed.get("name"), list(passed)) == ("brier<0.5", [])
    assert failed.find("failure").text.splitlines() == list(result("gated").gates[1].failures)
    assert suite.find("system-out").text.startswith("preds is the best of 2")


def test_junit_stays_well_formed_whatever_a_model_is_called():
    frame = binary().rename(columns={"y_pred": "<a>&\x01"})
    text = junit(evalkit.score(frame, "auc", require="auc>1"))
    assert ElementTree.fromstring(text).find(".//failure").text.startswith("<a>&\\x01: auc")


def test_csv_keeps_every_digit_and_runs_no_formula():
    scored = evalkit.score(binary().rename(columns={"y_pred": "=1+1"}), "auc")
    (row,) = csv.DictReader(io.StringIO(FORMATS["csv"](scored)))
    assert row["model"] == "'=1+1"
    assert float(row["value"]) == scored.results[0].value


def test_csv_of_a_comparison_leaves_negative_numbers_alone():
    rows = list(csv.DictReader(io.StringIO(FORMATS["csv"](result("compare")))))
    assert [row["slice"] for row in rows] == ["", "size=large", "size=medium", "size=small"]
    assert float(rows[0]["difference"]) == result("compare").comparisons[0].difference < 0


def test_the_value_of_a_fit_is_the_held_out_one():
    fitted = result("threshold")
    wanted = ("selected", "cross_fitted", "f1")
    (row,) = (r for r in fitted.results if (r.role, r.basis, r.metric) == wanted)
    assert FORMATS["value"](fitted) == f"{row.value}\n"
