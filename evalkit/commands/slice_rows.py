"""Score each slice. Many small ones are scored side by side, as the groups of --per are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalkit.commands.result import measured_rows
from evalkit.findings import Row
from evalkit.metrics import Metric, Scorer
from evalkit.metrics.parts import batched_values, over_parts
from evalkit.metrics.scoring import Measurement, measurement
from evalkit.options import Uncertainty
from evalkit.predictions import BINARY, Grouping, Predictions, Unavailable
from evalkit.progress import track
from evalkit.reading import Reading
from evalkit.stats.slices import Slices

# With fewer slices, or longer ones, the calls of NumPy take little of the time.
_FEWEST_TOGETHER, _MOST_ROWS_EACH = 50, 1_000
# This bounds the copy of their rows.
_MOST_TOGETHER = 1_000


def scorers_of(reading: Reading, data: Predictions) -> Iterator[tuple[str, Scorer]]:
    for model_data in reading.by_model(data):
        weighted = model_data.drop_zero_weights()
        yield from ((name, Scorer(weighted, output)) for name, output in weighted.models.items())


def slice_rows(
    reading: Reading,
    parts: Slices,
    metrics: Sequence[Metric],
    uncertainty: Uncertainty,
    with_interval: Sequence[Metric],
) -> Iterator[Row]:
    """A row for each slice, model and metric, in that order."""
    plain = not (with_interval or reading.model_numbers) and _has_plain_values(parts.data, metrics)
    done = _small_slices(parts, metrics) if plain else {}
    for at, (where, rows) in enumerate(track(parts.members, "Scoring slices", len(parts))):
        if at in done:
            yield from done[at]
            continue
        for name, scorer in scorers_of(reading, parts.data.take(rows)):
            yield from measured_rows(name, scorer, metrics, where, uncertainty, with_interval)


def _has_plain_values(data: Predictions, metrics: Sequence[Metric]) -> bool:
    """Whether each value is a built-in formula's, and no mean over groups, targets or runs."""
    means = data.per or data.targets or any(output.runs for output in data.models.values())
    return not (means or any(metric.function for metric in metrics))


def _small_slices(parts: Slices, metrics: Sequence[Metric]) -> dict[int, list[Row]]:
    """The results of the slices that are worth scoring together, by their numbers."""
    weights = parts.data.weights
    counted = [rows if weights is None else rows[weights[rows] > 0] for _, rows in parts.members]
    small = [at for at, rows in enumerate(counted) if 0 < len(rows) <= _MOST_ROWS_EACH]
    if len(small) < _FEWEST_TOGETHER:
        return {}
    done: dict[int, list[Row]] = {at: [] for at in small}
    for start in range(0, len(small), _MOST_TOGETHER):
        some = small[start : start + _MOST_TOGETHER]
        sizes = [len(counted[at]) for at in some]
        codes = np.repeat(np.arange(len(some)), sizes)
        data = parts.data.take(np.concatenate([counted[at] for at in some]))
        grouped = replace(data, per=Grouping("", codes))
        positives: list[int | None] = [None] * len(some)
        if data.task == BINARY:
            positives = np.bincount(codes[data.truth > 0], minlength=len(some)).tolist()
        for name, output in data.models.items():
            for metric in metrics:
                found = _in_each_group(grouped.only(output), over_parts(metric, data), len(some))
                for at, n, own, (value, why) in zip(some, sizes, positives, found, strict=True):
                    row = Row(
                        model=name,
                        metric=metric.name,
                        slice=parts.members[at][0],
                        n=n,
                        positives=own,
                        value=value,
                        undefined=why,
                    )
                    done[at].append(row)
    return done


def _in_each_group(data: Predictions, metric: Metric, groups: int) -> list[Measurement]:
    assert data.per
    values = np.empty(groups)
    try:
        with np.errstate(all="ignore"):
            for found, rows in batched_values(data, metric):
                values[data.per.codes[rows]] = found
    except Unavailable as reason:
        return [Measurement(None, str(reason))] * groups
    return [measurement(metric, value) for value in values.tolist()]
