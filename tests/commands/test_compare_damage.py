"""A gate that fails a model also fails that model with more damage."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import evalkit
from evalkit.errors import InputError
from evalkit.metrics import parse_metric
from evalkit.metrics.registry import REGISTRY
from evalkit.predictions import BINARY, MULTILABEL, RANKING, REGRESSION

ROWS = 240
LAYOUTS = {
    "plain": {},
    "slices": {"by": "part"},
    "groups": {"group": "shop"},
    "weights": {"weight": "load"},
    "per": {"per": "era"},
    "strict": {"strict": True},
}
QUICK = {"y_pred": "old,new", "resamples": 100}


def with_a_direction(task):
    for entry in REGISTRY.values():
        if (
            entry.direction != "none"
            and task in entry.tasks
            and (entry.slope or not entry.levels)
            and (task == REGRESSION or REGRESSION not in entry.tasks or entry.in_regression)
        ):
            wanted = entry.parameter
            usual = wanted and next(n for n in (wanted.default, 3, 0.25) if n and wanted.valid(n))
            yield parse_metric(f"{entry.name}@{usual}" if wanted else entry.name)


def table(seed, **columns):
    at = np.arange(ROWS)
    load = np.random.default_rng(seed).uniform(0.5, 2, ROWS)
    return pd.DataFrame({"part": at % 3, "shop": at // 4, "era": at // 20, "load": load, **columns})


def numbers(seed, times=2.5):
    generator = np.random.default_rng(seed)
    truth = generator.normal(50, 10, ROWS)
    old, new = truth + generator.normal(0, 3, (2, ROWS)) * [[1], [times]]
    return table(seed, y_true=truth, old=old, new=new)


def failed(frame, metrics, **options):
    """The metrics whose gates fail. Each is called worse, unless proof alone was lacking."""
    margins = {metric.name: 0.002 for metric in metrics}
    result = evalkit.compare(frame, max_drop=margins, **QUICK | options)
    names = {name for name, gate in zip(margins, result.gates, strict=True) if not gate.passed}
    called = {c.metric for c in result.comparisons if c.verdict == "worse" or c.undefined}
    assert options.get("strict") or names <= called
    return names


def wild(frame, rows, size):
    new = frame.new.to_numpy().copy()
    new[rows] += size * np.where(new >= frame.y_true, 1, -1)[rows]
    return frame.assign(new=new)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_wild_or_constant_numbers_rescue_no_model(layout):
    metrics, frame = list(with_a_direction(REGRESSION)), numbers(len(layout))
    options = {**LAYOUTS[layout], "history": numbers(0)[["y_true"]]}
    before = failed(frame, metrics, **options)
    assert len(before) >= len(metrics) - 1
    damaged = [wild(frame, rows, size) for rows in ([5], [7, 90, 200]) for size in (300, 1e9)]
    for worse in (*damaged, frame.assign(new=50.0)):
        assert failed(worse, metrics, **options) >= before


@pytest.mark.parametrize("layout", LAYOUTS)
def test_confident_mistakes_and_constant_scores_rescue_no_model(layout):
    generator, metrics = np.random.default_rng(1), list(with_a_direction(BINARY))
    truth = np.arange(ROWS) % 2
    signal = 4 * truth - 2
    old, new = expit(np.outer([1, 0.1], signal) + generator.normal(0, 1.2, (2, ROWS)))
    frame = table(0, y_true=truth, old=old, new=new)
    before = failed(frame, metrics, **LAYOUTS[layout])
    assert len(before) >= len(metrics) - 3
    for count in (1, 8, 100):
        worse = frame.assign(new=np.where(np.arange(ROWS) < count, 1 - truth, new))
        assert failed(worse, metrics, **LAYOUTS[layout]) >= before


def test_buried_items_rescue_no_ranker():
    generator, metrics = np.random.default_rng(2), list(with_a_direction(RANKING))
    query, doc = np.divmod(np.arange(400), 10)
    truth = (doc < 2).astype(int)
    old, new = np.outer([3, 0.3], truth) + generator.normal(size=(2, 400))
    frame = pd.DataFrame({"query": query, "doc": doc, "y_true": truth, "old": old, "new": new})
    for count in (0, 1, 10):
        worse = frame.assign(new=new - 1e6 * truth * (query < count))
        assert len(failed(worse, metrics, query="query", item="doc")) == len(metrics)


def test_wrong_labels_rescue_no_tagger():
    generator = np.random.default_rng(3)
    metrics = [m for m in with_a_direction(MULTILABEL) if m.needs == "decisions"]
    truth = generator.integers(0, 2, (ROWS, 3))
    old, new = (truth ^ (generator.random(truth.shape) < share) for share in (0.05, 0.3))
    for count in (0, 1, 30):
        new[:count] = 1 - truth[:count]
        given = {"y_true": truth, "y_pred": {"old": old, "new": new}, "task": MULTILABEL}
        assert len(failed(None, metrics, **given)) == len(metrics)


@pytest.mark.parametrize("rows", [9, 25, ROWS])
def test_no_rise_in_an_error_raises_the_p_value_of_a_drop(rows):
    generator, frame = np.random.default_rng(rows), numbers(rows, 1.5)[:rows]
    last = 1
    for size in np.geomspace(0.1, 1e8, 20):
        frame = wild(frame, generator.integers(rows, size=1), size)
        (found,) = evalkit.compare(frame, "rmse", **QUICK).comparisons
        p = found.p if found.difference > 0 else 1
        assert p <= last * (1 + 1e-9)
        last = p
    assert last < 0.01


def test_ordinary_rows_get_the_paired_t_test():
    frame = numbers(0, 1.1)
    (found,) = evalkit.compare(frame, "mae", **QUICK).comparisons
    errors = (abs(frame[name] - frame.y_true) for name in ("old", "new"))
    assert found.p == pytest.approx(stats.ttest_rel(*errors).pvalue)


@pytest.mark.parametrize("metric", ["rmse", "mae", "wape", "r2", "pearson"])
@pytest.mark.parametrize("layout", ["plain", "slices", "groups", "weights", "strict"])
def test_one_wild_row_alone_fails(metric, layout):
    frame = wild(numbers(0).assign(new=lambda f: f.old), [5], 1e5)
    assert failed(frame, [parse_metric(metric)], **LAYOUTS[layout])


@pytest.mark.parametrize("rule", ["high(rmse)<=4", "low(r2)>=0.8", "low(pearson)>=0.9"])
def test_a_wild_row_rescues_no_bound_on_an_interval(rule):
    frame = numbers(0)
    assert evalkit.score(frame, y_pred="old", require=rule, resamples=200).passed
    for size in (0, 300, 1e9):
        worse = wild(frame, [5], size)
        assert not evalkit.score(worse, y_pred="new", require=rule, resamples=200).passed


@pytest.mark.parametrize("rule", ["low(rmse)<=4", "high(pearson)>=0.9"])
def test_a_bound_that_a_wild_row_would_help_to_meet_is_refused(rule):
    with pytest.raises(InputError, match="better end"):
        evalkit.score(numbers(0), y_pred="new", require=rule)


@pytest.mark.parametrize(("metric", "constant"), [("spearman", 50.0), ("rmsle", -5.0)])
def test_a_slice_in_which_only_the_model_has_no_value_fails(metric, constant):
    frame = numbers(0).assign(new=lambda f: f.old.mask(f.era == 0, constant))
    result = evalkit.compare(frame, max_drop={metric: 0.5}, by="era", **QUICK)
    assert ("new", metric, {"era": "0"}) in result.gates[0].failed_on
    assert (result.comparisons[1].verdict, result.comparisons[1].method) == ("worse", "no_value")


@pytest.mark.parametrize(("metric", "flips"), [("mae", 1), ("medae", None)])
def test_a_small_slice_gets_an_exact_test(metric, flips):
    frame = numbers(0).assign(small=np.arange(ROWS) < 12, new=lambda f: f.old)
    result = evalkit.compare(
        wild(frame, np.arange(12), np.arange(12, 24)), max_drop={metric: 1}, by="small", **QUICK
    )
    (small,) = (c for c in result.comparisons if c.n == 12)
    assert (small.verdict, small.method, result.passed) == ("worse", "sign_flips", False)
    assert flips is None or small.p == 2 * flips / 4096


def test_a_slice_of_one_wild_row_fails():
    frame = numbers(0).assign(small=np.arange(ROWS) < 1, new=lambda f: f.old)
    assert not evalkit.compare(wild(frame, [0], 200), max_drop="mae=2", by="small", **QUICK).passed


def test_equal_models_with_heavy_tails_and_small_slices_seldom_fail():
    generator, frame = np.random.default_rng(0), numbers(0)[:60].assign(part=np.arange(60) // 12)

    def passes():
        old, new = frame.y_true.to_numpy() + generator.standard_t(3, (2, 60))
        equal = frame.assign(old=old, new=new)
        return evalkit.compare(equal, max_drop="rmse=0", by="part", **QUICK).passed

    assert np.mean([passes() for _ in range(100)]) >= 0.93


@pytest.mark.parametrize("name", ["baseline", "Prod", "production", "champion", "control", "old"])
def test_the_baseline_is_found_by_its_name(name):
    frame = numbers(0)[["y_true", "new", "old"]].rename(columns={"old": name})
    assert evalkit.compare(frame, resamples=100).baseline == name
    assert evalkit.compare(frame, baseline="new", resamples=100).baseline == "new"


@pytest.mark.parametrize(
    ("first", "second", "baseline"),
    [
        ("new_model", "old_model", "old_model"),
        ("ChallengerPred", "ChampionPred", "ChampionPred"),
        ("prod_new", "prod_old", "prod_old"),
        ("prod_v1", "prod_v2", "prod_v1"),
        ("v1", "prod_candidate", "v1"),
        ("candidate", "baseline_xgb", "baseline_xgb"),
        ("main", "baseline_tuned", "main"),
        ("xgb", "xgb_no_control", "xgb"),
        ("gold_rush", "product", "gold_rush"),
    ],
)
def test_a_word_of_its_name_marks_the_baseline_too(first, second, baseline):
    frame = numbers(0).rename(columns={"new": first, "old": second})
    assert evalkit.compare(frame, y_pred=[first, second], resamples=100).baseline == baseline


@pytest.mark.parametrize("metric", ["mape", "smape", "wape"])
def test_a_bound_on_a_relative_error_is_not_taken_for_a_percentage(metric):
    arrays = {"y_true": np.array([10.5, 20, 40]), "y_pred": np.array([14.5, 28, 56])}
    with pytest.raises(evalkit.InputError, match=r"Write the bound as 1\.5%"):
        evalkit.score(**arrays, require=f"{metric}<=1.5")
    passed = [evalkit.score(**arrays, require=f"{metric}<={n}%").passed for n in (1.5, 30, 45, 150)]
    assert passed == [False, False, True, True]


@pytest.mark.parametrize(
    "gate",
    [
        *({"require": rule} for rule in ("mae>=0", "low(pearson)>-2", "ratio(mae)<=80")),
        {"max_drop": "pearson=2"},
    ],
)
def test_a_gate_that_nothing_can_fail_is_refused(gate):
    with pytest.raises(InputError, match="lies between"):
        evalkit.compare(numbers(0), by="part", **gate, **QUICK)


def test_a_ratio_is_the_smallest_slice_over_the_largest():
    frame = pd.DataFrame(
        {"sex": [*"ffffmmmm"], "y_true": [0, 1] * 4, "y_pred": [0, 1, 0, 1, 1, 1, 0, 1]}
    )
    result = evalkit.score(frame, by="sex", require="ratio(flag_rate)>=0.8")
    assert not result.passed
    assert result.to_dict()["gaps"][0]["ratio"] == pytest.approx(2 / 3)
    assert evalkit.score(frame, by="sex", require="ratio(flag_rate)>=0.6").passed


def test_a_model_does_not_pass_by_lacking_ids_but_truth_may_be_late(tmp_path):
    frame = numbers(0).assign(id=np.arange(ROWS), y_pred=lambda f: f.old)

    def gated(truth, predictions):
        truth[["id", "y_true"]].to_csv(tmp_path / "truth.csv", index=False)
        predictions[["id", "y_pred"]].to_csv(tmp_path / "model.csv", index=False)
        options = {"truth": tmp_path / "truth.csv", "unmatched": "drop", "require": "mae<=5"}
        return evalkit.score(tmp_path / "model.csv", **options)

    assert gated(frame[:200], frame).passed
    assert gated(frame.assign(y_true=frame.y_true[:200]), frame[:200]).passed
    with pytest.raises(InputError, match="missing in 40 rows") as refusal:
        gated(frame, frame[:200])
    assert refusal.value.doubt == "dropped_predictions"


def test_a_slice_too_small_for_signs_alone_fails_when_vastly_worse():
    frame = numbers(0).assign(part=(np.arange(ROWS) + 54) // 60, new=lambda f: f.old)
    frame.loc[:5, "new"] = frame.y_true + 30 * (frame.old - frame.y_true)
    result = evalkit.compare(frame, max_drop="mae=3", by="part", **QUICK)
    assert not result.passed
    assert [c.n for c in result.comparisons if c.slice and c.verdict == "worse"] == [6]
