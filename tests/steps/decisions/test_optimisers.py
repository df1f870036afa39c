"""The exact optimisers against brute force."""

from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score

from evalkit import InputError
from evalkit.metrics import REGISTRY, Scorer, parse_metric
from evalkit.metrics.cost import cost_metric
from evalkit.predictions import Output
from evalkit.stats.gates import parse_rules
from evalkit.steps import decisions
from evalkit.steps.decisions.cut_search import UNIT, short_decimal
from evalkit.steps.decisions.goal import Goal
from tests.builders import predictions

BINARY_METRICS = [
    parse_metric(name.replace("@b", "@2"))
    for name, metric in REGISTRY.items()
    if metric.needs == "decisions" and "binary" in metric.tasks and metric.direction != "none"
] + [cost_metric({"fp": 1, "fn": 5})]


def reached(data, goal, method="exact"):
    fit = decisions.decider(method, data, goal).fit(data)
    return Scorer(data, fit.apply(data)).value(goal.metric), fit.steps[0]


def of_decisions(data, metric, decided):
    return Scorer(data, Output(decisions=np.asarray(decided, np.int8))).value(metric)


def tied_binary(seed, rows=40):
    generator = np.random.default_rng(seed)
    truth = np.r_[0, 1, generator.random(rows - 2) < 0.3]
    scores = (0.3 * truth + 0.7 * generator.random(rows)).round(1 + seed % 2)
    weights = generator.random(rows) + 0.1 if seed % 3 == 0 else None
    return predictions("binary", truth, scores, weights=weights)


