"""Every metric, on every task that it declares, against an independent value."""

import numpy as np
import pytest

from evalkit.metrics import Scorer
from tests.metrics.oracles import ORACLES
from tests.metrics.plain import Plain
from tests.metrics.samples import (
    LAYOUTS,
    OF_ROWS_ALONE,
    available_metrics,
    declared_metrics,
    need_of,
    random_sample,
    spellings,
)

SIGNATURES = {name: key for key, entry in OF_ROWS_ALONE.items() for name in spellings(entry)}
each_layout = pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.name)


def test_every_metric_has_an_oracle():
    assert set(OF_ROWS_ALONE) == set(ORACLES)


def test_every_declared_task_is_tried():
    declared = {(key, task) for key, entry in OF_ROWS_ALONE.items() for task in entry.tasks}
    tried = {(SIGNATURES[m.name], each.task) for each in LAYOUTS for m in available_metrics(each)}
    assert tried == declared


@each_layout
@pytest.mark.parametrize(
    ("size", "weighted"), [(40, False), (40, True), (3, True), (1, False)], ids=str
)
# scikit-learn suspects a regression target when few rows hold many classes.
@pytest.mark.filterwarnings("ignore:The number of unique classes:UserWarning")
def test_values_match_their_oracles(layout, size, weighted):
    rng = np.random.default_rng([size, weighted])
    sample = random_sample(layout, size, rng)
    if weighted:
        sample = sample.weighted(rng.integers(1, 30, size) / 10)
    data, case, metrics = sample.predictions(), Plain(sample), available_metrics(layout)
    scorer = Scorer(data, data.output)

    found = {m.name: scorer.value(m) for m in metrics}

    expected = {m.name: ORACLES[SIGNATURES[m.name]](case, *m.arguments) for m in metrics}
    expected = {name: np.nan if value is None else value for name, value in expected.items()}
    assert found == pytest.approx(expected, rel=1e-12, abs=1e-12, nan_ok=True)


@each_layout
def test_a_metric_lacks_its_input_exactly_when_its_declared_need_is_unmet(layout):
    data = random_sample(layout, 8, np.random.default_rng(0)).predictions()
    scorer = Scorer(data, data.output)
    lacking = ("the model gives no score for each class", "the scores are not probabilities")
    lacking += ("the model has no quantiles or bounds",)
    for metric in declared_metrics(layout):
        lacks = scorer.measure(metric).undefined in lacking
        assert lacks != layout.offers(need_of(metric)), metric.name
        assert not (lacks and scorer.caveats([metric], "model")), metric.name
