"""A user's function as a metric, held to scikit-learn and to the built-in twin of each."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import evalkit
from evalkit import InputError, custom_metric
from tests import builders, running

pytestmark = pytest.mark.usefixtures("in_own_folder")


def values(result):
    return [row.value for row in result.results]


def fitted(result, basis="in_sample"):
    return next(r.value for r in result.results if (r.role, r.basis) == ("selected", basis))


def run(*words):
    return running.invoke(list(map(str, words)))


def squared_error(y_true, y_pred):
    return ((y_true - y_pred) ** 2).mean()


def gap(y_true, y_pred):
    return (y_pred - y_true).mean()


@custom_metric(direction="higher", needs="decisions")
def hits(y_true, y_pred):
    return (y_true == y_pred).mean()


@custom_metric(direction="higher", needs="decisions")
def overlap(y_true, y_pred):
    return 2 * (y_true & y_pred).sum() / (y_true.sum() + y_pred.sum())


SPAM = builders.binary().replace({"y_true": {0: "ham", 1: "spam"}})
WORDS = builders.ordinal().replace({"y_true": dict(enumerate("edcba", 1))})
TWINS = [
    (builders.regression(), sk.mean_absolute_error, "mae", {}),
    (builders.ordinal(), sk.r2_score, "r2", {}),
    (builders.binary(), partial(sk.roc_auc_score, max_fpr=0.2), "pauc@0.2", {}),
    (SPAM, sk.f1_score, "f1", {"positive": "ham"}),
    (SPAM, sk.average_precision_score, "average_precision", {"positive": "spam"}),
    (builders.multiclass(), sk.log_loss, "logloss", {"labels": "cat,ant,bee"}),
    (builders.multiclass(), partial(sk.f1_score, average="macro"), "f1_macro", {}),
    (
        WORDS,
        partial(sk.cohen_kappa_score, weights="quadratic"),
        "qwk",
        {"labels": "e,d,c,b,a", "task": "ordinal"},
    ),
    (builders.multilabel(), sk.roc_auc_score, "auc", {"y_true": builders.LABELS}),
    (builders.multilabel(), sk.accuracy_score, "accuracy", {"y_true": builders.LABELS}),
]


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(("frame", "function", "twin", "options"), TWINS, ids=[t[2] for t in TWINS])
def test_scikit_learns_metrics_work_unchanged(frame, function, twin, options, weight):
    frame = frame.assign(w=np.arange(len(frame)) % 4 / 3) if weight else frame
    ours, theirs = (evalkit.score(frame, m, weight=weight, **options) for m in (twin, function))
    assert values(theirs) == pytest.approx(values(ours))


@pytest.mark.parametrize("labels", [["b", "a", "C"], [10, 2, 33], [-1, 1]])
def test_classes_arrive_as_the_users_own_labels(labels):
    seen = []
    frame = pd.DataFrame({"y_true": labels, "y_pred": labels[::-1]})
    evalkit.score(frame, lambda t, p: seen.extend([t.tolist(), p.tolist()]) or 0)
    assert seen == [labels, labels[::-1]]


def test_parameters_go_by_name_and_those_with_defaults_are_left_alone():
    def money(y_pred, y_true, price, *, shop, sample_weight, scale=2):
        return scale * ((y_pred - y_true) * price * sample_weight)[shop == "a"].sum()

    frame = pd.DataFrame({"y_true": [1.5, 2.5], "y_pred": [4.5, 0.5], "price": [10, 20]})
    score = partial(evalkit.score, task="regression")
    assert values(score(frame.assign(shop=["a", "b"], scale=9), money)) == [60]
    with pytest.raises(InputError, match="parameter shop of money"):
        score(frame, money)


def test_weights_are_refused_rather_than_ignored():
    with pytest.raises(InputError, match="no parameter sample_weight"):
        evalkit.score(builders.regression().assign(w=2), squared_error, weight="w")


@pytest.mark.parametrize("options", [{}, {"group": "g"}, {"group": "g", "weight": "w"}])
def test_resamples_are_those_of_the_built_in_twin(options):
    def weighted_error(y_true, y_pred, sample_weight=None):
        return np.average((y_true - y_pred) ** 2, weights=sample_weight)

    frame = builders.regression(models=("a", "b")).assign(g=np.arange(300) // 7)
    frame["w"] = np.arange(300) % 4 / 3
    own = weighted_error if "weight" in options else squared_error
    result = evalkit.compare(frame, ["mse", own], y_pred="a,b", resamples=50, **options)
    # The shorter side is the resamples' own, as only a known formula shows its long tail.
    ours, theirs = (
        (c.difference, min(c.difference - c.low, c.high - c.difference)) for c in result.comparisons
    )
    assert theirs == pytest.approx(ours)


@pytest.mark.parametrize("value", [np.nan, np.inf, np.ma.masked])
def test_no_number_is_undefined_and_fails_a_gate(value):
    result = evalkit.score(builders.binary(), lambda t, p: value, require="lambda>0")
    assert "NaN" in result.results[0].undefined
    assert not result.passed


@pytest.mark.parametrize("value", [None, "0.5", (1, 2), np.zeros(2), True, 1j])
def test_anything_but_one_number_is_refused(value):
    with pytest.raises(InputError, match="must return one number"):
        evalkit.score(builders.binary(), lambda t, p: value)


def test_arrays_cannot_be_changed():
    with pytest.raises(InputError, match="work on a copy"):
        evalkit.score(builders.binary(), lambda t, p: p.sort())


def test_a_built_in_name_borrows_nothing_from_the_built_in():
    frame = builders.binary(models=("a", "b"))
    auc = custom_metric(squared_error, name="auc", direction="lower")
    result = evalkit.score(frame, auc, y_pred="a", interval=True, resamples=20, require="AUC<0.4")
    assert (result.passed, result.results[0].interval) == (True, "bootstrap")
    accuracy = custom_metric(overlap, name="accuracy")
    assert evalkit.compare(frame, accuracy, resamples=20).comparisons[0].method == "bootstrap"
    with pytest.raises(InputError, match="Two different metrics here are called auc"):
        evalkit.score(frame, ["auc", auc])


def test_with_no_direction_it_is_scored_and_gated_but_nothing_is_best():
    frame = builders.binary(models=("a", "b"))
    result = evalkit.score(frame, gap, require="gap<1")
    assert (result.directions, result.passed) == ({"gap": "none"}, True)
    shown = run("score", _saved(frame), "-m", f"{__name__}:gap").stdout
    assert "gap" in shown
    assert "best" not in shown
    for job in (evalkit.compare, evalkit.prune, evalkit.tune, evalkit.calibrate):
        with pytest.raises(InputError, match="gap has no direction"):
            job(frame, metrics=gap)


@pytest.mark.parametrize("method", ["exact", "grid", "nelder-mead"])
@pytest.mark.parametrize("rows", [200, 2000])
def test_a_threshold_is_that_of_the_built_in_twin_or_next_to_it(method, rows):
    ours, theirs = (
        evalkit.threshold(builders.binary(rows), m, method=method, folds=0) for m in ("f1", overlap)
    )
    assert fitted(theirs) == pytest.approx(fitted(ours), abs=1e-12 if rows == 200 else 1e-3)
    assert theirs.exact is False


@pytest.mark.parametrize(
    ("frame", "own", "twin", "options"),
    [
        (builders.multiclass(), hits, "accuracy", {}),
        (builders.ordinal(), hits, "accuracy", {}),
        (builders.ordinal(), hits, "accuracy", {"method": "nelder-mead"}),
        (builders.multilabel(), overlap, "f1_micro", {"y_true": builders.LABELS}),
    ],
)
def test_decisions_are_tuned_for_every_task(frame, own, twin, options):
    ours, theirs = (evalkit.threshold(frame, m, folds=0, **options) for m in (twin, own))
    assert fitted(theirs) == pytest.approx(fitted(ours), abs=0.011)


def test_a_function_constrains_and_the_calls_are_bounded():
    calls = []

    @custom_metric(needs="decisions")
    def flagged(y_true, y_pred):
        calls.append(1)
        return y_pred.mean()

    frame = builders.binary(5000)
    result = evalkit.threshold(frame, ["recall", flagged], subject_to="flagged<=0.1", folds=0)
    assert fitted(result) == frame.nlargest(500, "y_pred").y_true.sum() / frame.y_true.sum()
    assert len(calls) < 300
    assert "bounded_search" in [notice.code for notice in result.notices]


@pytest.mark.parametrize("per", [None, "era"])
@pytest.mark.parametrize(
    ("job", "options"),
    [(evalkit.prune, {}), (evalkit.calibrate, {"method": "power", "y_pred": "a"})],
)
def test_a_fit_is_that_of_the_built_in_twin(job, options, per):
    frame = builders.binary(models=("a", "b", "c"))
    if per:
        frame, options = frame.assign(era=np.sqrt(frame.index) // 2), options | {"per": per}
    ours, theirs = (job(frame, metrics=m, **options) for m in ("brier", squared_error))
    assert fitted(theirs, "cross_fitted") == pytest.approx(fitted(ours, "cross_fitted"))


def test_a_threshold_serves_the_mean_over_groups():
    frame = builders.binary(100).assign(era=np.sqrt(np.arange(100)) // 2)
    ours, theirs = (evalkit.threshold(frame, m, per="era", folds=0) for m in ("accuracy", hits))
    assert fitted(theirs) == pytest.approx(fitted(ours))


def test_it_is_called_for_each_target_in_each_group_with_those_rows_columns():
    def priced(y_true, y_pred, price, sample_weight):
        return (sample_weight * price * abs(y_true - y_pred)).sum()

    truth = {"u": [1.5, 2.5, 3.5, 4.5], "v": [0.5, 1.5, 2.5, 9.5]}
    guesses = {"pred_u": [2.5, 2.5, 5.5, 0.0], "pred_v": [0.5, 4.5, 3.5, 0.0]}
    frame = pd.DataFrame(truth | guesses).assign(price=[1, 2, 3, 4], w=[1, 2, 1, 0], era=[*"aabb"])
    result = evalkit.score(frame, priced, y_true="u,v", per="era", weight="w")
    assert values(result) == [((1 + 12) / 2 + (6 + 3) / 2) / 2]


OWN = """import sys
print("loading")
def Top_Score(y_true, y_pred):
    print("called")
    return 0.25
