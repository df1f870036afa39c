"""Member selection against plain loops over scikit-learn's metrics."""

from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from evalkit.errors import InputError
from evalkit.metrics import REGISTRY, parse_metric
from evalkit.metrics.summaries.ranks import Ranks
from evalkit.predictions import Output
from evalkit.steps.blends import rank_ceilings, scorer, selection
from evalkit.steps.blends.selection import SelectionOptions, selector
from tests import builders

NAMES = list("abcde")
ORACLES = {"logloss": lambda y, p: -log_loss(y, p), "auc": roc_auc_score}


def setting(name, seed):
    frame = builders.binary(120, NAMES, seed)
    data = builders.predictions("binary", frame.y_true, dict(frame[NAMES]))

    def merit(members):
        return ORACLES[name](data.truth, np.mean([frame[m] for m in members], axis=0))

    return data, merit


def weights(method, data, name, **wishes):
    return (
        selector(method, SelectionOptions(parse_metric(name), **wishes)).fit(data).steps[0].weights
    )


def backward_path(merit):
    path = [NAMES]
    while len(path[-1]) > 1:
        path.append(max(([m for m in path[-1] if m != out] for out in path[-1]), key=merit))
    return path


def forward_path(merit):
    path = [[]]
    while len(path[-1]) < len(NAMES):
        path.append(max(([*path[-1], new] for new in NAMES if new not in path[-1]), key=merit))
    return path[1:]


PATHS = {"backward": backward_path, "forward": forward_path}


@pytest.mark.parametrize("method", PATHS)
@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize("seed", range(3))
def test_greedy_search_and_its_limits(method, name, seed):
    data, merit = setting(name, seed)
    path = PATHS[method](merit)
    merits = [merit(members) for members in path]
    stop = next((at for at in range(4) if merits[at + 1] <= merits[at] + 1e-13), 4)
    assert weights(method, data, name) == dict.fromkeys(path[stop], 1 / len(path[stop]))

    near = [members for members, m in zip(path, merits, strict=True) if m >= max(merits) - 0.02]
    assert set(weights(method, data, name, tolerance=0.02)) == set(min(near, key=len))
    assert len(weights(method, data, name, max_size=2)) <= 2


@pytest.mark.parametrize("name", ORACLES)
def test_caruana_adds_with_replacement_and_keeps_the_best_prefix(name):
    data, merit = setting(name, 0)
    added = []
    for _ in range(25):
        order = [*dict.fromkeys(added), *(new for new in NAMES if new not in added)]
        added.append(max(order, key=lambda new: round(merit([*added, new]), 12)))
    best = max((added[:size] for size in range(1, 26)), key=lambda m: round(merit(m), 12))
    expected = {member: count / len(best) for member, count in Counter(best).items()}
    assert weights("caruana", data, name) == pytest.approx(expected)


@pytest.mark.parametrize("method", [*selection.METHODS, "auto"])
def test_every_method_respects_the_size_and_drops_a_useless_member(method):
    data, _ = setting("logloss", 0)
    scores = {name: output.scores for name, output in data.models.items()}
    data = builders.predictions("binary", data.truth, scores | {"backwards": 1 - scores["a"]})
    found = weights(method, data, "logloss", max_size=3)
    assert len(found) <= 3
    assert "backwards" not in found
    assert sum(found.values()) == pytest.approx(1)


def test_a_search_whose_time_grows_with_the_square_of_the_members_has_a_limit(monkeypatch):
    data, _ = setting("auc", 0)
    monkeypatch.setattr("evalkit.limits.SEARCHED_MODELS", 4)
    for method, wishes in (("backward", {}), ("forward", {"tolerance": 0})):
        with pytest.raises(InputError, match="up to 4 members, not 5"):
            weights(method, data, "auc", **wishes)
        assert weights(method, data, "logloss", **wishes)
    assert weights("forward", data, "auc", tolerance=0, max_size=3)
    assert weights("caruana", data, "auc")


