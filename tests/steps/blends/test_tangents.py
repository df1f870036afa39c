"""Searches that rule out blends by tangents, against the same searches scoring every blend."""

from dataclasses import replace

import numpy as np
import pytest

from evalkit.metrics import REGISTRY, Scorer, parse_metric
from evalkit.predictions import Output, Predictions, softmax
from evalkit.steps.blends import tangents
from evalkit.steps.blends.scorer import BlendScorer
from evalkit.steps.blends.selection import SelectionOptions, selector

ROWS, MEMBERS = 120, 11
CASES = [
    (entry.signature.replace("@q", "@0.2"), task)
    for entry in REGISTRY.values()
    if entry.slope
    for task in entry.tasks
    if task != "ordinal"
]


def members(task, count=MEMBERS):
    """Members of unlike skill, with weighted rows."""
    generator = np.random.default_rng(0)
    shape = (ROWS, 3) if task in ("multiclass", "multilabel") else (ROWS,)
    signal = generator.normal(size=shape)
    scores = [signal + generator.normal(0, 0.3 + at / count, shape) for at in range(count)]
    truth, labels = signal + generator.normal(size=shape), tuple("abc" if shape[1:] else "ab")
    if task == "regression":
        labels = ()
    elif task == "multiclass":
        truth, scores = truth.argmax(axis=1), map(softmax, scores)
    else:
        truth, scores = (truth > 0).astype(np.int8), (1 / (1 + np.exp(-s)) for s in scores)
    models = {f"m{at}": Output(own, None, bool(labels)) for at, own in enumerate(scores)}
    return Predictions(task, truth, models, labels, weights=generator.uniform(0.2, 3, ROWS))


def assert_same_path(data, name, method, monkeypatch):
    fitter = selector(method, SelectionOptions(parse_metric(name), tolerance=0))
    assert tangents.has_tangents(data, parse_metric(name))
    monkeypatch.setattr(tangents, "_LEADERS", 1)
    quick = fitter.fit(data)
    monkeypatch.setattr(tangents, "FEWEST_MEMBERS", np.inf)
    full = fitter.fit(data)
    assert quick.steps == full.steps
    assert [move.member for move in quick.explored] == [move.member for move in full.explored]
    assert [m.value for m in quick.explored] == pytest.approx([m.value for m in full.explored])


@pytest.mark.parametrize(("name", "task"), CASES)
def test_a_slope_is_the_derivative_of_its_loss(name, task):
    data, metric = members(task), parse_metric(name)
    output = data.models["m0"]
    nudge = 1e-8 * np.random.default_rng(1).normal(size=output.scores.shape)
    before, after = (
        metric.per_row(data, replace(output, scores=output.scores + by), *metric.arguments)
        for by in (0, nudge)
    )
    expected = (metric.slope(data, output, *metric.arguments) * nudge).reshape(ROWS, -1).sum(axis=1)
    assert after - before == pytest.approx(expected, rel=1e-4, abs=1e-14)


@pytest.mark.parametrize("method", ["backward", "forward"])
@pytest.mark.parametrize(("name", "task"), CASES)
def test_tangents_change_no_step(name, task, method, monkeypatch):
    assert_same_path(members(task), name, method, monkeypatch)


ODDITIES = {
    "copies": ("logloss", "binary", lambda at, scores, first: first if at % 2 else scores),
    "certainty": ("logloss", "binary", lambda at, scores, first: scores.round()),
    "a vast member": ("rmse", "regression", lambda at, scores, first: scores * 1e30 ** (at == 3)),
    "an overflow": ("rmse", "regression", lambda at, scores, first: scores * 1e200 ** (at == 3)),
    "a far offset": ("mae", "regression", lambda at, scores, first: scores + 1e9 * (-1) ** at),
}


@pytest.mark.parametrize("method", ["backward", "caruana"])
@pytest.mark.parametrize("oddity", ODDITIES)
def test_odd_members_change_no_step(oddity, method, monkeypatch):
    name, task, spoil = ODDITIES[oddity]
    data = members(task)
    models = {
        member: replace(output, scores=spoil(at, output.scores, data.models["m0"].scores))
        for at, (member, output) in enumerate(data.models.items())
    }
    assert_same_path(replace(data, models=models), name, method, monkeypatch)


@pytest.mark.parametrize("share", [0.01, -0.01])
@pytest.mark.parametrize(("name", "task"), CASES)
def test_no_blend_beats_its_ceiling_as_the_tangent_moves(name, task, share):
    data, metric = members(task, 20), parse_metric(name)
    bounds, base = tangents.Tangents(data, metric), 0.1 + data.models["m0"].scores / 2
    for moved_by in list(data.models.values())[:4]:
        base = base + 0.02 * moved_by.scores
        ceilings = bounds.ceilings(base, base, share, list(data.models))
        blends = (Output(base + share * o.scores, None, True) for o in data.models.values())
        assert np.less([-Scorer(data, blend).value(metric) for blend in blends], ceilings).all()


@pytest.mark.parametrize(("name", "task"), [("logloss", "binary"), ("rmse", "regression")])
def test_backward_elimination_scores_few_of_its_candidates(name, task, monkeypatch):
    scored, merit = [], BlendScorer.merit
    monkeypatch.setattr(BlendScorer, "merit", lambda *given: scored.append(1) or merit(*given))
    options = SelectionOptions(parse_metric(name), tolerance=0)
    selector("backward", options).fit(members(task, 80))
    assert len(scored) < 80 * 81 / 2 / 4
