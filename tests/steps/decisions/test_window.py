import numpy as np
import pytest

from evalkit.metrics import parse_metric
from evalkit.metrics.registry import REGISTRY
from evalkit.stats.gates import parse_rules
from evalkit.steps.decisions import window
from evalkit.steps.decisions.binary import fit_threshold
from evalkit.steps.decisions.goal import Goal
from tests.builders import predictions

NARROWED = [name.replace("@b", "@2") for name, each in REGISTRY.items() if each.rewards_corrections]


@pytest.mark.parametrize("name", NARROWED)
def test_a_narrowed_search_finds_the_threshold_of_the_whole_one(name, monkeypatch):
    generator = np.random.default_rng(0)
    monkeypatch.setattr(window, "_BINS", 16)
    for _ in range(100):
        truth = np.append([0, 1], generator.random(200) < generator.choice([0.03, 0.5, 0.95]))
        scores = generator.normal(generator.choice([-1, 0, 2]) * truth).round(generator.integers(4))
        weights = generator.integers(1, 4, 202).astype(float) if generator.random() < 0.5 else None
        data = predictions("binary", truth, scores, probabilities=False, weights=weights)
        floors = [None, None, "recall>=0.9", "precision>=0.8", "specificity>=0.995"]
        rules = parse_rules(floors[generator.integers(5)], "--subject-to", [], fitting=True)
        goal, found = Goal(parse_metric(name), tuple(rules)), []
        for fewest in (0, 1000):
            monkeypatch.setattr(window, "FEWEST_ROWS", fewest)
            assert window.can_narrow(data, goal) == (fewest == 0)
            found.append(fit_threshold(data, goal, "exact"))
        assert found[0] == found[1]


def test_few_rows_are_left_to_sort():
    generator = np.random.default_rng(0)
    truth = generator.random(100_000) < 0.2
    data = predictions("binary", truth, generator.normal(2 * truth), probabilities=False)
    assert len(window.window(data, Goal(parse_metric("f1")).merits).rows) < 5000
