"""The ways into summaries that threshold search and chunked scoring take."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from evalkit import parallel
from evalkit.metrics import Scorer, parse_metric
from evalkit.metrics.summaries.confusion import Confusion, Counts
from tests.metrics.builders import scorer_for
from tests.metrics.plain import Plain
from tests.metrics.samples import LAYOUT, available_metrics, random_sample


def test_counts_from_binary_cells_equal_counts_from_rows():
    tn_tp_fn_fp = np.array([[5.0, 1, 2], [3, 7, 0], [2, 4, 3], [1, 6, 0]])
    counts = Counts.binary(tn_tp_fn_fp)
    scorers = [scorer_for("binary", [0, 1, 1, 0], [0, 1, 0, 1], weights=w) for w in tn_tp_fn_fp.T]
    for metric in available_metrics(LAYOUT["binary"]):
        if metric.summary is Confusion:
            expected = [scorer.value(metric) for scorer in scorers]
            np.testing.assert_allclose(metric.of(counts), expected, 0, 1e-12, err_msg=metric.name)


@pytest.mark.parametrize("name", ["multiclass", "many_classes"])
def test_the_confusion_matrix_has_a_row_for_each_true_class(name):
    rng, layout = np.random.default_rng(0), LAYOUT[name]
    sample = random_sample(layout, 80, rng).weighted(rng.integers(1, 4, 80))
    data, case = sample.predictions(), Plain(sample)
    expected = confusion_matrix(
        case.truth, case.decided, labels=range(layout.classes), sample_weight=case.weights
    )
    assert np.array_equal(Confusion(data, data.output).matrix(data.weights), expected)


@pytest.mark.parametrize("name", ["auc", "average_precision"])
def test_disjoint_score_ranges_contribute_separately(name):
    data = random_sample(LAYOUT["binary"], 60, np.random.default_rng(0)).predictions()
    metric, high = parse_metric(name), data.output.scores > 0.5
    parts = (data, data.take(np.flatnonzero(high)), data.take(np.flatnonzero(~high)))
    (whole,), (top,), (bottom,) = (Scorer(part, part.output).totals(metric) for part in parts)
    totals = {"all_positives": whole.all_positives, "all_negatives": whole.all_negatives}
    bottom = replace(
        bottom, above=bottom.above + top.all_negatives, earlier_positives=top.all_positives
    )
    shares = [metric.of([replace(part, **totals)]) for part in (top, bottom)]
    assert sum(shares) == pytest.approx(metric.of([whole]), abs=1e-12)


def test_metrics_share_a_summary_unless_its_argument_differs():
    scorer = scorer_for("binary", [0, 1], [0.2, 0.7])

    def shared(first, second):
        return scorer.summary(parse_metric(first)) is scorer.summary(parse_metric(second))

    assert shared("f1", "fbeta@2") and shared("mse", "rmse") and shared("auc", "gini")
    assert not shared("ece@5", "ece@10")


@pytest.mark.parametrize("name", ["auc", "average_precision"])
@pytest.mark.parametrize("threads", [2, 7])
def test_rows_sorted_on_several_threads_give_the_same_bits(name, threads, monkeypatch):
    rng, metric = np.random.default_rng(0), parse_metric(name)
    # Sorted by class, so that some threads get no negatives; rounded, so that scores tie.
    truth, scores = np.sort(rng.integers(2, size=200)), rng.random(200).round(1)
    whole = scorer_for("binary", truth, scores).value(metric)
    monkeypatch.setattr(parallel, "cores", lambda: threads)
    monkeypatch.setattr(parallel, "SMALLEST_SLICE", 10)
    assert len(parallel.thread_slices(200)) == threads
    assert scorer_for("binary", truth, scores).value(metric) == whole
