"""How a model's predictions were distributed, and whether new ones have moved from that."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np

from evalkit.predictions import Array

ROWS_TO_SHOW_SCALE = 30
"""Fewer values show neither a scale nor a likeness."""

# A sample of this size shows a move many times smaller than those that matter.
_MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 20_000, 4_000_000, 1_000
_MOST_COLUMNS = 20

_PSI_MARK = 0.05
"""Far below the usual 0.25, which would miss a base rate that has doubled."""
_MEAN_MARK = 0.2
"""In standard deviations."""
_WIDER_MARK, _NARROWER_MARK = 1.25, 1.6
"""As ratios of standard deviations. A mean over fold models is narrower than any one of them."""
_NARROWER_MARK_OF_FEW_VALUES = 3.2
"""A deep tree's few values are mostly noise, which a mean over ten folds divides by up to √10."""
_NOISE_ALLOWANCE = 3
"""In standard errors."""
_BASE_RATE_MARK = 0.05
"""A share of the mean probability, or of the standard deviation if that is less. When a base rate
doubles, a weak model's scores move about twice as far as this, and their bins hardly at all."""
_HARDLY = 0.001


@dataclass(frozen=True)
class InputDistribution:
    """One column of one model. Its fields are part of the recipe format."""

    __pydantic_config__: ClassVar[Any] = {"extra": "forbid", "allow_inf_nan": False, "strict": True}

    column: str | None
    """A class or a target. None is the only column or, of several, each row's largest value."""
    rows: int
    """Those behind `mean`. The other fields may come from a sample of them."""
    deciles: tuple[float, ...]
    """Without repeats."""
    shares: tuple[float, ...]
    """Of the rows up to each decile, and above the last. Ties make them unequal."""
    mean: float
    sd: float
    kurtosis: float
    """It says how much `sd` varies by chance."""

    def __post_init__(self) -> None:
        if len(self.shares) != len(self.deciles) + 1 or min(self.shares) < 0:
            raise ValueError("there must be one more share than deciles, and none below 0")
        if any(low >= high for low, high in pairwise(self.deciles)):
            raise ValueError("the deciles must rise")
        if self.rows < 1 or self.sd < 0:
            raise ValueError("rows must be positive, and sd cannot be negative")


class Movement(NamedTuple):
    before: InputDistribution
    psi: float
    mean: float
    sd: float
    shares: Array
    """Of the rows now in each of the bins of `before`."""
    reshaped: bool
    """Whether the bins have moved, and the mean or the spread with them."""
    mean_errors: float
    """The mean's move in standard errors, or 0 if it is too small to tell of a new base rate."""


