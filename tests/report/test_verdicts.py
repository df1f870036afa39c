"""What a reader needs to act on a verdict: both values, the failed table, and the reasons."""

from dataclasses import replace

import pytest
from matplotlib.figure import Figure

import evalkit
from evalkit.report.cells import span
from evalkit.report.charts.compare import compare as forests
from evalkit.report.formats import FORMATS
from evalkit.report.layouts import document_of
from evalkit.report.render.screen import Screen
from evalkit.report.render.terminal import to_terminal
from tests import builders
from tests.report.cases import result

markdown = FORMATS["markdown"]


def shops():
    """The model `b` equals `a`, except that it is backwards in the south."""
    frame = builders.binary(600).rename(columns={"y_pred": "a"})[["y_true", "a"]]
    frame["shop"] = ["north", "east", "south"] * 200
    return frame.assign(b=frame.a.where(frame.shop != "south", 1 - frame.a))


def columns(table):
    return {name: [row[at].text for row in table.rows] for at, name in enumerate(table.header)}


def test_slices_show_both_values_and_the_positives():
    frame = shops()
    positives = frame.groupby("shop").y_true.sum().to_dict()
    compared = evalkit.compare(frame, "auc", by="shop")
    shown = columns(document_of(compared).tables[1])
    assert shown["positives"] == [str(positives[name[5:]]) for name in shown["slice"]]
    for column, model in (("baseline", "a"), ("value", "b")):
        assert shown[column] == [f"{compared.value('auc', model, s):.4f}" for s in shown["slice"]]

    scored = evalkit.score(frame, "auc", by="shop", y_pred="a")
    assert columns(document_of(scored).tables[1])["positives"] == shown["positives"]
    rows = scored.to_dict()["results"]
    assert {row["slice"]["shop"]: row["positives"] for row in rows[1:]} == positives


def test_at_80_columns_a_slice_stays_beside_its_verdict():
    lines = to_terminal(document_of(result("compare")), Screen(width=80)).splitlines()
    assert max(map(len, lines)) <= 80
    assert sum(line.startswith("slice") and "verdict" in line for line in lines) == 1
    assert any("positives" in line for line in lines)


def test_markdown_opens_with_the_table_that_failed_and_folds_the_others():
    scored = evalkit.score(shops(), "auc", by="shop", require="auc>0.4")
    opened, folded = markdown(scored).split("<details>")
    assert opened.index("FAIL") < opened.index("By shop: b") < opened.index("is the best")
    assert opened.count("| --- |") == 1
    assert "By shop: a" in folded


@pytest.mark.parametrize(
    ("verdict", "low", "p", "method", "words"),
    [
        ("inconclusive", 0.01, 0.03, "delong", "many tests"),
        ("inconclusive", 0.01, 0.25, "sign_flips", "exact test"),
        ("worse", -0.3, 0.001, "capped", "wild rows"),
        ("worse", None, 0.001, "beyond_noise", "beyond noise"),
        ("inconclusive", -0.3, 0.5, "sign_flips", ""),
    ],
)
def test_a_verdict_that_the_interval_does_not_suggest_says_why(verdict, low, p, method, words):
    compared = result("compare")
    changes = {"verdict": verdict, "low": low, "high": low and 0.1, "p": p, "method": method}
    compared = replace(compared, comparisons=(replace(compared.comparisons[0], **changes),))
    table = document_of(compared).tables[0]
    assert (table.rows[0][-1].text, table.rows[0][-1].beneath) == (verdict, words)
    assert table.notes[-1].startswith(words.capitalize())

    axes = Figure().subplots()
    next(forests(compared)).draw(axes)
    assert axes.texts[0].get_text().endswith(f"{verdict} ({words})" if words else verdict)


def test_a_withheld_interval_says_why():
    scored = evalkit.score(shops(), "auc", y_pred="a", interval=True)
    row = replace(scored.results[0], low=None, high=None, no_interval="too few rows")
    assert "auc has no interval: too few rows." in str(replace(scored, results=(row,)))


def notes_of(found, title):
    return " ".join(next(t for t in document_of(found).tables if t.title.startswith(title)).notes)


def test_a_tie_is_explained_only_if_there_is_one():
    frame = shops()[["y_true", "a", "b"]]
    apart = evalkit.compare(frame.assign(c=1 - frame.a), "auc")
    assert "Tied" not in notes_of(apart, "Leaderboard")
    assert "Holm's correction for all 3 pairs" in notes_of(apart, "Leaderboard")
    assert "Tied" in notes_of(evalkit.compare(frame.assign(c=frame.a.round(3)), "auc"), "Leader")


def test_the_stages_say_that_the_best_single_starts_with_a_fitted_cut():
    tuned = evalkit.tune(builders.ordinal(models=("a", "b")), "qwk")
    assert "The best single has a cut fitted" in notes_of(tuned, "What each stage added")


def test_a_member_with_no_value_alone_has_its_reason():
    frame = builders.regression(models=("a", "b"))
    frame.loc[0, "b"] = -2
    tuned = evalkit.tune(frame, "rmsle", y_pred=["a", "b"])
    assert "rmsle is undefined for b" in notes_of(tuned, "Members")


def test_the_ends_of_an_interval_are_written_alike():
    assert span(-0.0027, 3.63e-5, "+") == "-0.0027 to +0.00004"
    assert span(1.2e-5, 3.63e-5) == "1.20e-05 to 3.63e-05"
