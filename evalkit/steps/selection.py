"""Choose an ensemble's members from their stored predictions."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from evalkit.errors import InputError
from evalkit.metrics import Metric
from evalkit.predictions import Array, Predictions
from evalkit.progress import track
from evalkit.steps.base import Fit, Fitter, Move
from evalkit.steps.blend import Blend
from evalkit.steps.choosing import best_of
from evalkit.steps.ensembles import BlendScorer, better

CARUANA_STEPS = 25
BAGS = 20


@dataclass(frozen=True)
class SelectionOptions:
    metric: Metric
    tolerance: float | None = None
    max_size: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.tolerance is not None and not 0 <= self.tolerance < math.inf:
            raise InputError(f"--tolerance must be 0 or more, not {self.tolerance}.")
        if self.max_size is not None and self.max_size < 1:
            raise InputError(f"--max-size must be 1 or more, not {self.max_size}.")


@dataclass(frozen=True)
class Stop:
    """An ensemble on a search's path, and the move that made it."""

    action: str
    member: str | None
    votes: Mapping[str, float]
    merit: float


class Search(BlendScorer):
    """Walks from one ensemble to the next."""

    def __init__(self, data: Predictions, wish: SelectionOptions) -> None:
        super().__init__(data, wish.metric)
        self.wish = wish
        self.scores = {name: output.scores for name, output in self.data.models.items()}
        self.most = min(wish.max_size or len(self.scores), len(self.scores))

    def stop(self, action: str, member: str | None, votes: Mapping[str, float]) -> Stop:
        """Scored exactly as the blend will be applied."""
        return Stop(
            action, member, votes, self.merit(Blend.of(votes, self.scores).apply(self.data))
        )

    def shrink(self) -> Iterator[Stop]:
        kept = list(self.scores)
        yield self.stop("start", None, dict.fromkeys(kept, 1))
        while len(kept) > 1:
            name, _ = self.best(kept, self._sums_without_one(kept), len(kept) - 1)
            kept.remove(name)
            yield self.stop("remove", name, dict.fromkeys(kept, 1))

    def _sums_without_one(self, names: Sequence[str]) -> Callable[[str], Array]:
        """Sums from both ends avoid subtracting, whose rounding would break ties."""
        arrays = [self.scores[name] for name in names]
        nothing = np.zeros(())
        before = dict(zip(names, accumulate(arrays[:-1], initial=nothing), strict=True))
        after = dict(zip(names[::-1], accumulate(arrays[:0:-1], initial=nothing), strict=True))
        return lambda name: before[name] + after[name]

    def grow(self, pool: Sequence[str], steps: int, again: bool) -> Iterator[Stop]:
        """Add the best member at each step. With `again`, those already in come first."""
        votes: Counter[str] = Counter()
        total = np.zeros_like(self.scores[pool[0]])

        def with_member(name: str) -> Array:
            return total + self.scores[name]

        for count in range(1, steps + 1):
            fresh = [name for name in pool if name not in votes and len(votes) < self.most]
            names = [*votes, *fresh] if again else fresh
            name, merit = self.best(names, with_member, count)
            votes[name] += 1
            total += self.scores[name]
            yield Stop("add", name, dict(votes), merit)


Outcome = tuple[list[Stop], Stop]
"""The stops visited, and the one that the method itself would choose."""


def _while_it_helps(search: Search, stops: Iterable[Stop]) -> Outcome:
    visited: list[Stop] = []
    for stop in stops:
        allowed = bool(visited) and len(visited[-1].votes) <= search.most
        helps = not allowed or better(stop.merit, visited[-1].merit)
        visited.append(stop)
        if not helps and search.wish.tolerance is None:
            return visited, visited[-2]
    return visited, visited[-1]


def _best_stop(stops: Sequence[Stop]) -> Stop:
    top = max(stop.merit for stop in stops)
    return next(stop for stop in stops if not better(top, stop.merit))


def backward(search: Search) -> Outcome:
    return _while_it_helps(search, track(search.shrink(), "Pruning", len(search.scores)))


def forward(search: Search) -> Outcome:
    stops = search.grow(list(search.scores), search.most, again=False)
    return _while_it_helps(search, track(stops, "Growing", search.most))


def caruana(search: Search) -> Outcome:
    steps = search.grow(list(search.scores), CARUANA_STEPS, again=True)
    stops = list(track(steps, "Adding members", CARUANA_STEPS))
    return stops, _best_stop(stops)


def bagged(search: Search) -> Outcome:
    """The path adds the members of the averaged runs, heaviest first."""
    generator, names = np.random.default_rng(search.wish.seed), list(search.scores)
    shares: dict[str, float] = {}
    for _ in track(range(BAGS), "Bagging", BAGS):
        half = np.sort(generator.choice(len(names), math.ceil(len(names) / 2), replace=False))
        stops = list(search.grow([names[at] for at in half], CARUANA_STEPS, again=True))
        for name, weight in Blend.of(_best_stop(stops).votes, names).weights.items():
            shares[name] = shares.get(name, 0) + weight
    ranked = sorted(shares, key=lambda name: -shares[name])[: search.most]
    stops = [
        search.stop("add", name, {kept: shares[kept] for kept in ranked[:count]})
        for count, name in enumerate(ranked, 1)
    ]
    return stops, stops[-1]


def single(search: Search) -> Outcome:
    stops = list(search.grow(list(search.scores), 1, again=False))
    return stops, stops[0]


METHODS: dict[str, Callable[[Search], Outcome]] = {
    "forward": forward,
    "backward": backward,
    "caruana": caruana,
    "bagged": bagged,
}
"""Simplest first, which is how `auto` breaks near ties."""


def selector(method: str, wish: SelectionOptions) -> Fitter:
    """A method of METHODS, `auto`, or `best single`."""
    if method == "auto":
        return best_of("auto", [selector(name, wish) for name in METHODS], wish.metric, wish.seed)
    walk = single if method == "best single" else METHODS[method]

    def fit(data: Predictions) -> Fit:
        search = Search(data, wish)
        stops, chosen = walk(search)
        if wish.tolerance is not None:
            allowed = [stop for stop in stops if len(stop.votes) <= search.most]
            floor = max(stop.merit for stop in allowed) - wish.tolerance
            near = [stop for stop in allowed if not better(floor, stop.merit)]
            fewest = min(len(stop.votes) for stop in near)
            chosen = _best_stop([stop for stop in near if len(stop.votes) == fewest])
        moves = [Move(s.action, s.member, wish.metric.sign * s.merit, len(s.votes)) for s in stops]
        path = [move for move in moves[: stops.index(chosen) + 1] if move.member is not None]
        blend = Blend.of(chosen.votes, data.models)
        return Fit(method, (blend,), path=tuple(path), explored=tuple(moves))

    return Fitter(method, fit)