def bad(y_true, y_pred):
    return {}["key"]
def leaves(y_true, y_pred):
    sys.exit(0)
def level(y_true, y_pred):
    return y_pred.mean()
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "My Code").mkdir()
    (tmp_path / "My Code" / "Own.py").write_text(OWN)
    (tmp_path / "broken.py").write_text("x = 1\ndef f(:\n")
    builders.binary(models=("a", "b")).to_csv("p.csv", index=False)


def test_paths_keep_their_case_and_printing_stays_out_of_the_report(files):
    done = run(
        *("compare", "p.csv", "-m", "My Code/Own.py:Top_Score", "--max-drop", "top_score=1"),
        *("--require", "My Code/Own.py:level<0", "--resamples", 20, "--json"),
    )
    assert done.exit_code == 1
    assert json.loads(done.stdout)["directions"] == {"Top_Score": "higher", "level": "none"}
    assert "called" in done.stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("My Code/Own.py:bad", "Own.py, line 7): KeyError: 'key'"),
        ("My Code/Own.py:leaves", "Own.py, line 9): SystemExit"),
        ("My Code/Own.py:top_score", "Did you mean 'Top_Score'?"),
        ("My Code/Own.py:sys", "is not a function"),
        ("My Code/Own.py", "Write own.py:function"),
        ("broken.py:f", "broken.py, line 2): SyntaxError"),
        ("broken:f", "broken.py, line 2): SyntaxError"),
        ("absent.py:f", "no file 'absent.py'"),
        ("absent.module:f", "No module named 'absent'"),
        ("sklearn.metrics.r2_score", "write sklearn.metrics:r2_score"),
        ("statistics:mean", "must take two arrays"),
    ],
)
def test_a_fault_names_its_cause(files, name, message):
    with pytest.raises(InputError) as caught:
        evalkit.score("p.csv", name)
    assert message in str(caught.value)


def test_a_recipe_names_the_function_only_for_its_held_out_value(tmp_path):
    frame = builders.binary(120, models=("a", "b"))
    evalkit.tune(frame, overlap, folds=0).recipe.save("r.json")
    saved = json.loads((tmp_path / "r.json").read_text())
    assert [key for key, part in saved.items() if "overlap" in json.dumps(part)] == ["promises"]
    assert __name__ not in json.dumps(saved)
    assert run("apply", "r.json", _saved(frame), "-o", "s.csv").exit_code == 0


def test_a_directory_is_read_whole_and_a_cluster_is_refused(tmp_path):
    frame = builders.regression()
    (tmp_path / "parts").mkdir()
    for start in (0, 150):
        _saved(frame[start : start + 150], f"parts/{start}.csv")
    expected = squared_error(frame.y_true, frame.y_pred)
    assert values(evalkit.score("parts", squared_error)) == pytest.approx([expected])
    with pytest.raises(InputError, match="all rows are needed at once for squared_error"):
        evalkit.score("parts", squared_error, scheduler="local")


def _saved(frame, name="p.csv"):
    frame.to_csv(name, index=False)
    return name
