"""What holds for every registered metric."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from evalkit.metrics import Scorer
from tests.metrics.samples import LAYOUT, LAYOUTS, Row, Sample, available_metrics, random_sample

METRICS = {layout: available_metrics(layout) for layout in LAYOUTS}
# Shrinking a seed finds nothing simpler.
REPEATABLE = settings(
    derandomize=True, database=None, deadline=None, max_examples=7, phases=[Phase.generate]
)


def law(test):
    """Run a test on each layout, with a seeded generator and few enough rows to be degenerate."""
    generators = st.integers(0, 2**32).map(np.random.default_rng)
    test = given(size=st.integers(1, 14), rng=generators)(test)
    test = REPEATABLE(test)
    return pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.name)(test)


def uneven_weights(rng, *shape):
    """Fractions with some zeros, though never only zeros."""
    weights = rng.uniform(0.1, 3, shape) * (rng.random(shape) < 0.75)
    weights[..., rng.integers(shape[-1])] = 0.7
    return weights


def weighted_sample(layout, size, rng):
    return random_sample(layout, size, rng).weighted(uneven_weights(rng, size))


def scorer_of(sample):
    data = sample.predictions()
    return Scorer(data, data.output)


def values(scorer, metrics):
    return {metric.name: scorer.value(metric) for metric in metrics}


def close_to(expected):
    return pytest.approx(expected, rel=1e-12, abs=1e-12, nan_ok=True)


def assert_same_values(first, second):
    metrics = METRICS[first.layout]
    assert values(scorer_of(first), metrics) == close_to(values(scorer_of(second), metrics))


def outcome(metric, totals):
    """A formula's values, with anything undefined as NaN."""
    found = metric.of(totals)
    return np.where(np.isfinite(found), found, np.nan).tolist()


@law
def test_row_order_never_matters(layout, size, rng):
    sample = (weighted_sample if size % 2 else random_sample)(layout, size, rng)
    assert_same_values(sample, sample.subset(rng.permutation(size)))


@law
def test_integer_weights_equal_repeated_rows(layout, size, rng):
    sample, times = random_sample(layout, size, rng), rng.integers(1, 4, size)
    assert_same_values(sample.weighted(times), sample.subset(np.repeat(np.arange(size), times)))


@law
def test_weight_zero_equals_no_row(layout, size, rng):
    sample = weighted_sample(layout, size, rng)
    without = sample.subset(np.flatnonzero(sample.weights))
    assert_same_values(sample, without)
    notices = [scorer_of(each).caveats(METRICS[layout], "model") for each in (sample, without)]
    assert notices[0] == notices[1]


@law
def test_a_slice_equals_those_rows_read_alone(layout, size, rng):
    sample = weighted_sample(layout, size, rng)
    rows = rng.permutation(size)[: rng.integers(1, size + 1)]
    part, metrics = sample.predictions().take(rows), METRICS[layout]
    alone = scorer_of(sample.subset(rows))
    assert values(Scorer(part, part.output), metrics) == close_to(values(alone, metrics))


@law
def test_batched_weights_equal_a_loop(layout, size, rng):
    sample, batch = random_sample(layout, size, rng), uneven_weights(rng, 2, 1, size)
    scorer, looped = scorer_of(sample), [scorer_of(sample.weighted(w)) for w in batch[:, 0]]
    for metric in METRICS[layout]:
        (first,), (second,) = outcome(metric, scorer.summary(metric).totals(batch))
        assert [first, second] == close_to([each.value(metric) for each in looped]), metric.name


@law
def test_cell_totals_equal_totals(layout, size, rng):
    scorer, batch = scorer_of(random_sample(layout, size, rng)), uneven_weights(rng, 2, size)
    by_cell, by_row = {}, {}
    for metric in METRICS[layout]:
        summary = scorer.summary(metric)
        if cells := summary.cells():
            codes, count = cells
            in_cells = np.array([np.bincount(codes, weights, count) for weights in batch])
            by_cell[metric.name] = close_to(outcome(metric, summary.cell_totals(in_cells)))
            by_row[metric.name] = outcome(metric, summary.totals(batch))
    assert by_row == by_cell
    assert bool(by_cell) == (layout.task in ("binary", "multiclass", "ordinal"))


@law
def test_merged_chunks_equal_the_whole(layout, size, rng):
    sample = (weighted_sample if size % 2 else random_sample)(layout, size + 2, rng)
    ends = np.sort(rng.choice(np.arange(1, size + 2), 2, replace=False))
    chunks = [scorer_of(sample.subset(rows)) for rows in np.split(np.arange(size + 2), ends)]
    whole = scorer_of(sample)
    for metric in METRICS[layout]:
        if metric.summary.adds_up:
            first, second, third = (chunk.totals(metric) for chunk in chunks)
            merged = outcome(metric, first + second + third)
            assert merged == close_to(whole.value(metric)), metric.name


@law
def test_a_value_is_within_its_bounds_or_undefined_for_its_declared_reason(layout, size, rng):
    scorer = scorer_of(weighted_sample(layout, size, rng))
    for metric in METRICS[layout]:
        value, reason = scorer.measure(metric)
        if value is None:
            assert reason == metric.undefined, metric.name
        else:
            assert metric.bounds[0] <= value <= metric.bounds[1], metric.name
            assert value == close_to(outcome(metric, scorer.totals(metric))), metric.name


def test_needs_positive_says_whether_swapping_the_classes_changes_the_value():
    rng, layout = np.random.default_rng(0), LAYOUT["binary"]
    metrics, changed = METRICS[layout], set()
    for rate in (0.2, 0.6, 1.0):
        # No score lies on the threshold or a bin edge, where a tie has to go one way.
        rows = [Row(int(rng.random() < rate), rng.random()) for _ in range(30)]
        swapped = [Row(1 - row.truth, 1 - row.scores) for row in rows]
        before, after = (values(scorer_of(Sample(layout, r)), metrics) for r in (rows, swapped))
        changed |= {name for name in before if before[name] != close_to(after[name])}
    assert changed == {metric.name for metric in metrics if metric.needs_positive}