def distributions(scores: Array, headings: tuple[str, ...]) -> tuple[InputDistribution, ...]:
    """Each column's. Of many columns, those that vary most and the rows' largest values."""
    sample = _sample(scores)
    columns: list[str | None] = [None] if sample.ndim == 1 else [*headings]
    found = []
    with np.errstate(all="ignore"):
        if len(columns) > _MOST_COLUMNS:
            widest = np.argsort(-sample.std(axis=0), kind="stable")[:_MOST_COLUMNS]
            columns = [None, *(headings[at] for at in sorted(widest))]
        for column in columns:
            values = _sorted_column(sample, column, headings)
            deciles = np.unique(values[np.arange(1, 10) * len(values) // 10])
            shares, sd = _shares(values, deciles), float(values.std())
            mean, rows = _mean(scores, values, column, headings)
            squares = np.square((values - mean) / (sd or 1))
            kurtosis = float(np.square(squares).mean())
            if math.isfinite(mean + sd + kurtosis):
                bins = tuple(deciles.tolist()), tuple(shares.round(6).tolist())
                found.append(InputDistribution(column, rows, *bins, mean, sd, round(kurtosis, 2)))
    return tuple(found)


def largest_movement(
    known: tuple[InputDistribution, ...], scores: Array, headings: tuple[str, ...]
) -> Movement | None:
    """The column that has moved furthest, if any looks like that of another model or scale."""
    moves = (move for move in movements(known, scores, headings) if move.reshaped)
    return max(moves, key=lambda move: move.psi, default=None)


def movements(
    known: tuple[InputDistribution, ...], scores: Array, headings: tuple[str, ...]
) -> list[Movement]:
    """How far each known column has moved, however little."""
    sample, found = _sample(scores), []
    with np.errstate(all="ignore"):
        for each in known:
            values = _sorted_column(sample, each.column, headings)
            mean, rows = _mean(scores, values, each.column, headings)
            found.append(_movement(each, min(each.rows, _sample_size(scores)), values, mean, rows))
    return found


def is_implausibly_narrow(
    known: tuple[InputDistribution, ...], low: float, high: float, rows: int
) -> bool:
    """Whether so many rows, if drawn like the known ones, would hardly all lie in this range."""

    def most_within(column: InputDistribution) -> float:
        first, last = np.searchsorted(column.deciles, [low, high])
        return min(sum(column.shares[first : last + 1]), 1)

    return any(most_within(column) ** rows < _HARDLY for column in known)


def _movement(
    before: InputDistribution, sampled: int, values: Array, mean: float, rows: int
) -> Movement:
    """A new shape must show in the bins, and in the mean or the spread, by more than noise would.

    The bins alone would tell a tree's few values from their mean over several fold models.
    `sampled` counts the rows behind the known bins, and `rows` those behind the new `mean`.
    """
    noise = 1 / sampled + 1 / len(values)
    # An empty bin is given half a row of the smaller sample.
    floor = 0.5 / min(sampled, len(values))
    old = np.maximum(before.shares, floor)
    new = np.maximum(_shares(values, np.array(before.deciles)), floor)
    psi = float(np.sum((new - old) * np.log(new / old)))
    # By chance alone, psi / noise is chi-squared, with a degree of freedom for each decile.
    bins_moved = psi > _PSI_MARK + (math.sqrt(len(before.deciles)) + _NOISE_ALLOWANCE) ** 2 * noise
    sd = float(values.std())
    mean_mark = math.hypot(_MEAN_MARK, _NOISE_ALLOWANCE * math.sqrt(noise))
    sd_error = math.sqrt(max(before.kurtosis - 1, 0) * noise) / 2
    narrower_mark = _NARROWER_MARK_OF_FEW_VALUES if len(before.deciles) <= 2 else _NARROWER_MARK
    sd_mark = _WIDER_MARK if sd > before.sd else narrower_mark
    sd_mark *= np.exp(_NOISE_ALLOWANCE * sd_error)
    mean_moved = abs(mean - before.mean) > mean_mark * before.sd
    spread_moved = max(sd, before.sd) > sd_mark * min(sd, before.sd)
    reshaped = bins_moved and bool(mean_moved or spread_moved)
    unit = min(before.sd, before.mean, 1 - before.mean) if 0 < before.mean < 1 else before.sd
    move, error = (
        abs(mean - before.mean),
        max(sd, before.sd) * math.sqrt(1 / before.rows + 1 / rows),
    )
    errors = move / error if error and move > _BASE_RATE_MARK * unit else 0.0
    return Movement(before, psi, mean, sd, new, reshaped, errors)


def _mean(
    scores: Array, sampled: Array, column: str | None, headings: tuple[str, ...]
) -> tuple[float, int]:
    """With its count of rows. A rare class's few rows make its mean, so no sample will do."""
    if scores.ndim == 2:
        scores = sampled if column is None else scores[:, headings.index(column)]
    return float(scores.mean(dtype=float)), len(scores)


def _sample_size(scores: Array) -> int:
    return max(min(_MOST_ROWS, _MOST_CELLS // scores[:1].size), _FEWEST_ROWS)


def _sample(scores: Array) -> Array:
    if len(scores) <= (size := _sample_size(scores)):
        return scores
    return scores[np.random.default_rng(0).choice(len(scores), size, replace=False)]


def _sorted_column(sample: Array, column: str | None, headings: tuple[str, ...]) -> Array:
    if sample.ndim == 2:
        sample = sample.max(axis=1) if column is None else sample[:, headings.index(column)]
    return np.sort(sample.astype(float))


def _shares(ordered: Array, edges: Array) -> Array:
    ends = np.searchsorted(ordered, edges, side="right")
    return np.diff(ends, prepend=0, append=len(ordered)) / len(ordered)
