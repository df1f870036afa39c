"""Validated truth and predictions, as arrays that slice together."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

REGRESSION = "regression"
BINARY = "binary"
MULTICLASS = "multiclass"
ORDINAL = "ordinal"
MULTILABEL = "multilabel"
RANKING = "ranking"
TASKS = (REGRESSION, BINARY, MULTICLASS, ORDINAL, MULTILABEL, RANKING)
VALUES = "values"
"""Each example has its marks or scores, and there is no truth. No metric of TASKS suits it."""

DEFAULT_THRESHOLD = 0.5
# A batch of groups is small enough for the processor's cache.
_BATCH_ROWS, _BATCH_GROUPS = 1 << 15, 1 << 11
# Up to this many, a pass over the rows for each is quicker than one sort.
_FEW_NAMES = 10


class Unavailable(Exception):
    """A model's output lacks what a metric needs. The message is why the value is undefined."""


def quantile_level(level: float) -> float:
    """A level without the noise of arithmetic, so that (1 - 0.8) / 2 is 0.1."""
    return round(level, 10)


def central_levels(coverage: float) -> tuple[float, float]:
    """The levels of the two quantiles that have this share of the truths between them."""
    return quantile_level((1 - coverage) / 2), quantile_level((1 + coverage) / 2)


def central_coverages(levels: Collection[float]) -> tuple[float, ...]:
    """What each pair of levels around the median promises to cover, in rising order."""
    promised = (quantile_level(1 - 2 * level) for level in levels if level < 0.5)
    return tuple(sorted(c for c in promised if central_levels(c)[1] in levels))


@dataclass(frozen=True, eq=False)
class Quantiles:
    """A model's quantiles of each row's truth, as they were given: they may cross."""

    levels: tuple[float, ...]
    """Rising, each from `quantile_level`."""
    values: Array
    """(n, levels)."""

    def take(self, rows: Array | slice) -> "Quantiles":
        return Quantiles(self.levels, self.values[rows])

    @property
    def coverages(self) -> tuple[float, ...]:
        return central_coverages(self.levels)

    def at(self, level: float) -> Array:
        if quantile_level(level) not in self.levels:
            raise Unavailable(f"the model has no quantile at {level:g}")
        return self.values[:, self.levels.index(quantile_level(level))]

    def interval(self, coverage: float) -> tuple[Array, Array]:
        """The low and high ends of the central interval that promises this coverage."""
        low, high = central_levels(coverage)
        return self.at(low), self.at(high)


