"""Search for one cut by scoring the places where it could fall, which are the gaps between scores.

Rules with several cuts or multipliers repeat that search for one value at a time (`Ascent`).
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from evalkit.metrics.summaries.base import tally, weighted_sum
from evalkit.metrics.summaries.confusion import Counts
from evalkit.metrics.summaries.ranks import run_starts
from evalkit.predictions import BINARY, Array, Predictions, sigmoid
from evalkit.steps.decisions.goal import Goal

UNIT = (0.0, 1.0)
UNBOUNDED = (-math.inf, math.inf)
_MOST_SWEEPS = 10
_SMALLEST_GAIN = 1e-4
# Each place has a count for every class, so many classes leave room for fewer places.
_MOST_COUNTS = 1 << 14
# With no fast summary each place costs a pass over the rows. Several classes share these.
_MOST_TRIES = 256


@dataclass(frozen=True)
class CutCandidates:
    """At place i the rows from `levels[i]` up are above the cut; at the last place, none are."""

    levels: Array
    below: Array
    """The highest score under each level after the first, and then the highest of all."""
    merits: Array
    """The metric at each place, signed so that more is better."""
    errors: Callable[[Array], Array]
    """Count the errors at these places. When the metric ties, the fewest errors win."""
    bounds: tuple[float, float]

    def place(self, cut: float | Array) -> Array:
        return np.searchsorted(self.levels, cut)

    def gap(self, place: int) -> tuple[float, float]:
        """Any cut above the first number, up to the second, falls at this place."""
        lower = self.below[place - 1] if place else -math.inf
        upper = self.levels[place] if place < len(self.levels) else math.inf
        return float(lower), float(upper)

    def cut_at(self, place: int) -> float:
        return short_decimal(*self.gap(place), self.bounds)

    def merits_at(self, places: Array) -> Array:
        return self.merits[places]

    def best(self, places: Array | None = None) -> int:
        """The position, among the places, of the best; of several that tie, the middle one."""
        merits = self.merits if places is None else self.merits_at(places)
        top = merits.max()
        tied = np.flatnonzero(merits >= (top - 1e-14 * abs(top) if top > -math.inf else top))
        errors = self.errors(tied if places is None else places[tied])
        tied = tied[errors == errors.min()]
        return int(tied[(len(tied) - 1) // 2])

    def best_cut(self, method: str, starts: tuple[float, ...]) -> float:
        """The cut that a method finds. Nelder-Mead sets out from each of `starts`."""
        if method == "exact":
            return self.cut_at(self.best())
        if method == "grid":
            low, high = self.bounds
            if not math.isfinite(high - low):
                low, high = max(low, self.levels[0]), min(high, self.below[-1])
            grid = low + (high - low) * (np.arange(1, 100) / 100)
            return float(grid[self.best(self.place(grid))])
        places = np.array([self.place(self._nelder_mead_from(start)) for start in starts])
        return self.cut_at(int(places[self.best(places)]))

    def _nelder_mead_from(self, start: float) -> float:
        """The merit is flat between scores, so the first simplex must span many of them."""
        at, reach = int(self.place(start)), max(len(self.levels) // 4, 1)
        other = self.levels[at - reach if at >= reach else min(at + reach, len(self.levels) - 1)]
        simplex = np.array([[start], [other]])
        return float(nelder_mead(lambda cut: float(self.merits_at(self.place(cut))[0]), simplex)[0])


@dataclass(frozen=True)
class TriedCuts(CutCandidates):
    """Candidates for a goal with no fast summary. A merit is NaN until its place is tried."""

    try_place: Callable[[int], float]
    tries: int

    def merits_at(self, places: Array) -> Array:
        for place in np.unique(places[np.isnan(self.merits[places])]):
            self.merits[place] = self.try_place(place)
        return self.merits[places]

    def best(self, places: Array | None = None) -> int:
        if places is not None:
            return super().best(places)
        tried = self._search()
        return int(tried[super().best(tried)])

    def _search(self) -> Array:
        """Spread half the tries over all places, then halve the gaps beside the best so far."""
        last = len(self.levels)
        if last < self.tries:
            return np.arange(last + 1)
        even = np.linspace(0, last, self.tries // 4).astype(int)
        tried = np.union1d(even, _denser_at_the_ends(last, self.tries // 4))
        while len(tried) < self.tries:
            merits, gaps = self.merits_at(tried), np.flatnonzero(np.diff(tried) > 1)
            promise = np.maximum(merits[gaps], merits[gaps + 1])
            gaps = gaps[np.argsort(-promise, kind="stable")[: max(self.tries // 16, 2)]]
            tried = np.union1d(tried, (tried[gaps] + tried[gaps + 1]) // 2)
        return tried


def tried_cuts(
    data: Predictions,
    goal: Goal,
    scores: Array,
    decide: Callable[[float], Array],
    bounds: tuple[float, float],
) -> TriedCuts:
    """Cuts among the scores, each judged by the decisions that `decide` makes of it."""
    levels = np.unique(scores)
    cuts, mistakes = np.append(levels, math.inf), np.zeros(len(levels) + 1)

    def try_place(place: int) -> float:
        decisions = decide(cuts[place])
        wrong = (decisions != data.truth).reshape(len(data), -1).sum(axis=1)
        mistakes[place] = weighted_sum(wrong, data.weights)
        return goal.merit_of(data, decisions)

    tries = _MOST_TRIES if data.task == BINARY else max(_MOST_TRIES // len(data.labels), 32)
    untried = np.full(len(cuts), np.nan)
    return TriedCuts(levels, levels, untried, mistakes.take, bounds, try_place, tries)


@dataclass
class Ascent:
    """Coordinate ascent tunes one value at a time. This tracks the best merit and when to stop."""

    best: float

    def turns(self, coordinates: int) -> Iterator[int]:
        """Each coordinate in turn, round and round, until a round has gained next to nothing."""
        for _ in range(_MOST_SWEEPS):
            before = self.best
            yield from range(coordinates)
            if self.best == before or self.best - before <= _SMALLEST_GAIN * abs(self.best):
                return

    def accepts(self, merit: float) -> bool:
        gained, self.best = merit > self.best, max(merit, self.best)
        return gained


def nelder_mead(merit: Callable[[Array], float], simplex: Array) -> Array:
    from scipy.optimize import minimize

    options = {
        "initial_simplex": simplex,
        "xatol": 1e-7 * float(np.ptp(simplex, axis=0).max()),
        "fatol": 1e-12,
        "maxfev": min(400 * simplex.shape[1], 4000),
    }
    return minimize(
        lambda point: min(-merit(point), 1e300), simplex[0], method="Nelder-Mead", options=options
    ).x


def short_decimal(lower: float, upper: float, bounds: tuple[float, float] = UNBOUNDED) -> float:
    """A number with few digits near the middle of (lower, upper]."""
    if lower == -math.inf:
        return bounds[0] if bounds[0] > -math.inf else float(math.floor(upper))
    if upper == math.inf:
        upper = bounds[1] if lower < bounds[1] < math.inf else lower + max(1, abs(lower))
    middle = lower / 2 + upper / 2
    for digits in range(17):
        rounded = float(f"{middle:.{digits}e}")
        if lower < rounded <= upper and abs(rounded - middle) <= (upper - lower) / 4:
            return rounded + 0.0
    return upper


def cut_levels(scores: Array, classes: int, wanted: Array | None = None) -> tuple[Array, Array]:
    """Where a cut may lie: at every distinct score, or each `wanted` one, or at as many as fit."""
    distinct = _distinct(scores)
    most = max(_MOST_COUNTS // classes, 100)
    kept = np.arange(len(distinct))
    if wanted is not None:
        kept = _distinct(np.searchsorted(distinct, wanted))
    if len(kept) > most:
        kept = kept[_denser_at_the_ends(len(kept), most)]
    return distinct[kept], np.append(distinct[kept[1:] - 1], distinct[-1])


def level_of(scores: Array, levels: Array) -> Array:
    """The position of the highest level that each score reaches, or 0 if it reaches none."""
    # One sort is several times faster than a search among the levels for each score.
    order = np.argsort(scores)
    sizes = np.diff(np.searchsorted(scores[order], levels[1:]), prepend=0, append=len(scores))
    positions = np.empty(len(scores), np.intp)
    positions[order] = np.arange(len(levels)).repeat(sizes)
    return positions


def _distinct(values: Array) -> Array:
    """What `np.unique` gives, in a fraction of its time on short arrays."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def _denser_at_the_ends(size: int, most: int) -> Array:
    """Positions below `size`, closer together at the ends, where the cut for a rare class lies."""
    reach = math.log(size)
    shares = sigmoid(-np.linspace(reach, -reach, most))
    return np.unique((shares * size).astype(int))