def test_a_copy_of_a_member_is_no_gain():
    data, _ = setting("logloss", 0)
    scores = data.models["a"].scores
    twins = builders.predictions("binary", data.truth, {"a": scores, "copy": scores})
    assert weights("forward", twins, "logloss") == weights("caruana", twins, "logloss") == {"a": 1}


OF_RANKS = [
    name.replace("@f", "@0.5").replace("@q", "@0.2")
    for name, metric in REGISTRY.items()
    if metric.summary is Ranks
]


@pytest.mark.parametrize("name", OF_RANKS)
@pytest.mark.parametrize("digits", [1, 15])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("method", ["caruana", "backward"])
def test_screening_by_ceilings_changes_no_step(name, digits, weighted, method, monkeypatch):
    frame = builders.binary(3000, NAMES).round(digits).assign(flat=0.5)
    fields = {"weights": np.arange(3000) % 3 + 0.5} if weighted else {}
    data = builders.predictions("binary", frame.y_true, dict(frame[[*NAMES, "flat"]]), **fields)
    fitter = selector(method, SelectionOptions(parse_metric(name), tolerance=0))
    monkeypatch.setattr(rank_ceilings, "FEWEST_WEIGHTED_ROWS", 0)
    screened = fitter.fit(data)
    monkeypatch.setattr(selection.MemberSearch, "rank_ceilings", None)
    assert fitter.fit(data) == screened


@pytest.mark.parametrize("name", [name for name in OF_RANKS if name != "ks"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (-5, 10), (1e13, 1), (0, 1e-100)])
def test_no_blend_is_above_its_ceiling(name, weighted, offset, scale, monkeypatch):
    frame = builders.binary(400, NAMES)
    members = {n: offset + scale * frame[n].to_numpy().round(at) for at, n in enumerate(NAMES)}
    fields = {"weights": np.arange(400) % 3 + 0.5} if weighted else {}
    data = builders.predictions("binary", frame.y_true, members, **fields)
    judge = scorer.BlendScorer(data, parse_metric(name))
    monkeypatch.setattr(rank_ceilings, "FEWEST_WEIGHTED_ROWS", 0)
    screen = rank_ceilings.rank_ceilings(data, judge.metric, len(NAMES))
    for first in members.values():
        merits = judge.merits(first + np.array([*members.values()]), 2)
        assert (screen.after_adding(first, 2, NAMES) >= merits).all()
    without = scorer.sums_without_one(members, NAMES)
    merits = judge.merits(np.array([*map(without, NAMES)]), 4)
    assert (screen.after_removing(without, NAMES) >= merits).all()


def awkward_scores(generator, rows):
    plain = generator.random(rows)
    some_ties = np.r_[plain[:3], plain[3:][::-1][: rows - 6], plain[:3]]
    zeros = np.where(plain < 0.5, 0.0, -0.0)
    close = [1 + plain * 1e-13, 1e12 + plain, plain * 1e-310]
    return np.array([plain, some_ties, plain.round(1), zeros, np.full(rows, 0.3), *close])


@pytest.mark.parametrize(
    ("task", "name"),
    [("binary", name) for name in [*OF_RANKS, "spearman"]]
    + [("regression", name) for name in ("spearman", "gini")],
)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
def test_blends_side_by_side_have_the_merits_that_each_has_alone(task, name, weighted, sign):
    generator = np.random.default_rng(0)
    lines = sign * awkward_scores(generator, 256)
    truth = generator.random(256) < 0.3 if task == "binary" else generator.normal(size=256).round(1)
    fields = {"weights": generator.random(256) * (np.arange(256) % 7 > 0)} if weighted else {}
    data = builders.predictions(task, truth, {"a": lines[0]}, **fields)
    judge = scorer.BlendScorer(data, parse_metric(name))
    for some in (lines, lines[::-1], lines[:1], lines[1:2], lines[[4, 4]]):
        alone = [judge.merit(Output(line)) for line in some]
        assert judge.merits(some.copy(), 1).tolist() == pytest.approx(alone, abs=1e-12)
