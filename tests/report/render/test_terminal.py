import io
import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

import evalkit
from evalkit.report.cells import forest
from evalkit.report.layouts.describe import metrics_document
from evalkit.report.render.screen import Screen
from evalkit.report.render.terminal import to_terminal
from evalkit.report.wrapping import wrapped
from tests.report.cases import CASES, MEMBERS, PAIR, binary, result, terminal

NUMBER = re.compile(r"[-+]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?")


@pytest.mark.parametrize("case", CASES)
def test_every_number_is_whole_and_every_line_fits_at_any_width(case):
    numbers = set(NUMBER.findall(terminal(result(case), 1000)))
    for width in (20, 27, 40, 60, 80):
        text = terminal(result(case), width)
        assert max(map(cell_len, text.splitlines())) <= width
        assert set(NUMBER.findall(text)) == numbers


@settings(derandomize=True, database=None, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False), st.text("ab고=( ", max_size=40))
def test_wrapping_keeps_all_text_and_splits_no_number(value, name):
    text = f"{name}={value!r}, and more"
    lines = wrapped(text, 20)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert any(repr(value) in line for line in lines)
    assert all(cell_len(line) <= 20 or line == f"{value!r}," for line in lines)


def test_a_failed_gate_comes_first_and_a_passed_one_after_the_answer():
    text = terminal(result("gated"))
    assert text.startswith("FAIL auc>=0.98\n  preds_lean: auc is 0.9368")
    assert text.index("preds is the best of 2") < text.index("PASS brier<0.5")


def test_a_gain_is_positive_where_lower_is_better():
    (gain,) = result("calibrate").comparisons
    size = f"{-gain.difference:.4f} (95% interval {-gain.high:.4f} to {-gain.low:.4f})"
    assert f"A real gain: logloss is lower by {size}." in terminal(result("calibrate"))


@pytest.mark.parametrize(("case", "used", "unused"), [("threshold", "↑", "↓"), ("prune", "↓", "↑")])
def test_a_legend_explains_only_the_arrows_in_use_and_once(case, used, unused):
    text = terminal(result(case))
    assert len(re.findall(rf"{used} \w+ is better", text)) == 1
    assert unused not in text


def test_the_forest_chart_stays_at_80_columns_beside_the_longest_verdict():
    text = terminal(evalkit.compare(MEMBERS))
    assert re.search(r"knn .*●.* inconclusive", text)
    assert terminal(result("compare")).count("●") == 4


def test_a_clear_change_is_never_drawn_on_zero():
    assert "│●" in forest(0.001, 0.002, 0.003, reach=1).text
    assert "┼" in forest(-0.2, 0.4, 1, reach=1).text


def test_an_undefined_value_says_where_and_why():
    text = terminal(result("gated"))
    assert "precision is undefined for size=small: no row is predicted positive." in text


def test_models_with_no_value_do_not_tie():
    text = terminal(evalkit.score(binary(models=2).assign(y_true=1), "auc"))
    assert text.startswith("auc is undefined for every model: the truth has only one class")


def test_the_best_model_comes_first_and_is_marked():
    text = terminal(evalkit.score(PAIR[::-1], "logloss"))
    assert re.search(r"─\npreds +\* 0.1458\npreds_lean +0.2928\n", text)


def test_class_tables_show_whenever_the_result_has_them():
    text = terminal(evalkit.score(PAIR, confusion=True))
    assert "Confusion matrix: preds\n" in text
    assert "By class: preds_lean\n" in text


def test_korean_lines_up():
    frame = pd.DataFrame({"y_true": ["고양이", "cat", "개"], "y_pred": ["고양이", "개", "개"]})
    matrix = terminal(evalkit.score(frame)).split("Confusion matrix\n")[1].splitlines()[:5]
    assert len(set(map(cell_len, matrix))) == 1


def test_labels_cannot_drive_the_terminal():
    text = terminal(result("odd labels"), 200)
    assert "\x1b" not in text
    assert "a\\x1b[31mb" in text


def test_another_encoding_gets_only_what_it_can_hold():
    text = terminal(result("odd labels"), encoding="ascii")
    assert text.isascii()
    assert "^ higher is better" in text
    assert max(map(len, text.splitlines())) <= 80


def test_colour_changes_nothing_else():
    coloured = terminal(result("gated"), colour=True)
    assert coloured.startswith("\x1b[1;31mFAIL")
    assert re.sub("\x1b\\[[\\d;]+m", "", coloured) == terminal(result("gated"))


@pytest.mark.parametrize(
    ("is_terminal", "variables", "width", "colour"),
    [
        (True, {}, 80, True),
        (True, {"NO_COLOR": "1", "FORCE_COLOR": "1"}, 80, False),
        (True, {"TERM": "dumb"}, 80, False),
        (False, {}, None, False),
        (False, {"COLUMNS": "50", "FORCE_COLOR": "1"}, 50, True),
        (False, {"COLUMNS": "wide"}, None, False),
    ],
)
def test_what_a_stream_can_show(monkeypatch, is_terminal, variables, width, colour):
    class Stream(io.StringIO):
        def isatty(self):
            return is_terminal

    for name in ("NO_COLOR", "FORCE_COLOR", "TERM", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert Screen.of(Stream()) == Screen(width, "utf-8", colour)


def test_the_listing_has_every_metric_once():
    listing = evalkit.list_metrics()
    text = to_terminal(metrics_document(listing.metrics, ""), Screen(80))
    listed = re.findall(r"^(\S+) (?:[↑↓]| +(?:any|0) )", text, re.MULTILINE)
    assert sorted(listed) == sorted(metric.name for metric in listing.metrics)
