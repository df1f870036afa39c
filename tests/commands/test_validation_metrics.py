"""The validators' metrics through the commands: intervals, comparisons, fits and charts."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import evalkit
from evalkit import InputError
from evalkit.report.charts import charts_of
from tests import builders

PAIR = builders.binary(300, ("a", "b"))
NUMBERS = {
    "y_true": np.arange(40.0),
    "y_pred": {"a": np.arange(40.0) % 7, "b": np.arange(40) + 0.5},
}


def test_noise_alone_does_not_show_that_a_model_separates_the_classes():
    covered = alike = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        models = {"flat": np.full(200, 0.5), "noise": rng.random(200)}
        given = {"y_true": rng.integers(2, size=200), "y_pred": models, "resamples": 200}
        covered += evalkit.score(metrics="ks", interval=True, **given).results[1].low == 0
        alike += evalkit.compare(metrics="ks", **given).comparisons[0].verdict == "inconclusive"
    assert min(covered, alike) >= 17


def test_top_rows_that_are_all_positive_do_not_make_two_gains_certainly_equal():
    scores = np.linspace(0.01, 0.99, 200)
    models = {"a": scores, "b": scores**2}
    (found,) = evalkit.compare(y_true=scores > 0.5, y_pred=models, metrics="gain@2%").comparisons
    assert found.low < -0.02 < 0.02 < found.high


def test_a_metric_with_no_direction_is_compared_without_being_called_better():
    result = evalkit.compare(metrics="bias", max_drop={"mae": 0}, **NUMBERS)
    assert {c.metric: c.verdict for c in result.comparisons} == {"bias": "higher", "mae": "better"}
    assert "b is higher than a on bias" in str(result)


def test_a_metric_with_no_direction_is_neither_optimised_nor_given_a_margin():
    for job in (evalkit.prune, evalkit.tune, evalkit.calibrate):
        with pytest.raises(InputError, match="calibration_slope has no direction"):
            job(PAIR, metrics="calibration_slope")
    with pytest.raises(InputError, match="bias has no direction"):
        evalkit.compare(max_drop={"bias": 0.1}, **NUMBERS)


def test_cross_fitting_does_not_raise_the_ks_of_a_model_that_is_left_alone():
    rows = evalkit.prune(PAIR, metrics="ks").results
    in_sample, held_out = (row.value for row in rows if row.role == "baseline")
    assert held_out == pytest.approx(in_sample)


@pytest.mark.parametrize("job", [evalkit.score, evalkit.compare])
def test_the_charts_mark_the_values_that_were_asked_for(job):
    names = {"Gains": "gain@0.1", "Decision curve": "net_benefit@0.3"}
    result = job(PAIR.round(1).assign(w=np.arange(300) % 3), list(names.values()), weight="w")
    charts = {chart.title: chart for chart in charts_of(result)}
    for title, metric in names.items():
        charts[title].draw(axes := Figure().subplots())
        marked = sorted(marks.get_offsets()[0, 1] for marks in axes.collections)
        assert marked == pytest.approx(
            sorted(r.value for r in result.results if r.metric == metric)
        )


def test_only_a_metric_that_was_named_adds_its_chart():
    def titles(result):
        return {chart.title for chart in charts_of(result)} & {"Gains", "Decision curve"}

    assert titles(evalkit.score(PAIR)) == set()
    assert titles(evalkit.prune(PAIR, metrics="auc,lift@0.2")) == {"Gains"}
