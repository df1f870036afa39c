"""Every kind of result shows, draws, saves and copies itself."""

import copy
import importlib.util
import io
import json
import pickle
import re
from functools import cache
from html import unescape
from pathlib import Path

import matplotlib
import numpy as np
import pytest

import evalkit
from evalkit.report.formats import FORMATS
from tests.report.cases import ODD_LABELS, binary, multiclass, result

KINDS = {
    "Result": lambda: result("binary"),
    "FitResult": lambda: result("threshold"),
    "PruneResult": lambda: result("prune"),
    "Applied": lambda: result("apply"),
    "Applied: Blended": lambda: evalkit.blend({"a": [0.0, 4.0], "b": [4.0, 8.0]}),
    "MetricList": evalkit.list_metrics,
    "Recipe": lambda: result("tune").recipe,
}


@cache
def of_kind(kind):
    return KINDS[kind]()


def text_of(html):
    return unescape(re.sub(r"<style>.*</style>|<[^>]*>", "", html, flags=re.DOTALL))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_has_a_short_repr_and_tables_under_its_headline(kind):
    shown = of_kind(kind)
    headline = str(shown).splitlines()[0]
    assert repr(shown).startswith(f"<{kind}") and headline in repr(shown)
    assert len(repr(shown)) < 200
    assert "<table>" in shown._repr_html_() and headline in text_of(shown._repr_html_())


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_copied_whole(kind):
    original = of_kind(kind)
    for twin in (pickle.loads(pickle.dumps(original)), copy.deepcopy(original)):
        assert twin.to_dict() == original.to_dict()
        assert twin._repr_html_() == original._repr_html_()
        assert twin._findings()._curves() == tuple(original._findings()._curves())


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"Recipe"}))
def test_each_report_is_saved_by_the_ending_of_its_name(kind, tmp_path):
    original = of_kind(kind)
    for suffix in ("json", "md", "xml"):
        original.save(tmp_path / f"report.{suffix}")
    assert json.loads((tmp_path / "report.json").read_text("utf-8")) == original.to_dict()
    assert (tmp_path / "report.md").read_text("utf-8") == FORMATS["markdown"](original._findings())
    assert "<testsuites" in (tmp_path / "report.xml").read_text("utf-8")


def test_what_no_command_draws_has_a_figure_too(tmp_path):
    assert of_kind("Recipe").plot().axes
    of_kind("MetricList").save(tmp_path / "page.html")
    assert {"<table", "<svg"} <= set(
        re.findall(r"<\w+", (tmp_path / "page.html").read_text("utf-8"))
    )


def test_failed_gates_and_notices_are_in_every_view():
    fit = evalkit.threshold(binary(), folds=0, require="f1>=0.999")
    assert re.fullmatch(r"<FitResult: FAIL f1>=0.999 · .* · \d notices?>", repr(fit))
    for text in (str(fit), text_of(fit._repr_html_())):
        assert "FAIL f1>=0.999" in text
        assert all(notice.message in text for notice in fit.notices)


def test_a_result_prints_where_the_output_is_not_utf8(monkeypatch):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(log := io.BytesIO(), "cp1252"))
    print(result("odd labels"), [evalkit.list_metrics()], flush=True)
    assert b"^ higher is better" in log.getvalue()


def test_users_text_stays_text_in_a_notebook():
    labels = [*ODD_LABELS[:3], r"\(x\)", "<script>alert(1)</script>"]
    html = evalkit.score(multiclass(labels))._repr_html_()
    assert all(label in text_of(html) for label in labels)
    assert "<script" not in html and "<b>x" not in html
    assert not re.search(r"[$\\]", re.sub(r"<span>.</span>", "", html))


def test_a_notebook_gets_the_start_of_a_long_table_and_of_new_predictions():
    frame = binary(1200).assign(shop=[f"s{at % 120}" for at in range(1200)])
    html = evalkit.score(frame, "brier", by="shop")._repr_html_()
    assert html.count("<tr>") < 35 and "The first 25 of 120 rows. to_dict() has them all." in html
    applied = result("apply")
    assert f"to_frame() has all {applied.rows:,} rows" in applied._repr_html_()


def test_only_figures_need_the_extra(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "<table>" in result("binary")._repr_html_()
    with pytest.raises(evalkit.InputError, match="needs the extra 'plot'"):
        result("binary").plot()


def test_the_figure_is_that_of_the_command_whatever_the_users_settings(tmp_path):
    scored = evalkit.score(multiclass([r"$\wrong$", "고양이", "c"]), "accuracy")
    scored.save(tmp_path / "figure.png")
    with matplotlib.rc_context({"font.size": 30, "text.parse_math": True}):
        figure = scored.plot()
        figure.savefig(io.BytesIO())
        assert figure._repr_png_()[0] == (tmp_path / "figure.png").read_bytes()
    # pyplot would show a figure that it manages a second time.
    assert figure.canvas.manager is None


def test_nothing_is_saved_over_an_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = binary().assign(id=range(200))
    frame.drop(columns="y_true").to_json("oof.json", orient="records")
    frame[["id", "y_true"]].to_json("truth.json", orient="records")
    fit = evalkit.threshold("mine=oo*.json", truth="truth.json")
    fit.recipe.save("recipe.json")
    applied = evalkit.apply("recipe.json", {"mine": "oof.json"})
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.chdir(tmp_path.parent)
    attempts = {"oof": fit, "truth": fit.recipe, "recipe": pickle.loads(pickle.dumps(applied))}
    for name, saved in attempts.items():
        with pytest.raises(evalkit.InputError, match="is an input"):
            saved.save(tmp_path / f"{name}.json")
    with pytest.raises(evalkit.InputError, match=r"end the name in one of \.html"):
        fit.save(Path(tmp_path, "report.pdf"))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("job", ["score", "compare", "threshold", "calibrate", "prune", "tune"])
def test_a_result_pickles_although_its_metric_cannot(job):
    needs = "decisions" if job == "threshold" else "probabilities"
    gap = evalkit.custom_metric(
        lambda y, p: np.mean((y - p) ** 2), direction="lower", needs=needs, name="gap"
    )
    frame = binary(60, 1 if job in ("threshold", "calibrate") else 2)
    quick = {"score": {}, "compare": {"resamples": 20}}.get(job, {"folds": 0})
    quick |= {"method": "platt"} if job == "calibrate" else {}
    found = getattr(evalkit, job)(frame, metrics=gap, **quick)
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()


def test_a_pickle_holds_no_more_rows_than_its_methods_return():
    frame = binary(10_000, 8)
    column = frame["m0"].nbytes
    assert len(pickle.dumps(evalkit.score(frame, "auc", y_pred="m0"))) < column
    fit = evalkit.tune(frame, "brier", folds=0, blend="none", calibrate="none")
    assert len(pickle.dumps(fit)) < 3 * column
