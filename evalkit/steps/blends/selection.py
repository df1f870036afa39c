"""Choose an ensemble's members from their stored predictions."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from evalkit import limits
from evalkit.errors import InputError
from evalkit.findings import BEST_SINGLE
from evalkit.flags import Flag
from evalkit.metrics import Metric
from evalkit.parallel import thread_map
from evalkit.predictions import Array, Predictions
from evalkit.progress import track
from evalkit.steps.base import Fit, Fitter, Move, Step
from evalkit.steps.blends.default import shrinking_blends
from evalkit.steps.blends.mean import Blend
from evalkit.steps.blends.rank_ceilings import BinnedCeilings, SortedCeilings, rank_ceilings
from evalkit.steps.blends.scorer import (
    BlendScorer,
    SumTree,
    better,
    sums_without_one,
)
from evalkit.steps.blends.tangents import Tangents, has_tangents
from evalkit.steps.crossfit import best_of, share_of

CARUANA_STEPS = 25
BAGS = 20
_TRIAL_BLENDS = 200


@dataclass(frozen=True)
class SelectionOptions:
    metric: Metric
    tolerance: float | None = None
    max_size: int | None = None
    seed: int = 0
    whole: Predictions | None = field(default=None, repr=False, compare=False)
    """The rows that a tolerance on a count is meant for."""

    def __post_init__(self) -> None:
        if self.tolerance is not None and not 0 <= self.tolerance < math.inf:
            raise InputError(f"{Flag('--tolerance')} must be 0 or more, not {self.tolerance}.")
        if self.max_size is not None and self.max_size < 1:
            raise InputError(f"{Flag('--max-size')} must be 1 or more, not {self.max_size}.")


@dataclass(frozen=True)
class Ensemble:
    """An ensemble on a search's path, and the move that made it."""

    action: str
    member: str | None
    votes: Mapping[str, float]
    merit: float
    step: Step | None = None
    """Its step, unless that is the mean with these votes."""


class _Remaining(Mapping[str, float]):
    """A vote for each member still in at some size. A dict at each size would fill the memory."""

    def __init__(self, members: Collection[str], leavers: Mapping[str, int], size: int) -> None:
        """`leavers` has the size of the ensemble just after each one left."""
        self._members, self._leavers, self._size = members, leavers, size

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._members if name in self)

    def __getitem__(self, name: str) -> float:
        if name not in self._members or self._leavers.get(name, 0) >= self._size:
            raise KeyError(name)
        return 1


class MemberSearch(BlendScorer):
    """Grows or shrinks an ensemble, one member at a time."""

    def __init__(self, data: Predictions, options: SelectionOptions) -> None:
        super().__init__(data, options.metric)
        self.options = options
        self.scores = {name: output.scores for name, output in self.data.models.items()}
        self.max_size = min(options.max_size or len(self.scores), len(self.scores))
        sloped = not self.levels and has_tangents(data, self.metric)
        self.tangents = Tangents(self.data, self.metric) if sloped else None
        self._rank_ceilings = rank_ceilings(data, self.metric, max(len(self.scores), CARUANA_STEPS))

    @property
    def rank_ceilings(self) -> SortedCeilings | BinnedCeilings | None:
        """Among many ties they rule out too few blends to be worth their time."""
        useful = 2 * self.blends_scored <= max(self.blends_offered, _TRIAL_BLENDS)
        return self._rank_ceilings if useful else None

    def scored(self, action: str, member: str | None, votes: Mapping[str, float]) -> Ensemble:
        """Score the votes exactly as their blend will be applied."""
        output = Blend.of(votes, self.scores).apply(self.data)
        return Ensemble(action, member, votes, self.merit(output))

    def shrink(self) -> Iterator[Ensemble]:
        kept = list(self.scores)
        yield self.scored("start", None, dict.fromkeys(kept, 1))
        if self.tangents:
            yield from self._shrink_by_tangents(self.tangents)
            return
        while len(kept) > 1:
            without, ceilings = sums_without_one(self.scores, kept), None
            if screen := self.rank_ceilings:
                ceilings = screen.after_removing(without, kept)
            name, _ = self.best(kept, without, len(kept) - 1, ceilings)
            kept.remove(name)
            yield self.scored("remove", name, dict.fromkeys(kept, 1))

    def _shrink_by_tangents(self, tangents: Tangents) -> Iterator[Ensemble]:
        """The same path, for a loss under which few removals need to be summed and scored."""
        kept, sums = list(self.scores), SumTree(self.scores)
        leavers: dict[str, int] = {}
        for count in range(len(kept) - 1, 0, -1):
            near = sums.total / len(kept)
            ceilings = tangents.ceilings(near, sums.total / count, -1 / count, kept)
            name, merit = self.best(kept, sums.without, count, ceilings)
            kept.remove(name)
            sums.remove(name)
            leavers[name] = count
            yield Ensemble("remove", name, _Remaining(self.scores, leavers, count), merit)

    def grow(self, pool: Sequence[str], steps: int, with_replacement: bool) -> Iterator[Ensemble]:
        """Add the best member at each step. With replacement, members already in win ties."""
        votes: Counter[str] = Counter()
        total = np.zeros_like(self.scores[pool[0]])

        def with_member(name: str) -> Array:
            return total + self.scores[name]

        for count in range(1, steps + 1):
            fresh = [name for name in pool if name not in votes and len(votes) < self.max_size]
            names = [*votes, *fresh] if with_replacement else fresh
            screen = self.tangents or self.rank_ceilings
            ceilings = screen.after_adding(total, count, names) if screen else None
            name, merit = self.best(names, with_member, count, ceilings)
            votes[name] += 1
            total += self.scores[name]
            yield Ensemble("add", name, dict(votes), merit)