@pytest.mark.parametrize("metric", BINARY_METRICS, ids=lambda metric: metric.name)
def test_exact_threshold_equals_trying_every_score(metric):
    for data in map(tied_binary, range(6)):
        scores = data.output.scores
        tried = [of_decisions(data, metric, scores >= cut) for cut in [*np.unique(scores), 2]]
        best = metric.sign * np.nanmax(metric.sign * np.array(tried))
        assert reached(data, Goal(metric))[0] == pytest.approx(best, abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_constrained_threshold_equals_brute_force(seed):
    data = tied_binary(seed)
    precision, recall = parse_metric("precision"), parse_metric("recall")
    options = [data.output.scores >= cut for cut in np.unique(data.output.scores)]
    allowed = [each for each in options if of_decisions(data, recall, each) >= 0.75]
    goal = Goal(precision, tuple(parse_rules("recall>=0.75", "--subject-to")))
    best = max(of_decisions(data, precision, each) for each in allowed)
    assert reached(data, goal)[0] == pytest.approx(best)


def test_grid_is_the_best_hundredth():
    data = tied_binary(1, rows=200)
    tried = {i / 100: f1_score(data.truth, data.output.scores >= i / 100) for i in range(1, 100)}
    found, step = reached(data, Goal(parse_metric("f1")), "grid")
    assert found == pytest.approx(max(tried.values())) == tried[step.threshold]


@pytest.mark.parametrize("seed", range(10))
def test_nelder_mead_finds_rare_positives_far_below_a_half(seed):
    generator = np.random.default_rng(seed)
    truth = generator.random(3000) < 0.03
    data = predictions(
        "binary", truth, 0.1 / (1 + np.exp(3 - 2 * truth - generator.normal(size=3000)))
    )
    goal = Goal(parse_metric("f1"))
    assert reached(data, goal, "nelder-mead")[0] >= 0.85 * reached(data, goal)[0] > 0


@pytest.mark.parametrize(
    ("lower", "upper", "expected"),
    [
        (0.41236, 0.41238, 0.41237),
        (0.2, 0.8, 0.5),
        (0.002, 0.003, 0.0025),
        (0.3, np.nextafter(0.3, 1), np.nextafter(0.3, 1)),
        (-np.inf, 0.4, 0.0),
        (0.9, np.inf, 0.95),
    ],
)
def test_short_decimal(lower, upper, expected):
    assert short_decimal(lower, upper, UNIT) == expected


@pytest.mark.parametrize("seed", range(60))
def test_exact_cuts_equal_trying_every_assignment(seed):
    generator = np.random.default_rng(seed)
    grades, rows = np.array([1.0, 2, 3, 5]), 9
    truth = np.r_[0, 3, generator.integers(4, size=rows - 2)]
    scores = (seed % 3 * grades[truth] / 2 + generator.normal(size=rows)).round(seed % 2)
    weights = generator.integers(1, 4, rows).astype(float) if seed % 4 == 0 else None
    data = predictions("ordinal", truth, scores, "1235", False, grades=grades, weights=weights)
    qwk, places = parse_metric("qwk"), [*np.unique(scores), np.inf]
    assignments = (
        np.searchsorted(c, scores, "right") for c in combinations_with_replacement(places, 3)
    )
    found, step = reached(data, Goal(qwk))
    assert found == pytest.approx(max(of_decisions(data, qwk, a) for a in assignments), abs=1e-12)
    assert np.isfinite(step.cuts).all()
    assert step.labels == (1, 2, 3, 5)


@pytest.mark.parametrize("method", decisions.METHODS_OF_ANY_TASK)
@pytest.mark.parametrize("name", ["qwk", "accuracy", "f1_macro"])
def test_cuts_beat_rounding_of_shrunk_scores(method, name):
    generator = np.random.default_rng(0)
    truth = generator.integers(5, size=400)
    scores = 2 + 0.4 * (truth - 2 + 0.7 * generator.normal(size=400))
    data = predictions("ordinal", truth, scores, "01234", False, grades=np.arange(5.0))
    metric = parse_metric(name)
    if method == "expected" and name != "qwk":
        with pytest.raises(InputError, match="needs a probability for each class"):
            reached(data, Goal(metric), method)
        return
    found, step = reached(data, Goal(metric), method)
    assert found > Scorer(data, data.output).value(metric) + 0.1
    if name == "qwk":
        decided = np.searchsorted(step.cuts, scores, "right")
        assert found == pytest.approx(cohen_kappa_score(truth, decided, weights="quadratic"))
        assert found <= reached(data, Goal(metric))[0] + 1e-12


def small_multilabel(seed):
    generator = np.random.default_rng(seed)
    truth = generator.random((12, 2)) < 0.4
    return predictions(
        "multilabel", truth, (0.3 * truth + 0.7 * generator.random((12, 2))).round(1), "ab"
    )


@pytest.mark.parametrize("name", ["f1_macro", "f1_weighted", "precision_macro", "f1_micro"])
@pytest.mark.parametrize("seed", range(4))
def test_label_thresholds_equal_trying_every_pair(name, seed):
    data, metric = small_multilabel(seed), parse_metric(name)
    scores = data.output.scores
    pairs = product(*([*np.unique(column), 2] for column in scores.T))
    best = np.nanmax([of_decisions(data, metric, scores >= pair) for pair in pairs])
    assert reached(data, Goal(metric))[0] == pytest.approx(best)


@pytest.mark.parametrize("name", ["accuracy", "f1_samples"])
@pytest.mark.parametrize("seed", range(4))
def test_no_single_label_threshold_improves_on_the_ascent(name, seed):
    data, metric = small_multilabel(seed), parse_metric(name)
    found, step = reached(data, Goal(metric))
    for at, cut in product(range(2), [*np.unique(data.output.scores), 2]):
        cuts = list(step.thresholds.values())
        cuts[at] = cut
        assert not of_decisions(data, metric, data.output.scores >= cuts) > found + 1e-12


@pytest.mark.parametrize("name", ["f1_macro", "balanced_accuracy", "mcc"])
def test_no_single_multiplier_improves_on_the_ascent(name):
    generator = np.random.default_rng(0)
    truth = generator.choice(3, 150, p=[0.7, 0.2, 0.1])
    scores = generator.dirichlet([4, 1.5, 1], 150) + 0.25 * np.eye(3)[truth]
    scores /= scores.sum(axis=1, keepdims=True)
    data, metric = predictions("multiclass", truth, scores, "abc"), parse_metric(name)
    found, step = reached(data, Goal(metric))
    assert found > Scorer(data, data.output).value(metric)
    for at, factor in product(range(3), np.geomspace(0.02, 50, 60)):
        factors = list(step.multipliers.values())
        factors[at] = factor
        assert of_decisions(data, metric, (scores * factors).argmax(axis=1)) <= found + 1e-12


def test_confidence_keeps_enough_positives_to_hold_on_new_data():
    generator = np.random.default_rng(0)
    goal = Goal(parse_metric("precision"), tuple(parse_rules("recall>=0.9", "")), confidence=0.95)
    truth = np.arange(300) < 100
    true_recalls = []
    for _ in range(200):
        # Positives' scores are uniform, so a threshold t has the true recall 1 - t.
        scores = np.where(truth, generator.random(300), generator.random(300) ** 4)
        true_recalls.append(1 - reached(predictions("binary", truth, scores), goal)[1].threshold)
    assert np.mean(np.array(true_recalls) >= 0.9) >= 0.93
    assert goal.tightened_for(predictions("binary", truth, scores)).constraints[0].bound == 0.96
