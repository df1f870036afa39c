"""A directory scored a shard at a time gives the Result of the same rows in one file."""

import subprocess
import sys
import tracemalloc
from importlib import import_module

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalkit
from evalkit import InputError
from evalkit.metrics import REGISTRY
from evalkit.scale import survey
from tests.metrics.samples import spellings
from tests.scale import tables
from tests.scale.tables import ROWS, assert_same, changed, clicks, write_shards

BY_CLASS = clicks().sort_values("y_true")
LATE = [450, 690]

CASES = {
    "weights, slices and gates": (
        clicks(),
        {
            "metrics": "logloss,f1,ece",
            "weight": "w",
            "by": ["region,plan", "plan"],
            "require": "mcc>=2",
            "confusion": True,
        },
    ),
    "one class a shard": (BY_CLASS, {"metrics": "logloss,mcc,recall", "by": "y_true"}),
    "text classes, one a shard": (
        BY_CLASS.assign(y_true=BY_CLASS.y_true.map({0: "ham", 1: "spam"})),
        {"metrics": "f1,brier", "positive": "ham", "threshold": 0.3},
    ),
    "a slice with no weight": (
        clicks().assign(w=lambda frame: frame.w * (frame.region != "9") * (frame.id > 300)),
        {"metrics": "brier,tp", "weight": "w", "by": "region"},
    ),
    "a late empty slice": (changed(clicks(), "plan", LATE, ""), {"metrics": "f1", "by": "plan"}),
    "clipped rows": (changed(clicks(), "y_pred", slice(0, None, 9), 0), {"metrics": "logloss"}),
    "a late raw score": (
        changed(clicks(), "y_pred", [600], 7),
        {"metrics": "f1", "accept": "raw_scores_cut"},
    ),
    "constant at first": (changed(clicks(), "y_pred", slice(400), 0), {"metrics": "brier,f1"}),
    "hard labels": (clicks().assign(y_pred=clicks().y_pred.round().astype(int)), {}),
    "inferred models": (
        clicks()[["y_true", "y_pred", "w"]].rename(columns={"y_pred": "lr", "w": "knn"}),
        {"metrics": "logloss", "confusion": True},
    ),
    "dropped rows": (
        changed(changed(clicks(), "y_pred", slice(250, 500), np.nan), "w", LATE, np.nan),
        {"metrics": "logloss,f1", "weight": "w", "by": "plan", "drop_missing": True},
    ),
    "dropped first rows": (
        changed(clicks(), "y_pred", slice(300), -999),
        {"metrics": "logloss", "drop_missing": True, "na": ["-999", "-999.0"]},
    ),
    "a class only in dropped rows": (
        changed(changed(tables.decided_animals(), "y_true", [500], "yak"), "y_pred", [500], ""),
        {"drop_missing": True},
    ),
    "class columns": (tables.animals(), {"metrics": "logloss,f1_macro,map@2", "weight": "w"}),
    "numbered class columns": (tables.animals((0, 1, 2)), {"metrics": "brier,kappa"}),
    "usual set of classes": (tables.decided_animals(), {"by": "plan", "weight": "w"}),
    "usual set of regression": (tables.prices(), {"by": "region", "require": "pearson>0.5"}),
    "counts that start as 0 and 1": (
        clicks()[["y_true"]].assign(y_true=lambda f: f.y_true + f.index // 250 * f.index, y_pred=1),
        {},
    ),
    "a late undefined row": (changed(tables.prices(), "y_true", [650], 0), {"metrics": "mape,mae"}),
    "grades with a gap": (tables.grades(), {"metrics": "qwk,mae", "confusion": True}),
    "label columns": (
        tables.tags(),
        {"y_true": "a,b,c", "metrics": "f1_macro,f1_samples,logloss", "confusion": True},
    ),
    "lists of labels": (tables.lists(), {"task": "multilabel"}),
    "ranked lists": (tables.lists(), {"task": "ranking"}),
    "empty lists in every column": (
        tables.lists()[["y_true", "y_pred"]],
        {"task": "multilabel", "drop_missing": True},
    ),
    "one label a row, but for a late one": (
        tables.tags().assign(a=lambda f: (1 - f.b) | (f.index == f.b[::-1].idxmax())),
        {"y_true": "a,b,c", "metrics": "f1_micro"},
    ),
    "a late word among numbered classes": (
        changed(
            changed(clicks()[["y_true"]].assign(y_pred=2), "y_true", LATE, "other"),
            "y_pred",
            LATE[:1],
            "other",
        ),
        {"metrics": "f1_macro"},
    ),
    "groups": (clicks(), {"metrics": "f1", "group": "region"}),
}


@pytest.fixture(scope="module")
def streamed():
    """Score with no way to read the whole table, as if it were too large."""

    def refuse(*_):
        raise AssertionError("the whole table was read")

    def score(folder, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(import_module("evalkit.commands.inputs"), "read", refuse)
            patch.setattr(survey, "SMALL_ROWS", 0)
            return evalkit.score(folder, **options)

    return score


def in_one_file(folder, frame, **options):
    frame.to_csv(folder / "whole.csv", index=False)
    return evalkit.score(folder / "whole.csv", **options)


@pytest.mark.parametrize("case", CASES)
@settings(max_examples=2, deadline=None, derandomize=True)
@given(
    cuts=st.lists(st.integers(0, ROWS), min_size=2, max_size=5),
    formats=st.sampled_from([("csv",), ("csv.gz", "csv")]),
)
def test_any_sharding_gives_the_result_of_one_file(tmp_path_factory, streamed, case, cuts, formats):
    (frame, options), folder = CASES[case], tmp_path_factory.mktemp("law")
    shards = write_shards(folder / "shards", frame, [*cuts, 480], formats)
    assert_same(streamed(shards, **options), in_one_file(folder, frame, **options))


@pytest.mark.parametrize("case", ["dropped rows", "class columns", "usual set of regression"])
@pytest.mark.parametrize("formats", [("parquet",), ("parquet", "csv")])
def test_parquet_shards_too(tmp_path, streamed, case, formats):
    frame, options = CASES[case]
    shards = write_shards(tmp_path / "shards", frame, [0, 3, 300, 300, 460], formats)
    assert_same(streamed(shards, **options), in_one_file(tmp_path, frame, **options))


@pytest.mark.parametrize(
    ("task", "frame", "options"),
    [
        ("binary", BY_CLASS, {"weight": "w"}),
        ("multiclass", tables.animals(), {"weight": "w"}),
        ("regression", tables.prices(), {"weight": "w"}),
        ("multilabel", tables.tags(), {"y_true": "a,b,c"}),
    ],
)
def test_every_metric_that_adds_up_streams(tmp_path, streamed, task, frame, options):
    names = [
        spellings(metric)[-1]
        for metric in REGISTRY.values()
        if metric.summary.adds_up and task in metric.tasks
    ]
    if task == "regression":
        frame = frame.assign(q25=frame.y_pred - 1, q75=frame.y_pred + 2)
    options = {**options, "metrics": names, "task": task}
    shards = write_shards(tmp_path / "shards", frame, [100, 350, 600])
    assert_same(streamed(shards, **options), in_one_file(tmp_path, frame, **options))


@pytest.mark.parametrize(
    "options", [{}, {"metrics": "auc,spearman"}, {"metrics": "f1", "interval": True}]
)
def test_other_requests_read_the_whole_table(tmp_path, options):
    shards = write_shards(tmp_path / "shards", clicks(), [100, 350])
    assert_same(evalkit.score(shards, **options), in_one_file(tmp_path, clicks(), **options))


@pytest.mark.parametrize("row", [150, 650])
@pytest.mark.parametrize(
    ("column", "cell", "problem"),
    [
        ("y_pred", "oops", "'oops' is not a number"),
        ("y_pred", "1.5", "'1.5' is not a probability"),
        ("y_pred", "", "the value is missing. Fill it in, or leave out such rows with"),
        ("y_true", "2", "'2' is a third class"),
        ("w", "-1", "the weight '-1' is negative"),
    ],
)
def test_a_bad_cell_is_located_by_shard_and_line(tmp_path, streamed, row, column, cell, problem):
    shards = write_shards(tmp_path / "s", changed(clicks(), column, [row], cell), [100, 600])
    shard, line = {150: (1, 52), 650: (2, 52)}[row]
    with pytest.raises(InputError) as error:
        streamed(shards, metrics="logloss,f1", weight="w")
    assert f"part-{shard}.csv, line {line}, column '{column}': {problem}" in str(error.value)


def test_a_closing_row_of_totals_is_refused(tmp_path, streamed):
    shards = write_shards(tmp_path / "s", changed(tables.prices(), "id", [-1], "Total"), [600])
    with pytest.raises(InputError, match=r"part-1.csv, line 101.*row of totals"):
        streamed(shards)


def test_shards_like_the_first_rows_are_read_once(tmp_path, streamed, monkeypatch):
    monkeypatch.delattr(survey, "_answer_shard")
    assert streamed(write_shards(tmp_path / "s", clicks(), [300]), metrics="f1").rows == ROWS


def test_memory_does_not_grow_with_the_shards(tmp_path, streamed):
    def peak(shards):
        frame = clicks(20_000 * shards)[["y_true", "y_pred"]]
        cuts = range(20_000, len(frame), 20_000)
        folder = write_shards(tmp_path / str(shards), frame, cuts, ["parquet"])
        streamed(folder, metrics="logloss,f1")  # Imports are not part of the peak.
        tracemalloc.start()
        try:
            streamed(folder, metrics="logloss,f1")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(12) < 1.5 * peak(2)


def test_dask_is_not_imported_without_a_scheduler(tmp_path):
    shards = write_shards(tmp_path / "s", clicks(), [300])
    script = f"""
import sys, evalkit
evalkit.score({str(shards / "part-0.csv")!r})
assert not {{"evalkit.scale", "evalkit.tables.directory"}} & set(sys.modules)
evalkit.score({str(shards)!r}, "logloss")
evalkit.score({str(shards)!r}, "auc")
print(sorted({{"evalkit.scale", "dask", "distributed"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "['evalkit.scale']\n", done.stderr
