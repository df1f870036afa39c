"""A column of seeds gives what a file for each seed gives."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evalkit

KINDS = {
    "values": (["y_true", "y_pred"], {"value": "error"}),
    "truth": (["error"], {"metrics": "rmse"}),
}


def trainings(sizes, first_seed=0):
    """A run for each size of error, on 60 rows."""
    truth = np.random.default_rng(0).normal(0, 5, 60)
    runs = []
    for seed, size in enumerate(sizes, first_seed):
        miss = np.random.default_rng([seed, len(sizes), int(size * 10)]).normal(0, size, 60)
        cells = {"id": range(60), "seed": seed, "y_true": truth, "y_pred": truth + miss}
        runs.append(pd.DataFrame(cells | {"error": abs(miss)}))
    return pd.concat(runs, ignore_index=True)


def by_seed(table):
    return [run.drop(columns="seed") for _, run in table.groupby("seed")]


@pytest.fixture(params=KINDS)
def kind(request):
    """Gives a table the columns of one kind of input, and has the options that read it."""
    unused, options = KINDS[request.param]
    return (lambda *given: trainings(*given).drop(columns=unused)), options


def figures(result):
    return [(row.value, row.low, row.high, row.runs) for row in result.results]


def test_seeds_are_runs_in_any_order_of_rows(kind):
    make, options = kind
    table = make([1, 2, 3])
    wanted = evalkit.score({"a": by_seed(table)}, interval=True, **options)
    table.sort_values(["id", "seed"]).to_csv("a.csv", index=False)
    found = evalkit.score("a.csv", interval=True, **options)
    assert figures(found) == figures(wanted)
    assert found.results[0].runs.count == 3
    assert found.results[0].model == ("a" if "value" in options else "y_pred")


@pytest.mark.parametrize("stacked", [False, True])
@pytest.mark.parametrize(("sizes", "first_seed"), [([1.5, 2.5, 4.5], 0), ([2, 4], 7)])
def test_a_gap_within_the_luck_of_seeds_is_no_verdict(kind, stacked, sizes, first_seed):
    make, options = kind
    given = tables = {"a": make([1, 2, 3]), "b": make(sizes, first_seed)}
    if stacked:
        given = pd.concat(table.assign(model=name) for name, table in tables.items())
        given = given.reset_index(drop=True)
    found = evalkit.compare(given, **options)
    wanted = evalkit.compare({name: by_seed(own) for name, own in tables.items()}, **options)
    assert figures(found) == figures(wanted)
    assert found.comparisons == wanted.comparisons
    assert "cannot be told apart" in str(found)


def test_a_directory_of_seeds_is_read_as_one_file_is(kind):
    make, options = kind
    for seed, run in enumerate(by_seed(table := make([1, 2, 3]))):
        Path(f"runs/seed={seed}").mkdir(parents=True)
        run.to_csv(f"runs/seed={seed}/part.csv", index=False)
    assert figures(evalkit.score("runs", **options)) == figures(evalkit.score(table, **options))


def test_seeds_without_an_id_are_paired_by_their_truths():
    table = trainings([1, 2, 3])[["seed", "y_true", "y_pred"]]
    assert evalkit.score(table, "rmse").results[0].runs.count == 3


def test_a_seed_that_lacks_rows_is_a_doubt_where_chance_is_measured(kind):
    make, options = kind
    table = make([1, 2, 3])[:-5]
    assert evalkit.score(table, **options).results[0].runs is None
    with pytest.raises(evalkit.InputError, match="do not all have the same ids"):
        evalkit.score(table, interval=True, **options)
    (row,) = evalkit.score(table, interval=True, unmatched="drop", **options).results
    assert (row.n, row.runs.count) == (55, 3)
    assert evalkit.score(table, interval=True, ignore="seed", **options).results[0].runs is None


def test_values_of_seeds_without_an_id_are_a_doubt():
    table = trainings([1, 2, 3]).rename(columns={"id": "episode"})[["episode", "seed", "error"]]
    options = {"value": "error", "interval": True}
    with pytest.raises(evalkit.InputError, match="no id to pair"):
        evalkit.score(table, **options)
    assert evalkit.score(table, id="episode", **options).results[0].runs.count == 3
    pooled = evalkit.score(table, ignore="seed", **options).results[0]
    assert evalkit.score(table, group="seed", **options).results[0].high > pooled.high


def test_a_gap_costs_only_its_own_sample():
    table = trainings([1, 2, 3])[["id", "seed", "error"]]
    table.loc[3, "error"] = None
    assert evalkit.score(table, value="error", drop_missing=True).results[0].n == 60


def test_pass_at_k_draws_on_the_seeds_only_if_one_has_too_few_samples(score):
    rows = "id,seed,ok\n1,0,1\n1,1,0\n2,0,0\n2,1,0\n"
    (row,) = score(rows, "pass@2", value="ok").results
    assert (row.value, row.runs) == (0.5, None)
    (row,) = score(rows + rows.partition("\n")[2], "pass@2", value="ok").results
    assert (row.value, row.runs.count) == (0.25, 2)


@pytest.mark.parametrize("options", [{"by": "seed"}, {"per": "fold"}, {"id": "id,seed"}])
def test_options_that_use_the_seeds_or_their_folds_keep_the_rows(options):
    table = trainings([1, 2, 3]).drop(columns="error")
    table["fold"] = np.random.default_rng(0).integers(0, 3, len(table))
    assert evalkit.score(table, "rmse", interval=True, **options).results[0].n == 180


def test_a_seed_for_each_row_or_a_feature_so_called_makes_no_runs(kind):
    make, options = kind
    table = make([1, 2, 3])
    for other in (table.assign(seed=range(180)), table.assign(id=range(180))):
        assert evalkit.score(other, interval=True, **options).results[0].runs is None


def test_seeds_that_cannot_be_paired_are_not_pooled_without_a_word():
    table = trainings([1, 2, 3]).drop(columns="error")
    with pytest.raises(evalkit.InputError, match="differ in their slices"):
        evalkit.score(table.assign(high=table.y_pred > 0), "rmse", by="high", interval=True)
    short = table.rename(columns={"id": "example_id"})[:-5]
    with pytest.raises(evalkit.InputError, match="do not all have the same ids"):
        evalkit.score(short, "rmse", interval=True)
    kept = evalkit.score(short, "rmse", interval=True, id="example_id", unmatched="drop")
    assert kept.results[0].runs.count == 3
