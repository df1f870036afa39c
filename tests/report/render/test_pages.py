import re
from dataclasses import replace
from functools import cache
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import pandas as pd
import pytest

import evalkit
from evalkit.findings import Curve
from evalkit.report.charts import charts_of
from evalkit.report.charts.figures import families_for, picture
from evalkit.report.layouts import document_of
from evalkit.report.render.page import to_page
from tests.report.cases import CASES, ODD_LABELS, binary, result

RANKED = ["ROC curve", "Precision and recall", "Reliability"]
FOLDS = "Each fold, held out"
TITLES = {
    "binary": [*RANKED, "Confusion matrix", "Scores by true class"],
    "gated": [*RANKED, "auc by size", "Confusion matrix: preds", "auc by model"],
    "multiclass": ["Confusion matrix", "f1 by class", *RANKED],
    "odd labels": ["Confusion matrix", "f1 by class", *RANKED],
    "many classes": ["Commonest mistakes", "Lowest f1 by class (15 of 40)"],
    "many models": ["auc by model (15 of 20)", "ROC curve (best 6 of 20)"],
    "multilabel": [*RANKED, "f1 by label"],
    "ordinal": ["Confusion matrix", "Scores by true class"],
    "regression": ["Truth against prediction", "Residuals", "Spread of the residuals"],
    "forecasts": [
        "Coverage of the intervals",
        "rmse by horizon",
        "Worst series for their size: LGBM",
    ],
    "ranking": ["ndcg by depth", "recall by depth"],
    "no curves": ["Confusion matrix"],
    "threshold": ["f1 along the threshold, in sample", "Scores by true class", FOLDS],
    "cuts": ["Scores by true class", "Methods, in sample"],
    "thresholds": ["Thresholds by label", FOLDS],
    "multipliers": ["Multipliers by class", FOLDS],
    "calibrate": ["Reliability", "The calibrator", FOLDS],
    "prune": ["logloss against ensemble size, in sample", "Weights", FOLDS],
    "tune": ["What each stage added", "Weights", "f1 along the threshold, in sample"],
    "compare": ["auc of preds_lean against preds"],
    "apply": ["Weights", "The recipe"],
}
# Between them, these draw every kind of chart.
DRAWN = sorted(
    set(CASES) - {"binary", "multiclass", "many classes", "many models", "multilabel", "ordinal"}
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.attributes, self.texts = html, [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text)

    def values(self, *names):
        return [value for name, value in self.attributes if name in names]


@cache
def page(case):
    return Page(to_page(result(case)))


def plot(of, kind):
    return picture(document_of(of), charts_of(of), kind).content


@pytest.mark.parametrize("case", CASES)
def test_the_charts_suit_the_command_and_the_task(case):
    titles = [chart.title for chart in charts_of(result(case))]
    assert [title for title in titles if title in TITLES[case]] == TITLES[case]


@pytest.mark.parametrize("case", DRAWN)
def test_a_page_has_the_verdict_first_and_needs_nothing_else(case):
    found = page(case)
    assert document_of(result(case)).answer[0] in found.texts
    assert found.tags.index("h1") < min(found.tags.index("table"), found.tags.index("svg"))
    assert set(TITLES[case]) <= set(found.texts)
    assert not {"script", "link", "img", "image"} & set(found.tags)
    ids = found.values("id")
    assert len(ids) == len(set(ids))
    targets = found.values("href", "xlink:href", "src") + re.findall(r"url\((.*?)\)", found.html)
    assert set(targets) <= {f"#{name}" for name in ids}


def test_a_failed_gate_is_above_the_verdict():
    html = page("gated").html
    assert html.index("<h2>FAIL auc&gt;=0.98") < html.index("<h1>")


def test_labels_stay_text_in_tables_and_figures():
    found = page("odd labels")
    assert "\x1b" not in found.html
    assert "<b>x" not in found.html
    assert ODD_LABELS[-1] in found.texts
    drawn = Page("".join(re.findall("<svg.*?</svg>", found.html))).texts
    assert {*ODD_LABELS[:4], "a\\x1b[31mb", "long lon…ong end"} <= set(drawn)


def test_a_legend_keeps_names_that_matplotlib_would_hide_or_typeset():
    frame = binary(models=2).rename(columns={"m0": "_a", "m1": "$\\oops{$"})
    scored = evalkit.score(frame, "logloss")
    svg = picture(document_of(scored), charts_of(scored)[:1], "svg").content
    assert {"_a", "$\\oops{$"} <= set(ElementTree.fromstring(svg).itertext())


def test_characters_that_no_font_has_are_reported():
    assert families_for(["plain", "\U0010fff0"]) == (["DejaVu Sans"], {"\U0010fff0"})


@pytest.mark.parametrize("kind", ["png", "svg"])
def test_a_plot_is_the_same_whatever_the_users_settings(kind):
    first = plot(result("compare"), kind)
    assert first.startswith({"png": b"\x89PNG", "svg": b"<?xml"}[kind])
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):
        assert plot(result("compare"), kind) == first


def test_a_million_rows_give_a_small_page():
    assert len(to_page(evalkit.score(binary(1_000_000), "auc")).encode()) < 200_000


@pytest.mark.parametrize(
    ("truth", "predicted", "metric"),
    [([1, 1], [0.5, 0.5], "auc"), ([2.5], [2.5], "r2"), ([1e308, -1e308], [-1e308, 1.5], "mae")],
    ids=["one class", "one row", "overflow"],
)
def test_degenerate_input_still_draws(truth, predicted, metric):
    scored = evalkit.score(pd.DataFrame({"y_true": truth, "y_pred": predicted}), metric)
    assert f"{metric} is undefined".encode() in plot(scored, "svg")


def test_applied_predictions_are_drawn_with_their_cut():
    new = [Curve("spread", "", [0, 0.5, 1], [9, 1, 0]), Curve("tally", "", [0, 1], [9, 1])]
    applied = replace(result("apply"), _curves=lambda: new)
    texts = set(ElementTree.fromstring(plot(applied, "svg")).itertext())
    cut = f"threshold {applied.steps[-1]['threshold']}"
    assert {"The new scores", "The new decisions", cut} <= texts