@dataclass(frozen=True, eq=False)
class Output:
    """What one model says of each row: scores, decisions, or both.

    | task       | scores                                  | decisions           |
    | regression | (n,) values                             |                     |
    | binary     | (n,) for the positive class             | (n,) 0 or 1         |
    | multiclass | (n, classes)                            | (n,) class numbers  |
    | ordinal    | (n,) on the grade scale or (n, classes) | (n,) class numbers  |
    | multilabel | (n, labels)                             | (n, labels) 0 or 1  |
    | ranking    | sparse (n, ranks): relevance at a rank  |                     |
    | values     | (n, value_names)                        |                     |
    """

    scores: Any = None
    decisions: Any = None
    probabilities: bool = False
    """Whether the scores are probabilities. Settled on all rows, so every fold agrees."""
    ties: Any = None
    """For a ranking whose tied items have no order: sparse (n, ranks), with the size of each block
    of ties that has a relevant item at the block's first rank. Relevant items lead their block."""
    confidence: Array | None = None
    """Among several classes, the probability of each decision, where that is all a model gave."""
    unordered: "Output | None" = None
    """For a ranking whose ties were ordered by name: the same with its ties in no order."""
    region: Any = None
    """From a conformal step: intervals, with their two ends on a last axis, or (n, classes)
    booleans that say which classes are in each row's set. From a file: bounds of no stated
    level."""
    logits: Array | None = None
    """What the probabilities were made from, where those round to 0 or 1 and lose their order."""
    runs: tuple["Output", ...] = ()
    """Each run's output, if the model has several. The other fields are then the first run's."""
    quantiles: Quantiles | None = None
    """Of a regression. The scores are the point prediction, or else the median, or else None."""

    @staticmethod
    def of_runs(runs: "Sequence[Output]") -> "Output":
        return replace(runs[0], runs=tuple(runs)) if len(runs) > 1 else runs[0]

    def quantiles_at(self, levels: Sequence[float]) -> Quantiles:
        if self.quantiles is None:
            raise Unavailable("the model has no quantiles")
        columns = [self.quantiles.at(level) for level in levels]
        return Quantiles(tuple(levels), np.stack(columns, axis=1))

    def without_spread(self) -> "Output":
        """The same without its quantiles or bounds."""
        return replace(self, quantiles=None, region=None)

    def with_point(self) -> "Output":
        """Where there is no point prediction, the middle of the innermost bounds stands in."""
        if self.scores is not None or self.decisions is not None:
            return self
        if self.quantiles is None:
            return replace(self, scores=self.region.mean(axis=1))
        above = int(np.searchsorted(self.quantiles.levels, 0.5))
        inner = self.quantiles.values[:, max(above - 1, 0) : above + 1]
        return replace(self, scores=inner.mean(axis=1))

    @property
    def levels(self) -> tuple[float, ...]:
        return self.quantiles.levels if self.quantiles else ()

    @property
    def spread(self) -> Array | None:
        """A regression's quantiles, or else its bounds, as a column each."""
        return self.quantiles.values if self.quantiles else self.region

    def with_spread(self, spread: Array | None) -> "Output":
        """The same output with other values for its quantiles or bounds, or with none."""
        if self.quantiles and spread is not None:
            return replace(self, quantiles=Quantiles(self.levels, spread))
        return replace(self, quantiles=None, region=spread)

    def take(self, rows: Array | slice) -> "Output":
        scores, decisions = _take(self.scores, rows), _take(self.decisions, rows)
        return Output(
            scores,
            decisions,
            self.probabilities,
            _take(self.ties, rows),
            _take(self.confidence, rows),
            self.unordered and self.unordered.take(rows),
            _take(self.region, rows),
            _take(self.logits, rows),
            tuple(run.take(rows) for run in self.runs),
            self.quantiles and self.quantiles.take(rows),
        )


@dataclass(frozen=True, eq=False)
class Categories:
    """A column of names, stored as positions in `names`."""

    codes: Array
    names: tuple[str, ...]
    bands_of: str | None = None
    """The column of numbers or dates that these were cut from, if they were."""

    def take(self, rows: Array | slice) -> "Categories":
        return replace(self, codes=self.codes[rows])

    def members(self) -> dict[str, Array]:
        """The rows of each name that has any."""
        return dict(self._members)

    @cached_property
    def _members(self) -> dict[str, Array]:
        if len(self.names) <= _FEW_NAMES:
            rows = [np.flatnonzero(self.codes == at) for at in range(len(self.names))]
        else:
            ends = np.cumsum(np.bincount(self.codes, minlength=len(self.names)))
            rows = np.split(np.argsort(self.codes, kind="stable"), ends[:-1])
        return {name: own for name, own in zip(self.names, rows, strict=True) if len(own)}