SearchResult = tuple[list[Ensemble], Ensemble]
"""The ensembles visited, and the one that the method itself would choose."""


def _while_it_helps(search: MemberSearch, path: Iterable[Ensemble]) -> SearchResult:
    visited: list[Ensemble] = []
    for each in path:
        allowed = bool(visited) and len(visited[-1].votes) <= search.max_size
        helps = not allowed or better(each.merit, visited[-1].merit)
        visited.append(each)
        if not helps and search.options.tolerance is None:
            return visited, visited[-2]
    return visited, visited[-1]


def _best(path: Sequence[Ensemble]) -> Ensemble:
    top = max(each.merit for each in path)
    return next(each for each in path if not better(top, each.merit))


def _refuse_a_long_search(search: MemberSearch, method: str, steps: int) -> None:
    """Without tangents, each step looks at every member, so time grows with their square."""
    if search.tangents or steps * len(search.scores) <= limits.SEARCHED_MODELS**2:
        return
    raise InputError(
        f"Under {search.metric.name}, the method {method} takes up to {limits.SEARCHED_MODELS:,} "
        f"members, not {len(search.scores):,}. Use caruana, whose time grows in step with them."
    )


def backward(search: MemberSearch) -> SearchResult:
    _refuse_a_long_search(search, "backward", len(search.scores))
    return _while_it_helps(search, track(search.shrink(), "Pruning", len(search.scores)))


def forward(search: MemberSearch) -> SearchResult:
    if search.options.tolerance is not None:
        _refuse_a_long_search(search, "forward with a tolerance", search.max_size)
    path = search.grow(list(search.scores), search.max_size, with_replacement=False)
    return _while_it_helps(search, track(path, "Growing", search.max_size))


def caruana(search: MemberSearch) -> SearchResult:
    steps = search.grow(list(search.scores), CARUANA_STEPS, with_replacement=True)
    path = list(track(steps, "Adding members", CARUANA_STEPS))
    return path, _best(path)


def bagged(search: MemberSearch) -> SearchResult:
    """The path adds the members of the averaged runs, heaviest first."""
    generator, names = np.random.default_rng(search.options.seed), list(search.scores)
    shares: dict[str, float] = {}
    size = math.ceil(len(names) / 2)
    halves = [np.sort(generator.choice(len(names), size, replace=False)) for _ in range(BAGS)]

    def blend_of(half: Array) -> Blend:
        path = list(search.grow([names[at] for at in half], CARUANA_STEPS, with_replacement=True))
        return Blend.of(_best(path).votes, names)

    # Only batches are long enough to share among threads. Tangents carry on from step to step.
    cells = len(search.data) * size if search.batched and not search.tangents else 0
    for blend in track(thread_map(blend_of, halves, cells), "Bagging", BAGS):
        for name, weight in blend.weights.items():
            shares[name] = shares.get(name, 0) + weight
    ranked = sorted(shares, key=lambda name: -shares[name])[: search.max_size]
    path = [
        search.scored("add", name, {kept: shares[kept] for kept in ranked[:count]})
        for count, name in enumerate(ranked, 1)
    ]
    return path, path[-1]


def linear(search: MemberSearch) -> SearchResult:
    """All members with signed weights. Only a limit or a tolerance makes any leave."""
    options, path = search.options, []
    for dropped, step in shrinking_blends(search.data, options.metric, options.seed):
        merit = search.merit(step.apply(search.data))
        path.append(
            Ensemble("remove" if dropped else "start", dropped, step.member_weights, merit, step)
        )
        if options.tolerance is None and len(step.member_weights) <= search.max_size:
            break
    return path, path[-1]


def single(search: MemberSearch) -> SearchResult:
    path = list(search.grow(list(search.scores), 1, with_replacement=False))
    return path, path[0]


METHODS: dict[str, Callable[[MemberSearch], SearchResult]] = {
    "forward": forward,
    "backward": backward,
    "caruana": caruana,
    "bagged": bagged,
}
"""Simplest first, which is how `auto` breaks near ties."""


def selector(method: str, options: SelectionOptions) -> Fitter:
    """A method of METHODS, `auto` for the best of those, `linear`, or `best single`."""
    if method == "auto":
        candidates = [selector(name, options) for name in METHODS]
        return best_of("auto", candidates, options.metric, options.seed)
    run_search = {**METHODS, "linear": linear, BEST_SINGLE: single}[method]

    def fit(data: Predictions) -> Fit:
        search = MemberSearch(data, options)
        path, chosen = run_search(search)
        if options.tolerance is not None:
            allowed = [each for each in path if len(each.votes) <= search.max_size]
            share = share_of(options.metric, data, options.whole or data)
            floor = max(each.merit for each in allowed) - options.tolerance * share
            near = [each for each in allowed if not better(floor, each.merit)]
            fewest = min(len(each.votes) for each in near)
            chosen = _best([each for each in near if len(each.votes) == fewest])
        sign = options.metric.sign
        moves = [Move(e.action, e.member, sign * e.merit, len(e.votes)) for e in path]
        taken = [move for move in moves[: path.index(chosen) + 1] if move.member is not None]
        blend = chosen.step or Blend.of(chosen.votes, data.models)
        return Fit(method, (blend,), path=tuple(taken), explored=tuple(moves))

    return Fitter(method, fit)
