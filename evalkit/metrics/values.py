"""Metrics of values for each example: the mean of a column, and pass@k."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalkit.errors import InputError, listed, quoted, suggestion
from evalkit.flags import Flag
from evalkit.metrics.registry import UNIT, Metric
from evalkit.metrics.summaries.means import Mean, RowMeans
from evalkit.predictions import VALUES, Array, Output, Predictions
from evalkit.schema import ValueKind


@dataclass(frozen=True)
class _Column:
    """Picks one value out of a model's output."""

    name: str

    def __call__(self, data: Predictions, output: Output, *_: float) -> Array:
        return output.scores[:, data.value_names.index(self.name)]


def _mean(totals: Mean) -> Array:
    return totals.total / totals.weight


def _perplexity(totals: Mean) -> Array:
    return np.exp(-_mean(totals))


def _successes_and_trials(totals: Mean) -> tuple[Array, Array]:
    return totals.total, totals.weight


def _zero(data: Predictions) -> float:
    return 0.0


def mean_of_column(name: str, lower: bool) -> Metric:
    return Metric(
        name,
        f"Mean of the column {name}.",
        _mean,
        RowMeans,
        "values",
        (VALUES,),
        "lower" if lower else "higher",
        bounds=(-math.inf, math.inf),
        per_row=_Column(name),
    )


def perplexity_of_column(name: str) -> Metric:
    """For a column that holds each example's log-likelihood."""
    return replace(
        mean_of_column(name, lower=True),
        definition="exp(-mean log-likelihood).",
        formula=_perplexity,
        bounds=(0.0, math.inf),
    )


def _pass_at_metric(k: int | str, lower: bool) -> Metric:
    return replace(
        mean_of_column(f"pass@{k}", lower),
        definition=f"Mean chance that, of {k} samples of a question, at least one passes.",
        bounds=UNIT,
        averages_marks=True,
    )


PASS_AT = _pass_at_metric("k", lower=False)
"""For the listing. It is not registered, because only --value gives it anything to read."""


def value_metric(text: str, offered: Sequence[Metric]) -> Metric:
    """The column's metric that the text names, or pass@k. No other metric does without a truth."""
    for spelt in (str.strip, _loosely):
        for metric in offered:
            if spelt(metric.name) == spelt(text):
                return metric
    columns = [metric for metric in offered if not metric.arguments]
    names = [metric.name for metric in columns]
    if not (match := re.fullmatch(r"pass_?@_?(.*)", _loosely(text))):
        raise InputError(
            f"There is no metric {quoted(text)} for values of each example."
            f"{suggestion(text, names)} The metrics are {listed(names)} and pass@k. "
            f"{Flag('--value')} names the columns."
        )
    if not re.fullmatch(r"0*[1-9][0-9]{0,8}", match[1]):
        raise InputError(
            f"{quoted(text)} has a parameter that cannot be used: write pass@k, where k is a whole "
            "number of samples, from 1 up."
        )
    k = int(match[1])
    return replace(_pass_at_metric(k, columns[0].direction == "lower"), arguments=(k,))


def _loosely(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def pass_at(k: int, samples: Array, passes: Array) -> Array:
    """1 - C(n - c, k) / C(n, k) for each question, which has n samples of which c pass."""
    base = int(samples.max()) + 1
    kinds, kind_of = np.unique(samples * base + passes.astype(np.int64), return_inverse=True)
    chances = [
        1.0 if n - c < k else 1 - np.prod(1 - k / np.arange(n - c + 1, n + 1))
        for n, c in zip(*np.divmod(kinds, base), strict=True)
    ]
    return np.array(chances)[kind_of]


def of_kind(metric: Metric, kind: ValueKind) -> Metric:
    """Add the facts that the values have shown: marks have bounds, and exact methods."""
    if metric.formula is not _mean:
        return metric
    if kind.graded:
        return replace(metric, least=None if kind.negative else _zero)
    # A column of nothing but zeros may as well be a count or a cost, which has no upper bound.
    bounds = UNIT if kind.positive or metric.direction == "higher" else (0.0, math.inf)
    metric = replace(metric, bounds=bounds, averages_marks=True)
    if kind.between:
        return metric
    return replace(metric, proportion=_successes_and_trials, marks_rows=True)