@dataclass(frozen=True, eq=False)
class Grouping:
    """The groups of --per or --strata: a metric is worked out within each, and then averaged."""

    column: str
    codes: Array
    stands_in: bool = True
    """Whether these serve as the groups that stay whole only because no others were named."""
    fixed: bool = False
    """Whether they are strata, which new rows would fall in too, and not a sample of groups."""

    def take(self, rows: Array | slice) -> "Grouping":
        return replace(self, codes=self.codes[rows])

    @cached_property
    def batches(self) -> list[tuple[Array, Array]]:
        """Groups of like size as matrices of row numbers, a group a line, and which are real.

        A short line is filled up with its last row.
        """
        # Sorting the codes with the row numbers packed in is several times faster than argsort.
        packed = np.sort(self.codes.astype(np.int64) << 32 | np.arange(len(self.codes)))
        order, sizes = packed & 0xFFFFFFFF, np.bincount(self.codes)
        starts, batches = sizes.cumsum() - sizes, []
        bands = np.frexp(sizes.astype(float) ** 2)[1]
        for band in np.unique(bands[sizes > 0]):
            groups = np.flatnonzero(bands == band)
            places = np.arange(sizes[groups].max())
            step = int(np.clip(_BATCH_ROWS // len(places), 1, _BATCH_GROUPS))
            for some in np.split(groups[:, None], range(step, len(groups), step)):
                rows = order[starts[some] + np.minimum(places, sizes[some] - 1)]
                batches.append((rows, places < sizes[some]))
        return batches


@dataclass(frozen=True, eq=False)
class Series:
    """Which series each row forecasts, and for when. With no `column`, all rows are one series."""

    column: str | None
    codes: Array
    """Positions in `names`, of which some may go unused."""
    names: tuple[str, ...]
    named: bool = False
    """Whether --series named the column, as opposed to its having a usual name."""
    times: Array | None = None
    """As datetime64 or as floats. None if there is no such column, or it cannot be read."""
    cutoffs: Array | None = None
    """The last time that each row's forecast had seen, in the same form."""

    def take(self, rows: Array | slice) -> "Series":
        return replace(
            self,
            codes=self.codes[rows],
            times=_take(self.times, rows),
            cutoffs=_take(self.cutoffs, rows),
        )


@dataclass(frozen=True, eq=False)
class History:
    """How much each row's series moved before its forecast was made."""

    forecasts: Array
    """A number for each pair of a series and a cutoff."""
    scales: Mapping[tuple[int, int], Array]
    """For each (power, m), the mean |y(t) - y(t - m)| ** power, or 0 if there is none."""

    def take(self, rows: Array | slice) -> "History":
        return History(self.forecasts[rows], {key: own[rows] for key, own in self.scales.items()})


@dataclass(frozen=True, eq=False)
class Predictions:
    """The truth, each model's output, and whatever else is known about the rows.

    `truth` holds values (regression), positions in `labels` (binary, where 1 is positive;
    multiclass; ordinal), an (n, labels) 0/1 matrix (multilabel; sparse when read from lists), or
    each query's relevances in falling order (ranking; sparse). Unlabelled rows have an (n, 0) one.
    """

    task: str
    truth: Any
    models: Mapping[str, Output]
    labels: tuple[str, ...] = ()
    grades: Array | None = None
    """Where each class of an ordinal task lies on its scale."""
    weights: Array | None = None
    groups: Array | None = None
    groups_inferred: bool = False
    """No option named the groups, so a file's own folds may part them."""
    folds: Categories | None = None
    slices: Mapping[str, Categories] = field(default_factory=dict)
    threshold: float = DEFAULT_THRESHOLD
    raw_cut: float | None = None
    """The cut of scores that are no probabilities, if it is not `threshold`: 0 for margins."""
    per: Grouping | None = None
    times: Array | None = None
    """Each row's place among the different times, if fits may learn only from earlier rows."""
    gap: int = 0
    """How many of those times, just before a fold, its fit must leave out."""
    truth_times: Array | None = None
    """If `times` are cutoffs whose windows overlap, each row's place among the times forecast."""
    series: Series | None = None
    history: History | None = None
    targets: tuple[str, ...] = ()
    """The names of a regression's several targets. Truth and scores are then (n, targets)."""
    value_names: tuple[str, ...] = ()
    """In the task `values`, what each column of the scores holds. A row is then a question."""
    extras: Mapping[str, Array] = field(default_factory=dict)
    """The further columns that metrics asked for by name, as floats or as text."""

    def __len__(self) -> int:
        return self.truth.shape[0]

    def take(self, rows: Array | slice) -> "Predictions":
        return replace(
            self,
            truth=self.truth[rows],
            models={name: output.take(rows) for name, output in self.models.items()},
            weights=_take(self.weights, rows),
            groups=_take(self.groups, rows),
            folds=self.folds and self.folds.take(rows),
            times=_take(self.times, rows),
            truth_times=_take(self.truth_times, rows),
            series=self.series and self.series.take(rows),
            history=self.history and self.history.take(rows),
            per=self.per and self.per.take(rows),
            slices={name: column.take(rows) for name, column in self.slices.items()},
            extras={name: values[rows] for name, values in self.extras.items()},
        )

    @property
    def stratified(self) -> bool:
        return self.per is not None and self.per.fixed

    def row_weights(self) -> Array:
        """The weights, or ones where there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def relative_weights(self) -> Array:
        """The weights over the largest, so that their sums and squares cannot overflow."""
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.max()

    def sample(self, most: int, seed: int = 0) -> "Predictions":
        """At most this many rows, drawn at random and left in their order."""
        if len(self) <= most:
            return self
        return self.take(
            np.sort(np.random.default_rng(seed).choice(len(self), most, replace=False))
        )

    def drop_zero_weights(self) -> "Predictions":
        """The same data without the rows of weight 0, which count for nothing."""
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))

    def only(self, output: Output) -> "Predictions":
        """The same rows with one model."""
        return self.with_models({"y_pred": output})

    def with_models(self, models: Mapping[str, Output]) -> "Predictions":
        # `replace` takes longer than most steps do on one row.
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), models=models)
        return twin

    @property
    def output(self) -> Output:
        """The output of the only model."""
        (output,) = self.models.values()
        return output

    @property
    def scale(self) -> Array:
        """Each class's position: its grade, or else its number."""
        return np.arange(len(self.labels), dtype=float) if self.grades is None else self.grades

    def one_class(self, number: int) -> "Predictions":
        """The binary task of telling one class, or one label, from the rest."""
        if self.task == MULTILABEL:
            truth = self.truth[:, number]
        else:
            truth = (self.truth == number).view(np.int8)
        models = {
            name: Output(
                self._own_scores(output)[:, number],
                probabilities=output.probabilities,
                logits=_take(output.logits, np.s_[:, number]),
            )
            for name, output in self.models.items()
        }
        labels = ("rest", self.labels[number])
        return replace(self, task=BINARY, truth=truth, models=models, labels=labels, grades=None)

    def one_target(self, number: int) -> "Predictions":
        """The regression of one of several targets."""
        models = {
            name: Output(output.scores[:, number], region=_take(output.region, np.s_[:, number]))
            for name, output in self.models.items()
        }
        truth = self.truth[:, number] if self.truth.shape[1] else self.truth
        return replace(self, truth=truth, models=models, targets=())

    def each_target(self) -> "list[Predictions]":
        """The regression of each target, or this one alone if it has only one."""
        return [*map(self.one_target, range(len(self.targets)))] or [self]

    def with_equal_groups(self) -> "Predictions":
        """Weighted so that a mean over all rows is the mean over the groups of --per."""
        if self.per is None:
            return self
        weights = self.row_weights()
        totals = np.bincount(self.per.codes, weights)
        shares = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
        return replace(self, weights=weights * shares[self.per.codes], per=None)

    def true_values(self) -> Array:
        """The truth as numbers."""
        return self.truth if self.task == REGRESSION else self.scale[self.truth]

    def indicators(self) -> Array:
        """The truth in the shape of the class scores: 1 where a class or label applies."""
        if self.task in (BINARY, MULTILABEL):
            return self.truth
        return self.truth[:, None] == np.arange(len(self.labels))

    def values(self, output: Output) -> Array:
        """A model's predictions as numbers; the expected grade, given class probabilities."""
        if output.scores is None:
            if output.decisions is None:
                raise Unavailable("the model has no point prediction and no median")
            return self.scale[output.decisions]
        if output.scores.ndim == 1 or self.targets:
            return output.scores
        return np.einsum("nk,k->n", self.distribution(output), self.scale)

    def class_scores(self, output: Output) -> Array:
        """A score to rank by for the positive class, or one for each class or label."""
        return self._own_scores(output) if output.logits is None else output.logits

    def _own_scores(self, output: Output) -> Array:
        if output.scores is None or (output.scores.ndim == 1 and self.task != BINARY):
            raise Unavailable("the model gives no score for each class")
        return output.scores

    def probabilities(self, output: Output) -> Array:
        scores = self._own_scores(output)
        if not output.probabilities:
            raise Unavailable("the scores are not probabilities")
        return scores

    def distribution(self, output: Output) -> Array:
        """Several classes' probabilities. Raw scores are taken for logits."""
        return output.scores if output.probabilities else softmax(output.scores)

    def has_class_scores(self) -> bool:
        """Whether the models score classes, rather than predict a number."""
        by_class = all(np.ndim(output.scores) == 2 for output in self.models.values())
        return self.task == BINARY or (by_class and not self.targets)

    def has_only_votes(self) -> bool:
        """Whether several models each give all of their probability to one of several classes."""
        scores = [output.scores for output in self.models.values() if output.probabilities]
        if self.task != MULTICLASS or not 1 < len(scores) == len(self.models):
            return False
        # The first rows settle it for most scores.
        parts = [each[:100] for each in scores] + scores
        return all(np.count_nonzero(part) == len(part) for part in parts)

    def decisions(self, output: Output) -> Any:
        """A model's own decisions; else a cut, the nearest grade, or the top class."""
        if output.decisions is not None:
            return output.decisions
        if self.task in (BINARY, MULTILABEL):
            usual = output.probabilities or self.raw_cut is None
            return (output.scores >= (self.threshold if usual else self.raw_cut)).view(np.int8)
        if output.scores.ndim == 1:
            return np.searchsorted(self.rounding_cuts(), output.scores, side="right")
        return output.scores.argmax(axis=1)

    def rounding_cuts(self) -> Array:
        return (self.scale[:-1] + self.scale[1:]) / 2


def clipped(values: Array, low: Array | float, high: Array | float) -> Array:
    """As `np.clip`, whose checks take several times longer than a row's arithmetic."""
    if isinstance(values, float):
        return np.float64(min(max(values, low), high))
    return np.minimum(np.maximum(values, low), high)


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-clipped(logits, -700.0, 700.0)))