def totals_at_cuts(under: Array, over: Array) -> Array:
    """Totals at each place, from what each level gives while it is under the cut and over it."""
    totals = np.zeros((len(under) + 1, *under.shape[1:]))
    totals[1:] = under.cumsum(axis=0)
    totals[:-1] += over[::-1].cumsum(axis=0)[::-1]
    return totals


def class_switch_candidates(
    data: Predictions,
    goal: Goal,
    scores: Array,
    sides: tuple[Array, Array],
    bounds: tuple[float, float],
    wanted: Array | None = None,
) -> CutCandidates:
    """Score each cut, where a row's class is `sides[0]` under the cut and `sides[1]` over it."""
    movable = np.flatnonzero(sides[0] != sides[1])
    if not goal.on_counts:
        return tried_cuts(
            data, goal, scores[movable], lambda cut: np.where(scores < cut, *sides), bounds
        )
    classes, scale, weights = len(data.labels), data.scale, _exactly_summable(data)
    all_under = Counts.of_pairs(data.truth, sides[0], weights, scale)
    levels, below = cut_levels(scores[movable], classes, wanted)
    # A row that crosses the cut is added to one class, and taken from the other.
    rows, count = np.concatenate([movable, movable]), len(movable)
    places = np.tile(level_of(scores[movable], levels), 2)
    decided = np.concatenate([sides[1][movable], sides[0][movable]])
    truth, amounts = data.truth[rows], weights[rows]
    amounts[count:] *= -1

    def running(start: Array, codes: Array, changes: Array) -> Array:
        """Totals at each place. At the last no row has crossed, and each earlier one adds some."""
        table = tally(codes, changes, (len(levels) + 1) * start.size).reshape(-1, *start.shape)
        table[-1] = start
        return table[::-1].cumsum(axis=0)[::-1]

    cells, hits = places * classes + decided, amounts * (decided == truth)
    tp, fp = running(all_under.tp, cells, hits), running(all_under.fp, cells, amounts - hits)
    gaps = running(all_under.squared_gaps, places, amounts * (scale[decided] - scale[truth]) ** 2)
    wrong = running(all_under.wrong, places, -hits)
    total = np.full(len(wrong), all_under.total)
    counts = Counts(tp, fp, all_under.actual - tp, total, wrong, gaps, scale)
    return CutCandidates(levels, below, goal.merits(counts), wrong.take, bounds)


def _exactly_summable(data: Predictions) -> Array:
    """Weights rounded to the last digit of their sum, so that adding and taking away leaves 0."""
    if data.weights is None:
        return np.ones(len(data))
    unit = 2 * np.spacing(data.weights.sum())
    return np.round(data.weights / unit) * unit