def softmax(logits: Array) -> Array:
    # One array serves every step, as new memory for many classes costs more than the arithmetic.
    raised = np.subtract(logits, np.maximum.reduce(logits, 1, keepdims=True), dtype=float)
    np.exp(raised, out=raised)
    return np.divide(raised, np.add.reduce(raised, 1, keepdims=True), out=raised)


def as_probabilities(scores: Array, scale: str) -> Array:
    """Convert scores from their scale. Several columns are taken as classes that sum to 1."""
    if scale == "percent":
        return scores / 100
    if scale == "logit":
        return softmax(scores) if scores.ndim == 2 else sigmoid(scores)
    return softmax(scores) if scale == "log" and scores.ndim == 2 else scores


def reassemble(parts: Sequence[tuple[Array, Output]]) -> Output:
    """One output from those of disjoint sets of rows, in the order of the rows."""
    places = [rows for rows, _ in parts]
    size = sum(map(len, places))
    if any(rows.max(initial=0) >= size for rows in places):
        closed_up = np.bincount(np.concatenate(places)).cumsum() - 1
        places = [closed_up[rows] for rows in places]
    outputs = [output for _, output in parts]

    def scatter(pieces: list[Array | None]) -> Array | None:
        present = [piece for piece in pieces if piece is not None]
        if len(present) < len(pieces):
            return None
        ordered = np.empty(
            (size, *present[0].shape[1:]), np.result_type(*{p.dtype for p in present})
        )
        for rows, piece in zip(places, present, strict=True):
            ordered[rows] = piece
        return ordered

    first, quantiles = outputs[0].quantiles, None
    values = scatter([output.quantiles.values if output.quantiles else None for output in outputs])
    if first and values is not None:
        quantiles = Quantiles(first.levels, values)
    return Output(
        scatter([output.scores for output in outputs]),
        scatter([output.decisions for output in outputs]),
        all(output.probabilities for output in outputs),
        region=scatter([output.region for output in outputs]),
        quantiles=quantiles,
    )


def _take(array: Any, rows: Any) -> Any:
    return None if array is None else array[rows]
